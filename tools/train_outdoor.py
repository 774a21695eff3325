"""Measures the `outdoor` recipe on videos that it has not seen, and trains the shipped model.

VIDVRD holds ImageNet-VidVRD's annotation folders, train and test.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from tools.contest import SETTINGS, boosted, read, scores, served, show, workers
from vrf_fast import Tracks
from vrf_fast.config import ModelConfig
from vrf_fast.datasets.splits import source_video, split_videos
from vrf_fast.evaluation.baselines import repeat_forecast, transition_forecast
from vrf_fast.evaluation.cases import Cases, Floats, cases_of
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.loop import train
from vrf_fast.training.options import TrainingOptions

OPTIONS = TrainingOptions(epochs=12, learning_rate=0.012, weight_decay=1, validation_share=0)
METRICS = "accuracy", "map", "change_ap", "calibration_error"
DATA = (
    "ImageNet-VidVRD: {videos} clips of people, animals and vehicles, with annotated boxes and "
    "about two relations at once."
)
CREDIT = (
    "ImageNet-VidVRD: Shang, Ren, Guo, Zhang and Chua, ACM MM 2017, on videos of ILSVRC2015 VID "
    "(Russakovsky et al.), which are for research use. The sources ask for citation."
)
LIMITS = (
    "It sees no pixels, so it infers a posture such as sit or lie from a box's shape, and a moving "
    "camera can look like walking. Most predicates are rare. It has not been measured on a "
    "detector's boxes. Do not let safety depend on it."
)


def split(folder: Path) -> tuple[list[Tracks], list[Tracks]]:
    """Holds out a quarter of the sources that have a dense clip, and a quarter of the rest."""
    broken, dense = read(folder / "train"), read(folder / "test")
    sources = {source_video(clip.name) for clip in dense}
    groups = (
        [clip for clip in broken + dense if (source_video(clip.name) in sources) == has_dense]
        for has_dense in (True, False)
    )
    (first, second), (third, fourth) = (split_videos(group, 0.25, seed=0) for group in groups)
    return first + third, second + fourth


def category_priors(config: ModelConfig, training: list[Tracks], test: list[Tracks]) -> Floats:
    """How often each predicate holds for the two categories, leaning on the subject's alone."""

    def kinds(videos: list[Tracks]) -> tuple[Cases, np.ndarray]:
        scenes = [Scene(video, config, Names(config.vocabulary)) for video in videos]
        cases = cases_of(scenes)[0]
        pairs = [
            scene.categories[
                np.stack(divmod(cases.pair[cases.video == i], len(scene.categories)), 1)
            ]
            for i, scene in enumerate(scenes)
        ]
        return cases, np.concatenate(pairs)

    (cases, pairs), count = kinds(training), len(config.vocabulary.categories)
    sums = np.zeros((count, count, cases.truth.shape[1] + 1))
    np.add.at(sums, tuple(pairs.T), np.column_stack([cases.truth, np.ones(len(pairs))]))
    prior = cases.truth.mean(0)
    for table in sums.sum(1, keepdims=True), sums:
        prior = (table[..., :-1] + 50 * prior) / (table[..., -1:] + 50)
    priors: Floats = prior[tuple(kinds(test)[1].T)]
    return priors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="VIDVRD")
    parser.add_argument("-o", "--output", type=Path, default="vrf_fast/models/outdoor.safetensors")
    arguments = parser.parse_args()

    training, test = split(arguments.folder)
    with workers() as pool:
        final, measured = (
            pool.submit(train, each, OPTIONS) for each in (training + test, training)
        )
        trees = {
            given: pool.submit(boosted, training, test, given, 7, 0) for given in SETTINGS.values()
        }
        model, shipped = measured.result(), final.result()
    priors = category_priors(model.config, training, test)
    lines = [f"Of the same recipe, on {len(test)} clips from source videos that it had not seen:"]
    for setting, labels in SETTINGS.items():
        cases, ours = served(model, test, labels)
        rivals = {"trees": trees[labels].result()[1], "category priors": priors}
        if labels:
            rivals["repeat last"] = repeat_forecast(cases, model.transitions)
            rivals["transition counts"] = transition_forecast(cases, model.transitions)
        rows = {name: scores(model, cases, [p]) for name, p in ({"GCT": ours} | rivals).items()}
        rows |= {
            f"GCT less {name}": scores(model, cases, [ours], [p]) for name, p in rivals.items()
        }
        show(f"{setting}, {len(cases.step):,} cases", rows, METRICS)
        lines.append(f"{setting}: " + ", ".join(f"{m} {rows['GCT'][m]}" for m in METRICS[:3]))
    card = {
        "data": DATA.format(videos=len(training + test)),
        "credit": CREDIT,
        **shipped.card,
        "scores": "\n".join(lines),
        "limits": LIMITS,
        "retrain": "python -m tools.train_outdoor VIDVRD",
    }
    replace(shipped, card=card).save(arguments.output)


if __name__ == "__main__":
    main()
