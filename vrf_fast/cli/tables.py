"""Train GCT and its baselines, for the paper's Tables 2 to 7. Repeating the command resumes it.

Example: vrf tables vrf-vidor.json -o tables/ --preset paper --features vidor.zarr
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from vrf_fast.cli.recipe import add_training_arguments, training_options
from vrf_fast.cli.shared import add_input_arguments, names, positive, read_inputs, say
from vrf_fast.cli.visual import open_cache
from vrf_fast.engine.cpu import cores
from vrf_fast.errors import VrfError, require
from vrf_fast.tracks.tracks import Tracks

_NUMBERS = range(2, 8)
_MOST_JOBS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "--test",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="with these, the inputs are training tracks and key frames go by the clock; "
        "without, the input is one file from `vrf dataset build`",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--tables", type=_numbers, default=_NUMBERS, metavar="4,5", help="default: all"
    )
    parser.add_argument("--seeds", type=positive, default=3, metavar="N", help="default: 3")
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help=f"runs at once (default: up to {_MOST_JOBS})"
    )
    add_training_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    options, device = training_options(arguments), arguments.device or "cpu"
    require("tables", "torch", "lightgbm", "matplotlib")
    from vrf_fast.tables.produce import produce
    from vrf_fast.tables.study import Study

    def attach(videos: Iterable[Tracks]) -> list[Tracks]:
        labelled = (video for video in videos if video.relations)
        return [
            *(
                map(open_cache(arguments.features).attach, labelled)
                if arguments.features
                else labelled
            )
        ]

    if arguments.test:
        training = attach(read_inputs(arguments, "reading"))
        test = attach(read_inputs(arguments, "reading", inputs=arguments.test))
        if any(video.key_frames is not None for video in training + test):
            raise VrfError("--test is for tracks; a dataset has its own test part")
        study = Study({None: (training, test)}, options)
    elif len(arguments.inputs) == 1 and arguments.inputs[0].is_file():
        study = Study.of_dataset(arguments.inputs[0], options, attach)
    else:
        raise VrfError("give one file from `vrf dataset build`, or tracks and --test")

    threads = arguments.threads or cores()
    jobs = arguments.jobs or (min(threads, _MOST_JOBS) if device == "cpu" else 1)
    schedule = {"seeds": arguments.seeds, "jobs": jobs, "threads": max(threads // jobs, 1)}
    print(produce(study, arguments.tables, arguments.output, device=device, **schedule), end="")
    say(f"wrote {arguments.output}")


def _numbers(text: str) -> list[int]:
    if not names(text) or not {*names(text)} <= {*map(str, _NUMBERS)}:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers from 2 to 7")
    return [*map(int, names(text))]
