"""All that changes during training, and the steps that change it."""

import copy
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_
from torch.optim.swa_utils import get_ema_multi_avg_fn

from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.network import Network
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.nn.replay import Replay
from vrf_fast.training.examples import CPU, Batch, Examples
from vrf_fast.training.muon import Muon
from vrf_fast.training.noise import Noise
from vrf_fast.training.objective import Objective, draw_shown
from vrf_fast.training.options import Recipe, TrainingOptions

WARM_UP = 0.05
# Muon is for matrices that mix many inputs into many outputs. On wide ones, it would cost as
# much as the rest of a step.
_NARROWEST, _WIDEST, _TABLE = 24, 128, re.compile(r"position|persistence|token|category|head\.")
_OF_NAMES = re.compile(r"network\.(token|head|persistence|embedder\.category)")
_STEPS_BETWEEN_CHECKS = 64  # each waits for the GPU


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
        initialise: Callable[[Network], None] | None = None,
        device: torch.device = CPU,
        ops: Operations = STOCK,
        kind: type[Network] = GCT,
    ) -> None:
        self.options, self.recipe, self.device = options, options.resolved(), device
        self.epochs = options.epochs or _enough_epochs(len(examples), self.recipe)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(options.seed)
            self.network = kind(config, ops)
            self.objective = Objective(self.network, self.recipe.motion_weight)
        self.network.embedder.fit_scales(examples.graph)
        if initialise:
            initialise(self.network)
        self.objective.to(device)
        self.average, self.best = copy.deepcopy(self.network), copy.deepcopy(self.network)
        self._weights = list(self.network.parameters())
        self._averages = list(self.average.parameters())
        self.optimizers = _optimizers(self.objective, self.recipe, device)
        self._rate_type = torch.float64 if device == CPU else torch.float32  # as AdamW reads it
        self._replay = Replay(self._descend)
        self.epoch = self.steps = self.best_epoch = self.halvings = 0
        self.best_loss = math.inf

    @property
    def finished(self) -> bool:
        patience = self.options.patience or max(self.epochs // 3, 5)
        return self.epoch - self.best_epoch >= patience or self.epoch == self.epochs

    def train_epoch(self, examples: Examples, rng: np.random.Generator) -> Iterator[float]:
        """Yields the share of the epoch that is done, after each step."""
        shape, done = self.network.config.architecture, 0.0
        norms: list[Tensor] = []
        noise = Noise(self.network, int(rng.integers(2**63)))
        for batch, count in examples.batches(self.recipe.batch_size, rng, self.device):
            if self.recipe.augment:
                batch = batch._replace(selection=noise(batch.selection))
            share = count / len(examples)
            shown = draw_shown(len(batch.tokens), shape.history, shape.horizon, rng)
            norms.append(self.step(batch, shown, (self.epoch + done + share / 2) / self.epochs))
            if len(norms) == _STEPS_BETWEEN_CHECKS:
                self._check(norms)
            done += share
            yield done
        self._check(norms)

    def step(self, batch: Batch, shown: Tensor, progress: float) -> Tensor:
        """Returns the gradient's norm, without waiting for it."""
        rate = torch.full((), self._rate(progress), dtype=self._rate_type, device=self.device)
        norm = self._replay(batch, shown.to(self.device, non_blocking=True), rate)
        self.steps += 1
        # The average is short at first, while the weights move fast.
        decay = min(self.recipe.average_decay, self.steps / (self.steps + 9))
        get_ema_multi_avg_fn(decay)(self._averages, self._weights, None)
        return norm

    def end_epoch(self, validation_loss: float | None) -> None:
        """With no validation, the last epoch is the best."""
        self.epoch += 1
        if validation_loss is None or validation_loss < self.best_loss:
            self.best.load_state_dict(self.average.state_dict())
            self.best_epoch = self.epoch
            self.best_loss = math.inf if validation_loss is None else validation_loss
        elif (self.epoch - self.best_epoch) % 2 == 0:
            self.halvings += 1

    def _descend(self, batch: Batch, shown: Tensor, rate: Tensor) -> Tensor:
        self.objective.zero_grad()
        self.objective(batch, shown).backward()
        norm = clip_grad_norm_(self.objective.parameters(), 1, foreach=True)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * group["factor"] if group.get("factor", 1) != 1 else rate
            optimizer.step()
        return norm

    def _check(self, norms: list[Tensor]) -> None:
        if norms and not torch.stack(norms).isfinite().all():
            raise VrfError(f"training diverged in epoch {self.epoch + 1}; lower --learning-rate")
        norms.clear()

    def _rate(self, done: float) -> float:
        peak = self.options.peak_rate(self.network.config.architecture.d_model)
        if self.recipe.halving:
            return math.ldexp(peak, -self.halvings)
        return peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def _optimizers(
    objective: Objective, recipe: Recipe, device: torch.device
) -> list[torch.optim.Optimizer]:
    hidden = {
        weight: None
        for name, weight in objective.named_parameters()
        if recipe.muon
        and weight.ndim == 2
        and _NARROWEST <= min(weight.shape) <= _WIDEST
        and not _TABLE.search(name)
    }
    alike = defaultdict(list)
    for name, weight in objective.named_parameters():
        if weight not in hidden:
            decays = weight.ndim > 1 and "persistence" not in name
            alike[decays, recipe.names_factor if _OF_NAMES.search(name) else 1].append(weight)
    groups = [
        {"params": weights, "weight_decay": recipe.weight_decay * decays / factor, "factor": factor}
        for (decays, factor), weights in alike.items()
    ]
    adam = torch.optim.AdamW(groups, fused=True, capturable=device != CPU)
    return [adam, Muon([*hidden], recipe.weight_decay)] if hidden else [adam]


def _enough_epochs(windows: int, recipe: Recipe) -> int:
    """A small set needs its 600 steps."""
    return max(recipe.epochs, math.ceil(600 / max(windows / recipe.batch_size, 3)))
