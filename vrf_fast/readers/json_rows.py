"""Tables in JSON, a block at a time: given a whole file, Arrow takes twice its size."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
from pyarrow.json import ParseOptions, ReadOptions, read_json

from vrf_fast.errors import VrfError, blame

_BLOCK_ROWS = 2**15


def read_json_lines(path: Path) -> pa.Table:
    with path.open("rb") as file:
        return _table(file, "line")


def read_json_array(path: Path) -> pa.Table:
    records = msgspec.json.decode(path.read_text("utf-8-sig"), type=list[msgspec.Raw])
    lines = (bytes(record).replace(b"\n", b" ") + b"\n" for record in records)
    return _table(lines, "row") if records else pa.table({})


def _table(lines: Iterable[bytes], unit: str) -> pa.Table:
    return pa.concat_tables(_blocks(lines, unit), promote_options="permissive")


def _blocks(lines: Iterable[bytes], unit: str) -> Iterator[pa.Table]:
    for number, block in enumerate(itertools.batched(lines, _BLOCK_ROWS)):
        try:
            table = _parse(block)
        except pa.ArrowInvalid:
            _name_the_fault(block, number * _BLOCK_ROWS + 1, unit)
            raise
        # Arrow takes a name such as 2024-01-05 for a time.
        if dated := [(f.name, pa.string()) for f in table.schema if pa.types.is_timestamp(f.type)]:
            table = _parse(block, parse_options=ParseOptions(explicit_schema=pa.schema(dated)))
        yield table


def _parse(lines: Sequence[bytes], **options: Any) -> pa.Table:
    return read_json(pa.BufferReader(b"".join(lines)), **options)


def _name_the_fault(lines: Sequence[bytes], first: int, unit: str) -> None:
    """Arrow counts only filled lines, and from the start of a block of its own."""
    filled = {number: line for number, line in enumerate(lines, first) if line.strip()}
    for number, line in filled.items():
        with blame(f"{unit} {number}"):
            msgspec.json.decode(line.decode("utf-8-sig"), type=dict)
    try:
        _parse(lines, read_options=ReadOptions(block_size=sum(map(len, lines))))
    except pa.ArrowInvalid as error:
        if found := re.search(r"Column\(/(.*)\) (.*) in row (\d+)", str(error)):
            number = [*filled][int(found[3])]
            raise VrfError(f"{unit} {number}, column {found[1]}: it {found[2]}") from None
