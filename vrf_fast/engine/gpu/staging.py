"""Lays a plan out in one buffer, so that one copy takes it to the GPU.

Its tables are padded to one of a few sizes, each of which needs a CUDA graph.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from vrf_fast.tracks.scene import Plan

_SMALLEST_STEP = 128


class PlanTensors(NamedTuple):
    """The `inputs` are rows of a `PlanRunner`'s ring: an item's own, and the one before."""

    node_boxes: Tensor
    node_category: Tensor
    node_inputs: Tensor
    node_visual: Tensor
    link_ends: Tensor
    link_inputs: Tensor
    link_visual: Tensor
    window_links: Tensor
    window_tokens: Tensor


class Layout(NamedTuple):
    nodes: int
    links: int
    windows: int
    history: int
    token_width: int

    @staticmethod
    def of(plan: Plan) -> "Layout":
        """The last node is always padding: the links of padding join it to itself."""
        windows, history, token_width = plan.window_tokens.shape
        sizes = padded(len(plan.nodes) + 1), padded(len(plan.links)), padded(windows)
        return Layout(*sizes, history, token_width)


def padded(count: int) -> int:
    """Rounds up to a multiple of 128, and above 1024 by at most an eighth."""
    step = max(1 << max(count.bit_length() - 4, 0), _SMALLEST_STEP)
    return max(-(-count // step), 1) * step


def stage(
    plan: Plan, visual: NDArray[np.floating] | None, layout: Layout, capacity: int, pinned: bool
) -> tuple[Tensor, Tensor | None]:
    """The buffer, and the stretch of `visual` that it names. `capacity` is the ring's."""
    buffer = torch.empty(_record(layout).itemsize, dtype=torch.uint8, pin_memory=pinned)
    record = buffer.numpy().view(_record(layout))[0]

    def put(table: NDArray[np.generic], rows: NDArray[np.generic], padding: int = 0) -> None:
        table[: len(rows)], table[len(rows) :] = rows, padding

    nodes, links = plan.nodes, plan.links
    put(record["node_boxes"], plan.node_boxes)
    put(record["node_category"], nodes["category"])
    put(record["link_ends"][:, 0], links["subject"], layout.nodes - 1)
    put(record["link_ends"][:, 1], links["object"], layout.nodes - 1)
    put(record["window_links"], plan.window_links)
    put(record["window_tokens"], plan.window_tokens)
    for kind, (name, items, first) in enumerate(
        [("node_inputs", nodes, plan.first_node), ("link_inputs", links, plan.first_link)]
    ):
        rows = record[name]
        rows[0] = np.arange(first, first + rows.shape[1])
        put(rows[1], items["previous"], -1)
        rows[:] = np.where(rows < 0, -1, 2 * (rows & (capacity - 1)) + kind)
    if visual is None:
        return buffer, None

    used = np.concatenate([nodes["visual"], plan.unions["visual"]])
    begin, end = (used.min(), used.max() + 1) if len(used) else (0, 0)
    put(record["node_visual"], nodes["visual"] - begin)
    put(record["link_visual"], plan.unions["visual"][links["union_box"]] - begin)
    source = from_dlpack(visual[begin:end])  # `from_numpy` warns of a read-only array
    vectors = torch.empty(source.shape, dtype=source.dtype, pin_memory=pinned)
    return buffer, vectors.copy_(source)


def unpack(buffer: Tensor, layout: Layout) -> PlanTensors:
    tables = {}
    for name, (table, at, *_) in (_record(layout).fields or {}).items():
        dtype = getattr(torch, table.base.name)
        tables[name] = buffer[at : at + table.itemsize].view(dtype).view(table.shape)
    return PlanTensors(**tables)


@functools.lru_cache(256)
def _record(layout: Layout) -> np.dtype[np.void]:
    nodes, links, windows, history, token_width = layout
    return np.dtype(
        [
            ("node_boxes", np.float32, (nodes, 9)),
            ("node_category", np.int64, nodes),
            ("node_inputs", np.int64, (2, nodes)),
            ("node_visual", np.int64, nodes),
            ("link_ends", np.int64, (links, 2)),
            ("link_inputs", np.int64, (2, links)),
            ("link_visual", np.int64, links),
            ("window_links", np.int64, (windows, history)),
            ("window_tokens", np.uint8, (windows, history, token_width)),
        ]
    )
