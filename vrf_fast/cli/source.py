"""Turns a command's options into a model and its inputs: track files, videos and features."""

import argparse
import functools
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrf_fast.cli.detect import load_tracker
from vrf_fast.cli.shared import read_options
from vrf_fast.cli.visual import load_extractor, open_cache, say_decoders
from vrf_fast.engine.batch import Batch
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.errors import VrfError
from vrf_fast.features.find import VideoFolder
from vrf_fast.progress import counted
from vrf_fast.readers.find import find_track_files, footage
from vrf_fast.readers.read import read_videos
from vrf_fast.readers.recognise import relations_beside
from vrf_fast.tracks.tracks import Tracks

if TYPE_CHECKING:
    from vrf_fast.features.cache import FeatureCache
    from vrf_fast.features.extractor import Extractor


class Source:
    """Each part is loaded when first needed, and again in each process that it is sent to."""

    def __init__(self, arguments: argparse.Namespace, part: str | None = None) -> None:
        self.arguments, self._part = arguments, part

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.arguments, self._part)

    @functools.cached_property
    def forecaster(self) -> Forecaster:
        given = self.arguments
        forecaster = Forecaster.load(
            given.model,
            device=given.device or "cpu",
            threads=given.threads,
            precision=given.precision,
        )
        if (sees := bool(forecaster.config.backbone)) != bool(given.features or given.videos):
            cause = "needs visual features: pass" if sees else "uses no visual features: leave out"
            raise VrfError(f"{given.model}: the model {cause} --features or --videos")
        return forecaster

    @property
    def settings(self) -> dict[str, Any]:
        given = self.arguments
        return {
            "ignore_labels": given.ignore_labels,
            "rollout": given.rollout,
            "rename": dict(given.map),
        }

    def batch(self) -> Batch:
        return Batch(self.forecaster.config, **self.settings)

    @functools.cached_property
    def paths(self) -> list[Path]:
        """Track files first, since a bad one then costs no detecting."""
        videos = {path: self._footage(path) for path in self.arguments.inputs}
        files = find_track_files(path for path, found in videos.items() if not found)
        return [*files, *dict.fromkeys(video for found in videos.values() for video in found)]

    def read(self, path: Path) -> Iterator[Tracks]:
        if self._footage(path):
            return map(self._attach, [self._track(path)])
        return map(self._attach, self._read(path))

    def companions(self, path: Path) -> Iterator[Path]:
        """The other files and folders that an input's forecasts are made from."""
        given = self.arguments
        if self._footage(path):
            yield from [Path(given.detector)] if given.detector else []
            return
        yield from filter(None, (given.relations, relations_beside(path)))
        if given.features:
            yield from (self._cache.folder_of(tracks.name) for tracks in self._read(path))
        elif given.videos:
            yield from map(self._videos.find, self._read(path))

    def read_all(self) -> Generator[Tracks, None, None]:
        for path in counted(self.paths, "files", len(self.paths), "file"):
            yield from self.read(path)
        if self.arguments.videos:
            say_decoders(self._extractor, self._extractor.decoded)

    def _footage(self, path: Path) -> list[Path]:
        return footage(path) if hasattr(self.arguments, "detector") else []

    def _read(self, path: Path) -> Iterator[Tracks]:
        return read_videos(path, part=self._part, **self._options)

    @functools.cached_property
    def _options(self) -> dict[str, Any]:
        return read_options(self.arguments)

    @functools.cached_property
    def _track(self) -> Callable[[Path], Tracks]:
        return load_tracker(self.arguments, self.forecaster.config)

    @functools.cached_property
    def _extractor(self) -> "Extractor":
        return load_extractor(self.arguments, self.forecaster.config)

    @functools.cached_property
    def _cache(self) -> "FeatureCache":
        return open_cache(self.arguments.features)

    @functools.cached_property
    def _videos(self) -> VideoFolder:
        return VideoFolder(self.arguments.videos)

    def _attach(self, tracks: Tracks) -> Tracks:
        given = self.arguments
        if given.features:
            return self._cache.attach(tracks)
        if given.videos:
            video = self._videos.find(tracks)
            return self._extractor.attach(tracks, video, self.forecaster.config, dict(given.map))
        return tracks
