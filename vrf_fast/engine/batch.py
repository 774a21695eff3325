"""Forecasts many videos as one run."""

import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

from vrf_fast.config import ModelConfig
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import VrfWarning, listing
from vrf_fast.progress import progress
from vrf_fast.tracks.key_frames import too_slow
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks


class Batch:
    """Keeps count of what it leaves out, to report it once."""

    def __init__(
        self,
        config: ModelConfig,
        *,
        ignore_labels: bool = False,
        rename: Mapping[str, str] | None = None,
        rollout: bool = False,
    ) -> None:
        self._config, self._ignore_labels, self._rollout = config, ignore_labels, rollout
        self._names = Names(config.vocabulary, rename)
        self._videos: list[tuple[str, str]] = []
        self._empty: list[str] = []
        self._slow: list[str] = []

    def forecast(self, forecaster: Forecaster, videos: Iterable[Tracks]) -> Iterator[Forecasts]:
        """Yields every video's chunks, holding one video at a time."""
        config = self._config
        for tracks in videos:
            self._videos.append((tracks.name, tracks.source))
            if config.period and tracks.frame_step / tracks.fps > 1.1 * config.period:
                self._slow.append(tracks.source)
            scene, count = Scene(tracks, config, self._names, ignore_labels=self._ignore_labels), 0
            with progress("forecasting", len(scene.key_frames.frames), "key frame") as reached:
                for chunk in forecaster.forecast_scene(scene, rollout=self._rollout):
                    count += len(chunk)
                    yield chunk
                    if len(chunk):
                        reached(int(chunk.windows["key_frame"][-1]))
            if not count:
                self._empty.append(tracks.source)

    def add(self, other: "Batch") -> None:
        """Takes over the counts of one that ran elsewhere."""
        self._names.add(other._names)
        self._videos += other._videos
        self._empty += other._empty
        self._slow += other._slow

    def report(self, whole: bool = True) -> None:
        """If this was the `whole` input, having no known category at all is an error."""
        notes, first = self._names.report(whole), dict(reversed(self._videos))
        if self._empty:
            pairs = listing(map("-".join, self._config.vocabulary.pairs))
            notes.append(
                f"{listing(self._empty, most=3)}: no forecasts, since no key frame holds a pair "
                f"that the model knows ({pairs})"
            )
        if self._slow:
            notes.append(f"{listing(self._slow, most=3)}: {too_slow(self._config.period)}")
        if repeats := [source for name, source in self._videos if first[name] != source]:
            notes.append(
                f"{listing(repeats, most=3)}: the video has the same name as an earlier one"
            )
        for note in notes:
            warnings.warn(note, VrfWarning, stacklevel=2)


def forecast_videos(
    forecaster: Forecaster, videos: Iterable[Tracks], **settings: Any
) -> Generator[Forecasts, None, None]:
    """A whole `Batch`, with its report at the end."""
    batch = Batch(forecaster.config, **settings)
    yield from batch.forecast(forecaster, videos)
    batch.report()
