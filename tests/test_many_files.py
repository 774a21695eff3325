"""Folders of forecasts, on processes and on a real two-node Ray cluster."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from tests.support import make_config, random_model, random_tracks
from vrf_fast.features.cache import FeatureCache
from vrf_fast.readers.vidor import write_vidor

CONFIG = make_config()


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """Makes some track files, and returns the options that forecast them."""
    monkeypatch.chdir(tmp_path)
    random_model(CONFIG).save("model")

    def make(count, **options):
        for seed in range(count):
            tracks = random_tracks(CONFIG, seed, **options)
            tracks.name = f"v{seed}"
            Path("in", str(seed % 2)).mkdir(parents=True, exist_ok=True)
            write_vidor(Path("in", str(seed % 2), f"_{seed // 2}.json"), tracks)
        return "forecast", "in", "--model", "model", "--top", 1

    return make


def rows(path):
    order = "video", "frame", "subject_id", "object_id", "step"
    return pq.read_table(path).sort_by([(name, "ascending") for name in order])


@pytest.fixture(scope="module")
def cluster():
    """On the loopback interface alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        from ray.cluster_utils import Cluster

        # This server asks cloud metadata addresses where it is, even with usage reports off.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        options = {"num_cpus": 1, "object_store_memory": 2**27}
        nodes = Cluster(initialize_head=True, head_node_args=options | {"include_dashboard": False})
        nodes.add_node(**options)
        yield nodes
        nodes.shutdown()


def test_a_folder_holds_what_one_file_does_and_resumes(vrf, inputs):
    command = inputs(6)
    assert vrf(*command, "-o", "one.parquet")[0] == 0
    assert "forecast 6 inputs; 0 were" in vrf(*command, "-o", "out", "--jobs", 2)[2]
    assert rows("out").equals(rows("one.parquet"))

    lost, cut, *_ = sorted(Path("out").iterdir())
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:-9])
    assert "forecast 2 inputs; 4 were" in vrf(*command, "-o", "out", "--threads", 1)[2]
    assert rows("out").equals(rows("one.parquet"))


def test_a_changed_input_model_or_option_is_forecast_again(vrf, inputs):
    command = *inputs(2), "-o", "out", "--jobs", 1
    vrf(*command)
    write_vidor(Path("in/0/_0.json"), random_tracks(CONFIG, 9))
    assert "forecast 1 inputs" in vrf(*command)[2]
    assert "forecast 2 inputs" in vrf(*command, "--ignore-labels")[2]
    random_model(CONFIG, 1).save("model")
    assert "forecast 2 inputs" in vrf(*command, "--ignore-labels")[2]
    assert set(rows("out")["video"].to_pylist()) == {"tracks", "v1"}
    Path("in/1/_0.json").unlink()
    assert "also holds files of other inputs" in vrf(*command)[2]


def test_a_bad_file_stops_no_other(vrf, inputs):
    command = inputs(3)
    Path("in/bad.json").write_text("{")
    status, _, message = vrf(*command, "-o", "out", "--jobs", 2)
    assert (status, len([*Path("out").iterdir()])) == (1, 3)
    assert "error: in/bad.json" in message
    assert "write a folder" in vrf(*command, "-o", "out.csv", "--jobs", 2)[2]


def test_unknown_categories_fail_every_time(vrf, inputs):
    command = *inputs(2)[:2], "--model", "outdoor", "-o", "out", "--jobs", 1
    for _ in range(2):
        assert "no track has a category" in vrf(*command)[2]


def start(*arguments):
    command = [sys.executable, "-m", "vrf_fast", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def stop_a_writer(process, candidates):
    """A worker, frozen while it has a part half written."""
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        for worker in candidates():
            with suppress(psutil.Error):
                if any(file.path.endswith(".partial") for file in worker.open_files()):
                    worker.suspend()
                    if any(file.path.endswith(".partial") for file in worker.open_files()):
                        return worker
                    worker.resume()
    process.kill()
    raise AssertionError(process.stderr.read())


def test_a_ray_worker_killed_midway_loses_and_doubles_nothing(vrf, inputs, cluster):
    command = inputs(8, tracks=12, frames=200)
    assert vrf(*command, "-o", "one.parquet")[0] == 0

    def workers():
        return [p for p in psutil.Process().children(True) if p.name().startswith("ray::")]

    with start(*command, "-o", "out", "--ray", cluster.address) as process:
        stop_a_writer(process, workers).kill()
        assert "forecast 8 inputs" in process.stderr.read()
    assert (process.returncode, len([*Path("out").iterdir()])) == (0, 8)
    assert rows("out").equals(rows("one.parquet"))
    assert "8 were done before" in vrf(*command, "-o", "out", "--jobs", 1)[2]


def test_an_address_where_no_cluster_is(vrf, inputs):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in "{}:{}".format(*unused.getsockname()), "local":
            status, _, message = vrf(*inputs(1), "-o", "out", "--ray", address)
            assert (status, message.count("no Ray cluster answers")) == (1, 1)


def test_ctrl_c_leaves_whole_parts_and_no_traceback(inputs):
    with start(*inputs(8, tracks=12, frames=200), "-o", "out", "--jobs", 2) as process:
        worker = stop_a_writer(process, psutil.Process(process.pid).children)
        os.killpg(process.pid, signal.SIGINT)
        worker.resume()
        assert process.stderr.read() == ""
    assert process.returncode == 128 + signal.SIGINT
    assert all(pq.read_metadata(path).num_rows for path in Path("out").iterdir())


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_extraction_gives_the_same_features_anywhere(extract, request, where):
    options = (
        ("--jobs", 2) if where == "processes" else ("--ray", request.getfixturevalue(where).address)
    )
    assert extract()[0] == 0
    assert "extracted 2 videos" in extract(*options, output="spread")[2]
    for name in "ab":
        here, there = (FeatureCache(Path(cache)).entry(name) for cache in ("cache", "spread"))
        np.testing.assert_allclose(there.vectors[:], here.vectors[:], atol=1e-3)
