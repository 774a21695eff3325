"""Each kernel, forward and backward, against dense float64."""

import numpy as np
import torch
import torch.nn.functional as F

from tests import reference
from vrf_fast.devices import kernel_device
from vrf_fast.kernels.attention import attention
from vrf_fast.kernels.geometry import geometry
from vrf_fast.kernels.graph_convolution import graph_convolution
from vrf_fast.kernels.layer_norm import layer_norm
from vrf_fast.kernels.linear import linear

# Of the largest expected value.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 6e-3, torch.bfloat16: 5e-2}


def normal(*shape, scale=1.0):
    return (torch.randn(shape) * scale).to(kernel_device())


def assert_near(actual, expected, dtype=torch.float32):
    tolerance = TOLERANCES[dtype] * max(expected.abs().max().item(), 0.1) if expected.numel() else 0
    torch.testing.assert_close(actual.double(), expected, rtol=0, atol=tolerance)


def compare(fused, dense, tensors, dtype=torch.float32, *, relu=False):
    """With `relu`, no gradient is sent where rounding could put a value on either side of 0."""
    ours = [tensor.detach().requires_grad_() for tensor in tensors]
    theirs = [tensor.double().requires_grad_() for tensor in tensors]
    with torch.autocast(kernel_device().type, dtype, enabled=dtype != torch.float32):
        actual = fused(*ours)
    expected = dense(*theirs)
    gradient = normal(*expected.shape).double()
    if relu:
        gradient *= expected.abs() > 10 * TOLERANCES[dtype]
        expected = expected.relu()
    assert_near(actual, expected, dtype)
    found = torch.autograd.grad(actual, ours, gradient.to(actual.dtype))
    for one, other in zip(found, torch.autograd.grad(expected, theirs, gradient), strict=True):
        assert_near(one, other, dtype)


def check_graph_convolution(lengths, width, presence=0.8, dtype=torch.float32, wrap=lambda f: f):
    """Sequences of these lengths, whose nodes are rows drawn from a table that they share."""
    torch.manual_seed(0)
    count, device = sum(lengths), kernel_device()
    rows = torch.randint(2 * count + 1, (count, 3)).masked_fill(torch.rand(count, 3) > presence, -1)
    before = torch.cat([F.pad(part, (0, 0, 1, -1), value=-1) for part in rows.split(lengths)])
    stars = torch.stack([rows, before]).to(device)

    def dense(inputs, weight, bias):
        out = []
        for part in stars[0].split(lengths):
            x = inputs[part.flatten()] * (part.reshape(-1, 1) >= 0)
            spatial, temporal = map(inputs.new_tensor, reference.adjacency(len(part)))
            out.append(spatial @ x @ weight[:width].T + temporal @ x @ weight[width:].T + bias)
        return torch.cat(out).view(count, 3, width)

    fused = wrap(lambda inputs, weight, bias: graph_convolution(inputs, stars, weight, bias))
    weight = normal(2 * width, width, scale=width**-0.5)
    compare(fused, dense, [normal(2 * count + 1, width), weight, normal(width)], dtype, relu=True)


def check_linear(rows, depth, width, ending, dtype=torch.float32):
    torch.manual_seed(0)
    tensors = [normal(rows, depth + 3)[:, 3:], normal(width, depth, scale=depth**-0.5)]
    tensors += [normal(width)] * (ending != "plain")
    tensors += [normal(rows, width)] * (ending == "residual")

    def fused(x, weight, bias=None, residual=None):
        return linear(x, weight, bias, activate=ending == "relu", residual=residual)

    def dense(x, weight, bias=0, residual=0):
        return x @ weight.T + bias + residual

    compare(fused, dense, tensors, dtype, relu=ending == "relu")


def check_attention(count, queries, keys, heads, head_width, causal, dtype=torch.float32):
    torch.manual_seed(0)
    if causal:
        visible = torch.ones(queries, keys).tril(max(keys - queries, 0)).bool()
    else:
        visible = torch.rand(count, 1, 1, keys) < 0.6
        visible[torch.arange(count), 0, 0, torch.randint(keys, (count,))] = True
    visible, width = visible.to(kernel_device()), heads * head_width

    def fused(query, both):
        return attention(query, *both.chunk(2, -1), visible, heads)

    def dense(query, both):
        q, k, v = (x.unflatten(-1, (heads, -1)) for x in (query, *both.chunk(2, -1)))
        scores = torch.einsum("nqhc,nkhc->nhqk", q, k) / head_width**0.5
        weights = scores.masked_fill(~visible, -torch.inf).softmax(-1)
        return torch.einsum("nhqk,nkhc->nqhc", weights, v).flatten(2)

    compare(fused, dense, [normal(count, queries, width), normal(count, keys, 2 * width)], dtype)


def check_layer_norm(rows, width, dtype=torch.float32):
    torch.manual_seed(0)
    compare(
        lambda x, gain, bias: layer_norm(x, gain, bias, 1e-5),
        lambda x, gain, bias: F.layer_norm(x, [width], gain, bias, 1e-5),
        [normal(rows, width) + 3, normal(width), normal(width)],
        dtype,
    )


def check_geometry(nodes, links, seed=0):
    """Some boxes have no area, and some have no box before them."""
    rng = np.random.default_rng(seed)
    corner = rng.uniform(-0.1, 0.6, (nodes, 2, 2))
    size = rng.uniform(0.05, 0.4, (nodes, 2, 2)) * (rng.random((nodes, 2, 2)) > 0.1)
    corners = np.concatenate([corner, corner + size], -1).astype(np.float32).astype(np.float64)
    has_before, ends = rng.random(nodes) < 0.7, rng.integers(nodes, size=(links, 2))
    of_nodes = [
        np.append(reference.delta(before, now), 1) * flag
        for (now, before), flag in zip(corners, has_before, strict=True)
    ]
    of_links = []
    for s, o in ends:
        now, before = (reference.geometry(corners[s, t], corners[o, t]) for t in (0, 1))
        change = np.append(now - before, 1) * has_before[s] * has_before[o]
        of_links.append(np.concatenate([now, change]))

    boxes = np.column_stack([corners.reshape(nodes, 8), has_before])
    found = geometry(*(torch.from_numpy(x).to(kernel_device()) for x in (boxes, ends)))
    for actual, expected in zip(found, (of_nodes, np.reshape(of_links, (-1, 29))), strict=True):
        np.testing.assert_allclose(actual.cpu(), expected, rtol=1e-4, atol=2e-4, equal_nan=False)
