"""Forecast the relations of every pair at every key frame, from tracks or from a video.

Example: vrf forecast kitchen/ -o forecasts.parquet
"""

import argparse
from contextlib import closing
from functools import partial
from pathlib import Path

from vrf_fast.cli.detect import add_detector_arguments, tracks_or_videos
from vrf_fast.cli.shared import (
    add_input_arguments,
    add_model_arguments,
    files_read,
    load_forecaster,
    positive,
)
from vrf_fast.cli.visual import add_visual_arguments, with_visual
from vrf_fast.engine.batch import forecast_videos
from vrf_fast.files import check_not_an_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_model_arguments(parser)
    add_visual_arguments(parser)
    add_detector_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="a .csv, .jsonl or .parquet file (default: print a table)",
    )
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "--top",
        type=positive,
        metavar="K",
        help="the K likeliest predicates of each step (default: 3 in a file, 1 in the table)",
    )
    amount.add_argument("--all", action="store_true", help="every predicate")


def run(arguments: argparse.Namespace) -> None:
    from vrf_fast.output.write import print_forecasts, write_forecasts  # Arrow is slow to import

    forecaster = load_forecaster(arguments)
    output = arguments.output
    top = None if arguments.all else arguments.top or (3 if output else 1)
    with closing(tracks_or_videos(arguments, forecaster.config)) as inputs:
        videos = with_visual(inputs, arguments, forecaster.config)
        chunks = forecast_videos(
            forecaster,
            videos,
            ignore_labels=arguments.ignore_labels,
            rename=dict(arguments.map),
            rollout=arguments.rollout,
        )
        if output:
            check_not_an_input(output, partial(files_read, arguments))
            write_forecasts(output, chunks, top)
        else:
            print_forecasts(chunks, top)
