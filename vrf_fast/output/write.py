"""Picks a format, and writes all of the forecasts or none."""

import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import VrfError, listing
from vrf_fast.files import replacing
from vrf_fast.output.lines import write_csv, write_json_lines
from vrf_fast.output.parquet import write_parquet
from vrf_fast.output.readable import write_readable

_FORMATS = {".csv": write_csv, ".jsonl": write_json_lines, ".parquet": write_parquet}


def write_forecasts(path: Path, chunks: Iterable[Forecasts], top: int | None) -> None:
    """`top` is the number of predicates for each step, or None for all."""
    write = _FORMATS.get(path.suffix.lower())
    if write is None:
        raise VrfError(f"{path}: the output's name must end in one of {listing(_FORMATS)}")
    with replacing(path) as file:
        write(file, chunks, top)


def print_forecasts(chunks: Iterable[Forecasts], top: int | None) -> None:
    with tempfile.SpooledTemporaryFile(2**22) as spool:
        write_readable(spool, chunks, top)  # type: ignore[arg-type]
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)
