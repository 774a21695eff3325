"""Forecasts each input into its own part of a folder, on any number of workers."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from vrf_fast.engine.batch import Batch
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.errors import VrfError, VrfWarning, listing
from vrf_fast.output.folder import Folder
from vrf_fast.progress import counted
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.workers import Workers

Outcome = Batch | VrfError | None
"""None if the part was already done."""


class Source(Protocol):
    """It is pickled for each worker, and loads what it needs there."""

    @property
    def forecaster(self) -> Forecaster: ...
    def read(self, path: Path) -> Iterable[Tracks]: ...
    def companions(self, path: Path) -> Iterable[Path]: ...
    def batch(self) -> Batch: ...


@dataclass(frozen=True)
class _Job:
    source: Source
    folder: Folder
    top: int | None

    def __call__(self, path: Path) -> Outcome:
        forecaster, batch = self.source.forecaster, self.source.batch()
        try:
            part = self.folder.part(path, self.source.companions(path))
            if part.is_done:
                return None
            part.write(batch.forecast(forecaster, self.source.read(path)), self.top)
        except VrfError as error:
            return error
        return batch


def forecast_into(
    folder: Folder, paths: Sequence[Path], source: Source, top: int | None, workers: Workers
) -> Iterator[Outcome]:
    """One outcome for each path, as it is ready. A bad input stops no other."""
    whole, all_counted = source.batch(), True
    folder.create()
    try:
        with workers.running(_Job(source, folder, top)) as run:
            for _, outcome in counted(run(paths), "files", len(paths), "file"):
                if isinstance(outcome, Batch):
                    whole.add(outcome)
                else:
                    all_counted = False
                yield outcome
    finally:
        others = folder.tidy(paths)
    if others:
        note = f"{folder.path}: it also holds files of other inputs: {listing(others, 3)}"
        warnings.warn(note, VrfWarning, stacklevel=2)
    whole.report(whole=all_counted)
