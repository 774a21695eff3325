"""Brings visual features into memory a load at a time, so that a cache can be of any size."""

import dataclasses
from collections.abc import Generator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast.ahead import ahead
from vrf_fast.nn.graph import Graph
from vrf_fast.tracks.visual import VisualFeatures

Load = tuple[Graph, NDArray[np.intp]]
"""Some windows, and a graph that holds their features."""

# A *stretch* is this many key frames of a video. Its features lie together on disk.
STRETCH = 64
# The load in use, the one being read, and the validation set's.
_LOADS_IN_MEMORY = 3


class Loads:
    """Each epoch deals the stretches out afresh, so a load mixes many videos.

    Args:
        links: (window, H).
        stretch: Each window's stretch, as any number that names it.
    """

    def __init__(
        self,
        graph: Graph,
        links: Tensor,
        stretch: NDArray[np.intp],
        sources: Sequence[VisualFeatures],
        memory_bytes: float,
    ) -> None:
        self._graph, self._sources = graph, sources
        self._starts = np.cumsum([0, *(len(source.frames) for source in sources)])
        order = np.argsort(stretch, kind="stable")
        self._windows = np.split(order, np.flatnonzero(np.diff(stretch[order])) + 1)
        self._rows = [graph.rows_read_by(links[windows]).numpy() for windows in self._windows]
        self._dtype = np.result_type(*(source.dtype for source in sources))
        self._capacity = memory_bytes / _LOADS_IN_MEMORY / (sources[0].width * self._dtype.itemsize)
        self._only: Load | None = None

    def epoch(self, rng: np.random.Generator | None) -> Generator[Load, None, None]:
        sizes = np.array([len(rows) for rows in self._rows])
        if sizes.sum() <= self._capacity:
            self._only = self._only or self._read(np.arange(len(sizes)))
            yield self._only
            return
        order = rng.permutation(len(sizes)) if rng else np.arange(len(sizes))
        # Cut by where each stretch begins, a load overshoots its share by at most one stretch.
        share = max(self._capacity - sizes.max(), 1)
        load = (sizes[order].cumsum() - sizes[order]) // share
        parts = np.split(order, np.flatnonzero(np.diff(load)) + 1)
        with ahead((self._read(part) for part in parts), 1) as loads:
            yield from loads

    def _read(self, stretches: NDArray[np.intp]) -> Load:
        rows = np.unique(np.concatenate([self._rows[i] for i in stretches]))
        vectors = np.empty((len(rows), self._sources[0].width), self._dtype)
        video = np.searchsorted(self._starts, rows, "right") - 1
        ends = np.union1d(np.flatnonzero(np.diff(video)) + 1, np.arange(len(rows), 0, -4096))
        for begin, end in zip([0, *ends], ends, strict=False):
            at = video[begin]
            vectors[begin:end] = self._sources[at].read(rows[begin:end] - self._starts[at])
        held = torch.from_numpy(rows), torch.from_numpy(vectors)
        windows = np.sort(np.concatenate([self._windows[i] for i in stretches]))
        return dataclasses.replace(self._graph, visual=held), windows
