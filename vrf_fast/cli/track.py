"""Detect and track the things in a video, and write a table of their boxes.

Example: vrf track park.mp4 --model outdoor -o park.csv
"""

import argparse
import sys
from pathlib import Path

from vrf_fast.cli.detect import add_detector_arguments, load_tracker
from vrf_fast.cli.shared import (
    add_common_arguments,
    add_device_argument,
    add_fps_argument,
    model_config,
    names,
    say,
)
from vrf_fast.errors import blame
from vrf_fast.files import check_output, replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, metavar="VIDEO", help="a file, or a folder of images")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="a .csv, .jsonl or .parquet file (default: print CSV)",
    )
    parser.add_argument("--model", help="keep just what this model knows, under its names")
    parser.add_argument("--classes", type=names, default=(), metavar="A,B", help="find just these")
    add_fps_argument(parser)
    add_common_arguments(parser)
    add_device_argument(parser, prefers_gpu=True)
    add_detector_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from vrf_fast.output.track_table import write_tracks

    output = arguments.output
    suffix = check_output(output, (".csv", ".jsonl", ".parquet")) if output else ".csv"
    config = model_config(arguments)
    with blame(arguments.video):
        arguments.video.stat()
    tracks = load_tracker(arguments, config, arguments.classes)(arguments.video)
    if output:
        with replacing(output) as file:
            write_tracks(file, tracks, suffix)
        say(f"wrote {output}: {len(tracks.ids)} tracks")
    else:
        write_tracks(sys.stdout.buffer, tracks, suffix)
