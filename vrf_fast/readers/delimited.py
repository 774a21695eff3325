"""Finds the table in a text file: its separator, and its header below any titles."""

import csv
import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from vrf_fast.errors import VrfError
from vrf_fast.readers.sheet import Sheet

_SEPARATORS = ";\t|, "  # a file with one of the first three can have decimal commas
_LINES_SEARCHED = 50


class Opening(NamedTuple):
    line: int
    """From 1."""
    separator: str
    cells: list[str]


def find_opening(head: str, fits: Callable[[list[str]], bool]) -> Opening | None:
    """The first line whose cells fit, under any separator."""
    lines = re.split(r"\r\n?|\n", head, maxsplit=_LINES_SEARCHED)[:_LINES_SEARCHED]
    for (number, line), separator in itertools.product(enumerate(lines, 1), _SEPARATORS):
        cells = [cell.strip().strip('"') for cell in next(csv.reader([line], delimiter=separator))]
        if fits(cells):
            return Opening(number, separator, cells)
    return None


def read_delimited(path: Path, opening: Opening, names: Sequence[str] | None = None) -> Sheet:
    """Every cell is text. With `names`, the opening line is a row and not a header."""
    columns, above = names or opening.cells, opening.line - bool(names)
    left_out: list[int] = []
    ragged: list[str] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(_SEPARATORS) and not row.text.startswith("#"):
            ragged.append(f"line {row.number}: {row.actual_columns} cells, not {len(columns)}")
            return "error"
        left_out.append(row.number)
        return "skip"

    def read(handler: Callable[[Any], str] | None) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.input_stream(path, compression=None),
            # Only a lone thread knows line numbers.
            pyarrow.csv.ReadOptions(use_threads=not handler, skip_rows=above, column_names=columns),
            pyarrow.csv.ParseOptions(
                delimiter=opening.separator,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        )

    try:
        try:
            table = read(None)
        except pa.ArrowInvalid:
            table = read(on_ragged)
    except pa.ArrowInvalid as error:
        if "Empty CSV" in str(error) or "Could not skip" in str(error):
            return Sheet(pa.Table.from_arrays([pa.array([], pa.string())] * len(columns), columns))
        raise VrfError(ragged[0] if ragged else f"not a table in UTF-8: {error}") from None
    lines = np.arange(len(table) + len(left_out)) + above + 1
    sheet = Sheet(table, np.delete(lines, np.array(left_out, int) - above - 1), "line")
    blank = np.arange(len(table))
    for column in table.columns:
        cells = column if len(blank) == len(table) else column.take(blank)
        empty = np.asarray(pc.binary_length(cells)) == 0
        blank = blank[empty | np.asarray(pc.utf8_is_space(cells))]
        if not len(blank):
            return sheet
    return sheet.where(~np.isin(np.arange(len(table)), blank))
