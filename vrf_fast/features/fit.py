"""Checks that a video is the one that some tracks were made from."""

from contextlib import closing

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast.errors import VrfError
from vrf_fast.features.video import Frames, Video
from vrf_fast.tracks.tracks import Tracks


def fitting_frames(video: Video, tracks: Tracks, numbers: NDArray[np.int64]) -> Frames:
    _check_rate(tracks, video)
    with closing(video.frames(numbers)) as frames:
        for frame in frames:
            yield _check_shape(tracks, video, frame)


def _check_rate(tracks: Tracks, video: Video) -> None:
    """A wrong rate alone may be a slip in the metadata; with a wrong length too, it is not."""
    if not (video.rate and video.count and abs(video.rate / tracks.fps - 1) > 0.1):
        return
    if abs(video.count - tracks.frame_count) > 0.05 * video.count:
        raise VrfError(
            f"it has {video.count} frames at {video.rate:.4g} a second, but {tracks.source} has "
            f"{tracks.frame_count} at {tracks.fps:.4g}, so their frame numbers do not match"
        )


def _check_shape(tracks: Tracks, video: Video, frame: Tensor) -> Tensor:
    height, width = frame.shape[:2]
    stretch = tracks.frame_size[0] / tracks.frame_size[1] * height / width
    # Tracks can be of an anamorphic video as it is stored or as it is shown.
    if min(abs(stretch / fit - 1) for fit in (1, video.pixel_aspect)) > 0.01:
        raise VrfError(
            "its frames are {}x{}, but {} was made at {:g}x{:g}, another aspect ratio".format(
                width, height, tracks.source, *tracks.frame_size
            )
        )
    return frame
