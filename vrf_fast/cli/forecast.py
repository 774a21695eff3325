"""Forecast the relations of every pair at every key frame, from tracks or from a video.

Example: vrf forecast kitchen/ -o forecasts.parquet
"""

import argparse
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from vrf_fast import __version__
from vrf_fast.cli.detect import add_detector_arguments
from vrf_fast.cli.shared import (
    add_input_arguments,
    add_model_arguments,
    files_read,
    positive,
    read_options,
    say,
)
from vrf_fast.cli.source import Source
from vrf_fast.cli.spread import THREADS_ON_VIDEO, add_worker_arguments, choose_workers
from vrf_fast.cli.visual import add_visual_arguments
from vrf_fast.engine.batch import forecast_videos
from vrf_fast.errors import VrfError
from vrf_fast.features.find import is_video
from vrf_fast.files import check_not_an_input

# Options on which no forecast depends, and those that count by their files' contents.
_NOT_SETTINGS = {
    "run",
    "inputs",
    "output",
    "threads",
    "jobs",
    "ray",
    "device",
    "model",
    "relations",
}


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
        help="a .csv, .jsonl or .parquet file; or a folder, which gets a Parquet file for each "
        "input and can be resumed (default: print a table)",
    )
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "--top",
        type=positive,
        metavar="K",
        help="the K likeliest predicates of each step (default: 3 in a file, 1 in the table)",
    )
    amount.add_argument("--all", action="store_true", help="every predicate")
    add_worker_arguments(parser, "one a core, if the output is a folder")


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    top = None if arguments.all else arguments.top or (3 if output else 1)
    if output and (output.is_dir() or not output.suffix):
        _into_folder(arguments, top)
    elif arguments.ray or arguments.jobs:
        raise VrfError("--jobs and --ray write a folder; give one with -o")
    else:
        _into_one(Source(arguments), output, top)


def _into_one(source: Source, output: Path | None, top: int | None) -> None:
    from vrf_fast.ahead import ahead
    from vrf_fast.output.write import print_forecasts, write_forecasts  # Arrow is slow to import

    forecaster = source.forecaster
    if output:
        check_not_an_input(output, partial(files_read, source.arguments))
    # Reading, forecasting and writing overlap, unless Ctrl-C would have to wait for a whole video.
    overlap = forecaster.threads > 1 and not (
        source.arguments.videos or any(map(is_video, source.paths))
    )
    with ExitStack() as stack:
        start = partial(ahead, depth=1) if overlap else closing
        videos = stack.enter_context(start(source.read_all()))
        chunks = stack.enter_context(start(forecast_videos(forecaster, videos, **source.settings)))
        if output:
            write_forecasts(output, chunks, top)
        else:
            print_forecasts(chunks, top)


def _into_folder(arguments: argparse.Namespace, top: int | None) -> None:
    from vrf_fast.output.folder import Folder
    from vrf_fast.output.spread import forecast_into

    source = Source(arguments)
    paths, model = source.paths, source.forecaster.model
    if arguments.relations and len(paths) > 1:
        read_options(arguments)["relations"].check_names_videos()
    heavy = arguments.videos or any(map(is_video, paths))
    workers, own = choose_workers(
        arguments, 1 if arguments.device == "cuda" else len(paths), THREADS_ON_VIDEO if heavy else 1
    )
    settings = {name: value for name, value in vars(arguments).items() if name not in _NOT_SETTINGS}
    facts = __version__, model.digest(), settings
    paths = [path.absolute() for path in paths] if arguments.ray else paths
    counts: Counter[str] = Counter()
    for outcome in forecast_into(Folder(own.output, repr(facts)), paths, Source(own), top, workers):
        if failed := isinstance(outcome, VrfError):
            say(f"error: {outcome}")
        counts["failed" if failed else "new" if outcome else "done"] += 1
    summary = (
        f"{arguments.output}: forecast {counts['new']} inputs; {counts['done']} were done before"
    )
    if counts["failed"]:
        raise VrfError(f"{summary}; {counts['failed']} failed")
    say(summary)
