"""What every decoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast.errors import VrfError

Frames = Generator[Tensor, None, None]


class Video(ABC):
    """Attributes:
    count: The number of frames, unless only decoding them all would tell.
    rate: Frames a second, if that is known and constant.
    pixel_aspect: A pixel's width over its height, as stored.
    """

    decoder: str

    def __init__(self, path: Path) -> None:
        self.path, self.pixel_aspect = path, 1.0
        self.count: int | None = None
        self.rate: float | None = None

    def frames(self, numbers: NDArray[np.int64]) -> Frames:
        """The frames with these rising numbers, upright, as (height, width, RGB) bytes."""
        if self.count is not None and len(numbers) and numbers[-1] >= self.count:
            raise past_the_end(numbers[numbers >= self.count][0], self.count)
        return self._decode(numbers)

    def seconds(self, fps: float | None = None) -> tuple[NDArray[np.float64], float]:
        """Each frame's time from the first, and their mean rate. `fps` replaces the video's own."""
        stamps = self._stamps()
        if len(stamps) < 2:
            raise VrfError("it has fewer than two frames")
        if rate := fps or self.rate:
            return np.arange(len(stamps)) / rate, rate
        if not np.ptp(stamps):
            raise VrfError("it states no frame rate; pass --fps F")
        return stamps - stamps[0], (len(stamps) - 1) / float(np.ptp(stamps))

    def _stamps(self) -> NDArray[np.float64]:
        """One for each frame, in seconds, or all 0."""
        return np.zeros(self.count or 0)

    @abstractmethod
    def _decode(self, numbers: NDArray[np.int64]) -> Frames: ...


def past_the_end(frame: int, count: int) -> VrfError:
    return VrfError(f"key frame {frame} is past the end of the video, which has {count} frames")
