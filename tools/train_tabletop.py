"""Measures the `tabletop` recipe on a person that it has not seen, and trains the shipped model.

CAD120 holds the folders subject1, subject3 and subject4, of annotations in VidOR's schema.
"""

import argparse
import tempfile
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tools.contest import SETTINGS, boosted, read, scores, served, show, workers
from tools.faults import FAULTS, spoilt
from vrf_fast import Tracks
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.evaluation.metrics import figure
from vrf_fast.text import columns
from vrf_fast.training.loop import train
from vrf_fast.training.options import TrainingOptions

OPTIONS = TrainingOptions(events=("holding", "contacting", "containing"), validation_share=0)
SEEDS = range(3)
METRICS = "accuracy", "log_loss", "event_map", "change_ap", "calibration_error"
DATA = (
    "CAD-120: {videos} videos of three people at a table or counter, with boxes for hands, heads "
    "and household objects, and a relation on every frame. 30 frames a second is assumed."
)
CREDIT = (
    "CAD-120: Koppula, Gupta and Saxena, IJRR 2013. Relations and boxes: Zhuo, Cheng, Zhang, Wong "
    "and Kankanhalli, ACM MM 2019 (visiontao/evar). The sources state no licence and ask for "
    "citation."
)
LIMITS = (
    "Three people, indoors, before a fixed camera, with annotated boxes. It has not been measured "
    "on a detector's boxes, a moving camera or other rooms. It sees no pixels, so a hand that "
    "passes in front of a cup can look like a grasp. Do not let safety depend on it."
)


def against_trees(
    pool: Executor, models: list[ModelFile], training: list[Tracks], test: list[Tracks]
) -> str:
    lines = ["Of the same recipe, trained on subject1 and subject3 and tested on subject4:"]
    for setting, labels in SETTINGS.items():
        tried = {n: pool.submit(boosted, training, test, labels, n, 0) for n in (5, 15, 45)}
        leaves = min(tried, key=lambda n: tried[n].result()[0])
        runs = [
            tried[leaves],
            *(pool.submit(boosted, training, test, labels, leaves, s) for s in SEEDS[1:]),
        ]
        trees = [run.result()[1] for run in runs]
        (cases, *_), ours = zip(*(served(model, test, labels) for model in models), strict=True)
        sides: dict[str, list[Any]] = {
            "GCT": [ours],
            f"trees, {leaves} leaves": [trees],
            "GCT less trees": [ours, trees],
        }
        rows = {name: scores(models[0], cases, *side) for name, side in sides.items()}
        show(setting, rows, METRICS)
        lines.append(f"{setting}: " + ", ".join(f"{m} {rows['GCT'][m]}" for m in METRICS[1:4]))
    return "\n".join(lines)


def on_poor_tracks(models: list[ModelFile], test: list[Tracks]) -> None:
    rows: dict[str, dict[str, Any]] = {}
    for fault in FAULTS:
        rng = np.random.default_rng(0)
        videos = [spoilt(video, fault, rng) for video in test]
        rows[fault] = {}
        for setting, labels in SETTINGS.items():
            (cases, *_), ours = zip(
                *(served(model, videos, labels) for model in models), strict=True
            )
            rows[fault][setting] = scores(models[0], cases, ours)["change_ap"]
    show("change AP", rows, [*SETTINGS])


def fine_tuned(pool: Executor, start: ModelFile, videos: list[Tracks]) -> None:
    """Three draws of five videos, under names that the first model has never seen."""
    renamed = [spoilt(video, "new names", np.random.default_rng(0)) for video in videos]
    draws = np.random.default_rng(0).permutation(len(videos))[:15].reshape(3, 5)
    test = [video for i, video in enumerate(renamed) if i not in draws]
    with tempfile.TemporaryDirectory() as folder:
        start.save(file := Path(folder, "start.safetensors"))
        options = [TrainingOptions(start=each, validation_share=0) for each in (file, None)]
        runs = [
            [pool.submit(train, [renamed[i] for i in draw], o) for o in options] for draw in draws
        ]
        models = [[run.result() for run in both] for both in runs]
    rows = [["mean (each draw)", "log_loss", "map", "change_ap"]]
    for setting, labels in SETTINGS.items():
        for name, own in zip(
            ("fine-tuned", "from nothing"), zip(*models, strict=True), strict=True
        ):
            draws_scores = [scores(m, c, [p]) for m in own for c, p in [served(m, test, labels)]]
            rows.append([f"{setting}, {name}"])
            for metric in rows[0][1:]:
                each = [found[metric].mean for found in draws_scores]
                mean, *parts = (figure(metric, x) for x in (sum(each) / len(each), *each))
                rows[-1].append(f"{mean} ({', '.join(parts)})")
    print(columns(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="CAD120")
    parser.add_argument("-o", "--output", type=Path, default="vrf_fast/models/tabletop.safetensors")
    arguments = parser.parse_args()

    training = read(arguments.folder / "subject1", arguments.folder / "subject3")
    test = read(arguments.folder / "subject4")
    with workers() as pool:
        final = pool.submit(train, training + test, OPTIONS)
        models = [
            *pool.map(train, [training] * len(SEEDS), [replace(OPTIONS, seed=s) for s in SEEDS])
        ]
        measured, model = against_trees(pool, models, training, test), final.result()
        card = {
            "data": DATA.format(videos=len(training + test)),
            "credit": CREDIT,
            **model.card,
            "scores": measured,
            "limits": LIMITS,
            "retrain": "python -m tools.train_tabletop CAD120",
        }
        replace(model, card=card).save(arguments.output)
        on_poor_tracks(models, test)
        fine_tuned(pool, models[0], test)


if __name__ == "__main__":
    main()
