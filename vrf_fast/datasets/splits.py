"""Splits by video, never by window: neighbouring windows are near copies of each other."""

import re
from collections.abc import Sequence

import numpy as np

from vrf_fast.errors import VrfError
from vrf_fast.tracks.tracks import Tracks


def source_video(name: str) -> str:
    """ImageNet-VidVRD cuts one video into clips whose names differ in their last three digits."""
    return name[:-3] if re.fullmatch(r"ILSVRC\d{4}_[a-z]+_\d{8}", name) else name


def split_videos(
    videos: Sequence[Tracks], share: float, seed: int
) -> tuple[list[Tracks], list[Tracks]]:
    """Training and validation videos. The latter are `share` of the sources, and at least one."""
    sources = sorted({source_video(video.name) for video in videos})
    if len(sources) < 2:
        raise VrfError(
            "validation needs annotated videos from at least two sources; add one, or train "
            "without validation (--validation-share 0)"
        )
    count = min(max(round(share * len(sources)), 1), len(sources) - 1)
    held = set(np.random.default_rng(seed).permutation(sources)[:count].tolist())
    return (
        [video for video in videos if source_video(video.name) not in held],
        [video for video in videos if source_video(video.name) in held],
    )
