"""The back end that runs the C++ core."""

import os
import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vrf_fast import _core
from vrf_fast.config import ModelConfig
from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import blame
from vrf_fast.tracks.scene import Scene

_CHUNK_PROBABILITIES = 2**18


class CpuSession:
    """Serves one call at a time."""

    def __init__(self, weights: _core.Weights, threads: int) -> None:
        self._core, self._threads = _core.Session(weights, threads), threads

    @property
    def multiply_adds(self) -> int:
        return self._core.multiply_adds

    def forecast_scene(
        self, scene: Scene, chunk_size: int | None, rollout: bool
    ) -> Iterator[Forecasts]:
        size = (scene.config.architecture.horizon + 1) * len(scene.config.vocabulary.outputs)
        chunk_size = chunk_size or self._threads * (_CHUNK_PROBABILITIES // size + 1)
        for recording, visual in scene.blocks():
            while True:
                with blame(scene.tracks.source):
                    windows, probabilities = self._core.forecast(
                        recording, visual, chunk_size, rollout
                    )
                yield Forecasts(probabilities, scene, windows)
                if recording.paused:
                    break

    def forecast_windows(self, windows: _core.Windows) -> NDArray[np.float32]:
        return self._core.forecast_windows(windows)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def core_config(config: ModelConfig) -> _core.Config:
    shape = config.architecture
    return _core.Config(
        rules=config.rules(),
        horizon=shape.horizon,
        d_graph=shape.d_graph,
        d_model=shape.d_model,
        d_feed_forward=shape.d_feed_forward,
        heads=shape.heads,
        encoder_layers=shape.encoder_layers,
        decoder_layers=shape.decoder_layers,
        d_visual=shape.d_visual * ("visual" in shape.features),
        d_semantic=shape.d_semantic * ("semantic" in shape.features),
        geometry="geometry" in shape.features,
        motion="motion" in shape.features,
        scene="scene" in shape.features,
    )
