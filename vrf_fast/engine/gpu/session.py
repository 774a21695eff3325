"""Feeds plans to the GPU. While one runs, the next is made and copied in."""

import functools
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrf_fast import _core
from vrf_fast.devices import kernel_device
from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.engine.gpu.runner import PlanRunner
from vrf_fast.engine.gpu.staging import Layout, padded, stage, unpack
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.errors import VrfError, blame
from vrf_fast.nn.gct import GCT
from vrf_fast.nn.replay import Replay
from vrf_fast.tracks.scene import Plan, Scene

Work = tuple[Plan, NDArray[np.floating] | None]

# Triton's tuner and the recording of a graph each need the process to themselves.
_LAUNCHING = threading.Lock()


def load_network(model: ModelFile) -> GCT:
    device = kernel_device()
    from vrf_fast.nn.fused import FrozenOperations

    return GCT.of(model, FrozenOperations()).requires_grad_(False).to(device)


class _Pending(NamedTuple):
    windows: NDArray[np.void]
    probabilities: Tensor
    arrived: Any

    def wait(self) -> tuple[NDArray[np.void], NDArray[np.float32]]:
        self.arrived.synchronize()
        return self.windows, self.probabilities.numpy().copy()  # out of pinned memory


class GpuSession:
    """Serves one call at a time."""

    def __init__(self, network: GCT) -> None:
        self._device = network.token.device
        self._api = torch.get_device_module(self._device)
        self._runner = PlanRunner(network)
        self._replay = Replay(functools.partial(_run, self._runner))
        # Plans take turns on two streams. Only their kernels wait for each other, not their copies.
        self._streams = deque(self._api.Stream() for _ in range(2))
        self._computed = self._api.Event()
        self._computed.record()

    def forecast_scene(
        self, scene: Scene, chunk_size: int | None, rollout: bool
    ) -> Iterator[Forecasts]:
        size = min(chunk_size or self._runner.most_windows, self._runner.most_windows)

        def plans() -> Iterator[Work]:
            for recording, visual in scene.blocks():
                while True:
                    with blame(scene.tracks.source):
                        plan = Plan(**recording.plan(size, keep_labels=False))
                    yield plan, visual
                    if recording.paused:
                        break

        for windows, probabilities in self._forecast(plans(), rollout):
            yield Forecasts(probabilities, scene, windows)

    def forecast_windows(self, windows: _core.Windows) -> NDArray[np.float32]:
        size = max(self._runner.most_windows // 8, 1)  # each brings H + 1 links of its own
        plans = (
            (Plan(**windows.plan(begin, begin + size)), windows.visual)
            for begin in range(0, max(len(windows), 1), size)
        )
        return np.concatenate([probabilities for _, probabilities in self._forecast(plans)])

    def _forecast(
        self, plans: Iterable[Work], rollout: bool = False
    ) -> Iterator[tuple[NDArray[np.void], NDArray[np.float32]]]:
        pending: deque[_Pending] = deque()
        try:
            for plan, visual in plans:
                pending.append(self._start(plan, visual, rollout))
                if len(pending) == len(self._streams):
                    yield pending.popleft().wait()
            yield pending.popleft().wait()
        except torch.OutOfMemoryError:
            raise VrfError(
                "the GPU has too little free memory; free some, or use the cpu"
            ) from None
        finally:
            self._computed.synchronize()  # the rings must outlive an abandoned call's kernels

    @torch.inference_mode()
    def _start(self, plan: Plan, visual: NDArray[np.floating] | None, rollout: bool) -> _Pending:
        device, layout = self._device, Layout.of(plan)
        self._streams.rotate()
        stream, arrived = self._streams[0], self._api.Event()
        with _LAUNCHING, self._api.stream(stream), torch.autocast(device.type, enabled=False):
            if self._runner.lacks_room(plan, layout):
                self._computed.synchronize()
                self._runner.make_room(plan, layout)
                self._api.synchronize()
                self._replay = Replay(functools.partial(_run, self._runner))
            capacity = len(self._runner.frames)
            buffer, vectors = stage(plan, visual, layout, capacity, pinned=device.type == "cuda")
            tensors = [buffer.to(device, non_blocking=True)]
            if vectors is not None:
                shape = padded(len(vectors)), vectors.shape[1]
                tensors.append(vectors.new_zeros(shape, device=device))
                tensors[1][: len(vectors)].copy_(vectors, non_blocking=True)
            stream.wait_event(self._computed)
            probabilities = self._replay(*tensors, layout=layout, rollout=rollout)
            self._computed.record()
            probabilities = probabilities[: len(plan.windows)].to("cpu", non_blocking=True)
            arrived.record()
        return _Pending(plan.windows, probabilities, arrived)


def _run(
    runner: PlanRunner,
    buffer: Tensor,
    visual: Tensor | None = None,
    *,
    layout: Layout,
    rollout: bool,
) -> Tensor:
    return runner.run(unpack(buffer, layout), visual, rollout)
