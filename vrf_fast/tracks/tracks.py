"""One video's tracked boxes and, if it is annotated, their relations."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vrf_fast import _core
from vrf_fast.errors import VrfError, blame
from vrf_fast.tracks.visual import VisualFeatures

TrackId = int | str

MAX_FRAMES = 20_000_000
MAX_TRACKS_A_FRAME = 2_000


class Relation(NamedTuple):
    """Holds from frame `begin` up to, but not including, frame `end`."""

    subject: TrackId
    object: TrackId
    predicate: str
    begin: int
    end: int


class Tracks:
    """A table with a row for each box, checked when it is made.

    Args:
        frames: Each row's frame number, from 0. Rows can come in any order.
        ids: Each row's track id: all integers or all strings.
        categories: Each row's category, or a mapping from track id to category.
        boxes: Each row's left, top, right and bottom edges, in pixels.
        fps: Frames a second.
        times: In place of `fps`, each frame's time in seconds, by frame number.
        frame_size: Width and height, in pixels.
        relations: The known relations. With none at all, the labels are unknown; with any, two
            boxes that have no relation are labelled `none`.
        frame_count: The video's length. The default ends it at the last box.
        frame_step: n, if only every n-th frame was looked at.
        sparse: Whether only the frames that have boxes were looked at.
        visual: For models that use visual features.
        name: The `video` of the forecasts.
        source: What error messages call this input, if not `name`.

    Attributes:
        ids, categories: One for each track, by rising id.
        frames, track, boxes: One for each row, by frame and then track. `track` indexes `ids`.
        key_frames, video, targets: See `Clip`.
    """

    key_frames: NDArray[np.int64] | None = None
    targets: int | None = None

    def __init__(
        self,
        *,
        frames: ArrayLike,
        ids: ArrayLike,
        categories: Sequence[str] | NDArray[Any] | Mapping[Any, str],
        boxes: ArrayLike,
        fps: float | None = None,
        times: ArrayLike | None = None,
        frame_size: tuple[float, float],
        relations: Iterable[Relation] = (),
        frame_count: int | None = None,
        frame_step: int = 1,
        sparse: bool = False,
        visual: VisualFeatures | None = None,
        name: str = "tracks",
        source: str | None = None,
    ) -> None:
        self.name, self.video, self.source = name, name, source or name
        self.frame_size, self.frame_step, self.visual = frame_size, frame_step, visual
        self.sparse = sparse
        self.times = None if times is None else np.array(times, np.float64)
        with blame(self.source):
            self.diagonal = frame_diagonal(frame_size)
            self.fps = _rate(fps, self.times)
            if self.times is not None:
                frame_count = len(self.times)
            row_frames, row_ids = _whole_numbers(frames, "frame numbers"), _ids(ids)
            row_boxes = np.asarray(boxes, np.float64) if np.size(boxes) else np.empty((0, 4))
            if row_ids.shape != row_frames.shape or row_boxes.shape != (len(row_frames), 4):
                raise VrfError(
                    "frames, ids and boxes must have shapes (n,), (n,) and (n, 4), not "
                    f"{row_frames.shape}, {row_ids.shape} and {row_boxes.shape}"
                )
            self.ids, track = np.unique(row_ids, return_inverse=True)
            if self.ids.dtype.kind == "T":
                self.ids = np.array(self.ids.tolist(), str)
            # A stable sort of rows that are already in order takes one pass.
            order = np.argsort(
                row_frames.clip(-1, MAX_FRAMES) * len(self.ids) + track, kind="stable"
            )
            self.frames, self.track = row_frames[order], track[order]
            self.boxes = row_boxes.take(order, 0)
            self.frame_count = self._check_frames(frame_count)
            self._check_boxes()
            self.categories = self._categories(categories, track)
            declared = categories if isinstance(categories, Mapping) else self.ids.tolist()
            self.relations = _relations(relations, set(declared))

    def __repr__(self) -> str:
        return (
            f"<Tracks {self.name!r}: {len(self.ids)} tracks, {self.frame_count} frames, "
            f"{len(self.relations)} relations>"
        )

    def time_of(self, frames: NDArray[np.int64]) -> NDArray[np.float64]:
        return frames / self.fps if self.times is None else self.times[frames]

    def with_visual(self, visual: VisualFeatures) -> "Tracks":
        tracks = copy.copy(self)
        tracks.visual = visual
        return tracks

    def _refuse(self, wrong: NDArray[np.bool_] | np.bool_, cause: str) -> None:
        if wrong.any():
            row = wrong.argmax()
            box = "[{:g}, {:g}, {:g}, {:g}]".format(*self.boxes[row])
            place = f"frame {self.frames[row]}, track {self.ids[self.track[row]]}"
            raise VrfError(f"{place}: {cause.format(box=box)}")

    def _check_frames(self, frame_count: int | None) -> int:
        frames = self.frames
        self._refuse(frames < 0, "frame numbers start at 0")
        self._refuse(frames >= MAX_FRAMES, f"past the limit of {MAX_FRAMES:,} frames")
        if frame_count is None:
            frame_count = int(frames.max(initial=-1)) + 1
        if not 0 <= frame_count <= MAX_FRAMES:
            raise VrfError(f"the frame count is {frame_count:,}; the limit is {MAX_FRAMES:,}")
        self._refuse(frames >= frame_count, f"the video has only {frame_count} frames")
        if not isinstance(self.frame_step, int | np.integer) or self.frame_step < 1:
            raise VrfError(f"the frame step is {self.frame_step}; it must be 1, 2, 3 or more")
        if self.frame_step > 1:
            self._refuse(
                (frames - frames[:1]) % self.frame_step != 0,
                f"the frame is off the frame step of {self.frame_step}",
            )
        self._refuse(
            (frames[1:] == frames[:-1]) & (self.track[1:] == self.track[:-1]),
            "the track appears twice in this frame",
        )
        self._refuse(
            frames[MAX_TRACKS_A_FRAME:] == frames[:-MAX_TRACKS_A_FRAME],
            f"the frame has more than the limit of {MAX_TRACKS_A_FRAME:,} tracks",
        )
        return int(frame_count)

    def _check_boxes(self) -> None:
        boxes = self.boxes
        if not len(boxes):
            return
        reach = _core.MAX_DIAGONALS * self.diagonal
        if not -reach <= boxes.min() <= boxes.max() <= reach:
            self._refuse(~np.isfinite(boxes).all(1), "the box {box} is not finite")
            self._refuse((abs(boxes) > reach).any(1), "the box {box} is far outside the frame")
        self._refuse(
            (boxes[:, 2] < boxes[:, 0]) | (boxes[:, 3] < boxes[:, 1]),
            "the box {box} is inverted; boxes are left, top, right, bottom",
        )
        if 0 < boxes.max() < 1.5 and min(self.frame_size) > 16:
            raise VrfError(
                "every box lies within the frame's first pixel; if they are fractions of the "
                "frame, multiply them by its width and height"
            )

    def _categories(
        self, given: Sequence[str] | NDArray[Any] | Mapping[Any, str], track: NDArray[np.intp]
    ) -> tuple[str, ...]:
        if isinstance(given, Mapping):
            declared = np.array([id_ in given for id_ in self.ids.tolist()], bool)
            self._refuse(~declared[self.track], "the track has no category")
            return tuple(str(given[id_]) for id_ in self.ids.tolist())
        rows = np.asarray(given, str)
        if rows.shape != track.shape:
            raise VrfError(f"there are {len(track)} boxes but {rows.size} categories")
        names = rows[np.unique(track, return_index=True)[1]]
        for row in np.flatnonzero(rows != names[track])[:1]:
            raise VrfError(
                f"track {self.ids[track[row]]} is both '{names[track[row]]}' and '{rows[row]}'; "
                "a track has one category"
            )
        return tuple(names.tolist())


def frame_diagonal(frame_size: tuple[float, float]) -> float:
    width, height = frame_size
    with blame(f"the frame size is {width}x{height}"):
        return _core.frame_diagonal(width, height)


def _rate(fps: float | None, times: NDArray[np.float64] | None) -> float:
    if (fps is None) == (times is None):
        raise VrfError("give either fps or times")
    if times is not None:
        if times.ndim != 1 or not ((times >= 0) & (times <= _core.MAX_SECONDS)).all():
            raise VrfError("times must be a flat list of seconds, each from 0 to 1e11")
        gaps = np.diff(times)
        if len(gaps) and not (gaps > 0).any():
            raise VrfError("the frames' time stamps never advance")
        fps = 1 / float(np.median(gaps[gaps > 0])) if len(gaps) else 1
    if fps is None or not 1e-3 <= fps <= 1e6:
        raise VrfError(f"the frame rate is {fps}; it must be from 0.001 to 1000000")
    return float(fps)


def _whole_numbers(values: ArrayLike, what: str) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim == 1 and array.dtype.kind in "iuf":
        with np.errstate(invalid="ignore"):
            whole = array.astype(np.int64, copy=False)
        if (whole == array).all():
            return whole
    raise VrfError(f"{what} must be a flat list of whole numbers")


def _ids(values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    return array if array.dtype.kind in "UT" else _whole_numbers(array, "ids that are not strings")


def _relations(given: Iterable[Relation], declared: set[TrackId]) -> tuple[Relation, ...]:
    relations = tuple(map(Relation._make, given))
    for number, (subject, object_, predicate, begin, end) in enumerate(relations):
        if subject not in declared or object_ not in declared:
            cause = f"there is no track {object_ if subject in declared else subject}"
        elif subject == object_:
            cause = "a track cannot be related to itself"
        elif not 0 <= begin <= end <= MAX_FRAMES:
            cause = f"it runs from frame {begin} to frame {end}"
        elif not predicate.strip():
            cause = "it has no predicate"
        else:
            continue
        raise VrfError(f"relation {number} ({subject} {predicate} {object_}): {cause}")
    return relations
