"""Fills a cache from many videos, beside any other process that is doing the same."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import Timeout

from vrf_fast.errors import VrfError
from vrf_fast.features.entry import boxes_fingerprint
from vrf_fast.features.fill import Filler
from vrf_fast.features.find import VideoFolder
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.workers import Workers


class Filled(NamedTuple):
    crops: int
    """That the cache lacked."""
    decoders: Counter[str]


class _Task(NamedTuple):
    tracks: Tracks
    video: Path
    wait: bool


@dataclass
class FillJob:
    """Each process makes its own filler."""

    make_filler: Callable[[], Filler]

    def __reduce__(self) -> tuple[Any, ...]:
        return FillJob, (self.make_filler,)

    @functools.cached_property
    def filler(self) -> Filler:
        return self.make_filler()

    def __call__(self, task: _Task) -> Filled | VrfError | None:
        """None if another process holds the video."""
        filler = self.filler
        before = filler.extractor.decoded.copy()
        try:
            crops = filler.fill(task.tracks, task.video, wait=task.wait)
        except Timeout:
            return None
        except VrfError as error:
            return error
        except OSError as error:
            raise VrfError(f"{filler.cache.path}: {error.strerror or error}") from None
        return Filled(crops, filler.extractor.decoded - before)


def fill_all(
    job: FillJob, inputs: Iterable[Tracks | VrfError], videos: VideoFolder, workers: Workers
) -> Iterator[Filled | VrfError]:
    """An outcome for each input. A video that another process holds is put off until last."""
    refused: list[VrfError] = []
    owners: dict[str, tuple[str, str]] = {}

    def task(tracks: Tracks) -> _Task:
        boxes = boxes_fingerprint(tracks)
        owner_boxes, owner = owners.setdefault(tracks.name, (boxes, tracks.source))
        if owner_boxes != boxes:
            raise VrfError(
                f"{tracks.source}: {owner} has other boxes for the same video, {tracks.name}"
            )
        return _Task(tracks, videos.find(tracks), wait=False)

    def tasks() -> Iterator[_Task]:
        for each in inputs:
            try:
                if isinstance(each, VrfError):
                    raise each
                yield task(each)
            except VrfError as error:
                refused.append(error)

    with workers.running(job) as run:
        put_off: list[_Task] = []
        for queue in tasks(), put_off:
            for done, outcome in run(queue):
                while refused:
                    yield refused.pop(0)
                if outcome is None:
                    put_off.append(done._replace(wait=True))
                else:
                    yield outcome
    yield from refused
