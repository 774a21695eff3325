"""The options that turn a video into tracks."""

import argparse
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from vrf_fast.cli.shared import positive, read_inputs
from vrf_fast.cli.visual import start_torch
from vrf_fast.config import ModelConfig
from vrf_fast.errors import blame, require
from vrf_fast.progress import counted
from vrf_fast.readers.find import footage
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


def detect(
    paths: Sequence[Path],
    arguments: argparse.Namespace,
    config: ModelConfig | None,
    prompts: Sequence[str] = (),
) -> Iterator[Tracks]:
    for path in paths:
        with blame(path):
            path.stat()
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
    return (
        track_video(path, detector, stride=arguments.stride, fps=arguments.fps) for path in paths
    )


def tracks_or_videos(
    arguments: argparse.Namespace, config: ModelConfig
) -> Generator[Tracks, None, None]:
    """Track files first, since a bad one then costs no detecting."""
    videos = {path: footage(path) for path in arguments.inputs}
    if files := [path for path, found in videos.items() if not found]:
        yield from read_inputs(arguments, "files", inputs=files)
    if paths := [video for found in videos.values() for video in found]:
        yield from counted(detect(paths, arguments, config), "videos", len(paths), "video")
