"""Options and messages that several commands have."""

import argparse
import sys
from collections.abc import Generator, Iterable, Sequence
from fractions import Fraction
from pathlib import Path

from vrf_fast.config import DEVICES
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.engine.model_file import DEFAULT_MODEL
from vrf_fast.text import printable
from vrf_fast.tracks.read import find_track_files, read_videos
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


def add_bag_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a ROS 2 bag")
    group.add_argument("--topic", help="of the detections, if there are several")
    group.add_argument(
        "--frame-size", type=_frame_size, metavar="WxH", help="default: that of its CameraInfo"
    )


def add_input_arguments(parser: argparse.ArgumentParser, threads: bool = True) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="a track file, or a folder of them"
    )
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


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, help="cuda is an NVIDIA GPU (default: cpu)")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_argument(parser)
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        help="a model file, or a shipped model's name (default: %(default)s)",
    )
    parser.add_argument(
        "--ignore-labels", action="store_true", help="give the model boxes only, and no relations"
    )
    parser.add_argument(
        "--rollout", action="store_true", help="give each step the choices at the steps before"
    )


def load_forecaster(arguments: argparse.Namespace) -> Forecaster:
    device = arguments.device or "cpu"
    return Forecaster.load(arguments.model, device=device, threads=arguments.threads)


def read_inputs(
    arguments: argparse.Namespace,
    activity: str,
    part: str | None = None,
    inputs: Sequence[Path] = (),
) -> Generator[Tracks, None, None]:
    """One video at a time, with a progress bar on a terminal."""
    options = {name: getattr(arguments, name, None) for name in ("topic", "frame_size")}
    files: Iterable[Path]
    files = found = find_track_files(inputs or arguments.inputs)
    if len(found) > 1 and sys.stderr.isatty():
        from tqdm import tqdm

        files = tqdm(files, activity, unit="file", leave=False, delay=1)
    for file in files:
        yield from read_videos(file, part=part, **options)
