"""All that changes during training, and the steps that change it."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils import clip_grad_norm_
from torch.optim.swa_utils import get_ema_multi_avg_fn

from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError
from vrf_fast.nn.gct import GCT
from vrf_fast.training.examples import Examples
from vrf_fast.training.objective import Objective
from vrf_fast.training.options import TrainingOptions

WARM_UP = 0.05
AVERAGE_DECAY = 0.99


class Run:
    """Attributes:
    average: A moving average of the network's weights. This is what is validated and kept.
    best: The average after `best_epoch`.
    epoch: The number of epochs done.
    """

    def __init__(
        self,
        config: ModelConfig,
        examples: Examples,
        options: TrainingOptions,
        word_vectors: NDArray[np.float32] | None = None,
    ) -> None:
        self.options = options
        self.epochs = options.epochs or _enough_epochs(len(examples) / options.batch_size)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(options.seed)
            self.network = GCT(config)
            self.objective = Objective(self.network)
        self.network.embedder.fit_scales(examples.graph)
        if word_vectors is not None:
            self.network.embedder.start_categories_from(torch.from_numpy(word_vectors))
        self.average, self.best = copy.deepcopy(self.network), copy.deepcopy(self.network)
        weights = list(self.objective.parameters())
        groups: list[dict[str, object]] = [
            {"params": [weight for weight in weights if weight.ndim > 1]},
            {"params": [weight for weight in weights if weight.ndim == 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=options.weight_decay, fused=True)
        self.epoch = self.steps = self.best_epoch = 0
        self.best_loss = math.inf

    @property
    def finished(self) -> bool:
        patience = self.options.patience or max(self.epochs // 3, 5)
        return self.epoch - self.best_epoch >= patience or self.epoch == self.epochs

    def train_epoch(self, examples: Examples, rng: np.random.Generator) -> Iterator[float]:
        """Yields the share of the epoch that is done, after each step."""
        weights, averages = list(self.network.parameters()), list(self.average.parameters())
        done = 0.0
        for batch in examples.batches(self.options.batch_size, rng):
            share = len(batch.links) / len(examples)
            self._set_rate((self.epoch + done + share / 2) / self.epochs)
            self.optimizer.zero_grad()
            self.objective(batch, rng).backward()
            if not clip_grad_norm_(self.objective.parameters(), 1, foreach=True).isfinite():
                raise VrfError(
                    f"training diverged in epoch {self.epoch + 1}; lower --learning-rate"
                )
            self.optimizer.step()
            self.steps += 1
            # The average is short at first, while the weights move fast.
            decay = min(AVERAGE_DECAY, self.steps / (self.steps + 9))
            get_ema_multi_avg_fn(decay)(averages, weights, None)
            done += share
            yield done

    def end_epoch(self, validation_loss: float | None) -> None:
        """With no validation, the last epoch is the best."""
        self.epoch += 1
        if validation_loss is None or validation_loss < self.best_loss:
            self.best.load_state_dict(self.average.state_dict())
            self.best_epoch = self.epoch
            self.best_loss = math.inf if validation_loss is None else validation_loss

    def _set_rate(self, done: float) -> None:
        peak = self.options.learning_rate or 0.2 / max(self.network.config.architecture.d_model, 32)
        for group in self.optimizer.param_groups:
            group["lr"] = peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def _enough_epochs(steps_an_epoch: float) -> int:
    """More than 15 overfit a set like CAD-120, but a small set needs its 600 steps."""
    return max(15, math.ceil(600 / max(steps_an_epoch, 3)))
