"""A zarr cache of visual features. Reading one needs neither PyTorch nor a decoder."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import zarr
from filelock import FileLock

from vrf_fast.errors import VrfError, blame
from vrf_fast.features.entry import Entry, boxes_fingerprint
from vrf_fast.features.identity import Identity
from vrf_fast.tracks.tracks import Tracks

FORMAT_VERSION = 1
_KEY, _VIDEOS, _WORK = "vrf_fast_cache", "videos", ".work"


class _Header(msgspec.Struct):
    backbone: str
    pooling: str
    weights: str


class FeatureCache:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        with blame(path):
            if not (self.path / "zarr.json").is_file():
                raise VrfError("no such feature cache; `vrf extract` makes one")
            attributes = zarr.open_group(self.path, mode="r", zarr_format=3).attrs.asdict()
            if _KEY not in attributes:
                raise VrfError("a zarr group, but not a vrf-fast feature cache")
            if attributes[_KEY] != FORMAT_VERSION:
                raise VrfError(
                    f"the cache has format version {attributes[_KEY]}, and this vrf-fast reads "
                    f"version {FORMAT_VERSION}; upgrade vrf-fast"
                )
            header = msgspec.convert(attributes, _Header)
        self.identity = Identity(*msgspec.structs.astuple(header))

    @staticmethod
    def for_writing(path: Path, identity: Identity) -> "FeatureCache":
        """Opens the cache, or makes it. Any number of processes can do so at once."""
        if not (path / "zarr.json").exists():
            with blame(path):
                _create(path, identity)
        cache = FeatureCache(path)
        if cache.identity != identity:
            raise VrfError(
                f"{path}: it holds features of {cache.identity}, not {identity}; use another cache"
            )
        return cache

    def __len__(self) -> int:
        return sum(path.is_dir() for path in (self.path / _VIDEOS).iterdir())

    def folder_of(self, name: str) -> Path:
        return self.path / _VIDEOS / _key(name)

    def entry(self, name: str) -> Entry | None:
        path = self.folder_of(name)
        return Entry(path, str(self.identity)) if path.exists() else None

    def attach(self, tracks: Tracks) -> Tracks:
        """The tracks, with their features."""
        entry = self.entry(tracks.name)
        if entry is None:
            cause = f"has no features for the video {tracks.name}"
        elif entry.origin.boxes_sha256 != boxes_fingerprint(tracks):
            cause = f"holds features of other boxes for the video {tracks.name}"
        else:
            return tracks.with_visual(entry)
        raise VrfError(f"{tracks.source}: the cache {self.path} {cause}; run `vrf extract` on it")

    def lock(self, name: str) -> FileLock:
        """The right to write a video's entry. The system takes it from a process that dies."""
        return FileLock(self.path / _WORK / f"{_key(name)}.lock")

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """A folder that becomes the video's entry if the block ends well. Hold the video's lock."""
        work, target = self.path / _WORK / f"{_key(name)}.partial", self.folder_of(name)
        shutil.rmtree(work, ignore_errors=True)
        try:
            yield work / "new"
            for path in (work / "new").rglob("*"):
                _flush(path)
            if target.exists():
                target.rename(work / "old")
            (work / "new").rename(target)
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _create(path: Path, identity: Identity) -> None:
    path.mkdir(exist_ok=True)
    names = {child.name for child in path.iterdir()}
    if names and _WORK not in names:
        raise VrfError("the folder is neither empty nor a feature cache")
    with FileLock(path / _WORK / ".lock"):
        if not (path / "zarr.json").exists():  # written last, so that it marks a whole cache
            zarr.open_group(path / _VIDEOS, mode="a")
            draft = path / _WORK / ".root"
            zarr.create_group(
                draft, overwrite=True, attributes={_KEY: FORMAT_VERSION, **identity._asdict()}
            )
            _flush(draft / "zarr.json")
            (draft / "zarr.json").rename(path / "zarr.json")
            draft.rmdir()


def _key(name: str) -> str:
    """The name, if it is safe as a folder's; or else its safe part and a digest."""
    if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,150}", name, re.ASCII) and name != "zarr.json":
        return name
    return (
        re.sub("[^A-Za-z0-9]", "-", name)[:100]
        + "+"
        + hashlib.sha256(name.encode()).hexdigest()[:16]
    )


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
