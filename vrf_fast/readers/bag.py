"""Reads tracks from a ROS 2 bag, in SQLite or MCAP."""

import functools
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vrf_fast.errors import VrfError, blame, listing
from vrf_fast.tracks.ros import from_ros
from vrf_fast.tracks.tracks import Tracks

DETECTIONS, CAMERA = "vision_msgs/msg/Detection2DArray", "sensor_msgs/msg/CameraInfo"
# A bag's own definitions are never used: rosbags would turn them into Python and run it.
_FIELDS = {
    "Point2D": ["float64 x", "float64 y"],
    "Pose2D": ["vision_msgs/Point2D position", "float64 theta"],
    "BoundingBox2D": ["vision_msgs/Pose2D center", "float64 size_x", "float64 size_y"],
    "ObjectHypothesis": ["string class_id", "float64 score"],
    "ObjectHypothesisWithPose": [
        "vision_msgs/ObjectHypothesis hypothesis",
        "geometry_msgs/PoseWithCovariance pose",
    ],
    "Detection2D": [
        "std_msgs/Header header",
        "vision_msgs/ObjectHypothesisWithPose[] results",
        "vision_msgs/BoundingBox2D bbox",
        "string id",
    ],
    "Detection2DArray": ["std_msgs/Header header", "vision_msgs/Detection2D[] detections"],
}


@functools.cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _FIELDS.items():
        store.register(get_types_from_msg("\n".join(fields), f"vision_msgs/msg/{name}"))
    return store


def read_bag(path: Path, topic: str | None, frame_size: tuple[float, float] | None) -> Tracks:
    """Each message is a frame. A track's category is the one that it had most often."""
    times, frames, boxes, ids = array("d"), array("q"), array("d"), list[str]()
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    detections = 0
    with blame(path), ExitStack() as stack:
        with _reading("its index"):
            bag = stack.enter_context(Reader(path))
        chosen = _choose(bag.connections, topic)
        frame_size = frame_size or _camera_size(bag)
        for frame, message in enumerate(_messages(bag, chosen)):
            with blame(f"frame {frame}"):
                found = from_ros(message)
            detections += len(message.detections)
            times.append(found.time)
            for id_, category, box in zip(*found[1:], strict=True):
                frames.append(frame)
                ids.append(id_)
                boxes.extend(box)
                votes[id_][category] += 1
        if not times:
            raise VrfError(f"{chosen[0].topic} has no messages")
        if detections and not ids:
            raise VrfError(
                f"no detection on {chosen[0].topic} has an id and a class; use a tracker"
            )
    return Tracks(
        frames=frames,
        ids=np.array(ids, np.dtypes.StringDType()),
        categories={id_: names.most_common(1)[0][0] for id_, names in votes.items()},
        boxes=np.reshape(boxes, (-1, 4)),
        times=times,
        frame_size=frame_size,
        name=path.resolve().name if path.is_dir() else path.stem,
        source=str(path),
    )


def _choose(connections: list[Connection], topic: str | None) -> list[Connection]:
    offered = [each for each in connections if each.msgtype == DETECTIONS]
    topics = sorted({each.topic for each in offered})
    if not topics:
        raise VrfError(f"the bag has no topic of type {DETECTIONS}")
    if topic is None:
        topics = sorted({each.topic for each in offered if each.msgcount}) or topics
    wanted = [name for name in topics if topic is None or name.lstrip("/") == topic.lstrip("/")]
    if len(wanted) != 1:
        raise VrfError(f"choose a --topic from {listing(topics)}")
    return [each for each in offered if each.topic == wanted[0]]


def _camera_size(bag: Reader) -> tuple[int, int]:
    cameras = [each for each in bag.connections if each.msgtype == CAMERA]
    firsts = (next(_messages(bag, [camera]), None) for camera in cameras)
    sizes = sorted({(first.width, first.height) for first in firsts if first})
    if len(sizes) != 1:
        found = listing(f"{width}x{height}" for width, height in sizes)
        cause = f"its cameras are {found}" if sizes else "it has no CameraInfo"
        raise VrfError(f"{cause}, so give the frames' size as --frame-size WxH")
    return sizes[0]


def _messages(bag: Reader, connections: list[Connection]) -> Iterator[Any]:
    with _reading(f"{connections[0].topic}, which must be as ROS 2 Humble and later define it"):
        for connection, _, data in bag.messages(connections):
            yield typestore().deserialize_cdr(data, connection.msgtype)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # rosbags passes on those of SQLite, zstd and struct
        raise VrfError(f"damaged, or not a ROS 2 bag: cannot read {what}: {error}") from None
