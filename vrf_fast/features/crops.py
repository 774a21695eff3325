"""Which boxes need features: each track's own once, and each union once for both directions."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrf_fast.config import Vocabulary
from vrf_fast.tracks.key_frames import key_frames_of
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.tracks import Tracks


@dataclass(frozen=True)
class Crops:
    """By frame, and then by tracks."""

    frames: NDArray[np.int64]
    ids: NDArray[Any]
    """(crop, 2), the lower id first. A track's own box has its id twice."""
    boxes: NDArray[np.float64]
    """Corners, as fractions of the frame's width and height."""

    def __len__(self) -> int:
        return len(self.frames)

    def without(self, frames: NDArray[np.int64], ids: NDArray[Any]) -> "Crops":
        held = set(zip(frames.tolist(), *ids.T.tolist(), strict=True))
        wanted = zip(self.frames.tolist(), *self.ids.T.tolist(), strict=True)
        kept = np.array([crop not in held for crop in wanted], bool)
        return Crops(self.frames[kept], self.ids[kept], self.boxes[kept])


def wanted_crops(
    tracks: Tracks,
    every: Fraction | None,
    vocabulary: Vocabulary | None = None,
    rename: Mapping[str, str] | None = None,
) -> Crops:
    """For every pair at every key frame, or only for the pairs of a model's vocabulary."""
    category, paired = np.zeros(len(tracks.ids), np.int32), np.ones((1, 1), bool)
    if vocabulary:
        category, paired = Names(vocabulary, rename).categories(tracks), vocabulary.pair_matrix()
    rows = key_frames_of(tracks, every).locate(tracks.frames)[0]
    rows = rows[category[tracks.track[rows]] >= 0]
    frames, kind = tracks.frames[rows], category[tracks.track[rows]]

    # Each row goes with itself and with the later rows of its frame.
    partners = np.searchsorted(frames, frames, "right") - np.arange(len(rows))
    first = np.arange(len(rows)).repeat(partners)
    second = first + np.arange(len(first)) - (partners.cumsum() - partners)[first]
    kept = (first == second) | (paired | paired.T)[kind[first], kind[second]]
    both = rows[np.stack([first[kept], second[kept]], 1)]
    boxes = tracks.boxes[both] / np.tile(tracks.frame_size, 2)
    unions = np.concatenate([boxes[..., :2].min(1), boxes[..., 2:].max(1)], 1)
    return Crops(tracks.frames[both[:, 0]], tracks.ids[tracks.track[both]], unions)
