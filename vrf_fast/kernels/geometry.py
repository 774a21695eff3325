"""The box features of `vrf_fast.nn.geometry`, for every node and link in one launch."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from vrf_fast.kernels.launch import launch
from vrf_fast.kernels.tiles import span

_BLOCK = 128


def geometry(boxes: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Each node's motion, (nodes, 5), and each link's geometry and its change, (links, 29).

    Args:
        boxes: (nodes, 9): the corners now and a key frame before, and 1 if there were any then.
        ends: (links, 2): the subject's and the object's nodes.
    """
    nodes, links = _geometry(boxes.float(), ends)
    return nodes.T, links.T


@torch.library.custom_op("vrf_fast::geometry", mutates_args=())
def _geometry(boxes: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """A row for each feature, so that a warp's stores are adjacent."""
    out, counts = _outputs(boxes, ends), (len(boxes), len(ends))
    grid = (triton.cdiv(max(counts), _BLOCK),)
    launch(_kernel, grid, boxes.contiguous(), ends.contiguous(), *out, *counts, BLOCK=_BLOCK)
    return out


def _outputs(boxes: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    return boxes.new_empty(5, boxes.shape[0]), boxes.new_empty(29, ends.shape[0])


_geometry.register_fake(_outputs)


@triton.jit
def _corners(boxes: tl.tensor, at: tl.tensor) -> tl.tuple:
    left, top = tl.load(boxes + at), tl.load(boxes + (at + 1))
    return left, top, tl.load(boxes + (at + 2)), tl.load(boxes + (at + 3))


@triton.jit
def _size(box: tl.tuple) -> tl.tuple:
    return tl.maximum(box[2] - box[0], 1e-3), tl.maximum(box[3] - box[1], 1e-3)


@triton.jit
def _shift(a: tl.tuple, b: tl.tuple) -> tl.tuple:
    return ((b[0] + b[2]) - (a[0] + a[2])) * 0.5, ((b[1] + b[3]) - (a[1] + a[3])) * 0.5


@triton.jit
def _delta(source: tl.tuple, target: tl.tuple) -> tl.tuple:
    x, y = _shift(source, target)
    width, height = _size(source)
    size = _size(target)
    return x / width, y / height, tl.log(size[0] / width), tl.log(size[1] / height)


@triton.jit
def _pair(s: tl.tuple, o: tl.tuple) -> tl.tuple:
    union = (
        tl.minimum(s[0], o[0]),
        tl.minimum(s[1], o[1]),
        tl.maximum(s[2], o[2]),
        tl.maximum(s[3], o[3]),
    )
    overlap = tl.maximum(tl.minimum(s[2], o[2]) - tl.maximum(s[0], o[0]), 0.0)
    overlap *= tl.maximum(tl.minimum(s[3], o[3]) - tl.maximum(s[1], o[1]), 0.0)
    areas = _size(s)[0] * _size(s)[1] + _size(o)[0] * _size(o)[1]
    x, y = _shift(s, o)
    rest = overlap / (areas - overlap), tl.sqrt(x * x + y * y)
    return _delta(s, o) + _delta(s, union) + _delta(o, union) + rest


@triton.jit(do_not_specialize=["nodes", "links"])
def _kernel(
    boxes: tl.tensor,  # (nodes, 9)
    ends: tl.tensor,  # (links, 2)
    node_motion: tl.tensor,  # (5, nodes)
    link_motion: tl.tensor,  # (29, links)
    nodes: tl.int64,
    links: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    index, first = span(tl.program_id(0), BLOCK), tl.program_id(0).to(tl.int64) * BLOCK
    if first < nodes:
        at = tl.minimum(index, nodes - 1) * 9
        has_before = tl.load(boxes + (at + 8))
        change = _delta(_corners(boxes, at + 4), _corners(boxes, at))
        for i in tl.static_range(4):
            tl.store(node_motion + (i * nodes + index), change[i] * has_before, index < nodes)
        tl.store(node_motion + (4 * nodes + index), has_before, index < nodes)
    if first < links:
        inside = index < links
        s = tl.load(ends + 2 * index, inside, 0).to(tl.int64) * 9
        o = tl.load(ends + (2 * index + 1), inside, 0).to(tl.int64) * 9
        both = tl.load(boxes + (s + 8)) * tl.load(boxes + (o + 8))
        now = _pair(_corners(boxes, s), _corners(boxes, o))
        before = _pair(_corners(boxes, s + 4), _corners(boxes, o + 4))
        for i in tl.static_range(14):
            tl.store(link_motion + (i * links + index), now[i], inside)
            tl.store(link_motion + ((14 + i) * links + index), (now[i] - before[i]) * both, inside)
        tl.store(link_motion + (28 * links + index), both, inside)
