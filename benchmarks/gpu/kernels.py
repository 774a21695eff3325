"""The geometry and graph convolution kernels, alone."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.gpu.contest import OURS, Contest, compiled, graphed
from tests.reference import adjacency
from vrf_fast.devices import kernel_device
from vrf_fast.kernels.launch import INTERPRETED
from vrf_fast.nn.fused import FrozenOperations
from vrf_fast.nn.operations import STOCK, GraphConvolution

_LENGTH = 11  # key frames in a sequence


def geometry() -> Iterator[Contest]:
    """Key frames of six tracks. `copy` moves as many bytes as the kernel must."""
    device = kernel_device()
    for key_frames in [3] if INTERPRETED else [200, 2**17]:
        boxes = torch.rand(6 * key_frames, 9, device=device).sort().values
        boxes[:, 8] = 1
        pairs = (1 - torch.eye(6, device=device)).nonzero()
        ends = (6 * torch.arange(key_frames, device=device)[:, None, None] + pairs).flatten(0, 1)
        nodes, links = STOCK.motion(boxes, ends)
        moved = sum(x.nbytes for x in (boxes, ends, nodes, links))
        contest = Contest(f"geometry, {len(ends):,} pairs", links, 1e-3, {"bytes": moved})
        forms = {OURS: FrozenOperations().motion, "eager": STOCK.motion}
        for name, form in (forms | {"compiled": compiled(STOCK.motion)}).items():
            contest.enter(name, graphed(lambda f=form, b=boxes, e=ends: f(b, e)[1]))
        half = torch.empty(moved // 8, device=device)
        contest.enter("copy", graphed(partial(torch.neg, half))._replace(answer=None))
        yield contest


@torch.no_grad()
def graph_convolution(width: int, dtype: torch.dtype) -> Iterator[Contest]:
    """The peers get whole sequences, side by side in memory. Only the kernel gathers."""
    device, (count, width) = kernel_device(), (2, 8) if INTERPRETED else (4096, width)
    layer = GraphConvolution(width).to(device).requires_grad_(False)
    x = torch.randn(count, _LENGTH, 3, width, device=device)
    rows = torch.arange(x.numel() // width, device=device).view(x.shape[:-1])
    stars = torch.stack([rows, F.pad(rows, (0, 0, 1, -1), value=-1)]).flatten(1, 2)

    def structured(x: Tensor) -> Tensor:
        return layer(x, F.pad(x, (0, 0, 0, 0, 1, -1)))

    def dense(x: Tensor) -> Tensor:
        nodes = x.flatten(1, 2)
        return F.relu(layer.spatial(spatial @ nodes) + layer.temporal(temporal @ nodes)).view_as(x)

    def fused(x: Tensor) -> Tensor:
        return ops.graph_convolution(x.view(-1, width), stars, layer).view_as(x)

    name = f"graph convolution, width {width}, {str(dtype).removeprefix('torch.')}"
    contest = Contest(name, structured(x), 5e-3)
    contest.facts["multiply_adds"] = 2 * x.numel() * width
    x, layer, ops = x.to(dtype), layer.to(dtype), FrozenOperations()
    spatial, temporal = map(x.new_tensor, adjacency(_LENGTH))
    forms: dict[str, Callable[[Tensor], Tensor]] = {
        OURS: fused,
        "dense, eager": dense,
        "dense, compiled": compiled(dense),
        "structured, compiled": compiled(structured),
    }
    for name, form in forms.items():
        contest.enter(name, graphed(partial(form, x)))
    yield contest
