import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from vrf_fast.cli.main import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
torch.set_num_threads(1)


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
