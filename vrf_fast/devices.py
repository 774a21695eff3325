"""Chooses where PyTorch runs."""

import torch

from vrf_fast.config import check_device
from vrf_fast.errors import VrfError, require


def choose_device(name: str | None = None) -> torch.device:
    """By default, the GPU if there is one."""
    if name and check_device(name) == "cuda" and not torch.cuda.is_available():
        raise VrfError("the device is to be cuda, but PyTorch finds no GPU")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def kernel_device() -> torch.device:
    """Where the Triton kernels run: the current GPU, or the CPU under TRITON_INTERPRET=1."""
    require("gpu", "triton")
    from vrf_fast.kernels.launch import INTERPRETED

    if INTERPRETED:
        return torch.device("cpu")
    device = choose_device("cuda")
    if torch.cuda.get_device_capability(device) < (8, 0):
        raise VrfError(
            f"the GPU, {torch.cuda.get_device_name(device)}, is older than Ampere; use the cpu"
        )
    return torch.device("cuda", torch.cuda.current_device())
