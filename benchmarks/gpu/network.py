"""The `tracks` workload and a training step."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from benchmarks.gpu.contest import OURS, Contender, Contest, compiled, graphed
from benchmarks.scenes import CROWD, crowd
from tests.portable import whole_inputs
from tests.support import make_config, random_model
from vrf_fast import Forecaster
from vrf_fast.config import PRESETS
from vrf_fast.devices import kernel_device
from vrf_fast.engine.gpu.runner import PlanRunner
from vrf_fast.engine.gpu.staging import Layout, PlanTensors, stage, unpack
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.kernels.launch import INTERPRETED
from vrf_fast.nn.fused import FrozenOperations, FusedOperations
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.operations import STOCK, Operations
from vrf_fast.nn.portable import Whole
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.training.examples import Examples
from vrf_fast.training.objective import draw_shown
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.run import Run

_TOLERANCE = 1e-2  # which peers on TF32 can meet. The errors are reported.


def scene_of(preset: str) -> tuple[ModelFile, Scene]:
    shape = PRESETS[preset]
    if INTERPRETED:
        shape = replace(shape, d_graph=8, d_model=8, d_feed_forward=8, heads=1, d_visual=8)
        shape = replace(shape, history=2, horizon=1)
    config = make_config(shape, categories=(CROWD,), pairs=((CROWD, CROWD),))
    video = crowd(config, 2 if INTERPRETED else 200)
    return random_model(config), Scene(video, config, Names(config.vocabulary))


@torch.no_grad()
def whole(preset: str) -> Iterator[Contest]:
    """The peers' windows are gathered ahead. From the host, they are also pinned ahead."""
    (model, scene), device = scene_of(preset), kernel_device()
    expected = _answers(Forecaster(model), scene)
    rows = whole_inputs(scene, np.arange(len(expected)))
    host = [torch.from_numpy(column) for column in rows.values()]
    host = host if INTERPRETED else [column.pin_memory() for column in host]
    inputs, network = [column.to(device) for column in host], Whole(model).to(device)

    facts = {"forecasts": len(expected)}
    resident = Contest(f"tracks, {preset}, whole form", expected, _TOLERANCE, facts)
    copied = Contest(f"{resident.name}, host to host", expected, _TOLERANCE, facts)
    resident.enter(OURS, planned(model, scene, FrozenOperations()))
    ours = partial(_answers, Forecaster(model, device="cuda"), scene)
    copied.enter(OURS, Contender(ours, ours()))

    def through_host(peer: Contender) -> Tensor:
        for target, source in zip(inputs, host, strict=True):
            target.copy_(source, non_blocking=True)
        peer.job()
        return peer.answer.cpu()

    for name, form in {"eager": network, "compiled": compiled(network)}.items():
        peer = graphed(lambda form=form: form(*inputs)[0])
        resident.enter(name, peer)
        copied.enter(name, Contender(partial(through_host, peer), through_host(peer)))
    yield from (resident, copied)


@torch.no_grad()
def split(preset: str) -> Iterator[Contest]:
    """The peers run our plan, so they too embed each frame once."""
    model, scene = scene_of(preset)
    expected = _answers(Forecaster(model), scene)
    facts = {"forecasts": len(expected)}
    contest = Contest(f"tracks, {preset}, split form", expected, _TOLERANCE, facts)
    contest.enter(OURS, planned(model, scene, FrozenOperations()))
    contest.enter("eager", planned(model, scene, STOCK))
    contest.enter("compiled", planned(model, scene, STOCK, compile_it=True))
    yield contest


def training(preset: str) -> Iterator[Contest]:
    """All have one batch, fused AdamW and a CUDA graph. The answer is the gradient's norm."""
    (model, scene), device = scene_of(preset), kernel_device()
    shape, examples, rng = model.config.architecture, Examples([scene]), np.random.default_rng(0)
    options = TrainingOptions(architecture=shape)
    batch, _ = next(examples.batches(options.resolved().batch_size, rng, device))
    shown = draw_shown(len(batch.tokens), shape.history, shape.horizon, rng).to(device)

    def stepper(ops: Operations, compile_it: bool = False) -> Contender:
        run = Run(model.config, examples, options, None, device, ops)
        if compile_it:
            run.objective.forward = compiled(run.objective.forward)
        step = partial(run.step, batch, shown, 0.999)
        return Contender(step, [step(), step()][0])  # the second records the graph

    eager = stepper(STOCK)
    contest = Contest(f"training step, {preset}", eager.answer, _TOLERANCE, {"windows": len(shown)})
    contest.enter(OURS, stepper(FusedOperations()))
    contest.enter("eager", eager)
    contest.enter("compiled", stepper(STOCK, compile_it=True))
    yield contest


def planned(model: ModelFile, scene: Scene, ops: Operations, compile_it: bool = False) -> Contender:
    """The whole video as one plan, which is already on the GPU."""
    device, plan = kernel_device(), scene.plan()
    runner, layout = (
        PlanRunner(GCT.of(model, ops).requires_grad_(False).to(device)),
        Layout.of(plan),
    )
    runner.make_room(plan, layout)
    vectors = scene.visual.vectors if scene.visual else None
    buffer, visual = stage(plan, vectors, layout, len(runner.frames), pinned=False)
    tables = PlanTensors(*(table.to(device, copy=True) for table in unpack(buffer, layout)))
    visual = None if visual is None else visual.to(device)
    run = compiled(runner.run) if compile_it else runner.run
    return graphed(lambda: run(tables, visual)[: len(plan.windows)])


def _answers(forecaster: Forecaster, scene: Scene) -> Tensor:
    return torch.from_numpy(forecaster.forecast(scene.tracks).probabilities)
