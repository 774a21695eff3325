"""The `tracks` and `windows` workloads, through Python, against every peer."""

import os
from pathlib import Path
from statistics import median

import numpy as np
import pytest

from benchmarks.peak import MULTIPLY_ADDS, peak_job
from benchmarks.peers import PEERS, peer_job, settings
from benchmarks.race import Turn, race
from benchmarks.workloads import crowd, model_of, tracks_workload, windows_workload
from tests.support import assert_close
from vrf_fast import Forecaster, read_tracks
from vrf_fast.readers.find import find_track_files

pytestmark = [
    pytest.mark.parametrize("threads", [1, 2]),
    pytest.mark.parametrize("preset", ["compact", "paper"]),
]
_best_settings = {}


@pytest.fixture
def contest(benchmark, record_property, tiny, preset, threads):
    seconds, rounds = (0, 1) if tiny else (0.2, 9)

    def fastest(peer, workload, expected):
        """The peer at its best setting, which depends only on the number of rows."""

        def turn(setting):
            job = peer_job(peer, preset, workload.rows, setting, threads)
            assert_close(np.concatenate(job()), expected)
            return Turn(job, seconds)

        key = peer, preset, threads, len(expected)
        if key not in _best_settings:
            turns = {setting: turn(setting) for setting in settings(len(expected), threads)}
            times = [[each.measure() for each in turns.values()] for _ in range(min(rounds, 3))]
            _best_settings[key] = list(turns)[np.min(times, 0).argmin()]
        return _best_settings[key]._asdict(), turn(_best_settings[key])

    def run(workload):
        forecaster = Forecaster(model_of(preset), threads=threads)
        answers = np.concatenate(workload.run(forecaster))
        work = forecaster.multiply_adds
        peers = {
            name: fastest(peer, workload, answers[workload.sample]) for name, peer in PEERS.items()
        }
        rivals = {name: turn for name, (_, turn) in peers.items()}
        rivals["peak"] = Turn(peak_job(threads), seconds)
        ours, theirs = race(
            benchmark, Turn(lambda: workload.run(forecaster), seconds), rivals, rounds
        )
        ours = median(ours)
        benchmark.extra_info.update(
            microseconds={"vrf-fast": 1e6 * ours / len(answers)}
            | {name: 1e6 * median(theirs[name]) / len(workload.sample) for name in PEERS},
            settings={name: setting for name, (setting, _) in peers.items()},
            forecasts=len(answers),
            gmacs=work / ours / 1e9,
            peak_gmacs=threads * MULTIPLY_ADDS / min(theirs["peak"]) / 1e9,
            instruction_set=forecaster.instruction_set,
        )
        record_property("race", benchmark.extra_info)

    return run


def test_tracks_30_pairs(contest, preset, tiny):
    config = model_of(preset).config
    contest(tracks_workload(config, [crowd(config, 12 if tiny else 200)], 4 if tiny else 256))


@pytest.mark.real_data
def test_tracks_cad120(contest, preset, tiny):
    files = find_track_files([Path(os.environ["VRF_DATA"]) / "cad120" / "subject4"])
    videos = [read_tracks(path) for path in files[: 1 if tiny else None]]
    contest(tracks_workload(model_of(preset).config, videos, 4 if tiny else 256))


def test_windows_1(contest, preset):
    contest(windows_workload(model_of(preset).config, 1))


def test_windows_256(contest, preset, tiny):
    contest(windows_workload(model_of(preset).config, 4 if tiny else 256))
