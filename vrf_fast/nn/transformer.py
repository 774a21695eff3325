"""Pre-norm transformer layers."""

from torch import Tensor, nn

from vrf_fast.config import Architecture
from vrf_fast.nn.operations import Operations


class Attention(nn.Module):
    def __init__(self, shape: Architecture, ops: Operations) -> None:
        super().__init__()
        self.heads, self.ops = shape.heads, ops
        self.norm = nn.LayerNorm(shape.d_model)
        self.query = nn.Linear(shape.d_model, shape.d_model)
        self.key = nn.Linear(shape.d_model, shape.d_model)
        self.value = nn.Linear(shape.d_model, shape.d_model)
        self.out = nn.Linear(shape.d_model, shape.d_model)

    def forward(
        self, x: Tensor, visible: Tensor, memory: Tensor | None = None, first: int = 0
    ) -> Tensor:
        """Attends from the positions of `x` from `first` on, to `memory` or else to all of `x`."""
        ops = self.ops
        normed = ops.norm(x, self.norm)
        if first:
            x = x[:, first:]
        if memory is None and not first:
            query, key, value = ops.linears(normed, self.query, self.key, self.value)
        else:
            asking = normed[:, first:] if first else normed
            query = ops.linear(asking, self.query.weight, self.query.bias)
            key, value = ops.linears(normed if memory is None else memory, self.key, self.value)
        mixed = ops.attention(query, key, value, visible, self.heads)
        return ops.linear(mixed, self.out.weight, self.out.bias, residual=x)


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture, ops: Operations) -> None:
        super().__init__()
        self.ops = ops
        self.norm = nn.LayerNorm(shape.d_model)
        self.up = nn.Linear(shape.d_model, shape.d_feed_forward)
        self.down = nn.Linear(shape.d_feed_forward, shape.d_model)

    def forward(self, x: Tensor) -> Tensor:
        ops = self.ops
        hidden = ops.linear(ops.norm(x, self.norm), self.up.weight, self.up.bias, activate=True)
        return ops.linear(hidden, self.down.weight, self.down.bias, residual=x)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture, ops: Operations) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(shape, ops), FeedForward(shape, ops)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        out: Tensor = self.feed_forward(self.attention(x, visible))
        return out


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture, ops: Operations) -> None:
        super().__init__()
        self.attention, self.cross = Attention(shape, ops), Attention(shape, ops)
        self.feed_forward = FeedForward(shape, ops)

    def forward(
        self,
        x: Tensor,
        causal: Tensor,
        memory: Tensor,
        visible: Tensor,
        first: int,
        rows: Tensor | None = None,
    ) -> Tensor:
        """With `rows`, `x` holds distinct sequences, and those say which each window has."""
        x = self.attention(x, causal[first:], first=first)
        if rows is not None:
            x = x.index_select(0, rows)
        out: Tensor = self.feed_forward(self.cross(x, visible, memory))
        return out
