"""What the kernels do to a tile.

Tensor cores round float32 to 11 bits, which can move a model's probabilities by more than
0.001. So a float32 operand is split into two bfloat16 parts, and a product takes three passes:
16 bits, with the range of float32.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from vrf_fast.kernels.launch import INTERPRETED

_INTERPRETED = tl.constexpr(INTERPRETED)


def split_ahead(weight: Tensor) -> Tensor:
    """A float32 weight's two parts, stacked, so that no kernel need split it again."""
    high = weight.bfloat16()
    return torch.stack([high, (weight - high).bfloat16()])


def parts(weight: Tensor) -> tuple[Tensor, Tensor | None]:
    """A matrix, or the result of `split_ahead`, as `load_parts` takes it."""
    return (weight, None) if weight.ndim == 2 else (weight[0], weight[1])


@triton.jit
def span(block: tl.tensor, SIZE: tl.constexpr) -> tl.tensor:
    """A block's indices, in 64 bits."""
    return tl.cast(block, tl.int64) * SIZE + tl.arange(0, SIZE)


@triton.jit
def load_parts(
    matrix: tl.tensor, low_part: tl.tensor, offsets: tl.tensor, mask: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    high = tl.load(matrix + offsets, mask, 0.0)
    if low_part is not None:
        low = tl.load(low_part + offsets, mask, 0.0)
    elif high.dtype == tl.float32:
        high, low = _split(high)
    else:
        low = high  # unused
    return high, low


@triton.jit
def add_product(total: tl.tensor, a: tl.tensor, b_high: tl.tensor, b_low: tl.tensor) -> tl.tensor:
    if a.dtype == tl.float32:
        a, a_low = _split(a)
        total = _dot(a_low, b_high, total)
        total = _dot(a, b_low, total)
    return _dot(a, b_high, total)


@triton.jit
def relu(x: tl.tensor) -> tl.tensor:
    return tl.maximum(x, 0.0, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def _split(x: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    high = x.to(tl.bfloat16)
    return high, (x - high.to(tl.float32)).to(tl.bfloat16)


@triton.jit
def _dot(a: tl.tensor, b: tl.tensor, total: tl.tensor) -> tl.tensor:
    if _INTERPRETED:  # it would multiply bfloat16's bits as integers
        a, b = a.to(tl.float32), b.to(tl.float32)
    return tl.dot(a, b, total)
