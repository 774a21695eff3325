import csv
import json
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support import make_config, random_model, random_tracks
from vrf_fast import Forecaster, read_tracks
from vrf_fast.readers.vidor import write_vidor

CONFIG = make_config()
COLUMNS = (
    "video,frame,time,subject_id,subject,object_id,object,step,seconds_ahead,predicate,probability,"
    "seconds_since_seen"
)
READERS = {
    "csv": lambda path: list(csv.DictReader(path.read_text().splitlines(keepends=True))),
    "jsonl": lambda path: list(map(json.loads, path.read_text().splitlines())),
    "parquet": lambda path: pq.read_table(path).to_pylist(),
}


def write_video(path, seed=0, **options):
    tracks = random_tracks(CONFIG, seed, **{"fps": 6, "labelled": False} | options)
    tracks.name = path.stem
    write_vidor(path, tracks)
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def model(tmp_path):
    random_model(CONFIG).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    write_video(tmp_path / "in" / "a.json", 1)
    write_video(tmp_path / "in" / "b.json", 2)
    return tmp_path / "in"


def expected_rows(model, paths, top):
    for path in paths:
        r = Forecaster.load(model).forecast(read_tracks(path))
        for i, step in np.ndindex(r.probabilities.shape[:2]):
            p = r.probabilities[i, step]
            pair = r.subject_id[i], r.subject[i], r.object_id[i], r.object[i]
            for k in np.argsort(-p, kind="stable")[:top] if top else range(len(p)):
                choice = step, step / 3, r.predicates[k], p[k]
                yield (
                    path.stem,
                    r.frame[i],
                    r.frame[i] / 6,
                    *pair,
                    *choice,
                    r.seconds_since_seen[i],
                )


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize(
    ("option", "top"), [((), 3), (("--top", 1), 1), (("--top", 9), 9), (("--all",), None)]
)
def test_files_hold_exactly_what_python_gives(vrf, model, folder, tmp_path, kind, option, top):
    out = tmp_path / f"out.{kind}"
    assert vrf("forecast", folder, "--model", model, "-o", out, *option) == (0, "", "")
    rows, expected = READERS[kind](out), list(expected_rows(model, sorted(folder.iterdir()), top))
    assert ",".join(rows[0]) == COLUMNS
    assert str(rows[0]["time"]) == "0.0"
    for row, wanted in zip(rows, expected, strict=True):
        assert tuple(type(w)(v) for v, w in zip(row.values(), wanted, strict=True)) == wanted


def test_the_readable_table(vrf, model, folder):
    status, text, _ = vrf("forecast", folder / "a.json", "--model", model)
    title, header, *lines = text.splitlines()
    assert (status, title) == (0, "a")
    assert header.split()[:7] == ["frame", "time", "subject", "object", "now", "+0.33", "s"]
    rows = list(expected_rows(model, [folder / "a.json"], 1))
    assert len(lines) == len(rows) / 6
    _, frame, time, subject_id, subject, object_id, object_, *_ = rows[-1]
    cells = " ".join(f"{row[10]:.0%} {row[9]}" for row in rows[-6:])
    assert (
        " ".join(lines[-1].split())
        == f"{frame} {time:.2f} {subject} {subject_id} {object_} {object_id} {cells}"
    )


def test_names_stay_text(vrf, model, folder, tmp_path):
    name = '=HYPERLINK("x"),\n\x1b[2J é'
    edit(folder / "a.json", '"video_id":"a"', f'"video_id":{json.dumps(name)}')
    for kind, read in READERS.items():
        vrf("forecast", folder, "--model", model, "-o", tmp_path / f"out.{kind}")
        assert read(tmp_path / f"out.{kind}")[0]["video"] == "'" * (kind == "csv") + name
    assert vrf("forecast", folder, "--model", model)[1].startswith(r'=HYPERLINK("x"),\n\x1b[2J é')


@pytest.mark.parametrize("kind", READERS)
def test_no_pairs_give_an_empty_file_and_a_warning(vrf, model, tmp_path, kind):
    video, out = write_video(tmp_path / "lone.json", tracks=1), tmp_path / f"out.{kind}"
    status, _, message = vrf("forecast", video, "--model", model, "-o", out)
    assert (status, READERS[kind](out)) == (0, [])
    assert "lone.json: no forecasts" in message


def test_unknown_categories(vrf, model, folder):
    clean = vrf("forecast", folder, "--model", model)
    count = sum(read_tracks(path).categories.count("hand") for path in folder.iterdir())
    for path in folder.iterdir():
        path.write_text(path.read_text().replace('"hand"', '"paw"'))
    status, _, message = vrf("forecast", folder, "--model", model)
    assert (status, message.count("\n")) == (0, 1)
    assert all(part in message for part in (f"paw: {count}", "cup, hand, head", "--map"))
    assert vrf("forecast", folder, "--model", model, "--map", "paw=hand") == clean


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet", None])
def test_a_bad_last_file_leaves_no_output_and_keeps_the_old(vrf, model, folder, tmp_path, output):
    (folder / "c.json").write_text((folder / "b.json").read_text()[:500])
    old = tmp_path / (output or "unused")
    old.write_text("earlier results")
    status, text, message = vrf("forecast", folder, "--model", model, *("-o", old) * bool(output))
    assert (status, text, message.count("\n")) == (1, "", 1)
    assert "c.json: the JSON is cut short" in message
    assert old.read_text() == "earlier results"
    assert {*tmp_path.iterdir()} == {model, folder, old}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.json", "absent.json: No such file"),
        ("in -o out.xlsx", "must end in one of .csv, .jsonl, .parquet"),
        ("in -o absent/out.csv", "the folder absent does not exist"),
        ("in --model in/a.json", "a.json: damaged, or not a model file"),
        ("in --map cup=rocket", "cannot map cup to rocket"),
        ("in --threads 99999", "threads is 99999"),
        ("tracks.csv -o tracks.csv", "this is an input"),
        ("aliens.json -o out.csv", "no track has a category that the model knows (x"),
    ],
)
def test_bad_commands(vrf, model, folder, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "tracks.csv")
    edit(write_video(tmp_path / "aliens.json"), '"category":"', '"category":"x')
    before = {*tmp_path.iterdir()}
    status, text, said = vrf("forecast", "--model", model, *arguments.split())
    assert (status, text, said.count("\n")) == (1, "", 1)
    assert message in said
    assert {*tmp_path.iterdir()} == before


def run_apart(*arguments):
    """The modules that the command imported, and its peak memory in bytes."""
    script = (
        "import sys; from vrf_fast.cli.main import run; assert run(sys.argv[1:]) == 0; "
        "print(*sys.modules, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    *modules, peak = subprocess.check_output(
        [sys.executable, "-c", script, *map(str, arguments)], text=True
    ).split()
    return modules, int(peak) * 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_forecasting_needs_no_torch_and_its_memory_stays_flat(model, tmp_path):
    few = write_video(tmp_path / "few.json", tracks=30, frames=50, fps=3, presence=1)
    many = write_video(tmp_path / "many.json", tracks=30, frames=350, fps=3, presence=1)
    command = "forecast", "--model", model, "--threads", 1, "-o", tmp_path / "out.parquet"
    modules, small = run_apart(*command, few)
    assert "torch" not in modules
    # Holding only the extra probabilities would take 25 MB, and their rows 400 MB.
    assert run_apart(*command, many)[1] < small + 20e6
