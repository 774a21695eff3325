"""CSV and JSON Lines."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import BinaryIO

import pyarrow as pa

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.output.rows import COLUMNS, Rows
from vrf_fast.output.strings import as_text, concatenate, write_all

# Rows repeat their names, so long names must not meet many rows at once.
_BLOCK_ROWS = 2**14


def write_csv(file: BinaryIO, chunks: Iterable[Forecasts], top: int | None) -> None:
    file.write(f"{','.join(COLUMNS)}\n".encode())
    leads = {name: "," * (name != COLUMNS[0]) for name in COLUMNS}
    for chunk in chunks:
        _write(file, Rows(chunk, top), leads, "\n", _csv_cell)


def write_json_lines(file: BinaryIO, chunks: Iterable[Forecasts], top: int | None) -> None:
    leads = {name: f'{"{" if name == COLUMNS[0] else ","}"{name}":' for name in COLUMNS}
    for chunk in chunks:
        _write(file, Rows(chunk, top), leads, "}\n", json.dumps)


def _csv_cell(text: str | None) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    text = text or ""
    text = "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text
    plain = text.isprintable() and not {*text} & {*'",;'}
    return text if plain else '"' + text.replace('"', '""') + '"'


def _write(
    file: BinaryIO,
    rows: Rows,
    leads: Mapping[str, str],
    end: str,
    escape: Callable[[str | None], str],
) -> None:
    """A line is each column's lead and value, and then `end`."""

    def fields(columns: Mapping[str, pa.Array], names: Iterable[str], then: str) -> pa.Array:
        parts = [part for name in names for part in (leads[name], as_text(columns[name], escape))]
        return concatenate(*parts, then)

    step, probability = COLUMNS.index("step"), COLUMNS.index("probability")
    head = fields(rows.of_forecast, COLUMNS[:step], "")
    middle = fields(rows.of_choice, COLUMNS[step:probability], leads["probability"])
    tail = fields(rows.of_forecast, COLUMNS[probability + 1 :], end)
    for first in range(0, len(rows.forecast), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        forecast, choice = rows.forecast[block], rows.choice[block]
        number = as_text(rows.probability[block], escape)
        write_all(
            file, concatenate(head.take(forecast), middle.take(choice), number, tail.take(forecast))
        )
