"""Replays a function as CUDA graphs, which spares Python its hundreds of launches."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

_MOST_GRAPHS = 64


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Replay:
    """The function takes tensors, or tuples of them, and gives one.

    Shapes are run plainly the first time, which compiles and tunes the kernels, and are recorded
    the second. The graphs share their memory, so calls must not overlap on the GPU.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
        self._recordings: dict[object, _Recording | None] = {}
        self._pool: Any = None
        self._stream: torch.cuda.Stream | None = None

    def __call__(self, *arguments: Any, **settings: Any) -> Tensor:
        tensors = tree_leaves(arguments)
        key = *((tensor.shape, tensor.dtype) for tensor in tensors), *settings.values()
        if key not in self._recordings:
            if tensors[0].is_cuda and len(self._recordings) < _MOST_GRAPHS:
                self._recordings[key] = None
            return self._function(*arguments, **settings)
        recording = self._recordings[key] or self._record(arguments, settings)
        self._recordings[key] = recording
        for target, source in zip(recording.inputs, tensors, strict=True):
            target.copy_(source)
        recording.graph.replay()
        return recording.output.clone()

    def _record(self, arguments: tuple[Any, ...], settings: dict[str, Any]) -> _Recording:
        graph, inputs = torch.cuda.CUDAGraph(), tree_map(torch.empty_like, arguments)
        self._stream = self._stream or torch.cuda.Stream()
        # Not `torch.cuda.graph`, which waits for the GPU and empties the allocator's cache.
        with torch.cuda.stream(self._stream):
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                output = self._function(*inputs, **settings)
            finally:
                graph.capture_end()
        self._pool = graph.pool()
        return _Recording(graph, tree_leaves(inputs), output)
