"""Finds track files, recognises their format and reads them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from vrf_fast.errors import VrfError, blame, require
from vrf_fast.tracks.tracks import Tracks

MAX_FILE_BYTES = 2 * 2**30
_BAG_SUFFIXES = ".db3", ".mcap"
_ACTION_GENOME = "person_bbox.pkl"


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
    tracks, *others = read_videos(path, topic=topic, frame_size=frame_size)
    if others:
        raise VrfError(f"{path}: it holds {len(others) + 1} videos; use read_videos")
    return tracks


def read_videos(
    path: str | os.PathLike[str],
    *,
    topic: str | None = None,
    frame_size: tuple[float, float] | None = None,
    part: str | None = None,
) -> Iterator[Tracks]:
    """`read_tracks`, for a file that can hold many videos.

    Args:
        part: `train` or `test`, of a dataset. The default is both.
    """
    from vrf_fast.tracks.dataset_file import is_dataset, load_dataset

    path = Path(path)
    with blame(path):
        size = path.stat().st_size
        if is_bag := _is_bag(path):
            require("ros", "rosbags")
        elif size > MAX_FILE_BYTES:
            raise VrfError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    if is_bag:
        from vrf_fast.tracks.bag import read_bag

        yield read_bag(path, topic, frame_size)
    elif _is_action_genome(path):
        from vrf_fast.tracks.action_genome import read_action_genome

        yield from read_action_genome(path if path.is_dir() else path.parent)
    elif is_dataset(path):
        yield from load_dataset(path).clips(path, part)
    else:
        from vrf_fast.tracks.vidor import read_vidor

        yield read_vidor(path)


def find_track_files(inputs: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The given files, and the track files under the given folders by name, each once."""
    files: dict[Path, Path] = {}
    for given in map(Path, inputs):
        with blame(given):
            given.stat()
            found = sorted(_walk(given)) if _holds_files(given) else [given]
            if not found:
                raise VrfError("the folder holds no .json file and no bag")
        for path in found:
            whole = path.parent if path.suffix == ".pkl" else path
            files.setdefault(whole.resolve(), path)
    return list(files.values())


def is_track_file(path: Path) -> bool:
    """Judged by its name."""
    return path.suffix.lower() in (".json", *_BAG_SUFFIXES)


def _is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in _BAG_SUFFIXES
    files = (file for suffix in _BAG_SUFFIXES for file in path.glob(f"*{suffix}*"))
    return (path / "metadata.yaml").is_file() and any(files)


def _is_action_genome(path: Path) -> bool:
    return (path / _ACTION_GENOME).exists() or path.suffix == ".pkl"


def _holds_files(path: Path) -> bool:
    """Some formats are themselves folders."""
    return path.is_dir() and not _is_bag(path) and not _is_action_genome(path)


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if _holds_files(path):
            yield from _walk(path)
        elif path.is_dir() or is_track_file(path):
            yield path
