"""Compiles every kernel and tile for three GPUs, on a machine that needs none, and inspects them.

Each must fit the shared memory, keep to its registers, compute addresses in 64 bits, and, if it
multiplies matrices, use the tensor cores. Example: python -m tools.check_triton
"""

import itertools
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget

from vrf_fast.config import PRESETS
from vrf_fast.kernels.attention import attention
from vrf_fast.kernels.geometry import geometry
from vrf_fast.kernels.graph_convolution import CONVOLVE, graph_convolution
from vrf_fast.kernels.layer_norm import layer_norm
from vrf_fast.kernels.linear import MULTIPLY, linear
from vrf_fast.kernels.tiles import split_ahead

# The shared memory that a block can have, in KiB: A100, Jetson Orin and H100.
SHARED = {80: 163, 87: 163, 90: 227}
KERNELS = 8


def main() -> int:
    with ProcessPoolExecutor() as pool:
        faults = list(itertools.chain(*pool.map(check, SHARED)))
    print(*faults, f"Triton {triton.__version__}: {len(faults)} faults", sep="\n")
    return int(bool(faults))


def check(capability: int) -> list[str]:
    driver = mock.Mock()
    driver.get_current_target.return_value = GPUTarget("cuda", capability, 32)
    driver.get_current_device.return_value = capability
    triton.runtime.driver.set_active(driver)
    run, compiled = triton.JITFunction.run, {}

    def only_compile(function: Any, *arguments: Any, **options: Any) -> None:
        kernel = run(function, *arguments, **options | {"warmup": True})
        sizes = {name: size for name, size in options.items() if name.isupper()}
        compiled[kernel.hash] = function, kernel, f"{arguments[0].dtype} {sizes}"

    with mock.patch.object(triton.JITFunction, "run", only_compile):
        launch_everything()
    found = [
        f"sm_{capability}: {function.__module__}.{function.__name__} {sizes}: {fault}"
        for function, kernel, sizes in compiled.values()
        for fault in faults(kernel, capability, function in (CONVOLVE.kernel, MULTIPLY.kernel))
    ]
    print(f"sm_{capability}: compiled {len(compiled)} variants", flush=True)
    if len({function for function, _, _ in compiled.values()}) != KERNELS:
        found.append(f"sm_{capability}: not all {KERNELS} kernels were reached")
    return found


def launch_everything() -> None:
    """At the presets' sizes, and at an odd one, for which loads cannot be vectors."""
    geometry(torch.zeros(9, 9), torch.zeros(9, 2, dtype=torch.int64))
    stars = torch.zeros(2, 32, 3, dtype=torch.int64)
    for dtype in (torch.float32, torch.float16):

        def zeros(*shape: int, dtype: torch.dtype = dtype) -> torch.Tensor:
            return torch.zeros(shape, dtype=dtype, requires_grad=True)

        for width, heads in [
            (35, 5),
            (256, 128),
            *((s.d_model, s.heads) for s in PRESETS.values()),
        ]:
            x, visible = zeros(2, 15, width), torch.ones(15, 15, dtype=torch.bool)
            attention(x, x, x, visible, heads).sum().backward()
            layer_norm(x, zeros(width), zeros(width), 1e-5).sum().backward()

        for kernel, width in itertools.product((CONVOLVE, MULTIPLY), (64, 35)):
            x, bias = zeros(32, width), zeros(width, dtype=torch.float32)
            weight = zeros(width * (2 if kernel is CONVOLVE else 1), width)
            frozen = split_ahead(weight.detach()) if dtype == torch.float32 else weight
            for tile, matrix in itertools.product(kernel.tiles[dtype.itemsize], (weight, frozen)):
                with mock.patch.dict(kernel.tiles, {dtype.itemsize: [tile]}):
                    if kernel is CONVOLVE:
                        out = graph_convolution(x, stars, matrix, bias)
                    else:
                        out = linear(x, matrix, bias, residual=x)
                    if matrix is weight:
                        out.backward(torch.zeros_like(out))


def faults(kernel: Any, capability: int, multiplies: bool) -> Iterator[str]:
    if kernel.metadata.shared > 1024 * SHARED[capability]:
        yield f"takes {kernel.metadata.shared} bytes of shared memory"
    if multiplies and not re.search(r"\bmma\.sync|\bwgmma\.mma_async", kernel.asm["ptx"]):
        yield "uses no tensor cores"
    for line in kernel.asm["ttir"].splitlines():
        if re.search(r"(tt\.addptr %\S+ %(?!c)|arith\.muli %(?!c)).*[ x]i32>? loc", line):
            yield f"computes an offset in 32 bits: {line.strip()}"
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(kernel.asm["cubin"])
        cubin.flush()
        tool = triton.knobs.nvidia.cuobjdump.path
        usage = subprocess.check_output([tool, "-res-usage", cubin.name], text=True)
    (stack,) = re.findall(r"STACK:(\d+)", usage)
    if int(stack):
        yield f"spills {stack} bytes"


if __name__ == "__main__":
    sys.exit(main())
