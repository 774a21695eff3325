"""Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import VrfError
from vrf_fast.output.rows import COLUMNS, Rows

# A row group for each short video would be slow to read, and the writer remembers every group.
_GROUP_ROWS = 2**16
# Every row group spans the whole range of the others.
_FILTERED_BY = ["video", "frame", "time"]


def write_parquet(
    file: BinaryIO,
    chunks: Iterable[Forecasts],
    top: int | None,
    metadata: Mapping[bytes, bytes] | None = None,
) -> None:
    groups = _groups(_tables(chunks, top))
    group = next(groups)
    repeating = [name for name in COLUMNS if name != "probability"]
    # Without Arrow's own schema, names read back as plain strings.
    with pq.ParquetWriter(
        file,
        group.schema,
        use_dictionary=repeating,
        write_statistics=_FILTERED_BY,
        store_schema=False,
    ) as writer:
        writer.write_table(group)
        for group in groups:
            writer.write_table(group)
        if metadata:
            writer.add_key_value_metadata(metadata)


def _tables(chunks: Iterable[Forecasts], top: int | None) -> Iterator[pa.Table]:
    """Those with rows, or else one without."""
    schema = None
    for chunk in chunks:
        table = Rows(chunk, top).table()
        if not len(table):
            continue
        if (schema := schema or table.schema) != table.schema:
            raise VrfError(
                f"{chunk.scene.tracks.source}: some inputs' ids are integers and others' are "
                "strings, which one Parquet column cannot hold; write them apart, or as .csv"
            )
        yield table
    if schema is None:
        yield table


def _groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    rows = 0
    for table in tables:
        waiting.append(table)
        rows += len(table)
        if rows >= _GROUP_ROWS:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
