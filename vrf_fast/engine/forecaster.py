"""A model, loaded into the C++ core."""

import functools
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vrf_fast import _core
from vrf_fast.config import ModelConfig
from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.engine.model_file import DEFAULT_MODEL, ModelFile, find_model
from vrf_fast.errors import VrfError, VrfWarning, blame, require
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks, frame_diagonal

if TYPE_CHECKING:
    from vrf_fast.features.extractor import Extractor

MAX_THREADS = 1024
_CHUNK_PROBABILITIES = 2**18


class Forecaster:
    """Forecasts relations. One forecaster can serve several Python threads at once."""

    def __init__(
        self,
        model: ModelFile,
        *,
        threads: int | None = None,
        instruction_set: str | None = None,
        source: str = "the model",
    ) -> None:
        self.model, self.config, self.source = model, model.config, source
        self.threads = _cores() if threads is None else threads
        if not 1 <= self.threads <= MAX_THREADS:
            raise VrfError(f"threads is {threads}; it must be from 1 to {MAX_THREADS}")
        with blame("instruction_set" if instruction_set else "VRF_INSTRUCTION_SET"):
            wanted = instruction_set or os.environ.get("VRF_INSTRUCTION_SET", "")
            self.instruction_set = _core.choose_instruction_set(wanted)
        with blame(source):
            shape = _core_config(model.config)
            self._weights = _core.Weights(shape, model.weights, self.instruction_set)
        self._idle: list[_core.Session] = []

    @staticmethod
    def load(
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        threads: int | None = None,
        instruction_set: str | None = None,
    ) -> "Forecaster":
        """Loads a model file or a shipped model.

        Args:
            threads: The most threads that one call uses. The default is every core.
            instruction_set: `baseline`, `avx2`, `avx512` or `neon`. The default is the one that
                the variable VRF_INSTRUCTION_SET names, or else the fastest.
        """
        path = find_model(model)
        return Forecaster(
            ModelFile.load(path), threads=threads, instruction_set=instruction_set, source=str(path)
        )

    @property
    def categories(self) -> tuple[str, ...]:
        return self.config.vocabulary.categories

    @property
    def predicates(self) -> tuple[str, ...]:
        return self.config.vocabulary.outputs

    @functools.cached_property
    def extractor(self) -> "Extractor":
        """Turns a `video` into features. Assign one to choose its weights, decoder or device."""
        require("video", "av", "timm")
        from vrf_fast.features.extractor import Extractor

        return Extractor.for_model(self.config)

    @property
    def multiply_adds(self) -> int:
        """Executed so far by finished calls, in matrix products and attention."""
        return sum(session.multiply_adds for session in self._idle)

    def forecast(
        self,
        tracks: Tracks,
        *,
        ignore_labels: bool = False,
        rename: Mapping[str, str] | None = None,
        video: str | os.PathLike[str] | None = None,
    ) -> Forecasts:
        """Forecasts every pair at every key frame.

        Args:
            ignore_labels: Use only the boxes, even if the tracks have relations.
            rename: The model's names for some of the tracks' categories or predicates.
            video: A video file or a folder of images, for a model that uses visual features.
        """
        scene = self._scene(tracks, ignore_labels, rename, video)
        return Forecasts.joined(list(self.forecast_scene(scene, sys.maxsize)))

    def forecast_chunks(
        self,
        tracks: Tracks,
        *,
        ignore_labels: bool = False,
        rename: Mapping[str, str] | None = None,
        video: str | os.PathLike[str] | None = None,
        chunk_size: int | None = None,
    ) -> Iterator[Forecasts]:
        """The same as `forecast`, in bounded memory.

        A chunk ends with the first key frame that brings it to `chunk_size` forecasts. The default
        is about a megabyte of probabilities for each thread.
        """
        if chunk_size is not None and chunk_size < 1:
            raise VrfError(f"chunk_size is {chunk_size}; it must be at least 1")
        return self.forecast_scene(self._scene(tracks, ignore_labels, rename, video), chunk_size)

    def forecast_scene(self, scene: Scene, chunk_size: int | None = None) -> Iterator[Forecasts]:
        """`forecast_chunks` for callers that match names themselves. Yields at least one chunk."""
        size = (self.config.architecture.horizon + 1) * len(self.predicates)
        chunk_size = chunk_size or self.threads * (_CHUNK_PROBABILITIES // size + 1)
        session = self._session()
        for recording, visual in scene.blocks():
            while True:
                with blame(scene.tracks.source):
                    windows, probabilities = session.forecast(recording, visual, chunk_size)
                yield Forecasts(probabilities, scene, windows)
                if recording.paused:
                    break
        self._idle.append(session)

    def forecast_windows(
        self,
        boxes: ArrayLike,
        categories: ArrayLike,
        *,
        frame_size: tuple[float, float],
        present: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        visual: ArrayLike | None = None,
    ) -> NDArray[np.float32]:
        """Forecasts n unrelated windows, each a lone pair's last H + 2 key frames.

        Args:
            boxes: (n, H + 2, 2, 4): the subject's and the object's corners.
            categories: (n, 2): positions in `categories`.
            present: (n, H + 2, 2): whether each box is there. By default, all are.
            labels: (n, H, P + 1): for the last H key frames, a flag for each of the model's P
                predicates and a last one for `none`. No flag means unknown, the default.
            visual: (n, H + 2, 3, width): features of the subject, the union and the object.

        Returns:
            Probabilities: (n, step, predicate).
        """
        session = self._session()
        try:
            probabilities = session.forecast_windows(
                boxes, categories, frame_diagonal(frame_size), present, labels, visual
            )
        except ValueError as error:
            raise VrfError(str(error)) from None
        self._idle.append(session)
        return probabilities

    def _scene(
        self,
        tracks: Tracks,
        ignore_labels: bool,
        rename: Mapping[str, str] | None,
        video: str | os.PathLike[str] | None,
    ) -> Scene:
        if video is not None:
            tracks = self.extractor.attach(tracks, video, self.config, rename)
        names = Names(self.config.vocabulary, rename)
        scene = Scene(tracks, self.config, names, ignore_labels=ignore_labels)
        for note in names.report():
            warnings.warn(note, VrfWarning, stacklevel=3)
        return scene

    def _session(self) -> _core.Session:
        """A session that no other call is using. An old one's buffers are already allocated."""
        try:
            return self._idle.pop()
        except IndexError:
            return _core.Session(self._weights, self.threads)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _core_config(config: ModelConfig) -> _core.Config:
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
