"""Finds the video that some tracks belong to."""

import os
from collections import defaultdict
from pathlib import Path

from vrf_fast.errors import VrfError, listing
from vrf_fast.tracks.tracks import Tracks

_IMAGES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}
_VIDEOS = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".gif"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".mxf", ".y4m", ".ivf", ".h264", ".h265", ".hevc"),
}


class VideoFolder:
    """Video files and folders of images, at any depth, by name."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise VrfError(f"{folder}: no such folder of videos")
        self._folder = folder
        self._named: dict[str, dict[Path, Path]] = defaultdict(dict)
        for parent, folders, files in os.walk(folder, followlinks=True):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            if any(_is(name, _IMAGES) for name in files):
                self._add(Path(parent))
            for name in sorted(files):
                if _is(name, _VIDEOS):
                    self._add(Path(parent, name))

    def find(self, tracks: Tracks) -> Path:
        """By the video's name, or else by the track file's."""
        for name in (tracks.video, Path(tracks.source).stem):
            found = list(self._named.get(name, {}).values())
            if len(found) > 1:
                raise VrfError(f"{tracks.source}: more than one video fits: {listing(found)}")
            if found:
                return found[0]
        raise VrfError(
            f"{tracks.source}: no video or folder of images named {tracks.video} in {self._folder}"
        )

    def _add(self, path: Path) -> None:
        for name in {path.absolute().name, path.stem}:
            self._named[name].setdefault(path.resolve(), path)


def is_video(path: Path) -> bool:
    """Judged by its name, or by its being a folder of images."""
    return bool(image_files(path)) if path.is_dir() else _is(path.name, _VIDEOS)


def image_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if _is(path.name, _IMAGES))


def video_fingerprint(path: Path) -> str:
    """The SHA-256 of a file, or of a folder's images' names and digests."""
    import hashlib  # slow to import, and every command needs this file

    if path.is_dir():
        parts = [(file.name, video_fingerprint(file)) for file in image_files(path)]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is(name: str, suffixes: set[str]) -> bool:
    return not name.startswith(".") and "." + name.rpartition(".")[2].lower() in suffixes
