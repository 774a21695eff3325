"""Tracks that bring their own key frames, as the paper's datasets do."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vrf_fast.errors import VrfError
from vrf_fast.tracks.tracks import Tracks


class Clip(Tracks):
    """Args:
    key_frames: Rising frame numbers.
    video: The name of the video that it is cut from.
    fps: None if the source states no rate. Times are then NaN.
    targets: How many of the last key frames are scored. The default is all.
    """

    def __init__(
        self,
        *,
        key_frames: ArrayLike,
        video: str,
        fps: float | None,
        targets: int | None = None,
        **table: Any,
    ) -> None:
        super().__init__(fps=1 if fps is None else fps, **table)
        self.key_frames, self.video, self.targets = np.asarray(key_frames, np.int64), video, targets
        self.fps = math.nan if fps is None else fps
        if (np.diff(self.key_frames) <= 0).any():
            raise VrfError(f"{self.source}: its key frames must rise")
