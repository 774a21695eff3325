"""Attention over a few keys with narrow heads.

Stock kernels give each head a tensor-core tile of 64 queries by 64 keys, where we have 10 by 10.
Here a *unit* is one position of one head. It takes a few threads, and walks over the other side's
positions, which its neighbours have just brought into the cache.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from vrf_fast.kernels.launch import launch, operand_type
from vrf_fast.kernels.tiles import span

_TILE = 1024
_LOG2_E = tl.constexpr(math.log2(math.e))


def attention(query: Tensor, key: Tensor, value: Tensor, visible: Tensor, heads: int) -> Tensor:
    """Takes and gives (n, positions, width). `visible` broadcasts to (n, 1, queries, keys)."""
    visible = visible.expand(len(query), 1, query.shape[1], key.shape[1])
    operands = (x.to(operand_type(query)) for x in (query, key, value))
    out: Tensor = _attend(*operands, visible, heads)[0]
    return out


@torch.library.custom_op("vrf_fast::attention", mutates_args=())
def _attend(
    query: Tensor, key: Tensor, value: Tensor, visible: Tensor, heads: int
) -> tuple[Tensor, Tensor]:
    """The result, and the base-2 logarithm of each softmax's denominator."""
    out = _outputs(query, key, value, visible, heads)
    _launch(_forward_kernel, query.shape[1], heads, query, key, value, visible, *out)
    return out


def _outputs(
    query: Tensor, key: Tensor, value: Tensor, visible: Tensor, heads: int
) -> tuple[Tensor, Tensor]:
    count, queries, _ = query.shape
    return query.new_empty(query.shape), query.new_empty(count, heads, queries, dtype=torch.float32)


@torch.library.custom_op("vrf_fast::attention_backward", mutates_args=())
def _attend_backward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    visible: Tensor,
    out: Tensor,
    logs: Tensor,
    gradient: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    found = _gradients(query, key, value)
    rest = out.contiguous(), logs.contiguous(), gradient.contiguous(), *found
    positions = max(query.shape[1], key.shape[1])
    _launch(_backward_kernel, positions, logs.shape[1], query, key, value, visible, *rest)
    return found


def _gradients(
    query: Tensor, key: Tensor, value: Tensor, *_: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    return query.new_empty(query.shape), key.new_empty(key.shape), value.new_empty(value.shape)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:4], *output)
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, gradient: Tensor, _: None) -> tuple[Tensor | None, ...]:
    return *_attend_backward(*ctx.saved_tensors, gradient), None, None


_attend.register_fake(_outputs)
_attend_backward.register_fake(_gradients)
_attend.register_autograd(_backward, setup_context=_save)


def _launch(kernel: Any, positions: int, heads: int, *tensors: Tensor) -> None:
    query, key, value, visible = tensors[:4]
    count, queries, width = query.shape
    padded = triton.next_power_of_2(width // heads)
    # Heads that cannot be loaded as vectors take a register pair for each element's address.
    units = max(_TILE // (4 if width // heads % 4 else 1) // padded, 1)
    launch(
        kernel,
        (triton.cdiv(count * heads * positions, units),),
        *tensors,
        count,
        *(x.stride() for x in (query, key, value, visible[:, 0])),
        QUERIES=queries,
        KEYS=key.shape[1],
        HEADS=heads,
        WIDTH=width // heads,
        PADDED=padded,
        UNITS=units,
    )


@triton.jit
def _units(
    POSITIONS: tl.constexpr, HEADS: tl.constexpr, UNITS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Each unit's window, head and position, as columns."""
    unit = span(tl.program_id(0), UNITS)[:, None]
    return unit // POSITIONS // HEADS, unit // POSITIONS % HEADS, unit % POSITIONS


@triton.jit
def _read(
    x: tl.tensor,
    strides: tl.tuple,
    window: tl.tensor,
    position: tl.tensor,
    channel: tl.tensor,
    mask: tl.tensor,
) -> tl.tensor:
    at = window * strides[0] + tl.cast(position, tl.int64) * strides[1]
    return tl.load(x + (at + tl.cast(channel, tl.int64) * strides[2]), mask, 0).to(tl.float32)


@triton.jit
def _forward_kernel(
    query: tl.tensor,  # (count, QUERIES, HEADS * WIDTH)
    key: tl.tensor,  # (count, KEYS, HEADS * WIDTH)
    value: tl.tensor,  # the same
    visible: tl.tensor,  # (count, QUERIES, KEYS)
    out: tl.tensor,  # as the query, contiguous
    logs: tl.tensor,  # (count, HEADS, QUERIES)
    count: int,
    query_strides: tl.tuple,
    key_strides: tl.tuple,
    value_strides: tl.tuple,
    visible_strides: tl.tuple,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    HEADS: tl.constexpr,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    UNITS: tl.constexpr,
) -> None:
    window, head, i = _units(QUERIES, HEADS, UNITS)
    real, lane = window < count, tl.arange(0, PADDED)[None, :]
    channel, inside = head * WIDTH + lane, real & (lane < WIDTH)
    q = _read(query, query_strides, window, i, channel, inside) * (WIDTH**-0.5 * _LOG2_E)
    highest = tl.full((UNITS, 1), -1e30, tl.float32)
    total, mixed = tl.zeros((UNITS, 1), tl.float32), tl.zeros((UNITS, PADDED), tl.float32)
    for j in tl.range(KEYS, loop_unroll_factor=5):
        seen = _read(visible, visible_strides, window, i, j, real) > 0
        k = _read(key, key_strides, window, j, channel, inside)
        v = _read(value, value_strides, window, j, channel, inside)
        score = tl.where(seen, tl.sum(q * k, 1, keep_dims=True), -float("inf"))
        higher = tl.maximum(highest, score)
        kept, weight = tl.exp2(highest - higher), tl.exp2(score - higher)
        total = total * kept + weight
        mixed = mixed * kept + weight * tl.where(seen, v, 0.0)
        highest = higher
    total = tl.where(total == 0, 1.0, total)
    tl.store(out + ((window * QUERIES + i) * HEADS * WIDTH + channel), mixed / total, inside)
    tl.store(logs + ((window * HEADS + head) * QUERIES + i), highest + tl.log2(total), real)


@triton.jit
def _backward_kernel(
    query: tl.tensor,
    key: tl.tensor,
    value: tl.tensor,
    visible: tl.tensor,
    out: tl.tensor,
    logs: tl.tensor,
    gradient: tl.tensor,  # of `out`; it and the next three are contiguous
    query_gradient: tl.tensor,
    key_gradient: tl.tensor,
    value_gradient: tl.tensor,
    count: int,
    query_strides: tl.tuple,
    key_strides: tl.tuple,
    value_strides: tl.tuple,
    visible_strides: tl.tuple,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    HEADS: tl.constexpr,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    UNITS: tl.constexpr,
) -> None:
    """A unit is first a query and then a key, so that nothing is added across threads."""
    POSITIONS: tl.constexpr = QUERIES if QUERIES > KEYS else KEYS
    window, head, own = _units(POSITIONS, HEADS, UNITS)
    lane = tl.arange(0, PADDED)[None, :]
    channel = head * WIDTH + lane
    for as_key in tl.static_range(2):
        real = (window < count) & (own < (KEYS if as_key else QUERIES))
        inside = real & (lane < WIDTH)
        found = tl.zeros((UNITS, PADDED), tl.float32)
        of_value = found
        # Half of these loads are the same in every turn, and come from the cache.
        for other in tl.range(QUERIES if as_key else KEYS, loop_unroll_factor=2):
            i, j = (other, own) if as_key else (own, other)
            q = _read(query, query_strides, window, i, channel, inside)
            k = _read(key, key_strides, window, j, channel, inside)
            v = _read(value, value_strides, window, j, channel, inside)
            at = (window * QUERIES + i) * HEADS * WIDTH + channel
            g = tl.load(gradient + at, inside, 0.0).to(tl.float32)
            v -= tl.load(out + at, inside, 0.0).to(tl.float32)
            log = tl.load(logs + ((window * HEADS + head) * QUERIES + i), real, 0.0)
            score = tl.sum(q * k, 1, keep_dims=True) * (WIDTH**-0.5 * _LOG2_E)
            seen = _read(visible, visible_strides, window, i, j, real) > 0
            weight = tl.exp2(tl.where(seen, score - log, -float("inf")))
            found += weight * tl.sum(g * v, 1, keep_dims=True) * (q if as_key else k)
            of_value += weight * g
        at = (window * (KEYS if as_key else QUERIES) + own) * HEADS * WIDTH + channel
        if as_key:
            tl.store(key_gradient + at, found * WIDTH**-0.5, inside)
            tl.store(value_gradient + at, of_value, inside)
        else:
            tl.store(query_gradient + at, found * WIDTH**-0.5, inside)
