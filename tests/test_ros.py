"""Real bags, and the node on a stand-in for rclpy."""

import importlib
import json
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from tests.live import frames_of
from tests.support import assert_close
from vrf_fast import Forecaster, read_tracks
from vrf_fast.demo import drinking_scene
from vrf_fast.readers.bag import CAMERA, DETECTIONS, typestore
from vrf_fast.tracks.ros import from_ros

START = 1_800_000_000
EXPECTED = Forecaster.load().forecast(drinking_scene(), ignore_labels=True)


def new(name, *fields):
    return typestore().types[name.replace("/", "/msg/")](*fields)


def header(seconds):
    time = new("builtin_interfaces/Time", *divmod(round(seconds * 1e9), 10**9))
    return new("std_msgs/Header", time, "camera")


def detection(id_, category, box, turn=0.0):
    place, facing = new("geometry_msgs/Point", 0, 0, 0), new("geometry_msgs/Quaternion", 0, 0, 0, 1)
    pose = new("geometry_msgs/Pose", place, facing)
    pose = new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
    results = [
        new("vision_msgs/ObjectHypothesisWithPose", new("vision_msgs/ObjectHypothesis", *h), pose)
        for h in [("dog", 0.2), (category, 0.7)]
    ]
    centre = new("vision_msgs/Pose2D", new("vision_msgs/Point2D", *(box[:2] + box[2:]) / 2), turn)
    bounds = new("vision_msgs/BoundingBox2D", centre, *box[2:] - box[:2])
    return new("vision_msgs/Detection2D", header(0), results, bounds, id_)


def messages(name=str):
    """The demo scene, with an untracked detection in every frame."""
    for _, (time, ids, categories, boxes), _ in frames_of(drinking_scene()):
        rows = [*zip(map(name, ids), categories, boxes, strict=True), ("", "cup", boxes[0])]
        found = [detection(*row) for row in rows]
        yield new("vision_msgs/Detection2DArray", header(START + time), found)


def camera(width=640, height=480):
    region = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = (np.zeros(size) for size in (0, 9, 9, 12))
    return new("sensor_msgs/CameraInfo", header(START), height, width, "", *matrices, 0, 0, region)


def write_bag(path, topics=None, storage=StoragePlugin.SQLITE3, compression=CompressionMode.NONE):
    topics = topics or {"/tracks": messages(), "/info": [camera()]}
    bag = Writer(path, version=9, storage_plugin=storage)
    bag.set_compression(compression, CompressionFormat.ZSTD)
    with bag:
        for topic, items in topics.items():
            kind = CAMERA if "info" in topic else DETECTIONS
            connection = bag.add_connection(topic, kind, typestore=typestore())
            for arrival, item in enumerate(items):
                data = item if isinstance(item, bytes) else typestore().serialize_cdr(item, kind)
                bag.write(connection, arrival, data)
    return path


@pytest.mark.parametrize("compression", [CompressionMode.NONE, CompressionMode.FILE])
@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_bag_gives_the_files_forecasts(vrf, tmp_path, storage, compression):
    bag, out = write_bag(tmp_path / "run", None, storage, compression), tmp_path / "out.parquet"
    for given in [bag, tmp_path, *bag.glob("*.db3"), *bag.glob("*.mcap")]:
        assert vrf("forecast", given, "--all", "-o", out)[::2] == (0, "")
        table = pq.read_table(out)
        assert_close(table["probability"].to_numpy(), EXPECTED.probabilities.ravel(), 1e-5)
        assert_close(np.unique(table["time"]) - START, np.unique(EXPECTED.time), 1e-6)


def test_a_recording_of_a_loop(tmp_path):
    bag = write_bag(tmp_path / "run", {"/tracks": [*messages()] * 2})
    result = Forecaster.load().forecast(read_tracks(bag, frame_size=(640, 480)))
    assert_close(result.probabilities, np.tile(EXPECTED.probabilities, (2, 1, 1)), 1e-5)


def test_a_turned_box():
    turned = detection("a", "cup", np.array([0, 10, 40, 30]), np.pi / 2)
    found = from_ros(new("vision_msgs/Detection2DArray", header(1.5), [turned]))
    assert found == (1.5, ["a"], ["cup"], [pytest.approx((10, 0, 30, 40))])


FEW = [*messages()][:3]


@pytest.mark.parametrize(
    ("topics", "message", "cure"),
    [
        ({"/tracks": FEW}, "no CameraInfo, so give", ["--frame-size", "640x480"]),
        ({"/a": FEW, "/b": FEW, "/info": [camera()]}, "--topic from /a, /b", ["--topic", "b"]),
        ({"/a": FEW, "/info": [camera()], "/info2": [camera(8, 6)]}, "8x6, 640x480", None),
        ({"/info": [camera()]}, "no topic of type vision_msgs", None),
        ({"/a": [*messages(lambda _: "")][:3], "/info": [camera()]}, "use a tracker", None),
        ({"/a": [*messages(lambda _: "x")][:3], "/info": [camera()]}, "appears twice", None),
        ({"/a": FEW[:1] * 3, "/info": [camera()]}, "stamps never advance", None),
        ({"/a": [b"\0\1\0\0" + b"\x7f" * 40], "/info": [camera()]}, "cannot read /a", None),
    ],
)
def test_bags_that_cannot_be_used(vrf, tmp_path, topics, message, cure):
    status, _, error = vrf("forecast", bag := write_bag(tmp_path / "run", topics))
    assert (status, error.count("\n")) == (1, 1)
    assert str(bag) in error
    assert message in error
    assert not cure or vrf("forecast", bag, *cure)[0] == 0


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_cut_bag(vrf, tmp_path, storage):
    (file,) = write_bag(tmp_path / "run", storage=storage).glob("run*")
    file.write_bytes(file.read_bytes()[:50_000])
    status, _, error = vrf("forecast", tmp_path / "run")
    assert (status, error.count("\n")) == (1, 1)
    assert "damaged, or not a ROS 2 bag" in error


def test_a_slow_bag_and_mixed_ids(vrf, tmp_path):
    bag = write_bag(tmp_path / "run", {"/tracks": [*messages()][::30], "/info": [camera()]})
    assert "less often than the model's key frames" in vrf("forecast", bag)[2]
    vrf("demo", "--save", tmp_path / "drink.json")
    assert "write them apart" in vrf("forecast", tmp_path, "-o", tmp_path / "out.parquet")[2]


def test_the_node(monkeypatch):
    for name in ("", ".executors", ".node", ".qos"):
        monkeypatch.setitem(sys.modules, f"rclpy{name}", mock.Mock())
    for name in ("sensor", "std", "vision"):
        monkeypatch.setitem(sys.modules, f"{name}_msgs.msg", mock.Mock(String=SimpleNamespace))
    node = mock.Mock(declare_parameter=lambda name, default: SimpleNamespace(value=default))
    importlib.import_module("vrf_fast.integrations.ros_node").ForecastNode(node)
    topics = {call.args[1]: call.args[2] for call in node.create_subscription.call_args_list}

    topics["detections"](FEW[0])
    assert "waiting for camera_info" in node.get_logger().warning.call_args.args[0]
    for message in messages():
        topics["camera_info"](camera())
        topics["detections"](message)
    sent = [
        json.loads(call.args[0].data) for call in node.create_publisher().publish.call_args_list
    ]
    rows = sorted(
        (each["time"], *row)
        for each in sent
        for row in zip(each["subject_id"], each["object_id"], each["probabilities"], strict=True)
    )
    assert_close(np.array([row[-1] for row in rows]), EXPECTED.probabilities, 1e-5)
