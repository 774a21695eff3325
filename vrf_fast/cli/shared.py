"""Options and messages that several commands have."""

import argparse
import sys
import warnings
from collections.abc import Generator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from vrf_fast.config import DEVICES, PRECISIONS, ModelConfig
from vrf_fast.engine.model_file import DEFAULT_MODEL, ModelFile, find_model
from vrf_fast.progress import counted
from vrf_fast.readers.find import find_track_files, footage
from vrf_fast.readers.read import read_videos
from vrf_fast.readers.recognise import relations_beside
from vrf_fast.text import printable
from vrf_fast.tracks.tracks import Tracks


def say(message: str) -> None:
    print(f"vrf: {printable(message)}", file=sys.stderr)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def seconds(text: str) -> Fraction:
    try:
        return Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 0.5 or 1/3") from None


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def _replacement(text: str) -> tuple[str, str]:
    old, _, new = text.rpartition("=")
    if not old.strip() or not new.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form OLD=NEW")
    return old, new


def _frame_size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 640x480")
    return int(width), int(height)


def _rate(text: str) -> float:
    rate = seconds(text)
    if not 1e-3 <= rate <= 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a rate such as 25 or 30000/1001")
    return float(rate)


def add_fps_argument(parser: Any) -> None:
    parser.add_argument("--fps", type=_rate, metavar="F", help="frames a second")


def add_common_arguments(parser: argparse.ArgumentParser, threads: bool = True) -> None:
    parser.add_argument(
        "--map",
        type=_replacement,
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="rename a category or predicate of the input; can be repeated",
    )
    if threads:
        parser.add_argument("--threads", type=positive, metavar="N", help="default: every core")


def add_input_arguments(
    parser: argparse.ArgumentParser, threads: bool = True, many: bool = True
) -> None:
    parser.add_argument(
        "inputs",
        nargs="+" if many else 1,
        type=Path,
        metavar="INPUT",
        help="a track file" + ", or a folder of them" * many,
    )
    add_common_arguments(parser, threads)
    group = parser.add_argument_group("what a track file may not state")
    add_fps_argument(group)
    group.add_argument("--frame-size", type=_frame_size, metavar="WxH", help="in pixels")
    group.add_argument("--category", metavar="NAME", help="of every track")
    group.add_argument(
        "--relations",
        type=Path,
        metavar="FILE",
        help="a table of them (default: NAME.relations.csv)",
    )
    group.add_argument("--topic", help="of a ROS 2 bag's detections, if there are several")


def add_device_argument(parser: argparse.ArgumentParser, prefers_gpu: bool = False) -> None:
    default = "cuda if there is one" if prefers_gpu else "cpu"
    parser.add_argument(
        "--device", choices=DEVICES, help=f"cuda is an NVIDIA GPU (default: {default})"
    )


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        help="a model file, or a shipped model's name (default: %(default)s)",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_argument(parser)
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="fp32",
        help="int8 is faster and slightly less exact",
    )
    add_model_argument(parser)
    parser.add_argument(
        "--ignore-labels", action="store_true", help="give the model boxes only, and no relations"
    )
    parser.add_argument(
        "--rollout", action="store_true", help="give each step the choices at the steps before"
    )


def model_config(arguments: argparse.Namespace) -> ModelConfig | None:
    return ModelFile.load(find_model(arguments.model)).config if arguments.model else None


def read_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = {
        name: getattr(arguments, name) for name in ("fps", "frame_size", "category", "topic")
    }
    if arguments.relations:
        from vrf_fast.readers.relations import RelationTable

        options["relations"] = RelationTable(arguments.relations)
    return options


def read_inputs(
    arguments: argparse.Namespace,
    activity: str,
    part: str | None = None,
    inputs: Sequence[Path] = (),
) -> Generator[Tracks, None, None]:
    """One video at a time, with a progress bar on a terminal."""
    files, options = find_track_files(inputs or arguments.inputs), read_options(arguments)
    for file in counted(files, activity, len(files), "file"):
        yield from read_videos(file, part=part, **options)


def files_read(arguments: argparse.Namespace) -> list[Path]:
    """What an output must not replace, which includes the track files inside an input folder."""
    named = (
        getattr(arguments, name, None)
        for name in ("model", "start", "relations", "video", "word_vectors")
    )
    found = [*arguments.inputs, *map(Path, filter(None, named))]
    with warnings.catch_warnings(action="ignore"):
        for path in arguments.inputs:
            found += footage(path) or find_track_files([path])
    return [*found, *filter(None, map(relations_beside, found))]
