"""Tracks as a table that states all that reading it back needs."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vrf_fast.output.lines import BLOCK_ROWS, csv_layout, json_layout
from vrf_fast.output.strings import write_all
from vrf_fast.tracks.tracks import Tracks


def track_table(tracks: Tracks) -> pa.Table:
    def each(value: object) -> pa.Array:
        return pa.array([value]).take(np.zeros(len(tracks.frames), int))

    columns = {
        "video": each(tracks.name).dictionary_encode(),
        "frame": tracks.frames,
        "track_id": tracks.ids[tracks.track],
        "category": pa.array(tracks.categories, pa.string()).take(tracks.track).dictionary_encode(),
        **dict(zip(("x1", "y1", "x2", "y2"), tracks.boxes.T, strict=True)),
        **(
            {"fps": each(tracks.fps)}
            if tracks.times is None
            else {"seconds": tracks.time_of(tracks.frames)}
        ),
        "frame_width": each(tracks.frame_size[0]),
        "frame_height": each(tracks.frame_size[1]),
        "frame_count": each(tracks.frame_count),
        "frame_step": each(tracks.frame_step),
    }
    return pa.table(columns)


def write_tracks(file: BinaryIO, tracks: Tracks, suffix: str) -> None:
    table = track_table(tracks)
    if suffix == ".parquet":
        pq.write_table(table, file)
        return
    layout = (csv_layout if suffix == ".csv" else json_layout)(table.column_names)
    file.write(layout.header.encode())
    for batch in table.to_batches(BLOCK_ROWS):
        write_all(file, layout.fields(batch, table.column_names, layout.end))
