"""CVAT for video 1.1: a task's, a job's or a project's export, plain or zipped."""

import math
import re
import warnings
import zipfile
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from vrf_fast.errors import VrfError, VrfWarning, listing
from vrf_fast.readers.box_table import track_ids
from vrf_fast.readers.head import Head
from vrf_fast.readers.options import MAX_BOXES, MAX_FILE_BYTES, Fields
from vrf_fast.tracks.tracks import MAX_FRAMES

_DEEPEST = 32
_ARCHIVE_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
_FACT_PARENTS = "task", "job", "original_size"


@dataclass
class _Track:
    id: str
    label: str
    task: str | None
    numbers: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def rows(self) -> NDArray[np.float64]:
        """Frame, outside, and corners, by frame."""
        rows = np.asarray(self.numbers).reshape(-1, 6)
        return rows[np.argsort(rows[:, 0], kind="stable")]


def is_cvat(path: Path) -> bool:
    try:
        with _open(path) as file:
            return b"<annotations" in file.read(1024)
    except _ARCHIVE_ERRORS:
        return False


def read_cvat(path: Path) -> Iterator[Fields]:
    document = _Document()
    try:
        with _open(path) as file:
            document.parse(file)
    except _ARCHIVE_ERRORS as error:
        raise VrfError(f"the archive cannot be read: {error}") from None
    if document.skipped:
        note = f"{path}: left out shapes that are no box or polygon: {listing(document.skipped)}"
        warnings.warn(note, VrfWarning, stacklevel=2)
    tasks = document.tasks or [{}]
    if len(tasks) == 1:
        yield _fields(tasks[0], document.tracks, 0) | {"name": path.stem, "source": str(path)}
        return

    # A project numbers its frames on through the tasks of each subset.
    offsets: Counter[str | None] = Counter()
    tracks: dict[str | None, list[_Track]] = {task.get("id"): [] for task in tasks}
    for track in document.tracks:
        if track.task not in tracks:
            raise VrfError(f"track {track.id} is of none of the project's tasks")
        tracks[track.task].append(track)
    for task in tasks:
        name, subset = task.get("name", path.stem), task.get("subset")
        fields = _fields(task, tracks[task.get("id")], offsets[subset])
        offsets[subset] += int(task.get("start_frame", 0)) + _step(task) * int(task.get("size", 0))
        yield fields | {"name": name, "source": f"{path}: {name}"}


def _open(path: Path) -> IO[bytes]:
    if not Head(path).is_zip:
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if Path(m.filename).name == "annotations.xml"]
        if len(members) != 1:
            raise VrfError("the archive must hold one annotations.xml; save a spreadsheet as CSV")
        if members[0].file_size > MAX_FILE_BYTES:
            raise VrfError(f"unpacked, it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        return archive.open(members[0])


class _Document:
    """Keeps what is needed as the parser passes, so memory goes with the boxes alone."""

    def __init__(self) -> None:
        self.tasks: list[dict[str, str]] = []
        self.tracks: list[_Track] = []
        self.skipped: dict[str, None] = {}
        self._open: list[str] = []
        self._parser = expat.ParserCreate()

    def parse(self, file: IO[bytes]) -> None:
        parser = self._parser
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartDoctypeDeclHandler = self._refuse_entities
        try:
            parser.ParseFile(file)
        except expat.ExpatError as error:
            raise VrfError(f"not valid XML: {error}") from None
        except KeyError as error:
            raise VrfError(f"line {parser.CurrentLineNumber}: {error} is missing") from None
        except (ValueError, LookupError) as error:
            raise VrfError(f"line {parser.CurrentLineNumber}: {error}") from None

    def _refuse_entities(self, *_: object) -> None:
        raise VrfError("it has a DOCTYPE, whose entities can be a bomb; CVAT writes none")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        above = self._open
        if len(above) == 2 and above[1] == "track":
            self._shape(tag, attributes)
        elif not above and tag != "annotations":
            raise VrfError(f"<{tag}> does not begin a CVAT export")
        elif len(above) == 1 and tag == "image":
            raise VrfError("this is CVAT for images, which has no tracks; export CVAT for video")
        elif len(above) == 1 and tag == "track":
            id_ = attributes.get("id", str(len(self.tracks)))
            self.tracks.append(_Track(id_, attributes["label"], attributes.get("task_id")))
        elif len(above) > _DEEPEST:
            raise VrfError("it is nested too deeply")
        elif tag in ("task", "job") and above[1:2] == ["meta"]:
            self.tasks.append({})
        elif self.tasks and above[-1] in _FACT_PARENTS:
            self._parser.CharacterDataHandler = self._fact
        above.append(tag)

    def _end(self, _: str) -> None:
        self._open.pop()
        self._parser.CharacterDataHandler = None

    def _fact(self, text: str) -> None:
        if self._open[-2] in _FACT_PARENTS and text.strip():
            self.tasks[-1][self._open[-1]] = self.tasks[-1].get(self._open[-1], "") + text

    def _shape(self, tag: str, a: dict[str, str]) -> None:
        if tag == "box":
            corners = [float(a["xtl"]), float(a["ytl"]), float(a["xbr"]), float(a["ybr"])]
            if degrees := float(a.get("rotation", 0)):
                corners = _around_rotated(corners, math.radians(degrees))
        elif tag == "polygon":
            points = np.array(re.split("[,;]", a["points"]), float).reshape(-1, 2)
            corners = [*points.min(0), *points.max(0)]
        else:
            self.skipped[tag] = None
            return
        if not 0 <= (frame := int(a["frame"])) < MAX_FRAMES:
            raise VrfError(f"frame {frame} is outside the limit of {MAX_FRAMES:,} frames")
        self.tracks[-1].numbers.fromlist([frame, a.get("outside") == "1", *corners])


def _around_rotated(corners: list[float], angle: float) -> list[float]:
    low, high = np.reshape(corners, (2, 2))
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    centre, half = (low + high) / 2, (high - low) / 2 @ [[cos, sin], [sin, cos]]
    return [*(centre - half), *(centre + half)]


def _step(task: dict[str, str]) -> int:
    found = re.search(r"step\s*=\s*([1-9]\d{0,6})", task.get("frame_filter", ""))
    return int(found[1]) if found else 1


def _fields(task: dict[str, str], tracks: list[_Track], offset: int) -> Fields:
    tracks, step = [track for track in tracks if track.numbers], _step(task)
    shapes = [track.rows - [offset, 0, 0, 0, 0, 0] for track in tracks]
    stated = int(task.get("stop_frame", int(task.get("size", 0)) * step - step)) + 1
    count = min(max([stated, *(int(rows[-1, 0]) + 1 for rows in shapes)]), MAX_FRAMES + 1)
    # A file of key frames alone is filled in as CVAT does, and a track then lasts to the end.
    sparse = any((np.diff(rows[:, 0])[rows[:-1, 1] == 0] > step).any() for rows in shapes)
    spans = []
    for rows in shapes:
        frames = rows[:, 0].astype(np.int64)
        lasts = np.diff(frames, append=count if sparse else frames[-1] + 1)
        spans.append(np.maximum(-(-lasts // step), 1) * (rows[:, 1] == 0))
    sizes = [int(each.sum()) for each in spans]
    if sum(sizes) > MAX_BOXES:
        raise VrfError(f"its tracks make more than the limit of {MAX_BOXES:,} boxes")
    filled = np.concatenate(
        [np.empty((0, 5)), *(_fill(*each, step) for each in zip(shapes, spans, strict=True))]
    )
    ids = track_ids([track.id for track in tracks])
    size = tuple(float(task.get(side, 0)) for side in ("width", "height"))
    return {
        "frames": filled[:, 0],
        "ids": np.array(ids).repeat(sizes),
        "categories": dict(zip(ids, (track.label for track in tracks), strict=True)),
        "boxes": filled[:, 1:],
        "fps": None,
        "frame_size": size if all(size) else None,
        "frame_count": count,
        "frame_step": step,
    }


def _fill(rows: NDArray[np.float64], spans: NDArray[np.int64], step: int) -> NDArray[np.float64]:
    """Frame and corners, for `spans` frames from each row."""
    since = np.arange(spans.sum()) - (spans.cumsum() - spans).repeat(spans)
    frames = rows[:, 0].repeat(spans) + step * since
    return np.column_stack([frames, *(np.interp(frames, rows[:, 0], side) for side in rows.T[2:])])
