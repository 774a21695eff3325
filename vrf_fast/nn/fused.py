"""The network's operations on our Triton kernels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vrf_fast.kernels.attention import attention
from vrf_fast.kernels.geometry import geometry
from vrf_fast.kernels.graph_convolution import graph_convolution
from vrf_fast.kernels.launch import operand_type
from vrf_fast.kernels.layer_norm import layer_norm
from vrf_fast.kernels.linear import linear
from vrf_fast.kernels.tiles import split_ahead
from vrf_fast.nn.operations import GraphConvolution, Operations


class FusedOperations(Operations):
    def linear(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        *,
        activate: bool = False,
        residual: Tensor | None = None,
    ) -> Tensor:
        return linear(x, self._joined(weight), bias, activate=activate, residual=residual)

    def linears(self, x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
        weight = self._joined(*(layer.weight for layer in layers))
        bias = self._joined(*(layer.bias for layer in layers))
        return linear(x, weight, bias).chunk(len(layers), -1)

    def norm(self, x: Tensor, layer: nn.LayerNorm) -> Tensor:
        return layer_norm(x, layer.weight, layer.bias, layer.eps)

    def attention(
        self, query: Tensor, key: Tensor, value: Tensor, visible: Tensor, heads: int
    ) -> Tensor:
        return attention(query, key, value, visible, heads)

    def graph_convolution(self, inputs: Tensor, stars: Tensor, layer: GraphConvolution) -> Tensor:
        weight = self._joined(layer.spatial.weight, layer.temporal.weight)
        return graph_convolution(inputs, stars, weight, layer.spatial.bias)

    def motion(self, boxes: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        return geometry(boxes, ends)

    def take(self, table: Tensor, rows: Tensor) -> Tensor:
        """Its gradient is one kernel, where an embedding's sorts the rows."""
        return table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])

    def _joined(self, *weights: Tensor) -> Tensor:
        return torch.cat(weights) if len(weights) > 1 else weights[0]


class FrozenOperations(FusedOperations):
    """For one network whose weights never change or move. Each is prepared once."""

    def __init__(self) -> None:
        self._prepared: dict[tuple[int, torch.dtype], Tensor] = {}

    def _joined(self, *weights: Tensor) -> Tensor:
        dtype = operand_type(weights[0])
        key = weights[0].data_ptr(), dtype
        if key not in self._prepared:
            joined = super()._joined(*weights)
            if joined.ndim == 2:
                joined = split_ahead(joined) if dtype == torch.float32 else joined.to(dtype)
            self._prepared[key] = joined
        return self._prepared[key]
