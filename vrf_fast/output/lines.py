"""CSV and JSON Lines."""

import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.output.rows import COLUMNS, Rows
from vrf_fast.output.strings import as_text, concatenate, write_all

# Rows repeat their names, so long names must not meet many rows at once.
BLOCK_ROWS = 2**14


class Layout(NamedTuple):
    """A line is each column's lead and value, and then `end`."""

    header: str
    leads: dict[str, str]
    end: str
    escape: Callable[[str | None], str]

    def fields(self, columns: Mapping[str, pa.Array], names: Iterable[str], then: str) -> pa.Array:
        texts = ((self.leads[name], as_text(columns[name], self.escape)) for name in names)
        return concatenate(*itertools.chain.from_iterable(texts), then)


def csv_layout(names: Sequence[str]) -> Layout:
    leads = {name: "," * (name != names[0]) for name in names}
    return Layout(",".join(names) + "\n", leads, "\n", _csv_cell)


def json_layout(names: Sequence[str]) -> Layout:
    leads = {name: f'{"{" if name == names[0] else ","}"{name}":' for name in names}
    return Layout("", leads, "}\n", json.dumps)


def write_lines(
    layout: Layout, file: BinaryIO, chunks: Iterable[Forecasts], top: int | None
) -> None:
    file.write(layout.header.encode())
    for chunk in chunks:
        _write(file, Rows(chunk, top), layout)


def _csv_cell(text: str | None) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    text = text or ""
    text = "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text
    plain = text.isprintable() and not {*text} & {*'",;'}
    return text if plain else '"' + text.replace('"', '""') + '"'


def _write(file: BinaryIO, rows: Rows, layout: Layout) -> None:
    step, probability = COLUMNS.index("step"), COLUMNS.index("probability")
    head = layout.fields(rows.of_forecast, COLUMNS[:step], "")
    middle = layout.fields(rows.of_choice, COLUMNS[step:probability], layout.leads["probability"])
    tail = layout.fields(rows.of_forecast, COLUMNS[probability + 1 :], layout.end)
    for first in range(0, len(rows.forecast), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        forecast, choice = rows.forecast[block], rows.choice[block]
        number = as_text(rows.probability[block], layout.escape)
        write_all(
            file, concatenate(head.take(forecast), middle.take(choice), number, tail.take(forecast))
        )
