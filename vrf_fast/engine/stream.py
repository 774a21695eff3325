"""Forecasts from a live tracker."""

import functools
import itertools
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vrf_fast import _core
from vrf_fast.config import ModelConfig
from vrf_fast.engine.live_forecasts import LiveForecasts
from vrf_fast.errors import VrfError, VrfWarning, blame, listing
from vrf_fast.tracks.key_frames import too_slow
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import table
from vrf_fast.tracks.tracks import TrackId
from vrf_fast.tracks.visual import VisualFeatures, check_visual

_NAMES_REMEMBERED = 8192
_NO_RELATIONS = np.empty(0, _core.RELATION)
_NO_VISUAL = np.empty(0, _core.LIVE_CROP), np.empty(0, np.float32)


class Stream:
    """One camera's scene. `Forecaster.stream` makes it."""

    def __init__(
        self,
        weights: _core.Weights,
        config: ModelConfig,
        frame_size: tuple[float, float],
        max_tracks: int,
        threads: int,
        rename: Mapping[str, str] | None,
    ) -> None:
        names, words = Names(config.vocabulary, rename), config.vocabulary
        self._category = _numbering("category", names.find_category, words.categories)
        self._predicate = _numbering("predicate", names.find_predicate, words.outputs)
        self._config = config
        with blame("the stream"):
            if not config.every:
                raise VrfError(_core.NO_CLOCK)
            self._core = _core.Stream(weights, *config.every, *frame_size, max_tracks, threads)
        self._ids, self._lock, self._was_slow = _Ids(), threading.Lock(), False

    @property
    def multiply_adds(self) -> int:
        """Executed so far, in matrix products and attention."""
        return self._core.multiply_adds

    def update(
        self,
        time: float,
        ids: Sequence[TrackId] | NDArray[Any],
        categories: Sequence[str] | NDArray[Any],
        boxes: ArrayLike,
        *,
        relations: Iterable[tuple[TrackId, TrackId, str]] = (),
        all_relations: bool = False,
        visual: VisualFeatures | None = None,
    ) -> LiveForecasts | None:
        """Takes a camera frame. Between key frames it reads only `time`, and gives None.

        After a `VrfError`, the stream is as it was.

        Args:
            time: In seconds, on any clock.
            ids: One for each box: integers, or strings.
            boxes: (n, 4): left, top, right and bottom, in pixels.
            relations: Those known to hold now, as subject id, object id and predicate.
            all_relations: Two boxes with no relation have none. Otherwise theirs is unknown.
            visual: This frame's, for a model that uses them. Its `frames` are not read.
        """
        with self._lock:
            try:
                if not self._core.is_key_frame(time):
                    return None
                pairs, probabilities, restarted, slow = self._core.update(
                    time,
                    self._boxes(ids, categories, boxes),
                    self._relations(relations),
                    all_relations,
                    *self._visual(visual),
                )
                both = self._ids.restore(pairs["subject_id"]), self._ids.restore(pairs["object_id"])
            except (ValueError, OverflowError) as error:
                raise VrfError(f"the frame at {time} s: {error}") from None
            finally:
                self._ids.keep_live(self._core)
        if slow and not self._was_slow:
            self._was_slow = True
            warnings.warn(too_slow(self._config.period), VrfWarning, stacklevel=2)
        return LiveForecasts(time, probabilities, *both, restarted, slow, pairs, self._config)

    def is_key_frame(self, time: float) -> bool:
        """Whether an update at this time would read its boxes."""
        with self._lock, blame(f"the frame at {time} s"):
            return self._core.is_key_frame(time)

    def reset(self) -> None:
        """Forgets every track. The next frame is a key frame."""
        with self._lock:
            self._core.reset()

    def _boxes(self, ids: Any, categories: Any, boxes: ArrayLike) -> NDArray[np.void]:
        corners = np.asarray(boxes, np.float64)
        if len(categories) != len(ids) or (
            corners.shape != (len(ids), 4) and corners.size + len(ids)
        ):
            raise VrfError(
                "ids, categories and boxes must have shapes (n,), (n,) and (n, 4), not "
                f"({len(ids)},), ({len(categories)},) and {corners.shape}"
            )
        numbers = [*map(self._category, categories)]
        return table(
            _core.BOX, id=self._ids.numbers(ids), category=numbers, corners=corners.reshape(-1, 4)
        )

    def _relations(self, relations: Iterable[tuple[TrackId, TrackId, str]]) -> NDArray[np.void]:
        if not (rows := list(relations)):
            return _NO_RELATIONS
        subjects, objects, names = zip(*rows, strict=True)
        return table(
            _core.RELATION,
            subject_id=self._ids.numbers(subjects),
            object_id=self._ids.numbers(objects),
            predicate=[*map(self._predicate, names)],
        )

    def _visual(self, visual: VisualFeatures | None) -> tuple[NDArray[np.void], NDArray[Any]]:
        if visual is None or "visual" not in self._config.architecture.features:
            return _NO_VISUAL
        check_visual(visual, self._config)
        ids = np.reshape(self._ids.numbers(visual.ids.ravel()), (-1, 2))
        return table(_core.LIVE_CROP, ids=ids), visual.vectors


def _numbering(kind: str, find: Callable[[str], int], known: Sequence[str]) -> Callable[[str], int]:
    """Warns of a name when it is first seen."""

    @functools.lru_cache(_NAMES_REMEMBERED)
    def number(name: str) -> int:
        if (found := find(str(name))) == -1:
            advice = f"The model knows {listing(known)}. To rename it, pass rename={{OLD: NEW}}"
            warnings.warn(f"the {kind} '{name}' is skipped. {advice}", VrfWarning, stacklevel=4)
        return found

    return number


class _Ids:
    """The core's ids are integers. A string has one for as long as its track is live."""

    def __init__(self) -> None:
        self._strings: bool | None = None
        self._numbers: dict[str, int] = {}
        self._count = itertools.count()
        self._grown = False

    def numbers(self, ids: Any) -> list[int]:
        ids = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
        types = set(map(type, ids))
        kinds = {issubclass(each, str) for each in types} | {self._strings} - {None}
        if len(kinds) > 1:
            raise VrfError("a stream's ids must be all integers or all strings")
        if True in kinds:
            self._strings = self._grown = True
            return [self._numbers.setdefault(id_, next(self._count)) for id_ in ids]
        # Trackers that give a row of floats for each box give its id as one.
        if types - {int} and not all(isinstance(i, Real) and i % 1 == 0 for i in ids):
            raise VrfError("ids that are not strings must be whole numbers")
        self._strings = False if ids else self._strings
        return [*map(int, ids)]

    def restore(self, numbers: NDArray[np.int64]) -> NDArray[Any]:
        if not self._strings:
            return numbers
        # They were entered in rising order.
        return np.array([*self._numbers], str)[np.searchsorted([*self._numbers.values()], numbers)]

    def keep_live(self, stream: _core.Stream) -> None:
        if self._grown:
            live, self._grown = set(stream.live_ids()), False
            self._numbers = {id_: number for id_, number in self._numbers.items() if number in live}
