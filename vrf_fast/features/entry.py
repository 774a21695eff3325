"""One video's part of a cache: a zarr group. docs/formats.md describes it."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec

from vrf_fast.errors import VrfError
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.tracks.visual import VisualFeatures

# Readers take stretches of consecutive key frames, so a chunk is consecutive whole rows.
CHUNK_ROWS, SHARD_CHUNKS = 256, 16


class Origin(msgspec.Struct, frozen=True):
    video: str
    decoder: str
    video_sha256: str
    boxes_sha256: str


def boxes_fingerprint(tracks: Tracks) -> str:
    """Of all that decides a crop. Categories and relations do not."""
    digest = hashlib.sha256(
        msgspec.json.encode([[*map(float, tracks.frame_size)], tracks.ids.tolist()])
    )
    for column, dtype in (tracks.frames, "<i8"), (tracks.track, "<i8"), (tracks.boxes, "<f8"):
        digest.update(np.ascontiguousarray(column, dtype).data)
    return digest.hexdigest()


class Entry(VisualFeatures):
    """The vectors stay on disk until they are read."""

    def __init__(self, path: Path, backbone: str) -> None:
        self._path = path
        with self._reading():
            self._written = self._stamp()
            group: Any = zarr.open_group(path, mode="r", zarr_format=3)
            self.origin = msgspec.convert(group.attrs.asdict(), Origin)
            ids = np.array(group.attrs["track_ids"])
            frames, tracks = group["frames"][:], group["tracks"][:]
            if (frames < 0).any() or (tracks < 0).any():
                raise VrfError("a part of it is missing")
            self._set(frames, ids[tracks], group["features"], backbone)

    def fingerprint(self) -> bytes:
        return repr((self.backbone, self.origin)).encode()

    def _fetch(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        # Slices are far quicker than zarr's indexing by a list.
        jumps = np.flatnonzero(np.diff(rows // CHUNK_ROWS) > 1) + 1
        with self._reading():
            parts = [self.vectors[p[0] : p[-1] + 1][p - p[0]] for p in np.split(rows, jumps)]
            if self._stamp() != self._written:
                raise VrfError("it was rewritten while it was being read")
        return np.concatenate(parts)

    def _refuse(self, row: int) -> VrfError:
        return self._damaged(f"the features of frame {self.frames[row]} are missing")

    def _stamp(self) -> tuple[int, int]:
        status = (self._path / "zarr.json").stat()
        return status.st_ino, status.st_mtime_ns

    def _damaged(self, cause: object) -> VrfError:
        return VrfError(f"{self._path}: a damaged cache entry ({cause}); run `vrf extract` again")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise self._damaged(error) from None


def write_entry(
    path: Path,
    origin: Origin,
    frames: NDArray[np.int64],
    ids: NDArray[Any],
    width: int,
    batches: Iterable[NDArray[Any]],
) -> None:
    """Holds one shard in memory at a time."""
    track_ids, tracks = np.unique(ids, return_inverse=True)
    attributes = msgspec.structs.asdict(origin) | {"track_ids": track_ids.tolist()}
    group = zarr.create_group(path, attributes=attributes)
    # zarr reads a lost chunk as the fill value, so that is one that no real row has.
    for name, column in ("frames", frames), ("tracks", tracks.reshape(-1, 2)):
        chunks = (max(len(column), 1), *column.shape[1:])
        group.create_array(
            name,
            data=column.astype(np.int64),
            chunks=chunks,
            fill_value=-1,
            compressors=Crc32cCodec(),
        )
    chunk = min(max(len(frames), 1), CHUNK_ROWS)
    shard = chunk * min(len(frames) // chunk + 1, SHARD_CHUNKS)
    features = group.create_array(
        "features",
        shape=(len(frames), width),
        dtype="float16",
        chunks=(chunk, width),
        shards=(shard, width),
        fill_value=np.nan,
        compressors=Crc32cCodec(),
    )
    rows, done = itertools.chain.from_iterable(batches), 0
    while block := list(itertools.islice(rows, shard)):
        features[done : done + len(block)] = np.array(block, np.float16)
        done += len(block)
