"""A model, loaded into a back end."""

import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vrf_fast import _core
from vrf_fast.config import PRECISIONS, check_device
from vrf_fast.engine.cpu import CpuSession, core_config, cores
from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.engine.model_file import DEFAULT_MODEL, ModelFile, find_model
from vrf_fast.engine.stream import Stream
from vrf_fast.errors import VrfError, VrfWarning, blame, listing, require
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks, frame_diagonal

if TYPE_CHECKING:
    from vrf_fast.engine.gpu.session import GpuSession
    from vrf_fast.features.extractor import Extractor

MAX_THREADS = 1024
MAX_RESULT_BYTES = 2 * 2**30


class Forecaster:
    """Forecasts relations. One forecaster can serve several Python threads at once."""

    def __init__(
        self,
        model: ModelFile,
        *,
        device: str = "cpu",
        threads: int | None = None,
        precision: str = "fp32",
        instruction_set: str | None = None,
        source: str = "the model",
    ) -> None:
        self.model, self.config, self.source = model, model.config, source
        self.threads = _checked(cores() if threads is None else threads)
        if precision not in PRECISIONS:
            raise VrfError(f"the precision is {precision}; it must be one of {listing(PRECISIONS)}")
        if precision != "fp32" and device == "cuda":
            raise VrfError(f"{precision} runs only on the cpu")
        self.precision = precision
        with blame("instruction_set" if instruction_set else "VRF_INSTRUCTION_SET"):
            wanted = instruction_set or os.environ.get("VRF_INSTRUCTION_SET", "")
            self.instruction_set = _core.choose_instruction_set(wanted)
        with blame(source):
            weights = _core.Weights(
                core_config(model.config), model.weights, self.instruction_set, precision == "int8"
            )
        self._weights = weights
        self._rules, self.device = model.config.rules(), check_device(device)
        self._idle: list[CpuSession | GpuSession] = []
        self._new_session: Callable[[], CpuSession | GpuSession]
        if device == "cpu":
            self._new_session = functools.partial(CpuSession, weights, self.threads)
        else:
            require("gpu", "torch")
            from vrf_fast.engine.gpu import session

            self._new_session = functools.partial(session.GpuSession, session.load_network(model))

    @staticmethod
    def load(
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        device: str = "cpu",
        threads: int | None = None,
        precision: str = "fp32",
        instruction_set: str | None = None,
    ) -> "Forecaster":
        """Loads a model file or a shipped model.

        Args:
            device: `cpu`, or `cuda` for PyTorch's current GPU.
            threads: The most threads that one call uses. The default is every core.
            precision: `fp32`, or `int8`, which is faster and slightly less exact.
            instruction_set: One that `vrf info` lists. The default is the one that the variable
                VRF_INSTRUCTION_SET names, or else the fastest.
        """
        path = find_model(model)
        return Forecaster(
            ModelFile.load(path),
            device=device,
            threads=threads,
            precision=precision,
            instruction_set=instruction_set,
            source=str(path),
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
        """Executed so far by finished calls on the CPU, in matrix products and attention."""
        return sum(each.multiply_adds for each in self._idle if isinstance(each, CpuSession))

    def forecast(
        self,
        tracks: Tracks,
        *,
        ignore_labels: bool = False,
        rename: Mapping[str, str] | None = None,
        video: str | os.PathLike[str] | None = None,
        rollout: bool = False,
    ) -> Forecasts:
        """Forecasts every pair at every key frame.

        Args:
            ignore_labels: Use only the boxes, even if the tracks have relations.
            rename: The model's names for some of the tracks' categories or predicates.
            video: A video file or a folder of images, for a model that uses visual features.
            rollout: Give each step the choices at the steps before, as the paper does. Its
                probabilities then hold only if those choices are right.
        """
        scene = self._scene(tracks, ignore_labels, rename, video)
        steps = self.config.architecture.horizon + 1
        each = 4 * steps * len(self.predicates)
        at_most = each * len(scene.sightings) * len(tracks.ids)  # which is quicker to tell
        if at_most > MAX_RESULT_BYTES and (size := each * scene.count_pairs()) > MAX_RESULT_BYTES:
            raise VrfError(
                f"{tracks.source}: its forecasts would take {size / 2**30:.1f} GiB, past the limit "
                f"of {MAX_RESULT_BYTES >> 30}; take them a part at a time from forecast_chunks"
            )
        return Forecasts.joined(list(self.forecast_scene(scene, sys.maxsize, rollout)))

    def forecast_chunks(
        self,
        tracks: Tracks,
        *,
        ignore_labels: bool = False,
        rename: Mapping[str, str] | None = None,
        video: str | os.PathLike[str] | None = None,
        rollout: bool = False,
        chunk_size: int | None = None,
    ) -> Iterator[Forecasts]:
        """The same as `forecast`, in bounded memory.

        A chunk ends, at the latest, with the key frame that brings it to `chunk_size` forecasts.
        The default is about a megabyte of probabilities for each thread.
        """
        if chunk_size is not None and chunk_size < 1:
            raise VrfError(f"chunk_size is {chunk_size}; it must be at least 1")
        return self.forecast_scene(
            self._scene(tracks, ignore_labels, rename, video), chunk_size, rollout
        )

    def forecast_scene(
        self, scene: Scene, chunk_size: int | None = None, rollout: bool = False
    ) -> Iterator[Forecasts]:
        """`forecast_chunks` for callers that match names themselves. Yields at least one chunk."""
        session = self._session()
        yield from session.forecast_scene(scene, chunk_size, rollout)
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
            shape = self.config.architecture
            width = shape.d_visual * ("visual" in shape.features)
            diagonal = frame_diagonal(frame_size)
            windows = _core.Windows(
                self._rules, width, boxes, categories, diagonal, present, labels, visual
            )
            probabilities = session.forecast_windows(windows)
        except ValueError as error:
            raise VrfError(str(error)) from None
        self._idle.append(session)
        return probabilities

    def stream(
        self,
        *,
        frame_size: tuple[float, float],
        rename: Mapping[str, str] | None = None,
        max_tracks: int = _core.MAX_LIVE_TRACKS,
        threads: int = 1,
    ) -> Stream:
        """A live scene. It runs on the CPU.

        Args:
            frame_size: Width and height, in pixels.
            rename: The model's names for some of the tracker's categories or predicates.
            max_tracks: An update that would make more tracks live is refused.
            threads: The most that an update uses, counting its caller's. The others sleep between
                updates.
        """
        return Stream(self._weights, self.config, frame_size, max_tracks, _checked(threads), rename)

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

    def _session(self) -> "CpuSession | GpuSession":
        """A session that no other call is using. An old one's buffers are already allocated."""
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_session()


def _checked(threads: int) -> int:
    if not 1 <= threads <= MAX_THREADS:
        raise VrfError(f"threads is {threads}; it must be from 1 to {MAX_THREADS}")
    return threads
