"""Recognises a track file's format, and reads it. Readers are imported only when needed."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from vrf_fast.errors import VrfError, blame, require
from vrf_fast.readers.options import Fields, ReadOptions, complete
from vrf_fast.readers.recognise import Format, recognise, relations_beside
from vrf_fast.tracks.tracks import Tracks

_ROWS_WORTH_RELEASING = 500_000  # Arrow's memory, which the next file must then fetch again


def read_tracks(
    source: str | os.PathLike[str] | Any,
    *,
    fps: float | None = None,
    frame_size: tuple[float, float] | None = None,
    category: str | None = None,
    relations: str | os.PathLike[str] | Any = None,
    topic: str | None = None,
) -> Tracks:
    """Reads one video's tracks from a file, or from a pandas or Arrow table of boxes.

    Args:
        fps, frame_size: In place of the file's own, if it has any.
        category: Of every track, for a file with no categories.
        relations: A file or table of intervals. The default is NAME.relations.csv, if it is there.
        topic: For a bag with several topics of detections.
    """
    given = {"fps": fps, "frame_size": frame_size, "category": category}
    found = [*read_videos(source, relations=relations, topic=topic, **given)]
    if len(found) != 1:
        raise VrfError(f"{_place(source)}: it holds {len(found)} videos; use read_videos")
    return found[0]


def read_videos(source: str | os.PathLike[str] | Any, **options: Any) -> Iterator[Tracks]:
    """`read_tracks`, for any number of videos. `part` can name a dataset's `train` or `test`."""
    given, kind = ReadOptions(**options), Format.TABLE
    if isinstance(source, str | os.PathLike):
        source = Path(source)
        with blame(source):
            kind = recognise(source)
        if given.relations is None:
            given = replace(given, relations=relations_beside(source))
    if kind in (Format.BAG, Format.ACTION_GENOME, Format.DATASET):
        if given.fps or given.relations is not None:
            raise VrfError(f"{source}: {kind.value} takes neither --fps nor --relations")
        yield from _whole(source, kind, given)
        return
    if given.relations is not None:
        from vrf_fast.readers.relations import RelationTable

        given = replace(given, relations=RelationTable.open(given.relations))
    with blame(_place(source)):
        videos = [*_fields(source, kind, given)]
    while videos:
        yield complete(videos.pop(0), given, first_frame=int(kind == Format.MOT))


def _whole(path: Path, kind: Format, options: ReadOptions) -> Iterator[Tracks]:
    if kind == Format.BAG:
        with blame(path):
            require("ros", "rosbags")
        from vrf_fast.readers.bag import read_bag

        yield read_bag(path, options.topic, options.frame_size)
    elif kind == Format.ACTION_GENOME:
        from vrf_fast.readers.action_genome import read_action_genome

        yield from read_action_genome(path if path.is_dir() else path.parent)
    else:
        from vrf_fast.readers.dataset_file import load_dataset

        yield from load_dataset(path).clips(path, options.part)


def _fields(source: Any, kind: Format, options: ReadOptions) -> Iterator[Fields]:
    if kind == Format.VIDOR:
        from vrf_fast.readers.vidor import read_vidor

        yield read_vidor(source)
    elif kind == Format.CVAT:
        from vrf_fast.readers.cvat import read_cvat

        yield from read_cvat(source)
    elif kind == Format.MOT:
        from vrf_fast.readers.mot import read_mot

        yield read_mot(source, options.category)
    else:
        import pyarrow

        from vrf_fast.readers.box_table import KNOWN, table_videos
        from vrf_fast.readers.tabular import open_sheet

        name = source.stem if isinstance(source, Path) else "tracks"
        sheet = open_sheet(source, KNOWN)
        yield from table_videos(sheet, name, _place(source))
        if len(sheet) > _ROWS_WORTH_RELEASING:
            del sheet
            pyarrow.default_memory_pool().release_unused()


def _place(source: Any) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the table"
