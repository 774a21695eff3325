"""Fills a cache from many track files, beside any other process that is doing the same."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from filelock import Timeout

from vrf_fast.errors import VrfError
from vrf_fast.features.entry import boxes_fingerprint
from vrf_fast.features.fill import Filler
from vrf_fast.features.find import VideoFolder
from vrf_fast.tracks.tracks import Tracks


def fill_all(
    filler: Filler,
    files: Iterable[Path],
    read: Callable[[Path], Iterable[Tracks]],
    videos: VideoFolder,
    on_more: Callable[[int], object] = id,
) -> Iterator[int | VrfError]:
    """Yields, for each video, the number of new crops or why it failed.

    A video that another process holds is put off until last, and then waited for.

    Args:
        on_more: Told how many videos a file holds beyond one.
    """
    owners: dict[str, tuple[str, Path]] = {}
    put_off: list[tuple[Path, Tracks]] = []

    def fill(file: Path, tracks: Tracks, wait: bool) -> int | VrfError:
        boxes = boxes_fingerprint(tracks)
        owner_boxes, owner = owners.setdefault(tracks.name, (boxes, file))
        if owner_boxes != boxes:
            return VrfError(f"{file}: {owner} has other boxes for the same video, {tracks.name}")
        try:
            return filler.fill(tracks, videos.find(tracks), wait=wait)
        except VrfError as error:
            return error
        except Timeout:
            raise
        except OSError as error:
            raise VrfError(f"{filler.cache.path}: {error.strerror or error}") from None

    for file in files:
        try:
            found = list(read(file))
        except VrfError as error:
            yield error
            continue
        on_more(len(found) - 1)
        for tracks in found:
            try:
                yield fill(file, tracks, wait=False)
            except Timeout:
                put_off.append((file, tracks))
    for file, tracks in put_off:
        yield fill(file, tracks, wait=True)
