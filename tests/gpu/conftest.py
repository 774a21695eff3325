"""These tests need only PyTorch, Triton, numpy and pytest.

A plain `pytest` runs the small ones on Triton's interpreter. `python -m tools.gpu` runs them all on
a GPU, and they fail if there is none.
"""

import pytest

from vrf_fast.devices import kernel_device


@pytest.fixture(autouse=True)
def device(request):
    device = kernel_device()
    if device.type == "cpu" and request.node.get_closest_marker("hardware"):
        pytest.skip("the interpreter cannot run this")
    return device
