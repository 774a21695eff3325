"""Layer norm, with many narrow rows to a program. The stock kernel gives each row its own."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from vrf_fast.kernels.launch import launch, operand_type
from vrf_fast.kernels.tiles import span

_TILE = 2048


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    """The result has the type that a linear layer would multiply it in."""
    out: Tensor = _normalise(x, gain, bias, epsilon, operand_type(x))
    return out


@torch.library.custom_op("vrf_fast::layer_norm", mutates_args=())
def _normalise(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float, dtype: torch.dtype) -> Tensor:
    out = _output(x, gain, bias, epsilon, dtype)
    _launch(_forward_kernel, epsilon, x, gain, bias, out)
    return out


def _output(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float, dtype: torch.dtype) -> Tensor:
    return x.new_empty(x.shape, dtype=dtype)


@torch.library.custom_op("vrf_fast::layer_norm_backward", mutates_args=())
def _normalise_backward(
    x: Tensor, gain: Tensor, gradient: Tensor, epsilon: float
) -> tuple[Tensor, Tensor]:
    found = _gradients(x, gain, gradient, epsilon)
    _launch(_backward_kernel, epsilon, x, gain, gradient, *found)
    return found


def _gradients(x: Tensor, gain: Tensor, gradient: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    return x.new_empty(x.shape), x.new_zeros(2, x.shape[-1], dtype=torch.float32)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.epsilon = inputs[3]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    of_x, of_weights = _normalise_backward(*ctx.saved_tensors, gradient, ctx.epsilon)
    return of_x, of_weights[0], of_weights[1], None, None


_normalise.register_fake(_output)
_normalise_backward.register_fake(_gradients)
_normalise.register_autograd(_backward, setup_context=_save)


def _launch(kernel: Any, epsilon: float, *tensors: Tensor) -> None:
    width = tensors[0].shape[-1]
    count, padded = tensors[0].numel() // width, triton.next_power_of_2(width)
    rows = max(_TILE // max(padded, 16), 1)
    arguments = *(tensor.contiguous() for tensor in tensors), count, epsilon
    launch(kernel, (triton.cdiv(count, rows),), *arguments, WIDTH=width, PADDED=padded, ROWS=rows)


@triton.jit
def _standardised(
    x: tl.tensor, inside: tl.tensor, epsilon: float, WIDTH: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The rows at the pointers `x`, and what each was scaled by."""
    rows = tl.load(x, inside, 0.0).to(tl.float32)
    rows = tl.where(inside, rows - tl.sum(rows, 1, keep_dims=True) / WIDTH, 0.0)
    scale = tl.rsqrt(tl.sum(rows * rows, 1, keep_dims=True) / WIDTH + epsilon)
    return rows * scale, scale


@triton.jit(do_not_specialize=["count"])
def _forward_kernel(
    x: tl.tensor,  # (count, WIDTH)
    gain: tl.tensor,  # (WIDTH)
    bias: tl.tensor,  # (WIDTH)
    out: tl.tensor,  # (count, WIDTH)
    count: int,
    epsilon: float,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    rows, columns = span(tl.program_id(0), ROWS)[:, None], span(0, PADDED)[None, :]
    at, inside = rows * WIDTH + columns, (rows < count) & (columns < WIDTH)
    y = _standardised(x + at, inside, epsilon, WIDTH)[0]
    y *= tl.load(gain + columns, columns < WIDTH).to(tl.float32)
    tl.store(out + at, y + tl.load(bias + columns, columns < WIDTH).to(tl.float32), inside)


@triton.jit(do_not_specialize=["count"])
def _backward_kernel(
    x: tl.tensor,  # (count, WIDTH)
    gain: tl.tensor,  # (WIDTH)
    gradient: tl.tensor,  # (count, WIDTH)
    x_gradient: tl.tensor,  # (count, WIDTH)
    weight_gradients: tl.tensor,  # (2, WIDTH): the gain's and the bias's
    count: int,
    epsilon: float,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    rows, columns = span(tl.program_id(0), ROWS)[:, None], span(0, PADDED)[None, :]
    at, inside = rows * WIDTH + columns, (rows < count) & (columns < WIDTH)
    y, scale = _standardised(x + at, inside, epsilon, WIDTH)
    g = tl.load(gradient + at, inside, 0.0).to(tl.float32)
    of_gain, of_bias = tl.sum(g * y, 0, keep_dims=True), tl.sum(g, 0, keep_dims=True)
    tl.atomic_add(weight_gradients + columns, of_gain, columns < WIDTH, "relaxed")
    tl.atomic_add(weight_gradients + (WIDTH + columns), of_bias, columns < WIDTH, "relaxed")
    g *= tl.load(gain + columns, columns < WIDTH, 0.0).to(tl.float32)
    g -= (tl.sum(g, 1, keep_dims=True) + y * tl.sum(g * y, 1, keep_dims=True)) / WIDTH
    tl.store(x_gradient + at, g * scale, inside)
