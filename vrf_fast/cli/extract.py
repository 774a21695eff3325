"""Extract visual features from videos into a cache. Repeating the command skips finished videos.

Example: vrf extract train/ --videos videos/ -o features.zarr
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vrf_fast.cli.shared import (
    add_device_argument,
    add_input_arguments,
    model_config,
    read_options,
    say,
    seconds,
)
from vrf_fast.cli.spread import THREADS_ON_VIDEO, add_worker_arguments, choose_workers
from vrf_fast.cli.visual import (
    VIDEOS_HELP,
    add_extraction_arguments,
    load_extractor,
    say_decoders,
)
from vrf_fast.config import DEFAULT_EVERY, check_every
from vrf_fast.errors import VrfError, require
from vrf_fast.features.identity import DEFAULT_BACKBONE, POOLINGS
from vrf_fast.readers.find import find_track_files
from vrf_fast.readers.read import read_videos
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.tracks import Tracks

if TYPE_CHECKING:
    from vrf_fast.features.fill import Filler


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--videos", type=Path, required=True, metavar="DIR", help=VIDEOS_HELP)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="CACHE",
        help="the folder to make or add to",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--model", help="extract just what this model needs")
    which.add_argument(
        "--every",
        type=seconds,
        default=DEFAULT_EVERY,
        metavar="SECONDS",
        help="time between key frames (default: %(default)s)",
    )
    parser.add_argument("--backbone", metavar="NAME", help=f"of timm (default: {DEFAULT_BACKBONE})")
    parser.add_argument(
        "--pooling",
        choices=POOLINGS,
        help="crop, the default: a pass for each box; roi: for each key frame",
    )
    add_extraction_arguments(parser)
    add_device_argument(parser, prefers_gpu=True)
    add_worker_arguments(parser, f"one for every {THREADS_ON_VIDEO} cores")


def run(arguments: argparse.Namespace) -> None:
    require("video", "av", "timm", "zarr")
    from tqdm import tqdm

    from vrf_fast.devices import choose_device
    from vrf_fast.features.batch import FillJob, fill_all
    from vrf_fast.features.find import VideoFolder

    files, options = find_track_files(arguments.inputs), read_options(arguments)
    on_gpu = not arguments.ray and choose_device(arguments.device).type == "cuda"
    workers, own = choose_workers(arguments, 1 if on_gpu else sys.maxsize, THREADS_ON_VIDEO)
    # This process makes a filler too: it checks the options, and downloads and creates things once.
    videos, job = VideoFolder(own.videos), FillJob(partial(_filler, own))
    if arguments.ray:
        job.filler = _filler(argparse.Namespace(**vars(own) | {"device": "cpu"}))
    filler, counts, decoders, finished = job.filler, [], Counter[str](), 0
    layout = "{l_bar}{bar}| video {n:.1f}/{total} [{elapsed}<{remaining}]"
    with tqdm(desc="extracting", total=len(files), disable=None, bar_format=layout) as bar:

        def inputs() -> Iterator[Tracks | VrfError]:
            for file in files:
                try:
                    found = [*read_videos(file, **options)]
                except VrfError as error:
                    yield error
                else:
                    bar.total = (bar.total or 0) + len(found) - 1
                    yield from found

        filler.on_crops = lambda done, total: bar.update(finished + done / total - bar.n)
        for finished, outcome in enumerate(fill_all(job, inputs(), videos, workers), 1):
            bar.update(finished - bar.n)
            if isinstance(outcome, VrfError):
                bar.clear()
                say(f"error: {outcome}")
            else:
                counts.append(outcome.crops)
                decoders += outcome.decoders
    if not arguments.ray:
        say_decoders(filler.extractor, decoders)
    summary = (
        f"{arguments.output}: extracted {len(counts) - counts.count(0)} videos ({sum(counts):,} "
        f"crops); {counts.count(0)} needed nothing"
    )
    if len(counts) < finished:
        raise VrfError(f"{summary}; {finished - len(counts)} failed")
    say(summary)


def _filler(arguments: argparse.Namespace) -> "Filler":
    from vrf_fast.features.cache import FeatureCache
    from vrf_fast.features.fill import Filler

    check_every(arguments.every.as_integer_ratio())
    config = model_config(arguments)
    rename = dict(arguments.map)
    if config:
        Names(config.vocabulary, rename)  # refuses a bad --map once, not for every video
    if config and config.backbone and (arguments.backbone or arguments.pooling):
        raise VrfError(
            f"{arguments.model}: the model decides --backbone and --pooling ({config.backbone})"
        )
    extractor = load_extractor(arguments, config)
    cache = FeatureCache.for_writing(arguments.output, extractor.backbone.identity)
    if config:
        return Filler(extractor, cache, config.period, config.vocabulary, rename)
    return Filler(extractor, cache, arguments.every)
