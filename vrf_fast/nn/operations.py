"""The operations that the network is made of, in stock PyTorch."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vrf_fast.nn import geometry


def mix_star(nodes: Tensor) -> Tensor:
    """D^-1/2 A D^-1/2 X on (..., 3, width). With self loops, the degrees are 2, 3 and 2."""
    subject, predicate, object_ = nodes.unbind(-2)
    edge = 1 / math.sqrt(6)
    mixed = [
        subject / 2 + edge * predicate,
        predicate / 3 + edge * (subject + object_),
        object_ / 2 + edge * predicate,
    ]
    return torch.stack(mixed, -2)


class GraphConvolution(nn.Module):
    """Y[t] = relu(D^-1/2 A D^-1/2 X[t] Ws + X[t-1] Wt + b) on the star subject-predicate-object."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Linear(width, width)
        self.temporal = nn.Linear(width, width, bias=False)

    def forward(self, now: Tensor, before: Tensor) -> Tensor:
        """Takes and gives (..., 3, width)."""
        return F.relu(self.spatial(mix_star(now)) + self.temporal(before))


class Operations:
    """`FusedOperations` does the same with our Triton kernels."""

    def linear(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        *,
        activate: bool = False,
        residual: Tensor | None = None,
    ) -> Tensor:
        y = F.linear(x, weight, bias)
        y = F.relu(y) if activate else y
        return y if residual is None else residual + y

    def linears(self, x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
        """Layers of one size."""
        return [layer(x) for layer in layers]

    def norm(self, x: Tensor, layer: nn.LayerNorm) -> Tensor:
        out: Tensor = layer(x)
        return out

    def attention(
        self, query: Tensor, key: Tensor, value: Tensor, visible: Tensor, heads: int
    ) -> Tensor:
        query, key, value = (
            x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value)
        )
        return F.scaled_dot_product_attention(query, key, value, visible).transpose(1, 2).flatten(2)

    def graph_convolution(self, inputs: Tensor, stars: Tensor, layer: GraphConvolution) -> Tensor:
        """`stars` is (2, n, 3): rows of `inputs`, now and a key frame before, or -1 if absent."""
        now, before = self.take(F.pad(inputs, (0, 0, 1, 0)), stars + 1)
        out: Tensor = layer(now, before)
        return out

    def motion(self, boxes: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes' and the links' motion. `boxes` is the `NodeBoxes` of csrc/scene/plan.h."""
        box, before, has_before = boxes.split([4, 4, 1], -1)
        subject, object_ = ends.unbind(-1)
        return geometry.node_motion(box, before, has_before), geometry.link_motion(
            geometry.geometry(box[subject], box[object_]),
            geometry.geometry(before[subject], before[object_]),
            has_before[subject] * has_before[object_],
        )

    def take(self, table: Tensor, rows: Tensor) -> Tensor:
        return F.embedding(rows, table)


STOCK = Operations()
