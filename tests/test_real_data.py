"""Run with `VRF_DATA=FOLDER pytest -m real_data`. docs/development.md describes the folder."""

import json
import os
import warnings

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from torchvision.ops import box_iou

from tests.support import assert_close, torch_forecast
from vrf_fast import Forecaster, read_tracks
from vrf_fast.evaluation.evaluate import evaluate
from vrf_fast.features.cache import FeatureCache

pytestmark = pytest.mark.real_data


def scores(vrf, *arguments):
    status, text, message = vrf("evaluate", *arguments, "--json")
    assert status == 0, message
    evaluation = json.loads(text)
    return evaluation, {name: result["pooled"] for name, result in evaluation["results"].items()}


def test_the_cad120_split(vrf, data, tmp_path):
    people, model = data / "cad120", tmp_path / "model.safetensors"
    events = "--events", "holding,contacting,containing"
    assert vrf("train", people / "subject1", people / "subject3", "-o", model, *events)[0] == 0

    evaluation, pooled = scores(vrf, people / "subject4", "--model", model)
    assert (evaluation["windows"], evaluation["cases"]) == (8097, 37645)
    repeat = [
        round(100 * pooled["repeat_last"][m], 1) for m in ("accuracy", "event_map", "change_ap")
    ]
    assert repeat == [93.5, 47.4, 6.5]
    assert pooled["transition_counts"]["log_loss"] == pytest.approx(0.211, abs=0.003)
    assert pooled["model"]["change_ap"] >= 0.50
    _, pooled = scores(vrf, people / "subject4", "--model", model, "--ignore-labels")
    assert pooled["model"]["change_ap"] >= 0.36


def test_the_engine_agrees_with_pytorch_on_every_cad120_file(data):
    forecaster, files = Forecaster.load(), sorted(data.glob("cad120/*/*.json"))
    assert len(files) == 93
    for tracks in map(read_tracks, files):
        assert_close(
            forecaster.forecast(tracks).probabilities, torch_forecast(forecaster.model, tracks)
        )


@pytest.mark.filterwarnings("ignore::vrf_fast.VrfWarning")
@pytest.mark.parametrize("ignore_labels", [False, True])
@pytest.mark.parametrize(
    ("name", "files"), [("tabletop", "cad120/*/*"), ("outdoor", "vidvrd/test/*")]
)
def test_int8_keeps_the_answers(data, name, files, ignore_labels):
    videos, found = [*map(read_tracks, data.glob(f"{files}.json"))], []
    for precision in ("fp32", "int8"):
        model = Forecaster.load(name, precision=precision)
        tops = [
            model.forecast(v, ignore_labels=ignore_labels).probabilities.argmax(-1) for v in videos
        ]
        scored = evaluate(model, videos, ignore_labels=ignore_labels, resamples=0)
        found.append((np.concatenate(tops), scored.results["model"].pooled["change_ap"]))
    agreement, shift = (found[0][0] == found[1][0]).mean(), found[1][1] - found[0][1]
    print(f"{name}: {agreement:.2%} agree; change AP moves by {100 * shift:.2f}")
    assert agreement >= 0.995
    assert abs(shift) < 0.005


def test_vidvrd_trains_and_forecasts_several_predicates_at_once(vrf, data, tmp_path):
    model, out = tmp_path / "model.safetensors", tmp_path / "out.parquet"
    assert vrf("train", data / "vidvrd" / "train", "-o", model, "--epochs", 2)[0] == 0
    assert Forecaster.load(model).config.vocabulary.multi_label
    assert vrf("forecast", data / "vidvrd" / "test", "--model", model, "-o", out)[0] == 0
    table = pq.read_table(out)
    assert len(table["video"].unique()) > 140
    assert np.isfinite(table["probability"]).all()


def test_original_vidor_files(data):
    for name in ("11566930393", "3598080384"):
        path = data / "vidor" / f"{name}.json"
        tracks, plain = read_tracks(path), json.loads(path.read_text())
        assert len(tracks.boxes) == sum(map(len, plain["trajectories"]))
        assert (tracks.name, len(tracks.relations)) == (name, len(plain["relation_instances"]))


@pytest.mark.parametrize("fps", [25, 29.97, 30])
def test_a_cvat_frame_step_loses_no_key_frame(data, fps):
    tracks = read_tracks(data / "cvat" / "occupant_step10.xml", fps=fps)
    assert len(tracks.boxes) == 3289
    with warnings.catch_warnings(action="ignore"):
        result = Forecaster.load("outdoor").forecast(
            tracks, rename={"head": "ball", "body": "person"}
        )
    assert set(result.frame) >= set(range(100, 5581, 10))


def test_real_mot_and_cvat_files_give_every_box(data):
    facts = {"fps": 25, "frame_size": (640, 480), "category": "person"}
    for path in [*data.glob("mot/*.txt"), *data.glob("cvat/video_*.xml")]:
        count = path.read_text().count("\n" if path.suffix == ".txt" else 'outside="0"')
        assert len(read_tracks(path, **facts).boxes) == count > 200


def test_tracks_of_a_real_clip_lie_on_its_annotations(vrf, data, tmp_path):
    name, out = "ILSVRC2015_train_00005012", tmp_path / "tracks.csv"
    assert vrf("track", data / "videos" / f"{name}.mp4", "--model", "outdoor", "-o", out)[0] == 0
    found, truth = read_tracks(out), read_tracks(data / "vidvrd" / "test" / f"{name}.json")
    rows = np.isin(truth.frames, found.frames)
    overlap = box_iou(torch.tensor(truth.boxes[rows]), torch.tensor(found.boxes)).numpy()
    overlap *= truth.frames[rows, None] == found.frames
    names = [np.take(each.categories, each.track) for each in (truth, found)]
    overlap *= names[0][rows, None] == names[1]
    assert (overlap.max(1) > 0.5).mean() > 0.7


def test_real_clips_through_a_pretrained_backbone(vrf, data, tmp_path):
    names = [path.stem for path in (data / "videos").glob("ILSVRC*")]
    files = [data / "vidvrd" / "test" / f"{name}.json" for name in names]
    assert len(files) == 4
    cache, model = tmp_path / "cache", tmp_path / "model.safetensors"
    backbone = os.environ.get("VRF_BACKBONE", "mobilenetv3_small_100.lamb_in1k")
    common = *files, "--every", "1/9"
    status, _, message = vrf(
        "extract", *common, "--videos", data / "videos", "-o", cache, "--backbone", backbone
    )
    assert status == 0, message
    options = "--preset", "paper", "--epochs", 20, "--validation-share", 0
    assert vrf("train", *common, "--features", cache, "-o", model, *options)[0] == 0

    forecaster = Forecaster.load(model)
    for tracks in map(read_tracks, files):
        cached = FeatureCache(cache).attach(tracks)
        result = forecaster.forecast(cached)
        assert len(np.unique(result.frame)) > 12
        assert_close(result.probabilities, torch_forecast(forecaster.model, cached))
    direct = forecaster.forecast(tracks, video=next((data / "videos").glob(f"{tracks.name}*")))
    assert_close(direct.probabilities, result.probabilities, 1e-3)


@pytest.mark.filterwarnings("ignore::vrf_fast.VrfWarning")
def test_the_rounding_of_tensor_cores(vrf, data, tmp_path, monkeypatch):

    def two_parts(x):
        high = x.bfloat16().float()
        return high, (x - high).bfloat16().float()

    def three_passes(x, weight, bias=None):
        (x, x_low), (weight, weight_low) = two_parts(x), two_parts(weight)
        return linear(x, weight, bias) + linear(x_low, weight) + linear(x, weight_low)

    def one_pass(x, weight, bias=None):
        return linear(x.half().float(), weight.half().float(), bias)

    def error(product):
        monkeypatch.setattr(torch.nn.functional, "linear", product)
        return max(
            abs(torch_forecast(model.model, v) - model.forecast(v).probabilities).max(initial=0)
            for v in videos
        )

    file = tmp_path / "model.safetensors"
    assert vrf("train", data / "vidvrd" / "train", "-o", file, "--epochs", 6)[0] == 0
    linear, model = torch.nn.functional.linear, Forecaster.load(file)
    videos = [read_tracks(path) for path in sorted(data.glob("vidvrd/test/*.json"))]
    errors = error(three_passes), error(one_pass)
    print(*errors)
    assert errors[0] < 1e-4 < errors[1]
