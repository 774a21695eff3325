"""Each kernel at awkward shapes, in each precision, and under PyTorch's compiler and graphs."""

import pytest
import torch

from tests.gpu import checks
from tests.gpu.checks import assert_near, normal
from vrf_fast.kernels import graph_convolution as convolution
from vrf_fast.kernels import linear as product
from vrf_fast.kernels.attention import attention
from vrf_fast.kernels.geometry import geometry
from vrf_fast.kernels.graph_convolution import graph_convolution
from vrf_fast.kernels.layer_norm import layer_norm
from vrf_fast.kernels.linear import linear
from vrf_fast.nn.operations import STOCK
from vrf_fast.nn.replay import Replay

hardware = pytest.mark.hardware
precisions = pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str
)


def large(*values):
    return pytest.param(*values, marks=hardware)


@precisions
@pytest.mark.parametrize(("lengths", "width"), [([1, 7, 3], 19), large([300, 1, 90, 23], 512)])
def test_graph_convolution(lengths, width, dtype):
    checks.check_graph_convolution(lengths, width, dtype=dtype)


@precisions
@pytest.mark.parametrize(
    "shape", [(70, 29, 33, "relu"), (300, 16, 5, "residual"), large((9001, 128, 384, "plain"))]
)
def test_linear(shape, dtype):
    checks.check_linear(*shape, dtype)


@precisions
@pytest.mark.parametrize(
    "shape", [(3, 6, 15, 3, 5, True), (2, 10, 10, 4, 2, False), large((777, 15, 10, 8, 16, False))]
)
def test_attention(shape, dtype):
    checks.check_attention(*shape, dtype)


@precisions
@pytest.mark.parametrize("shape", [(70, 24), large((5001, 128))])
def test_layer_norm(shape, dtype):
    checks.check_layer_norm(*shape, dtype)


@pytest.mark.parametrize("counts", [(130, 5), (3, 0), large((300, 3000))])
def test_geometry(counts):
    checks.check_geometry(*counts)


@hardware
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_every_tile(monkeypatch, dtype):
    checked = {
        convolution.CONVOLVE: lambda: checks.check_graph_convolution([150, 9], 160, dtype=dtype),
        product.MULTIPLY: lambda: checks.check_linear(300, 160, 272, "residual", dtype),
    }
    for kernel, check in checked.items():
        for tile in kernel.tiles[dtype.itemsize]:
            monkeypatch.setitem(kernel.tiles, dtype.itemsize, [tile])
            check()


def star_tensors(device, count=9, width=8):
    stars = torch.randint(-1, 20, (2, count, 3), device=device)
    return normal(20, width), stars, normal(2 * width, width), normal(width)


def test_the_ops_are_registered_whole(device):
    """Schema, shapes without data, and autograd under tracing."""
    x, visible = normal(2, 3, 8), torch.ones(2, 1, 3, 3, dtype=torch.bool, device=device)
    ends = torch.tensor([[0, 1], [2, 0]], device=device)
    examples = {
        "graph_convolution": star_tensors(device),
        "linear": (normal(5, 8), normal(4, 8), normal(4), None, True),
        "attention": (x, x * 2, x * 3, visible, 2),
        "layer_norm": (x, normal(8), normal(8), 1e-5, torch.float32),
    }
    for name, arguments in examples.items():
        for each in arguments:
            if torch.is_tensor(each) and each.is_floating_point():
                each.requires_grad_()
        torch.library.opcheck(getattr(torch.ops.vrf_fast, name), arguments, atol=1e-4, rtol=1e-4)
    torch.library.opcheck(torch.ops.vrf_fast.geometry, (normal(3, 9).abs(), ends))


@pytest.mark.parametrize("backend", ["aot_eager", large("inductor")])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_compiled(backend, dtype):
    checks.check_graph_convolution(
        [1, 7, 3], 19, dtype=dtype, wrap=lambda f: torch.compile(f, backend=backend, fullgraph=True)
    )


@hardware
def test_forward_and_backward_in_a_cuda_graph(device):
    calls = []

    def gradient(inputs, stars, weight, bias):
        calls.append(1)
        weight = weight.detach().requires_grad_()
        return torch.autograd.grad(graph_convolution(inputs, stars, weight, bias).sum(), weight)[0]

    replay, examples = Replay(gradient), [star_tensors(device) for _ in range(4)]
    replayed = [replay(*example) for example in examples]
    assert len(calls) == 2
    for actual, example in zip(replayed, examples, strict=True):
        assert_near(actual, gradient(*example).double())


@hardware
def test_tensors_past_two_billion_elements(device):
    """Their last rows must equal the same rows worked on alone."""
    if torch.cuda.mem_get_info()[0] < 20e9:
        pytest.skip("this needs 20 GB of the GPU's memory")
    x = torch.randn(2**24 + 640, 128, dtype=torch.float16, device=device)
    weight, bias = normal(256, 128, scale=0.1).half(), normal(128)
    visible = torch.ones(1, 1, 1, 8, dtype=torch.bool, device=device)

    def convolve(rows):
        stars = torch.arange(len(rows), device=device)[len(rows) % 3 :].view(-1, 3)
        return graph_convolution(rows, torch.stack([stars, stars.flip(1)]), weight, bias)

    for work in (
        convolve,
        lambda rows: linear(rows, weight[:128], bias),
        lambda rows: layer_norm(rows, bias, bias, 1e-5),
        lambda rows: attention(*[rows.view(-1, 8, 128)] * 3, visible, 8),
    ):
        alone = work(x[-96:])
        assert_near(work(x)[-len(alone) :], alone.double(), torch.float16)

    del x
    boxes = torch.rand(100, 9, device=device).sort().values
    ends = torch.randint(100, (2**31 // 28, 2), device=device)
    assert_near(geometry(boxes, ends)[1][-99:], STOCK.motion(boxes, ends[-99:])[1].double())
