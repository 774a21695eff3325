import os
import signal
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

os.environ["TRITON_INTERPRET"] = "1"  # before anything imports Triton

from tests.clips import BACKBONE, add_video, save_backbone
from vrf_fast.cli.main import run
from vrf_fast.engine.gpu import staging

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
torch.set_num_threads(1)
# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
staging._SMALLEST_STEP = 8  # the interpreter would spend most of its time on padding


@pytest.fixture
def vrf(capfd):
    """Runs the command in this process, and returns its status, output and messages."""

    def call(*arguments):
        try:
            status = run([str(argument) for argument in arguments])
        except SystemExit as exit_:
            status = exit_.code
        return status, *capfd.readouterr()

    return call


@pytest.fixture(scope="session")
def data():
    return Path(os.environ["VRF_DATA"])


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("backbone") / "weights.safetensors")


@pytest.fixture
def extract(vrf, weights, tmp_path, monkeypatch):
    """Runs `vrf extract` in a folder that holds two videos and their tracks."""
    monkeypatch.chdir(tmp_path)
    add_video(tmp_path, "a", 1)
    add_video(tmp_path, "b", 2)

    def call(*options, output="cache"):
        backbone = () if "--model" in options else ("--backbone", BACKBONE)
        return vrf(
            "extract",
            "tracks",
            "--videos",
            "videos",
            "-o",
            output,
            "--weights",
            weights,
            *backbone,
            *options,
        )

    return call
