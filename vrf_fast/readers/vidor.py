"""The JSON annotations of VidOR and ImageNet-VidVRD: one file a video."""

import itertools
import re
import struct
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from vrf_fast.errors import VrfError
from vrf_fast.files import replacing
from vrf_fast.readers.options import Fields
from vrf_fast.tracks.tracks import Relation, Tracks

_Integer = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class _Corners(msgspec.Struct, gc=False):
    xmin: float
    ymin: float
    xmax: float
    ymax: float


class _Box(msgspec.Struct, gc=False):
    tid: _Integer
    bbox: _Corners


class _Entity(msgspec.Struct):
    tid: _Integer
    category: str


class _Relation(msgspec.Struct):
    subject_tid: _Integer
    object_tid: _Integer
    predicate: str
    begin_fid: _Integer
    end_fid: _Integer


class _Video(msgspec.Struct, kw_only=True):
    # Frames are decoded a few at a time: as objects, a long video's boxes would take gigabytes.
    trajectories: list[msgspec.Raw]
    entities: list[_Entity] = msgspec.field(name="subject/objects")
    fps: float
    width: float
    height: float
    video_id: str | int | None = None
    frame_count: _Integer | None = None
    relation_instances: list[_Relation] | None = None


# Not strict, so that 3.0 and "3" are read as 3.
_VIDEO = msgspec.json.Decoder(_Video, strict=False)
_FRAMES = msgspec.json.Decoder(list[list[_Box]], strict=False)
_BLOCK_FRAMES = 64
_PACK, _ROW = struct.Struct("q4d").pack, np.dtype([("id", "q"), ("box", "d", 4)])


def read_vidor(path: Path) -> Fields:
    video = _decode(path)
    counts, ids, boxes = _boxes(video.trajectories)
    categories: dict[int, str] = {}
    for entity in video.entities:
        if categories.setdefault(entity.tid, entity.category) != entity.category:
            raise VrfError(f"subject/objects gives track {entity.tid} two categories")
    boxes[:, 2:] += 1  # the format's corners are inclusive
    return {
        "frames": np.repeat(np.arange(len(counts)), counts),
        "ids": ids,
        "categories": categories,
        "boxes": boxes,
        "fps": video.fps,
        "frame_size": (video.width, video.height),
        "relations": [
            Relation(*msgspec.structs.astuple(r)) for r in video.relation_instances or ()
        ],
        "frame_count": len(counts) if video.frame_count is None else video.frame_count,
        "name": path.stem if video.video_id is None else str(video.video_id),
        "source": str(path),
    }


def write_vidor(path: Path, tracks: Tracks) -> None:
    """For tracks with integer ids, seen at every frame."""
    frames: list[list[_Box]] = [[] for _ in range(tracks.frame_count)]
    ids, corners = tracks.ids[tracks.track], tracks.boxes - [0, 0, 1, 1]
    corners[:, 2:] = np.maximum(corners[:, 2:], corners[:, :2])  # the format's least is one pixel
    for frame, id_, box in zip(tracks.frames.tolist(), ids.tolist(), corners.tolist(), strict=True):
        frames[frame].append(_Box(id_, _Corners(*box)))
    video = _Video(
        video_id=tracks.name,
        fps=tracks.fps,
        width=tracks.frame_size[0],
        height=tracks.frame_size[1],
        frame_count=tracks.frame_count,
        entities=list(map(_Entity, tracks.ids.tolist(), tracks.categories)),
        relation_instances=[
            _Relation(int(r.subject), int(r.object), r.predicate, int(r.begin), int(r.end))
            for r in tracks.relations
        ],
        trajectories=[msgspec.Raw(msgspec.json.encode(frame)) for frame in frames],
    )
    with replacing(path) as file:
        file.write(msgspec.json.encode(video))


def _decode(path: Path) -> _Video:
    try:
        text = path.read_text("utf-8-sig")
        return _VIDEO.decode(text)
    except UnicodeDecodeError as error:
        raise VrfError(f"not a track file in UTF-8 JSON: byte {error.start} is not UTF-8") from None
    except msgspec.ValidationError as error:
        raise VrfError(f"not a VidOR or VidVRD annotation: {error}") from None
    except RecursionError:
        raise VrfError("not a VidOR or VidVRD annotation: it is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise VrfError(_describe_syntax(text, str(error))) from None


def _describe_syntax(text: str, message: str) -> str:
    found = re.search(r"\(byte (\d+)\)", message)
    if not found:
        return f"the JSON is cut short after {len(text):,} characters" if text else "it is empty"
    at = len(text.encode()[: int(found[1])].decode(errors="ignore"))
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    rest = text[at : at + 24]
    finite = not re.match(r"-?(NaN|Infinity)", rest)
    cause = "not valid JSON" if finite else "a number is not finite"
    return f"line {line}, column {column}: {cause}, at {text[max(at - 24, 0) : at] + rest!r}"


def _boxes(frames: list[msgspec.Raw]) -> tuple[list[int], NDArray[Any], NDArray[np.float64]]:
    counts: list[int] = []
    rows = bytearray()
    for first in range(0, len(frames), _BLOCK_FRAMES):
        try:
            block = _FRAMES.decode(b"[%b]" % b",".join(frames[first : first + _BLOCK_FRAMES]))
        except msgspec.ValidationError as error:
            found = re.search(r"`\$\[(\d+)\]", str(error))
            frame = first + int(found[1]) if found else first
            cause = re.sub(r"`\$\[\d+\]", f"`$.trajectories[{frame}]", str(error))
            raise VrfError(f"frame {frame}: {cause}") from None
        counts += map(len, block)
        boxes = itertools.chain.from_iterable(block)
        rows += b"".join([_PACK(b.tid, (c := b.bbox).xmin, c.ymin, c.xmax, c.ymax) for b in boxes])
    table = np.frombuffer(rows, _ROW)
    return counts, table["id"], table["box"]
