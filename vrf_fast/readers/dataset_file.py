"""The file that `vrf dataset build` writes, as docs/formats.md describes it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from vrf_fast.errors import VrfError, blame
from vrf_fast.files import replacing
from vrf_fast.progress import counted
from vrf_fast.readers.recognise import Format, recognise
from vrf_fast.tracks.clip import Clip
from vrf_fast.tracks.tracks import Relation, TrackId

FORMAT_VERSION = 1
_Box = tuple[float, float, float, float]


class KeyFrame(msgspec.Struct, gc=False):
    frame: int
    predicate: str
    subject: _Box
    object: _Box


class PairClip(msgspec.Struct):
    """One pair through one video."""

    video: str
    fps: float | None
    frame_size: tuple[float, float]
    frame_count: int
    ids: tuple[TrackId, TrackId]
    categories: tuple[str, str]
    key_frames: list[KeyFrame]

    @property
    def name(self) -> str:
        return "{}:{}:{}".format(self.video, *self.ids)

    @property
    def predicates(self) -> list[str]:
        return [key.predicate for key in self.key_frames]

    def last(self, count: int | None) -> "PairClip":
        return msgspec.structs.replace(self, key_frames=self.key_frames[-(count or 0) :])


class _Version(msgspec.Struct):
    vrf_fast_dataset: int


class Dataset(_Version):
    recipe: dict[str, Any]
    targets: int | None
    train: list[PairClip]
    test: list[PairClip]

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(msgspec.json.encode(self))

    def clips(self, source: object, part: str | None, length: int | None = None) -> Iterator[Clip]:
        """Of one part or both, cut to their last `length` key frames."""
        parts = {"train": self.train, "test": self.test, None: self.train + self.test}
        if part not in parts:
            raise VrfError(
                f"{source}: this is a built dataset, with parts train and test, not {part}"
            )
        for whole in counted(parts[part], "clips", len(parts[part]), "clip"):
            clip = whole.last(length)
            keys = clip.key_frames
            yield Clip(
                key_frames=[key.frame for key in keys],
                video=clip.video,
                fps=clip.fps,
                targets=self.targets,
                frames=[key.frame for key in keys for _ in clip.ids],
                ids=clip.ids * len(keys),
                categories=dict(zip(clip.ids, clip.categories, strict=True)),
                boxes=[box for key in keys for box in (key.subject, key.object)],
                frame_size=clip.frame_size,
                relations=[Relation(*clip.ids, k.predicate, k.frame, k.frame + 1) for k in keys],
                frame_count=clip.frame_count,
                name=clip.name,
                source=f"{source}: {clip.name}",
            )


def load_dataset(path: Path) -> Dataset:
    with blame(path):
        if recognise(path) != Format.DATASET:
            raise VrfError("this is not a file from `vrf dataset build`")
        text = path.read_text("utf-8-sig")
        version = msgspec.json.decode(text, type=_Version).vrf_fast_dataset
        if version != FORMAT_VERSION:
            raise VrfError(
                f"the dataset has format version {version}, and this vrf-fast reads version "
                f"{FORMAT_VERSION}; upgrade vrf-fast"
            )
        return msgspec.json.decode(text, type=Dataset)
