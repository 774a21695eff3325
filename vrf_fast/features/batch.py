"""Fills a cache from many track files, beside any other process that is doing the same."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import Timeout

from vrf_fast.errors import VrfError
from vrf_fast.features.entry import boxes_fingerprint
from vrf_fast.features.fill import Filler
from vrf_fast.features.find import VideoFolder
from vrf_fast.tracks.read import read_tracks


def fill_all(
    filler: Filler, files: Iterable[Path], videos: VideoFolder
) -> Iterator[int | VrfError]:
    """Yields, for each file, the number of new crops or why it failed.

    A video that another process holds is put off until last, and then waited for.
    """
    queue = deque((file, False) for file in files)
    owners: dict[str, tuple[str, Path]] = {}
    while queue:
        file, wait = queue.popleft()
        try:
            tracks = read_tracks(file)
            boxes = boxes_fingerprint(tracks)
            owner_boxes, owner = owners.setdefault(tracks.name, (boxes, file))
            if owner_boxes != boxes:
                raise VrfError(f"{file}: {owner} has other boxes for the same video, {tracks.name}")
            yield filler.fill(tracks, videos.find(tracks), wait=wait)
        except Timeout:
            queue.append((file, True))
        except VrfError as error:
            yield error
        except OSError as error:
            raise VrfError(f"{filler.cache.path}: {error.strerror or error}") from None
