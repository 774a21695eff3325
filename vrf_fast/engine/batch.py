"""Forecasts many videos as one run."""

import warnings
from collections.abc import Iterable, Iterator, Mapping

from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import VrfWarning, listing
from vrf_fast.progress import progress
from vrf_fast.tracks.key_frames import too_slow
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks


def forecast_videos(
    forecaster: Forecaster,
    videos: Iterable[Tracks],
    *,
    ignore_labels: bool = False,
    rename: Mapping[str, str] | None = None,
    rollout: bool = False,
) -> Iterator[Forecasts]:
    """Yields every video's chunks, holding one video at a time.

    What was left out is reported once, at the end. A video with no known category is an error only
    if they all are.
    """
    config = forecaster.config
    names = Names(config.vocabulary, rename)
    sources: dict[str, str] = {}
    repeats, empty, slow = [], [], []
    for tracks in videos:
        if sources.setdefault(tracks.name, tracks.source) != tracks.source:
            repeats.append(tracks.source)
        if config.period and tracks.frame_step / tracks.fps > 1.1 * config.period:
            slow.append(tracks.source)
        count = 0
        scene = Scene(tracks, config, names, ignore_labels=ignore_labels)
        with progress("forecasting", len(scene.key_frames.frames), "key frame") as reached:
            for chunk in forecaster.forecast_scene(scene, rollout=rollout):
                count += len(chunk)
                yield chunk
                if len(chunk):
                    reached(int(chunk.windows["key_frame"][-1]))
        if not count:
            empty.append(tracks.source)

    notes = names.report()
    if empty:
        pairs = listing(map("-".join, config.vocabulary.pairs))
        notes.append(
            f"{listing(empty, most=3)}: no forecasts, since no key frame holds a pair that the "
            f"model knows ({pairs})"
        )
    if slow:
        notes.append(f"{listing(slow, most=3)}: {too_slow(config.period)}")
    if repeats:
        notes.append(f"{listing(repeats, most=3)}: the video has the same name as an earlier one")
    for note in notes:
        warnings.warn(note, VrfWarning, stacklevel=2)
