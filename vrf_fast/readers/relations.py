"""A table with a row for each interval of a relation."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from vrf_fast.errors import VrfError, VrfWarning, blame
from vrf_fast.readers.box_table import VIDEO
from vrf_fast.readers.sheet import Sheet, among
from vrf_fast.readers.tabular import open_sheet
from vrf_fast.tracks.tracks import MAX_FRAMES, Relation, TrackId

_SUBJECT, _OBJECT = ((f"{role}_id", role, f"{role}_tid") for role in ("subject", "object"))
_PREDICATE = "predicate", "relation", "label"
_BEGIN = "begin", "first_frame", "start", "begin_frame", "start_frame", "begin_fid", "first"
_END, _LAST = ("end", "end_frame", "end_fid"), ("last_frame", "last")
_KNOWN = *_SUBJECT, *_OBJECT, *_PREDICATE, *_BEGIN, *_END, *_LAST, *VIDEO
_NEEDS_VIDEOS = "it is given for more than one video, so it needs a video column"


class RelationTable:
    """Read once, for any number of videos."""

    def __init__(self, source: Any) -> None:
        self._place = source if isinstance(source, str | os.PathLike) else "the relations"
        self._served: str | None = None
        with blame(self._place):
            self._sheet = open_sheet(source, _KNOWN)
            column = self._sheet.find(VIDEO)
            self._videos = self._sheet.filled_names(column) if column else None

    @staticmethod
    def open(source: Any) -> "RelationTable":
        return source if isinstance(source, RelationTable) else RelationTable(source)

    def of(self, video: str, ids: Sequence[TrackId], first_frame: int) -> list[Relation]:
        with blame(self._place):
            sheet = self._rows_of(video)
            subjects, objects = (_ids(sheet, sheet.need(role), ids) for role in (_SUBJECT, _OBJECT))
            names, rows = sheet.filled_names(sheet.need(_PREDICATE))
            last = sheet.find(_LAST)
            columns = sheet.need(_BEGIN), last or sheet.need((_END[0], _LAST[0], *_END))
            begin, end = (
                sheet.whole_numbers(c, first_frame, MAX_FRAMES) - first_frame for c in columns
            )
            end += bool(last)
            sheet.refuse(
                end <= begin, columns[1], "leaves the relation no frame; `end` is not covered"
            )
        predicates = [names[row] for row in rows]
        return [*map(Relation, subjects, objects, predicates, begin.tolist(), end.tolist())]

    def check_names_videos(self) -> None:
        if not self._videos:
            raise VrfError(f"{self._place}: {_NEEDS_VIDEOS}")

    def _rows_of(self, video: str) -> Sheet:
        if not self._videos:
            if self._served not in (None, video):
                raise VrfError(_NEEDS_VIDEOS)
            self._served = video
            return self._sheet
        own = among(*self._videos, {video})
        if not own.any():
            warnings.warn(
                f"{self._place}: no row is of the video {video}", VrfWarning, stacklevel=2
            )
        return self._sheet.where(own)


def _ids(sheet: Sheet, column: str, ids: Sequence[TrackId]) -> list[TrackId]:
    """A spreadsheet may have taken the zeros off one table's `007`."""
    exact = {str(id_): id_ for id_ in ids}
    bare = {text.lstrip("0"): id_ for text, id_ in exact.items()}
    bare = bare if len(bare) == len(exact) else {}
    texts, rows = sheet.filled_names(column)
    found: list[Any] = [exact.get(text, bare.get(text.lstrip("0"))) for text in texts]
    sheet.refuse(np.array([id_ is None for id_ in found], bool)[rows], column, "is no track's id")
    return [found[row] for row in rows]
