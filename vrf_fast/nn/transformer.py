"""Pre-norm transformer layers."""

import torch.nn.functional as F
from torch import Tensor, nn

from vrf_fast.config import Architecture


class Attention(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.d_model)
        self.query = nn.Linear(shape.d_model, shape.d_model)
        self.key = nn.Linear(shape.d_model, shape.d_model)
        self.value = nn.Linear(shape.d_model, shape.d_model)
        self.out = nn.Linear(shape.d_model, shape.d_model)

    def forward(
        self, x: Tensor, visible: Tensor, memory: Tensor | None = None, first: int = 0
    ) -> Tensor:
        """Attends from the positions of `x` from `first` on, to `memory` or else to all of `x`."""
        normed = self.norm(x)
        source = normed if memory is None else memory
        query, key, value = (
            projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for projected in (self.query(normed[:, first:]), self.key(source), self.value(source))
        )
        mixed = F.scaled_dot_product_attention(query, key, value, visible)
        out: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        return x[:, first:] + out


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.d_model)
        self.up = nn.Linear(shape.d_model, shape.d_feed_forward)
        self.down = nn.Linear(shape.d_feed_forward, shape.d_model)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.down(F.relu(self.up(self.norm(x))))
        return x + out


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(shape), FeedForward(shape)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        out: Tensor = self.feed_forward(self.attention(x, visible))
        return out


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention, self.cross = Attention(shape), Attention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(
        self, x: Tensor, causal: Tensor, memory: Tensor, visible: Tensor, first: int
    ) -> Tensor:
        x = self.attention(x, causal[first:], first=first)
        out: Tensor = self.feed_forward(self.cross(x, visible, memory))
        return out
