"""Brings a cache up to date with some videos."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrf_fast.config import DEFAULT_EVERY, Vocabulary
from vrf_fast.errors import VrfError, blame
from vrf_fast.features.cache import FeatureCache
from vrf_fast.features.crops import wanted_crops
from vrf_fast.features.entry import (
    CHUNK_ROWS,
    SHARD_CHUNKS,
    Entry,
    Origin,
    boxes_fingerprint,
    write_entry,
)
from vrf_fast.features.extractor import Extractor
from vrf_fast.features.find import video_fingerprint
from vrf_fast.tracks.tracks import Tracks


@dataclass
class Filler:
    extractor: Extractor
    cache: FeatureCache
    every: Fraction | None = DEFAULT_EVERY
    vocabulary: Vocabulary | None = None
    """With one, only its pairs are extracted."""
    rename: Mapping[str, str] | None = None
    on_crops: Callable[[int, int], object] = lambda done, total: None
    """Told how far the present video has got."""

    def fill(self, tracks: Tracks, video: Path, *, wait: bool = True) -> int:
        """Returns the number of crops that the cache lacked.

        Raises:
            VrfError: The video is bad, or does not fit the tracks.
            OSError: The cache cannot be written.
            filelock.Timeout: `wait` is false and another process is working on this video.
        """
        with self.cache.lock(tracks.name).acquire(blocking=wait):
            with blame(video):
                prints = video_fingerprint(video), boxes_fingerprint(tracks)
            crops = wanted_crops(tracks, self.every, self.vocabulary, self.rename)
            frames, ids = crops.frames, crops.ids
            if old := self._still_valid(tracks.name, prints):
                crops = crops.without(old.frames, old.ids)
                if not len(crops):
                    return 0
                frames, ids = (
                    np.append(old.frames, crops.frames),
                    np.concatenate([old.ids, crops.ids]),
                )

            opened = self.extractor.open(video)
            decoders = {opened.decoder, *(old.origin.decoder.split("+") if old else ())}
            origin = Origin(tracks.name, "+".join(sorted(decoders)), *prints)
            with (
                self.cache.replacing(tracks.name) as folder,
                closing(self.extractor.vectors(tracks, opened, crops)) as new,
            ):
                batches = itertools.chain(
                    _shards(old) if old else (), self._counted(new, len(crops))
                )
                write_entry(folder, origin, frames, ids, self.extractor.backbone.width, batches)
            return len(crops)

    def _still_valid(self, name: str, prints: tuple[str, str]) -> Entry | None:
        """The video's entry, unless it is stale, damaged, or not of the decoder asked for."""
        with suppress(VrfError):
            entry = self.cache.entry(name)
            if entry and (entry.origin.video_sha256, entry.origin.boxes_sha256) == prints:
                used = {decoder.split("-")[0] for decoder in entry.origin.decoder.split("+")}
                if self.extractor.decoder == "auto" or used <= {self.extractor.decoder, "images"}:
                    for _ in _shards(entry):  # reading checks them
                        pass
                    return entry
        return None

    def _counted(self, batches: Iterator[NDArray[Any]], total: int) -> Iterator[NDArray[Any]]:
        done = 0
        for batch in batches:
            done += len(batch)
            self.on_crops(done, total)
            yield batch


def _shards(entry: Entry) -> Iterator[NDArray[Any]]:
    rows, size = np.arange(len(entry.frames)), CHUNK_ROWS * SHARD_CHUNKS
    return (entry.read(rows[at : at + size]) for at in range(0, len(rows), size))
