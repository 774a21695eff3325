"""A folder with a Parquet file for each input, which a repeated run completes."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import blame
from vrf_fast.files import remove_leftovers, replacing
from vrf_fast.output.parquet import write_parquet

_STAMP = b"vrf_fast_stamp"


@dataclass(frozen=True)
class Part:
    path: Path
    stamp: bytes
    """Of all that its contents depend on. It is kept in the file, so the two change together."""

    @property
    def is_done(self) -> bool:
        with suppress(OSError, pa.ArrowException):
            return bool((pq.read_metadata(self.path).metadata or {}).get(_STAMP) == self.stamp)
        return False

    def write(self, chunks: Iterable[Forecasts], top: int | None) -> None:
        """With no forecast there is no file, since its ids would have no type."""
        filled = filter(len, chunks)
        if (first := next(filled, None)) is None:
            self.path.unlink(missing_ok=True)
            return
        with replacing(self.path) as file:
            write_parquet(file, itertools.chain([first], filled), top, {_STAMP: self.stamp})


@dataclass(frozen=True)
class Folder:
    path: Path
    settings: str
    """All but the input that could change a forecast."""

    def create(self) -> None:
        with blame(self.path):
            self.path.mkdir(exist_ok=True)

    def part(self, source: Path, companions: Iterable[Path]) -> Part:
        """`companions` are the other files that its forecasts are made from."""
        paths = source, *companions
        with blame(source):
            stamp = _digest((self.settings, [state for p in paths for state in _states(p)]))
        return Part(self.path / self._name(source), stamp.encode())

    def tidy(self, sources: Iterable[Path]) -> list[str]:
        """Clears what killed workers left. Returns the Parquet files that are of other inputs."""
        own = {*map(self._name, sources)}
        remove_leftovers(self.path, own)
        return sorted(path.name for path in self.path.glob("*.parquet") if path.name not in own)

    def _name(self, source: Path) -> str:
        # Readers pass over names that begin with a dot or an underscore.
        stem = re.sub(r"[^A-Za-z0-9]+", "-", source.absolute().stem).strip("-")[:60] or "part"
        return f"{stem}-{_digest(str(source.resolve()))[:16]}.parquet"


def _states(path: Path) -> Iterator[tuple[str, int, int]]:
    """The name, size and time of a file, or of each in a folder."""
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            yield file.name, file.stat().st_size, file.stat().st_mtime_ns


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
