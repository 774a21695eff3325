"""Which crops are taken, and what the backbone makes of them."""

from fractions import Fraction

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image

from tests.clips import BACKBONE, numbered, wandering, write_clip
from tests.support import make_config
from vrf_fast import VrfError
from vrf_fast.features.crops import wanted_crops
from vrf_fast.features.extractor import Extractor

CONFIG = make_config()


@pytest.fixture
def video(tmp_path):
    folder = tmp_path / "frames"
    folder.mkdir()
    for number in range(40):
        Image.fromarray(numbered(5 * number)).save(folder / f"{number}.png")
    return folder


@pytest.fixture
def network(weights):
    network = timm.create_model(BACKBONE).eval().requires_grad_(False)
    network.load_state_dict(safetensors.torch.load_file(weights))
    network.reset_classifier(0)
    return network


def prepared(network, image, size):
    pixels = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR)) / 255
    pixels = (pixels - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
    return torch.tensor(pixels).float().permute(2, 0, 1)[None]


def features(weights, tracks, video, pooling="crop"):
    return Extractor(BACKBONE, pooling, weights=weights).attach(tracks, video, CONFIG).visual


def test_each_crop_is_taken_once_and_a_model_takes_only_its_pairs():
    tracks, every = wandering("a"), Fraction(1, 3)
    crops = wanted_crops(tracks, every)
    assert crops.ids[crops.frames == 0].tolist() == [[2, 2], [2, 5], [2, 9], [5, 5], [5, 9], [9, 9]]
    assert crops.ids[crops.frames == 20].tolist() == [[2, 2], [2, 5], [5, 5]]
    crops = wanted_crops(tracks, every, make_config(pairs=(("cup", "hand"),)).vocabulary)
    assert crops.ids[crops.frames == 0].tolist() == [[2, 2], [2, 5], [2, 9], [5, 5], [9, 9]]


def test_crop_features_are_the_backbones_of_each_union(weights, network, video):
    tracks = wandering("a")
    visual = features(weights, tracks, video)
    expected = []
    for frame, ids in zip(visual.frames, visual.ids, strict=True):
        boxes = tracks.boxes[
            (tracks.frames == frame) & np.isin(tracks.ids[tracks.track], ids)
        ].astype(int)
        (left, top), (right, bottom) = boxes[:, :2].min(0), boxes[:, 2:].max(0)
        expected.append(
            network(prepared(network, numbered(5 * frame)[top:bottom, left:right], (160, 160)))[0]
        )
    error = abs(visual.vectors - np.array(expected)).max()
    assert error < 0.02 * np.std(expected, 0).max()


def test_folding_batch_norms_changes_no_feature(tmp_path):
    name = "test_byobnet.r160_in1k"
    network = timm.create_model(name, num_classes=0).eval().requires_grad_(False)
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            for values in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
                values.uniform_(0.5, 1.5, generator=torch.Generator().manual_seed(len(values)))
    safetensors.torch.save_file(network.state_dict(), tmp_path / "weights")
    backbone = Extractor(name, weights=tmp_path / "weights", device="cpu").backbone
    assert "BatchNorm" not in str(backbone._network)
    image = numbered(7).repeat(2, 0)[:160]
    (actual,) = backbone.vectors([(torch.from_numpy(image), np.array([[0.0, 0, 1, 1]]))])
    expected = network(prepared(network, image, (160, 160)))
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-3)


def test_roi_features_are_means_of_the_frames_map(weights, network, video):
    boxes = [[0, 0, 80, 96], [80, 32, 112, 64]]  # the map is 10 x 6, so these are whole cells
    tracks = wandering("a", frames=[0, 0], ids=[2, 5], boxes=boxes)
    (cells,) = network.forward_features(prepared(network, numbered(0), (320, 192)))
    expected = [cells[:, :, :5], cells[:, :, :7], cells[:, 2:4, 5:7]]
    actual = features(weights, tracks, video, "roi").vectors
    np.testing.assert_allclose(actual, [c.mean((1, 2)) for c in expected], rtol=0.01, atol=2e-4)


@pytest.mark.parametrize("pooling", ["crop", "roi"])
def test_other_resolutions_and_boxes_off_the_frame(weights, video, pooling):
    same, doubled = (features(weights, wandering("a", scale=s), video, pooling) for s in (1, 2))
    np.testing.assert_array_equal(doubled.vectors, same.vectors)
    tracks = wandering("a")
    tracks.boxes[:3] = [[-90, -90, -50, -50], [20, 20, 20, 20], [150, 90, 400, 400]]
    assert abs(features(weights, tracks, video, pooling).vectors[:6]).max(1).min() > 0


def test_a_video_that_does_not_fit_its_tracks(weights, video, tmp_path):
    with pytest.raises(VrfError, match="frames are 160x96, but a was made at 128x96"):
        features(weights, wandering("a", frame_size=(128, 96)), video)
    with pytest.raises(VrfError, match="frames: key frame 40 is past the end"):
        features(weights, wandering("a", length=60), video)
    doubled = write_clip(tmp_path / "60.mp4", map(numbered, range(80)), fps=60)
    with pytest.raises(VrfError, match="80 frames at 60 a second, but a has 40 at 30"):
        features(weights, wandering("a"), doubled)


def test_backbones_that_cannot_be_used(weights, tmp_path):
    with pytest.raises(VrfError, match="no backbone named hf-hub:some/body"):
        Extractor("hf-hub:some/body")
    with pytest.raises(VrfError, match="cannot load the weights of test_vit"):
        Extractor("test_vit", weights=weights)
    safetensors.torch.save_file(timm.create_model("test_vit").state_dict(), tmp_path / "vit")
    assert Extractor("test_vit", weights=tmp_path / "vit").backbone.width == 64
    with pytest.raises(VrfError, match="no feature map for roi pooling"):
        Extractor("test_vit", "roi", weights=tmp_path / "vit")
