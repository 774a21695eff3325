import numpy as np
import onnxruntime
import pytest

from tests.portable import embedder_inputs, forecaster_inputs, whole_inputs
from tests.support import assert_close, make_config, random_model, random_tracks, resized
from tests.test_docs import blocks
from vrf_fast import Forecaster
from vrf_fast.nn.export import export
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene

SMALL = {"d_graph": 12, "d_model": 8, "d_feed_forward": 20, "heads": 2, "d_visual": 6, "history": 4}


@pytest.mark.parametrize(("preset", "multi_label"), [("compact", False), ("paper", True)])
def test_every_graph_agrees_with_the_engine(tmp_path, preset, multi_label):
    model = random_model(make_config(resized(preset, **SMALL), multi_label=multi_label))
    whole, embedder, forecaster = map(onnxruntime.InferenceSession, export(model, tmp_path))
    for count in (2, 5):
        tracks = random_tracks(model.config, count, tracks=count)
        scene = Scene(tracks, model.config, Names(model.config.vocabulary))
        plan, expected = scene.plan(), Forecaster(model).forecast(tracks).probabilities
        assert_close(whole.run(None, whole_inputs(scene, np.arange(len(expected))))[0], expected)
        frames, _ = embedder.run(None, embedder_inputs(scene, plan))
        assert_close(forecaster.run(None, forecaster_inputs(plan, frames))[0], expected)
    assert b"vrf_fast/nn" not in (tmp_path / "whole.onnx").read_bytes()


def test_the_manuals_loop_agrees_with_a_stream(vrf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, message = vrf("export", "-o", "onnx")
    assert (status, message.count("\n")) == (0, 1)
    exec(blocks("export.md", "python")[0], found := {})
    stream = Forecaster.load().stream(frame_size=(640, 480))
    for step, left in enumerate(range(300, 420, 40)):
        boxes = [[left, 325, left + 40, 365], [460, 320, 506, 370]]
        result = stream.update(step / 3, [0, 1], ["hand", "cup"], boxes)
    assert_close(found["p"], result.probabilities)
