"""Backbone features of a video's boxes."""

import numpy as np
from numpy.typing import ArrayLike

from vrf_fast.errors import VrfError


class VisualFeatures:
    """A table with a row for each crop of a key frame.

    Args:
        frames: Each row's frame number.
        ids: Each row's two track ids, in either order. The crop is the union of their boxes, so a
            track's own box has its id twice.
        vectors: Each row's features.
        backbone: What made them. A model trained on one backbone's features refuses another's.
    """

    def __init__(
        self, *, frames: ArrayLike, ids: ArrayLike, vectors: ArrayLike, backbone: str
    ) -> None:
        self.frames, self.ids = np.asarray(frames, np.int64), np.asarray(ids)
        self.vectors = np.ascontiguousarray(vectors, np.float32)
        self.backbone = backbone
        shapes = self.frames.shape, self.ids.shape, self.vectors.shape
        rows = self.frames.size
        if (*shapes[:2], shapes[2][:-1]) != ((rows,), (rows, 2), (rows,)):
            raise VrfError(
                "visual features: frames, ids and vectors must have shapes (n,), (n, 2) and "
                "(n, width), not {}, {} and {}".format(*shapes)
            )
        for row in np.flatnonzero(~np.isfinite(self.vectors).all(1))[:1]:
            raise VrfError(
                f"visual features: frame {self.frames[row]}, tracks {self.ids[row].tolist()}: "
                "a value is not finite"
            )
