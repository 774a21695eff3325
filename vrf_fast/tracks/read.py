"""Finds track files and reads them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from vrf_fast.errors import VrfError, blame
from vrf_fast.tracks.tracks import Tracks

MAX_FILE_BYTES = 2 * 2**30


def read_tracks(path: str | os.PathLike[str]) -> Tracks:
    """Reads one video's tracks from a VidOR or ImageNet-VidVRD annotation file."""
    from vrf_fast.tracks.vidor import read_vidor

    path = Path(path)
    with blame(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise VrfError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    return read_vidor(path)


def find_track_files(inputs: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The given files, and the track files under the given folders by name, each once."""
    files: dict[Path, Path] = {}
    for given in map(Path, inputs):
        with blame(given):
            given.stat()
            found = sorted(_walk(given)) if given.is_dir() else [given]
            if not found:
                raise VrfError("the folder holds no .json file")
        for path in found:
            files.setdefault(path.resolve(), path)
    return list(files.values())


def is_track_file(path: Path) -> bool:
    """Judged by its name."""
    return path.suffix.lower() == ".json"


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _walk(path)
        elif is_track_file(path):
            yield path
