"""Training on the kernels against training on stock PyTorch."""

import numpy as np
import pytest
import torch

from tests.gpu.checks import assert_near
from tests.gpu.test_back_end import SMALL
from tests.support import make_config, random_tracks
from vrf_fast.config import PRESETS
from vrf_fast.nn.fused import FusedOperations
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.examples import Examples
from vrf_fast.training.objective import draw_shown, validation_loss
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.run import Run

hardware = pytest.mark.hardware


def runs(shape, device, frames, **options):
    config = make_config(shape)
    tracks = random_tracks(config, frames=frames)
    examples = Examples([Scene(tracks, config, Names(config.vocabulary))])
    options = TrainingOptions(architecture=shape, **options)
    fused = Run(config, examples, options, None, device, FusedOperations())
    return examples, fused, Run(config, examples, options)


@pytest.mark.parametrize(
    "shape", [SMALL, *(pytest.param(shape, marks=hardware) for shape in PRESETS.values())]
)
def test_every_gradient(device, shape):
    examples, fused, stock = runs(shape, device, frames=4)
    shown = draw_shown(len(examples), shape.history, shape.horizon, np.random.default_rng(0))
    for run in (fused, stock):
        ((batch, _),) = examples.batches(len(examples), device=run.device)
        run.objective(batch, shown.to(run.device)).backward()
    for ours, theirs in zip(*(run.objective.parameters() for run in (fused, stock)), strict=True):
        assert_near(ours.grad.cpu(), theirs.grad.double(), torch.float16)


@hardware
def test_replayed_steps_learn_what_the_cpu_learns(device):
    examples, *pair = runs(PRESETS["compact"], device, frames=60, epochs=4, batch_size=64)
    before = validation_loss(pair[1].average, examples)
    for run in pair:
        while not run.finished:
            list(run.train_epoch(examples, np.random.default_rng(run.epoch)))
            run.end_epoch(None)
    fused, stock = (validation_loss(run.best, examples) for run in pair)
    assert stock < 0.8 * before
    assert fused == pytest.approx(stock, rel=0.05)
