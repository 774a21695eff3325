"""The options that turn a video into tracks."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from vrf_fast.cli.shared import positive
from vrf_fast.cli.visual import start_torch
from vrf_fast.config import ModelConfig
from vrf_fast.errors import require
from vrf_fast.tracking.classes import DEFAULT_DETECTOR, OPEN_DETECTOR
from vrf_fast.tracks.tracks import Tracks


def add_detector_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for an input that is a video")
    group.add_argument(
        "--detector",
        metavar="NAME",
        help=f"on the Hugging Face hub, or a folder (default: {DEFAULT_DETECTOR}, or "
        f"{OPEN_DETECTOR} for what that lacks)",
    )
    group.add_argument(
        "--stride",
        type=positive,
        metavar="N",
        help="detect in every N-th frame (default: 6 a second)",
    )


def load_tracker(
    arguments: argparse.Namespace, config: ModelConfig | None, prompts: Sequence[str] = ()
) -> Callable[[Path], Tracks]:
    require("track", "av", "transformers", "trackers")
    from vrf_fast.tracking.detector import Detector
    from vrf_fast.tracking.track import track_video

    start_torch(arguments.threads)
    detector = Detector(
        arguments.detector,
        vocabulary=config.vocabulary if config else None,
        rename=dict(arguments.map),
        prompts=prompts,
        device=arguments.device,
    )
    return partial(track_video, detector=detector, stride=arguments.stride, fps=arguments.fps)
