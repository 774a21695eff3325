"""Trains the shipped model `tabletop`, and measures the scores on its card.

CAD120 holds the folders subject1, subject3 and subject4, of annotations in VidOR's schema.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from vrf_fast import Forecaster, Tracks, read_tracks
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.evaluation.evaluate import evaluate
from vrf_fast.tracks.read import find_track_files
from vrf_fast.training.loop import train
from vrf_fast.training.options import TrainingOptions

OPTIONS = TrainingOptions(events=("holding", "contacting", "containing"))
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


def read(*folders: Path) -> list[Tracks]:
    return [read_tracks(path) for path in find_track_files(folders)]


def scores(model: ModelFile, videos: list[Tracks]) -> str:
    lines = ["Of the same recipe, trained on subject1 and subject3 and tested on subject4:"]
    for setting, ignore_labels in ("labels given", False), ("boxes only", True):
        evaluation = evaluate(Forecaster(model), videos, ignore_labels=ignore_labels)
        lines.append(
            "{}: accuracy {accuracy:.1%}, log loss {log_loss:.3f}, event mAP {event_map:.1%}, "
            "change AP {change_ap:.1%}".format(setting, **evaluation.results["model"].pooled)
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="CAD120")
    parser.add_argument("-o", "--output", type=Path, default="vrf_fast/models/tabletop.safetensors")
    arguments = parser.parse_args()

    training = read(arguments.folder / "subject1", arguments.folder / "subject3")
    test = read(arguments.folder / "subject4")
    measured = scores(train(training, OPTIONS, progress=True), test)
    print(measured)
    model = train(training + test, replace(OPTIONS, validation_share=0), progress=True)
    card = {
        "data": DATA.format(videos=len(training + test)),
        "credit": CREDIT,
        **model.card,
        "scores": measured,
        "limits": LIMITS,
        "retrain": "python tools/train_tabletop.py CAD120",
    }
    replace(model, card=card).save(arguments.output)


if __name__ == "__main__":
    main()
