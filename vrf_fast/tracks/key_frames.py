"""Picks a video's key frames."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vrf_fast import _core
from vrf_fast.errors import VrfError
from vrf_fast.tracks.tracks import Tracks


class KeyFrames(NamedTuple):
    frames: NDArray[np.int64]
    slots: NDArray[np.int64]
    """Rising. A slot with no frame is skipped."""

    def locate(self, frames: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Which of `frames` are key frames, and which key frame each of those is."""
        position = np.searchsorted(self.frames, frames)
        rows = np.flatnonzero(np.append(self.frames, -1)[position] == frames)
        return rows, position[rows]


def key_frames_of(tracks: Tracks, every: Fraction | None) -> KeyFrames:
    """Its own, or else the clock's."""
    if tracks.key_frames is not None:
        return KeyFrames(tracks.key_frames, np.arange(len(tracks.key_frames)))
    if every is None:
        raise VrfError(
            f"{tracks.source}: the model has no clock, since it was trained on a dataset's own key "
            "frames; it takes only files from `vrf dataset build`"
        )
    return clock_key_frames(tracks, every)


def clock_key_frames(tracks: Tracks, every: Fraction, *, offset_seconds: float = 0) -> KeyFrames:
    """The first frame of each slot of `every` seconds, on a clock set ahead by `offset_seconds`."""
    first = tracks.frames[0] % tracks.frame_step if len(tracks.frames) else 0
    frames = np.arange(first, tracks.frame_count, tracks.frame_step)
    frames = np.unique(tracks.frames) if tracks.sparse else frames
    positions, slots = _core.tick(
        tracks.time_of(frames) + offset_seconds, every.numerator, every.denominator
    )
    return KeyFrames(frames[positions], slots)


def too_slow(every: Fraction | None) -> str:
    return (
        f"frames come less often than the model's key frames, every {every} s, so it misses "
        "motion. Check that times are in seconds, or train a model with a longer --every"
    )
