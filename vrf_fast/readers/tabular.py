"""Opens CSV, JSON Lines, JSON records, Parquet, and tables in memory, as a `Sheet`."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from vrf_fast.errors import VrfError
from vrf_fast.readers.delimited import find_opening, read_delimited
from vrf_fast.readers.head import Head
from vrf_fast.readers.json_rows import read_json_array, read_json_lines
from vrf_fast.readers.options import MAX_BOXES, MAX_FILE_BYTES
from vrf_fast.readers.sheet import Sheet, heading


def open_sheet(source: Any, known: Collection[str]) -> Sheet:
    """A text file's header is its first line with three of the `known` names."""
    if not isinstance(source, str | os.PathLike):
        try:
            return Sheet(pa.table(source))
        except (TypeError, pa.ArrowException) as error:
            raise VrfError(f"not a table that Arrow can take: {error}") from None
    path, head = Path(source), Head(Path(source))
    try:
        if head.is_parquet:
            return Sheet(_parquet(path, known))
        head.check_is_text()
        if head.text.lstrip().startswith("{"):
            return Sheet(read_json_lines(path))
        if head.text.lstrip().startswith("["):
            return Sheet(read_json_array(path))
    except (pa.ArrowException, msgspec.DecodeError, OverflowError, RecursionError) as error:
        raise VrfError(f"damaged, or not a table: {error}") from None
    if opening := find_opening(head.text, lambda cells: is_header(cells, known)):
        return read_delimited(path, opening)
    raise VrfError("no line at its top names the columns; docs/formats.md lists them")


def has_columns(path: Path, names: Collection[str]) -> bool:
    """Whether its columns seem to have three of these names, without reading its rows."""
    head = Head(path)
    if head.is_parquet:
        from pyarrow.parquet import read_schema

        return is_header(read_schema(path).names, names)
    if head.text.lstrip().startswith(("{", "[")):
        return is_header(re.findall(r'"([^"]*)"\s*:', head.text), names)
    return bool(find_opening(head.text, lambda cells: is_header(cells, names)))


def is_header(cells: list[str], known: Collection[str]) -> bool:
    return len({*map(heading, cells)} & {*map(heading, known)}) >= 3


def _parquet(path: Path, known: Collection[str]) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        facts, names = file.metadata, file.schema_arrow.names
        if facts.num_rows > MAX_BOXES:
            raise VrfError(f"it has more than the limit of {MAX_BOXES:,} rows")
        if (
            sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
            > MAX_FILE_BYTES
        ):
            raise VrfError(f"unpacked, it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    headings = {*map(heading, known)}
    wanted = [name for name in names if heading(name) in headings]
    with ParquetFile(path, metadata=facts, read_dictionary=wanted) as file:
        return file.read(wanted if is_header(names, known) else None)
