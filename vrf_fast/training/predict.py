"""Forecasts in PyTorch, for the networks and settings that the engine does not serve."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray

from vrf_fast.nn.network import Network
from vrf_fast.training.examples import Examples

Setting = Literal["labels", "boxes", "observation", "rollout"]
"""The labels given: the history; none; all but the present; the history, then its own choices."""


@torch.no_grad()
def predict(
    network: Network, examples: Examples, settings: Sequence[Setting]
) -> dict[Setting, NDArray[np.float32]]:
    """(window, step, output), in the engine's order. A window with nothing to score has zeros."""
    shape, device = network.config.architecture, network.token.device
    size = examples.window_count, shape.horizon + 1, len(network.config.vocabulary.outputs)
    out = {setting: np.zeros(size, np.float32) for setting in settings}
    position = torch.arange(shape.history, device=device)[:, None]
    for batch, count in examples.batches(512, device=device):
        frames, present = network.embed_windows(batch.selection), batch.selection.rows >= 0
        for setting, probabilities in out.items():
            given = {"boxes": 0, "observation": shape.history - 1}.get(setting, shape.history)
            tokens = batch.tokens[:, : shape.history] * (position < given)
            forecast = network.forecast(frames, present, tokens, setting == "rollout")
            probabilities[batch.window[:count].cpu()] = forecast[:count].cpu()
    return out
