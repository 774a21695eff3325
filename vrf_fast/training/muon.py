"""Muon (Jordan et al. 2024): momentum whose step is made nearly orthogonal.

PyTorch's own works in bfloat16, a matrix at a time, which on a CPU costs more than the step.
"""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Its steps are scaled to the size of AdamW's, so the two share a rate and a weight decay."""

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": alike} for alike in by_shape.values()]
        super().__init__(groups, {"lr": 0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = [matrix for matrix in group["params"] if matrix.grad is not None]
            if not matrices:
                continue
            gradients = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[group["params"][0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
            steps = orthogonal(gradients.lerp(momentum, _MOMENTUM))
            steps *= 0.2 * max(steps.shape[1:]) ** 0.5
            steps.add_(torch.stack(matrices), alpha=group["weight_decay"]).mul_(group["lr"])
            torch._foreach_sub_(matrices, list(steps.contiguous()))


def orthogonal(matrices: Tensor) -> Tensor:
    """Brings each one's singular values near 1, by Newton-Schulz iterations."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT).mT
    x: Tensor = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    a, b, c = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
