"""Finds track files and reads them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from vrf_fast.errors import VrfError, blame, require
from vrf_fast.tracks.tracks import Tracks

MAX_FILE_BYTES = 2 * 2**30
_BAG_SUFFIXES = ".db3", ".mcap"


def read_tracks(
    path: str | os.PathLike[str],
    *,
    topic: str | None = None,
    frame_size: tuple[float, float] | None = None,
) -> Tracks:
    """Reads one video's tracks from a VidOR or ImageNet-VidVRD annotation file, or a ROS 2 bag.

    Args:
        topic: For a bag with several topics of detections.
        frame_size: For a bag, in place of its CameraInfo.
    """
    path = Path(path)
    with blame(path):
        size = path.stat().st_size
        if is_bag := _is_bag(path):
            require("ros", "rosbags")
        elif size > MAX_FILE_BYTES:
            raise VrfError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    if is_bag:
        from vrf_fast.tracks.bag import read_bag

        return read_bag(path, topic, frame_size)
    from vrf_fast.tracks.vidor import read_vidor

    return read_vidor(path)


def find_track_files(inputs: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The given files, and the track files under the given folders by name, each once."""
    files: dict[Path, Path] = {}
    for given in map(Path, inputs):
        with blame(given):
            given.stat()
            found = sorted(_walk(given)) if given.is_dir() and not _is_bag(given) else [given]
            if not found:
                raise VrfError("the folder holds no .json file and no bag")
        for path in found:
            files.setdefault(path.resolve(), path)
    return list(files.values())


def is_track_file(path: Path) -> bool:
    """Judged by its name."""
    return path.suffix.lower() in (".json", *_BAG_SUFFIXES)


def _is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in _BAG_SUFFIXES
    files = (file for suffix in _BAG_SUFFIXES for file in path.glob(f"*{suffix}*"))
    return (path / "metadata.yaml").is_file() and any(files)


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir() and not _is_bag(path):
            yield from _walk(path)
        elif path.is_dir() or is_track_file(path):
            yield path
