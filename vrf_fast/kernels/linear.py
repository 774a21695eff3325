"""A linear layer on tensor cores, with its bias, activation and residual."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from vrf_fast.kernels.launch import Tiled, operand_type, tile
from vrf_fast.kernels.tiles import add_product, load_parts, parts, relu, span

# Rows that one program adds to a weight's gradient.
_GRADIENT_ROWS = 256


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activate: bool = False,
    residual: Tensor | None = None,
) -> Tensor:
    """`x @ weight.T + bias`, and then either a ReLU or a residual, whose type the result takes.

    If no gradient is wanted, `weight` can come from `split_ahead`.
    """
    if activate and residual is not None:
        raise ValueError("a layer has an activation or a residual, not both")
    dtype = operand_type(x)
    rows = x.to(dtype).reshape(-1, x.shape[-1])
    weight = weight.to(dtype) if weight.ndim == 2 else weight
    if residual is not None:
        residual = residual.expand(*x.shape[:-1], -1).reshape(len(rows), weight.shape[-2])
    out: Tensor = _linear(rows, weight, bias, residual, activate)
    return out.view(*x.shape[:-1], weight.shape[-2])


def gradients(x: Tensor, weight: Tensor, gradient: Tensor, *, of_x: bool) -> tuple[Any, ...]:
    """Of `x`, the weight and the bias, from that of `x @ weight.T + bias`."""
    gradient = gradient.to(x.dtype)
    flat, biases = _weight_gradient(gradient, x).split([weight.numel(), len(weight)])
    inputs = _linear(gradient, weight.T, None, None, False) if of_x else None
    return inputs, flat.view(weight.shape), biases


@torch.library.custom_op("vrf_fast::linear", mutates_args=())
def _linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, activate: bool
) -> Tensor:
    out = _output(x, weight, bias, residual, activate)
    high, low = parts(weight)
    _multiply(x, high.T, out, b_low=low, bias=bias, residual=residual, activate=activate)
    return out


def _output(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, activate: bool
) -> Tensor:
    return (x if residual is None else residual).new_empty(x.shape[0], weight.shape[-2])


@torch.library.custom_op("vrf_fast::weight_gradient", mutates_args=())
def _weight_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    """The weight's, flat, and then the bias's: one buffer takes one call to clear."""
    both, width = _zeros(gradient, x), gradient.shape[1]
    _multiply(gradient.T, x, both[:-width].view(width, -1), sums=both[-width:])
    return both


def _zeros(gradient: Tensor, x: Tensor) -> Tensor:
    return x.new_zeros(gradient.shape[1] * (x.shape[1] + 1), dtype=torch.float32)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, _, _, activate = inputs
    ctx.save_for_backward(x, weight, output if activate else None)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, weight, activated = ctx.saved_tensors
    if activated is not None:
        gradient = torch.ops.aten.threshold_backward(gradient, activated, 0)
    found = *gradients(x, weight, gradient, of_x=ctx.needs_input_grad[0]), gradient, None
    return tuple(
        g if wanted else None for g, wanted in zip(found, ctx.needs_input_grad, strict=True)
    )


_linear.register_fake(_output)
_weight_gradient.register_fake(_zeros)
_linear.register_autograd(_backward, setup_context=_save)


def _multiply(
    a: Tensor,
    b: Tensor,
    out: Tensor,
    *,
    b_low: Tensor | None = None,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    sums: Tensor | None = None,
    activate: bool = False,
) -> None:
    (height, depth), width = a.shape, b.shape[1]
    share = max(depth, 1) if sums is None else max(_GRADIENT_ROWS, depth // 2**10 * 2**7)

    def grid(sizes: dict[str, int]) -> tuple[int, int]:
        tiles = triton.cdiv(height, sizes["ROWS"]) * triton.cdiv(width, sizes["COLUMNS"])
        return tiles, triton.cdiv(depth, share)

    bias, residual = (None if t is None else t.contiguous() for t in (bias, residual))
    work = height * width * depth * (sums is None)
    lengths = *a.stride(), *b.stride(), width, depth if sums is None else height
    tensors = a, b, b_low, bias, residual, out, sums
    sizes = height, width, depth, share, a.stride(), b.stride()
    MULTIPLY.launch(grid, work, lengths, *tensors, *sizes, ACTIVATE=activate)


@triton.jit
def _multiply_kernel(
    a: tl.tensor,  # (height, depth)
    b: tl.tensor,  # (depth, width)
    b_low: tl.tensor,  # the same, or None
    bias: tl.tensor,  # (width), or None
    residual: tl.tensor,  # (height, width), or None
    out: tl.tensor,  # (height, width)
    sums: tl.tensor,  # (height), or None. With it, the product and a's row sums are added in.
    height: int,
    width: int,
    depth: int,
    share: int,  # of the depth, for each program
    a_strides: tl.tuple,  # In a tuple, a stride of 1 becomes a constant. An `int` would not.
    b_strides: tl.tuple,
    ACTIVATE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    across = tl.cdiv(width, COLUMNS)
    rows = span(tl.program_id(0) // across, ROWS)
    columns = span(tl.program_id(0) % across, COLUMNS)
    in_rows, in_columns = rows[:, None] < height, columns[None, :] < width
    inner = span(0, DEPTH)
    if sums is not None:
        inner += tl.program_id(1).to(tl.int64) * share
        added = tl.zeros((ROWS, DEPTH), tl.float32)

    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for step in range(tl.cdiv(share, DEPTH)):
        k = inner + tl.cast(step, tl.int64) * DEPTH
        offsets = rows[:, None] * a_strides[0] + k[None, :] * a_strides[1]
        left = tl.load(a + offsets, in_rows & (k[None, :] < depth), 0.0)
        offsets = k[:, None] * b_strides[0] + columns[None, :] * b_strides[1]
        high, low = load_parts(b, b_low, offsets, in_columns & (k[:, None] < depth))
        total = add_product(total, left, high, low)
        if sums is not None:
            added += left.to(tl.float32)

    at, inside = rows[:, None] * width + columns[None, :], in_rows & in_columns
    if bias is not None:
        total += tl.load(bias + columns[None, :], in_columns).to(tl.float32)
    if ACTIVATE:
        total = relu(total)
    if residual is not None:
        total += tl.load(residual + at, inside).to(tl.float32)
    if sums is not None:
        tl.atomic_add(out + at, total, inside, "relaxed")
        if tl.program_id(0) % across == 0:
            tl.atomic_add(sums + rows, tl.sum(added, 1), rows < height, "relaxed")
    else:
        tl.store(out + at, total, inside)


MULTIPLY = Tiled(
    _multiply_kernel,
    ["width", "depth"],
    ragged=tile(32, 64, 16, warps=4, stages=2),
    single=[
        tile(64, 64, 32, warps=4, stages=3),
        tile(128, 64, 32, warps=8, stages=3),
        tile(128, 128, 16, warps=8, stages=4),
    ],
    half=[tile(64, 64, 64, warps=4, stages=3), tile(128, 128, 32, warps=8, stages=4)],
)
