"""A ROS 2 node: tracked detections in, forecasts as JSON out. See docs/robots.md."""

import json
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray

from vrf_fast import Forecaster, Stream, VrfError
from vrf_fast.engine.model_file import DEFAULT_MODEL
from vrf_fast.tracks.ros import from_ros

_COLUMNS = (
    "subject_id",
    "subject",
    "object_id",
    "object",
    "seconds_since_seen",
    "key_frames_seen",
    "seconds_ahead",
    "probabilities",
)


class ForecastNode:
    def __init__(self, node: Node) -> None:
        def parameter(name: str, default: str | int) -> Any:
            return node.declare_parameter(name, default).value

        self._node, self._model = node, Forecaster.load(parameter("model", DEFAULT_MODEL))
        self._rename = json.loads(parameter("rename", "{}"))
        self._model.stream(frame_size=(1, 1), rename=self._rename)  # fails now on a bad name
        self._size = 0, 0
        self._stream: Stream | None = None
        self._publisher = node.create_publisher(String, "forecasts", 10)
        node.create_subscription(Detection2DArray, "detections", self.see, qos_profile_sensor_data)
        if any(size := (parameter("width", 0), parameter("height", 0))):
            self._start(size)
        else:
            node.create_subscription(
                CameraInfo, "camera_info", self.measure, qos_profile_sensor_data
            )

    def measure(self, camera: CameraInfo) -> None:
        if camera.width and camera.height and (camera.width, camera.height) != self._size:
            self._start((camera.width, camera.height))

    def see(self, message: Detection2DArray) -> None:
        try:
            found = from_ros(message)
            if self._stream is None:
                raise VrfError("waiting for camera_info; or set the parameters width and height")
            if not found.time:
                raise VrfError("the detections have no time stamp")
            if message.detections and not found.ids:
                self._warn("no detection has an id and a class; use a tracker")
            result = self._stream.update(*found)
        except ValueError as error:
            self._warn(str(error))
            return
        if result:
            facts = {
                name: getattr(result, name) for name in ("time", "restarted", "slow", "predicates")
            }
            columns = {name: getattr(result, name).tolist() for name in _COLUMNS}
            self._publisher.publish(String(data=json.dumps(facts | columns)))

    def _start(self, size: tuple[int, int]) -> None:
        self._size, self._stream = size, self._model.stream(frame_size=size, rename=self._rename)

    def _warn(self, text: str) -> None:
        self._node.get_logger().warning(text, throttle_duration_sec=5)


def main() -> None:
    rclpy.init()
    node = Node("vrf")
    ForecastNode(node)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
