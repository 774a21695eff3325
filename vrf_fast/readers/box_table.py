"""A table with a row for each box. The columns' names say what their numbers mean."""

import re
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from vrf_fast.config import canonical
from vrf_fast.errors import VrfError, VrfWarning, listing
from vrf_fast.readers.options import Fields
from vrf_fast.readers.sheet import Sheet, among
from vrf_fast.tracks.tracks import MAX_FRAMES

FRAME = "frame", "frame_id", "frame_number", "frame_index", "frame_idx", "frame_num", "frame_no"
ID = "track_id", "id", "tracker_id", "track", "object_id", "tid"
VIDEO = "video", "video_id", "video_name"
_CATEGORY = "category", "class_name", "label", "name", "class", "class_id", "category_id"
_LEFT = "left", "x1", "xmin", "xtl", "bb_left", "bbox_left"
_TOP = "top", "y1", "ymin", "ytl", "bb_top", "bbox_top"
_SIZE = ("width", "w", "bb_width", "bbox_width"), ("height", "h", "bb_height", "bbox_height")
_CONVENTIONS = {
    "corners": (_LEFT, _TOP, ("right", "x2", "xmax", "xbr"), ("bottom", "y2", "ymax", "ybr")),
    "corner": (_LEFT, _TOP, *_SIZE),
    "centre": (
        *(
            (f"c{a}", f"{a}c", f"{a}_center", f"center_{a}", f"{a}_centre", f"centre_{a}")
            for a in "xy"
        ),
        *_SIZE,
    ),
}
_FACTS = "fps", "frame_width", "frame_height", "frame_count", "frame_step"
BOX = {"x", "y", "box", "bbox"} | {
    n for each in _CONVENTIONS.values() for names in each for n in names
}
KNOWN = {*FRAME, *ID, *VIDEO, *_CATEGORY, *_FACTS, *BOX, "seconds"}


def table_videos(sheet: Sheet, name: str, source: str, first_frame: int = 0) -> Iterator[Fields]:
    frame, track = sheet.need(FRAME), sheet.need(ID)
    untracked = among(*sheet.names(track), {"", "-1"})
    if untracked.any():
        if untracked.all():
            raise VrfError("no box has a track id, so these are detections; run a tracker on them")
        note = f"{source}: left out {untracked.sum():,} boxes with no track id"
        warnings.warn(note, VrfWarning, stacklevel=2)
        sheet = sheet.where(~untracked)
    parts = {name: sheet}
    if (column := sheet.find(VIDEO)) and len(sheet):
        names, rows = sheet.filled_names(column)
        parts = {names[0]: sheet}
        if len(names) > 1:
            groups = np.split(np.argsort(rows, kind="stable"), np.bincount(rows).cumsum()[:-1])
            parts = {names[i]: sheet.where(groups[i]) for i in np.argsort(names)}
    for video, own in parts.items():
        frames = own.whole_numbers(frame, first_frame, MAX_FRAMES - 1) - first_frame
        place = source if len(parts) == 1 else f"{source}: {video}"
        yield {"name": video, "source": place, **_tracks(own, track, place), **_time(own, frames)}


def track_ids(texts: Sequence[str]) -> list[int] | list[str]:
    """Integers if all are plainly so. `007` is a name."""
    whole = all(map(re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch, texts))
    return [*map(int, texts)] if whole else [*texts]


def _tracks(sheet: Sheet, column: str, source: str) -> Fields:
    texts, track = sheet.names(column)
    ids, categories = track_ids(texts), None
    if found := sheet.find(_CATEGORY):
        categories = dict(zip(ids, _commonest(sheet, found, track, source), strict=True))
    return {"ids": np.array(ids)[track], "categories": categories, "boxes": _boxes(sheet)}


def _commonest(sheet: Sheet, column: str, track: NDArray[np.intp], source: str) -> list[str]:
    """A detector can waver between classes."""
    texts, rows = sheet.filled_names(column)
    names, name = np.unique(np.array([*map(canonical, texts)], str), return_inverse=True)
    tally = pc.value_counts(track * len(names) + name[rows]).sort(by="values")
    votes, counts = map(np.asarray, tally.flatten())
    voter, choice = np.divmod(votes[np.argsort(-counts, kind="stable")], max(len(names), 1))
    winners = np.unique(voter, return_index=True)[1]
    if wavering := int((np.bincount(voter) > 1).sum()):
        note = f"{source}: {wavering} tracks change category, and each is given its commonest"
        warnings.warn(note, VrfWarning, stacklevel=2)
    return list(names[choice[winners]].tolist())


def _boxes(sheet: Sheet) -> NDArray[np.float64]:
    for convention, names in _CONVENTIONS.items():
        columns = [column for each in names if (column := sheet.find(each))]
        if len(columns) < 4:
            continue
        boxes = np.empty((len(sheet), 4))
        for i, column in enumerate(columns):
            boxes[:, i] = sheet.numbers(column)
            if i >= 2 and convention != "corners":
                sheet.refuse(boxes[:, i] < 0, column, "is a negative size")
        if convention == "centre":
            boxes[:, :2] -= boxes[:, 2:] / 2
        if convention != "corners":
            boxes[:, 2:] += boxes[:, :2]
        return boxes
    raise VrfError(
        f"its columns ({listing(sheet.columns)}) do not say where a box is. Name them "
        "x1,y1,x2,y2 for corners, left,top,width,height, or cx,cy,width,height for a centre"
    )


def _time(sheet: Sheet, frames: NDArray[np.int64]) -> Fields:
    """Rows at only every n-th frame, or at scattered ones, mean that no others were looked at."""
    fps, width, height, count, step = (_constant(sheet, name) for name in _FACTS)
    seen = np.sort(pc.unique(frames))
    gaps = np.diff(seen)
    step = step or (np.gcd.reduce(gaps) if len(gaps) else 1)
    fields = {
        "frames": frames,
        "fps": fps,
        "frame_size": (width, height) if width and height else None,
        "frame_count": None if count is None else int(count),
        "frame_step": int(step),
        "sparse": not sheet.find(["frame_step"]) and bool(len(gaps) and np.median(gaps) > step),
    }
    if fps is None and len(gaps) and (column := sheet.find(["seconds"])):
        seconds = sheet.numbers(column)[np.unique(frames, return_index=True)[1]]
        if (np.diff(seconds) < 0).any():
            frame = seen[np.diff(seconds).argmin()]
            raise VrfError(f"column {column}: time runs backwards after frame {frame}")
        every = np.arange(min(max(count or 0, seen[-1] + 1), MAX_FRAMES + 1))
        beyond = (every - every.clip(seen[0], seen[-1])) * np.ptp(seconds) / np.ptp(seen)
        fields["times"] = (np.interp(every, seen, seconds) + beyond).clip(0)
    return fields


def _constant(sheet: Sheet, name: str) -> float | None:
    column = sheet.find([name])
    return sheet.constant(column) if column and len(sheet) else None
