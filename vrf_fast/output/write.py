"""Picks a format, and writes all of the forecasts or none."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.files import check_output, replacing
from vrf_fast.output.lines import csv_layout, json_layout, write_lines
from vrf_fast.output.parquet import write_parquet
from vrf_fast.output.readable import write_readable
from vrf_fast.output.rows import COLUMNS

_FORMATS: dict[str, Callable[..., None]] = {
    ".csv": partial(write_lines, csv_layout(COLUMNS)),
    ".jsonl": partial(write_lines, json_layout(COLUMNS)),
    ".parquet": write_parquet,
}


def write_forecasts(path: Path, chunks: Iterable[Forecasts], top: int | None) -> None:
    """`top` is the number of predicates for each step, or None for all."""
    write = _FORMATS[check_output(path, _FORMATS)]
    with replacing(path) as file:
        write(file, chunks, top)


def print_forecasts(chunks: Iterable[Forecasts], top: int | None) -> None:
    with tempfile.SpooledTemporaryFile(2**22) as spool:
        write_readable(spool, chunks, top)  # type: ignore[arg-type]
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)
