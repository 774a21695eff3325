"""The normalised bipartite spatio-temporal graph convolution, with no adjacency matrix."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from vrf_fast.kernels.launch import Tiled, launch, operand_type, tile
from vrf_fast.kernels.linear import gradients
from vrf_fast.kernels.tiles import add_product, load_parts, parts, relu, span


def graph_convolution(inputs: Tensor, stars: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Y[t] = relu(D^-1/2 A D^-1/2 X[t] Ws + X[t-1] Wt + b) for n stars: (n, 3, width).

    Args:
        inputs: (rows, width): the nodes' inputs, in any order.
        stars: (2, n, 3): the rows of the subject, predicate and object, now and a key frame before.
            -1 is an absent node, which is also how a sequence begins.
        weight: (2 * width, width): the spatial layer's above the temporal layer's. If no gradient
            is wanted, it can come from `split_ahead`.
    """
    dtype = operand_type(inputs)
    weight = weight.to(dtype) if weight.ndim == 2 else weight
    out: Tensor = _convolve(inputs.to(dtype), stars, weight, bias)
    return out


@torch.library.custom_op("vrf_fast::graph_convolution", mutates_args=())
def _convolve(inputs: Tensor, stars: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    out = _output(inputs, stars, weight, bias)
    count, _, width = out.shape
    CONVOLVE.launch(
        lambda sizes: (triton.cdiv(count, sizes["ROWS"]) * triton.cdiv(width, sizes["COLUMNS"]),),
        6 * count * width**2,
        [width],
        inputs.contiguous(),
        stars.contiguous(),
        *parts(weight.contiguous()),
        bias.contiguous(),
        out,
        count,
        width,
    )
    return out


def _output(inputs: Tensor, stars: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return inputs.new_empty(stars.shape[1], 3, inputs.shape[1])


@torch.library.custom_op("vrf_fast::graph_convolution_scatter", mutates_args=())
def _scatter(gradient: Tensor, stars: Tensor, inputs: Tensor) -> Tensor:
    """The gradient of `inputs @ weight.T`, from which the rest is a linear layer's."""
    products, (count, _, width) = _zeros(gradient, stars, inputs), gradient.shape
    tensors = gradient.contiguous(), stars.contiguous(), products
    grid = triton.cdiv(count, 8), triton.cdiv(width, 64)
    launch(_scatter_kernel, grid, *tensors, count, width, ROWS=8, COLUMNS=64)
    return products


def _zeros(gradient: Tensor, stars: Tensor, inputs: Tensor) -> Tensor:
    return inputs.new_zeros(inputs.shape[0], 2 * inputs.shape[1], dtype=torch.float32)


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3], output)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    inputs, stars, weight, out = ctx.saved_tensors
    gradient = torch.ops.aten.threshold_backward(gradient, out, 0)
    products = _scatter(gradient, stars, inputs)
    of_inputs, of_weight, _ = gradients(inputs, weight, products, of_x=ctx.needs_input_grad[0])
    return of_inputs, None, of_weight, gradient.sum((0, 1), dtype=torch.float32)


_convolve.register_fake(_output)
_scatter.register_fake(_zeros)
_convolve.register_autograd(_backward, setup_context=_save)


@triton.jit
def _mix(s: tl.tensor, p: tl.tensor, o: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """D^-1/2 A D^-1/2 on a star with self loops, whose degrees are 2, 3 and 2. It is symmetric."""
    EDGE: tl.constexpr = 6**-0.5
    return s * 0.5 + p * EDGE, p * (1 / 3) + (s + o) * EDGE, o * 0.5 + p * EDGE


@triton.jit
def _rows_of(
    stars: tl.tensor, star: tl.tensor, count: int
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    at, there = star[:, None] * 3, star[:, None] < count
    return (
        tl.load(stars + at, there, -1).to(tl.int64),
        tl.load(stars + (at + 1), there, -1).to(tl.int64),
        tl.load(stars + (at + 2), there, -1).to(tl.int64),
    )


@triton.jit
def _gather(inputs: tl.tensor, rows: tl.tensor, k: tl.tensor, width: int) -> tl.tensor:
    return tl.load(inputs + (rows * width + k), (rows >= 0) & (k < width), 0.0)


@triton.jit
def _convolve_kernel(
    inputs: tl.tensor,  # (rows, width)
    stars: tl.tensor,  # (2, count, 3)
    weight: tl.tensor,  # (2, width, width)
    weight_low: tl.tensor,  # the same, or None
    bias: tl.tensor,  # (width)
    out: tl.tensor,  # (count, 3, width)
    count: int,
    width: int,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    across = tl.cdiv(width, COLUMNS)
    star = span(tl.program_id(0) // across, ROWS)
    columns = span(tl.program_id(0) % across, COLUMNS)[None, :]
    s = tl.zeros((ROWS, COLUMNS), tl.float32)
    p, o = s, s
    for time in tl.static_range(2):
        rows = _rows_of(stars + tl.cast(count, tl.int64) * 3 * time, star, count)
        for step in range(tl.cdiv(width, DEPTH)):
            k = span(step, DEPTH)
            offsets = (columns + time * tl.cast(width, tl.int64)) * width + k[:, None]
            inside = (columns < width) & (k[:, None] < width)
            high, low = load_parts(weight, weight_low, offsets, inside)
            s = add_product(s, _gather(inputs, rows[0], k[None, :], width), high, low)
            p = add_product(p, _gather(inputs, rows[1], k[None, :], width), high, low)
            o = add_product(o, _gather(inputs, rows[2], k[None, :], width), high, low)
        # Mixing the products, not the inputs, lets the rows go straight to the tensor cores.
        if time == 0:
            s, p, o = _mix(s, p, o)

    shift = tl.load(bias + columns, columns < width).to(tl.float32)
    at, inside = star[:, None] * 3 * width + columns, (star[:, None] < count) & (columns < width)
    tl.store(out + at, relu(s + shift), inside)
    tl.store(out + (at + width), relu(p + shift), inside)
    tl.store(out + (at + width + width), relu(o + shift), inside)


@triton.jit
def _scatter_kernel(
    gradient: tl.tensor,  # (count, 3, width)
    stars: tl.tensor,  # (2, count, 3)
    products: tl.tensor,  # (rows, 2, width)
    count: int,
    width: int,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    star, columns = span(tl.program_id(0), ROWS), span(tl.program_id(1), COLUMNS)[None, :]
    at, inside = star[:, None] * 3 * width + columns, (star[:, None] < count) & (columns < width)
    s = tl.load(gradient + at, inside).to(tl.float32)
    p = tl.load(gradient + (at + width), inside).to(tl.float32)
    o = tl.load(gradient + (at + width + width), inside).to(tl.float32)
    for time in tl.static_range(2):
        rows = _rows_of(stars + tl.cast(count, tl.int64) * 3 * time, star, count)
        terms = _mix(s, p, o) if time == 0 else (s, p, o)
        for role in tl.static_range(3):
            target = products + ((rows[role] * 2 + time) * width + columns)
            tl.atomic_add(target, terms[role], inside & (rows[role] >= 0), "relaxed")


CONVOLVE = Tiled(
    _convolve_kernel,
    ["width"],
    ragged=tile(16, 32, 16, warps=4, stages=2),
    single=[tile(64, 32, 32, warps=4, stages=2), tile(128, 64, 16, warps=8, stages=4)],
    half=[tile(64, 64, 32, warps=4, stages=3), tile(128, 64, 32, warps=8, stages=3)],
)
