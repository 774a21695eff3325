"""Backbone features of a video's boxes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError


class VisualFeatures:
    """A table with a row for each crop of a key frame.

    Args:
        frames: Each row's frame number.
        ids: Each row's two track ids, in either order. The crop is the union of their boxes, so a
            track's own box has its id twice.
        vectors: Each row's features. They are not copied, so a memory map stays on disk.
        backbone: What made them. A model trained on one backbone's features refuses another's.
    """

    def __init__(
        self, *, frames: ArrayLike, ids: ArrayLike, vectors: ArrayLike, backbone: str
    ) -> None:
        self._set(frames, ids, np.asarray(vectors), backbone)

    def _set(self, frames: ArrayLike, ids: ArrayLike, vectors: Any, backbone: str) -> None:
        self.frames, self.ids = np.asarray(frames, np.int64), np.asarray(ids)
        self.vectors, self.backbone = vectors, backbone
        shapes = self.frames.shape, self.ids.shape, self.vectors.shape
        rows = self.frames.size
        if (*shapes[:2], shapes[2][:-1]) != ((rows,), (rows, 2), (rows,)):
            raise VrfError(
                "visual features: frames, ids and vectors must have shapes (n,), (n, 2) and "
                "(n, width), not {}, {} and {}".format(*shapes)
            )

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def dtype(self) -> type[np.floating]:
        """Of what `read` returns."""
        return np.float16 if self.vectors.dtype == np.float16 else np.float32

    def read(self, rows: NDArray[np.intp]) -> NDArray[np.floating]:
        """The vectors of rising rows."""
        if not len(rows):
            return np.empty((0, self.width), self.dtype)
        vectors = np.ascontiguousarray(self._fetch(rows), self.dtype)
        # As integers, infinities and NaNs are the largest. That is far quicker than `isfinite`.
        for kind, infinity in ("i", np.inf), ("u", -np.inf):
            bits = vectors.view(f"{kind}{vectors.itemsize}")
            if bits.max() >= np.array(infinity, self.dtype).view(bits.dtype):
                raise self._refuse(rows[np.isfinite(vectors).all(1).argmin()])
        return vectors

    def fingerprint(self) -> bytes:
        import hashlib  # slow to import, and only training needs it

        digest = hashlib.sha256(self.backbone.encode())
        for column in (self.frames, self.ids, self.vectors):
            digest.update(np.ascontiguousarray(column).view(np.uint8).data)
        return digest.digest()

    def _fetch(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        if (np.diff(rows) == 1).all():
            return np.asarray(self.vectors[rows[0] : rows[-1] + 1])
        return np.take(self.vectors, rows, axis=0)

    def _refuse(self, row: int) -> VrfError:
        return VrfError(
            f"visual features: frame {self.frames[row]}, tracks {self.ids[row].tolist()}: "
            "a value is not finite"
        )


def check_visual(visual: VisualFeatures, config: ModelConfig) -> None:
    width = config.architecture.d_visual
    if (visual.backbone, visual.width) != (config.backbone, width):
        raise VrfError(
            f"the visual features are {visual.width} wide, from {visual.backbone}; "
            f"the model's are {width} wide, from {config.backbone}"
        )
