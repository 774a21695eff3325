"""ROS 2's `vision_msgs/Detection2DArray`, from rclpy or from a bag."""

import math
from typing import Any, NamedTuple

Box = tuple[float, float, float, float]


class Detections(NamedTuple):
    """The arguments of `Stream.update`."""

    time: float
    ids: list[str]
    categories: list[str]
    boxes: list[Box]


def from_ros(message: Any) -> Detections:
    """Leaves out detections with no id or no class. The class is the one with the best score."""
    stamp = message.header.stamp
    tracked = [each for each in message.detections if each.id and len(each.results)]
    return Detections(
        stamp.sec + stamp.nanosec / 1e9,
        [each.id for each in tracked],
        [max(each.results, key=_score).hypothesis.class_id for each in tracked],
        [_corners(each.bbox) for each in tracked],
    )


def _score(result: Any) -> float:
    return float(result.hypothesis.score)


def _corners(box: Any) -> Box:
    """Of the upright box around it, if it is turned."""
    x, y, turn = box.center.position.x, box.center.position.y, box.center.theta
    cos, sin = abs(math.cos(turn)) / 2, abs(math.sin(turn)) / 2
    across, down = box.size_x * cos + box.size_y * sin, box.size_x * sin + box.size_y * cos
    return x - across, y - down, x + across, y + down
