"""Hides labels, and measures how well a model recovers them."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vrf_fast.nn.geometry import GEOMETRY_WIDTH
from vrf_fast.nn.network import Network
from vrf_fast.training.examples import Batch, Examples

# One model serves all of these, so training mixes them.
SETTINGS = {"history": 0.35, "nothing": 0.45, "not now": 0.05, "some": 0.1, "rollout": 0.05}


class Objective(nn.Module):
    """The labels' loss, plus that of a side task: forecasting how the pair's geometry will change.

    Labels seldom change, and boxes always do, so the side task has far more to learn from.
    """

    def __init__(self, network: Network, motion_weight: float) -> None:
        super().__init__()
        self.network, self.motion_weight = network, motion_weight
        self.motion_head = nn.Linear(network.config.architecture.d_model, GEOMETRY_WIDTH)
        # It marks reversed video, so that what is false of that is not learnt of the rest.
        self.backwards = nn.Parameter(torch.randn(network.config.architecture.d_model) / 2)

    def forward(self, batch: Batch, shown: Tensor) -> Tensor:
        frames = self.network.embed_windows(batch.selection)
        frames = frames + batch.backwards.view(-1, *[1] * (frames.ndim - 1)) * self.backwards
        states, total, count = _label_loss(self.network, frames, batch, shown)
        scale = self.network.embedder.link_scale[GEOMETRY_WIDTH : 2 * GEOMETRY_WIDTH]
        change = torch.asinh(batch.change * scale * 0.3)
        forecast = self.network.ops.linear(states, self.motion_head.weight, self.motion_head.bias)
        errors = F.smooth_l1_loss(forecast, change, reduction="none").mean(-1)
        return (
            total + self.motion_weight * (errors * batch.seen * batch.weight[:, None]).sum()
        ) / count.clamp(min=1)


@torch.no_grad()
def validation_loss(network: Network, examples: Examples) -> float:
    """The labels' loss: its mean with the whole history given and with none of it."""
    shape = network.config.architecture
    device = network.token.device
    position = torch.arange(shape.history + shape.horizon, device=device)
    sums = torch.zeros(2, 2, device=device)
    for batch, _ in examples.batches(512, device=device):
        frames = network.embed_windows(batch.selection)
        for row, shown in zip(sums, (position < shape.history, position < 0), strict=True):
            row += torch.stack(_label_loss(network, frames, batch, shown)[1:])
    return float((sums[:, 0] / sums[:, 1].clamp(min=1)).mean())


def draw_shown(count: int, history: int, horizon: int, rng: np.random.Generator) -> Tensor:
    """Which of each window's H + T tokens the model may see."""
    setting = rng.choice(list(SETTINGS), (count, 1), p=list(SETTINGS.values()))
    end = np.select(
        [setting == "nothing", setting == "not now", setting == "rollout"],
        [0, history - 1, history + rng.integers(horizon, size=(count, 1))],
        history,
    )
    kept = (setting != "some") | (rng.random((count, history + horizon)) < rng.random((count, 1)))
    # From boxes alone, a rollout's first token is its own choice for step 0.
    begin = ((setting == "rollout") & (rng.random((count, 1)) < 1 / 3)) * (history - 1)
    position = np.arange(history + horizon)
    return torch.from_numpy((begin <= position) & (position < end) & kept)


def _label_loss(
    network: Network, frames: Tensor, batch: Batch, shown: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The decoder's states, and the summed loss and number of the labels known and not shown."""
    tokens = batch.tokens * shown[..., None]
    decode = (
        network.decode
        if tokens.is_cuda or torch.compiler.is_compiling()
        else network.decode_sharing
    )
    states = decode(frames, batch.selection.rows >= 0, tokens)
    logits = network.logits(states, tokens)
    steps, outputs = logits.shape[1:]
    truth = batch.tokens[:, -steps:].to(logits.dtype)
    scored = truth.amax(-1) * ~shown[..., -steps:] * batch.weight[:, None]
    if network.config.vocabulary.multi_label:
        each = F.binary_cross_entropy_with_logits(logits, truth[..., :outputs], reduction="none")
    else:
        each = -logits.log_softmax(-1) * truth[..., :outputs]
    return states, (each.sum(-1) * scored).sum(), scored.sum()
