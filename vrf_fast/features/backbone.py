"""A timm network that turns boxes of frames into vectors."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import timm
import torch
from numpy.typing import NDArray
from timm.layers.conv_bn_act import ConvNormAct
from timm.layers.norm_act import BatchNormAct2d
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2.functional import resize

from vrf_fast.errors import VrfError, listing
from vrf_fast.features.identity import POOLINGS, Identity

Boxes = NDArray[np.float64]

# For `roi`, a frame is scaled to this many times the pixels of the network's usual input.
ROI_AREA = 2.25
_BATCH_PIXELS = {"cpu": 2**19, "cuda": 2**23}


class Backbone:
    def __init__(self, name: str, pooling: str, weights: Path | None, device: torch.device) -> None:
        if pooling not in POOLINGS:
            raise VrfError(f"the pooling is {pooling}; it must be one of {listing(POOLINGS)}")
        network = _load(name, weights).eval().requires_grad_(False)
        settings = network.pretrained_cfg
        name = ".".join(filter(None, (settings["architecture"], settings.get("tag"))))
        self.identity, self.device = Identity(name, pooling, _digest(network)), device
        _fold_norms(network)
        self._network = network.to(device, memory_format=torch.channels_last)
        self._size = list(settings["input_size"][1:])
        self._interpolation = InterpolationMode(settings["interpolation"])
        self._mean, self._deviation = (
            255 * torch.tensor(settings[key], device=device)[:, None, None]
            for key in ("mean", "std")
        )
        self.width: int = getattr(network, "head_hidden_size", None) or network.num_features
        if pooling == "roi":
            self._check_roi()

    def vectors(self, frames: Iterable[tuple[Tensor, Boxes]]) -> Iterator[NDArray[np.float16]]:
        """A row for each box, in batches. Frames are (height, width, RGB) bytes, and boxes are
        fractions of them."""
        images = ((frame.to(self.device).permute(2, 0, 1), boxes) for frame, boxes in frames)
        pooled = (
            self._crop(images)
            if self.identity.pooling == "crop"
            else itertools.starmap(self._roi, images)
        )
        for batch in pooled:
            half = batch.half()
            if not half.isfinite().all():
                raise VrfError(f"{self.identity.backbone} gives features that do not fit float16")
            yield half.cpu().numpy()

    def _crop(self, images: Iterable[tuple[Tensor, Boxes]]) -> Iterator[Tensor]:
        """A box is stretched to the input's shape: a central square would lose a union's ends."""
        crops = (
            resize(image[:, top:bottom, left:right], self._size, self._interpolation)
            for image, boxes in images
            for left, top, right, bottom in _pixels(boxes, image).tolist()
        )
        size = max(_BATCH_PIXELS[self.device.type] // math.prod(self._size), 1)
        while batch := list(itertools.islice(crops, size)):
            yield self._network(self._normalised(torch.stack(batch)))

    def _roi(self, image: Tensor, boxes: Boxes) -> Tensor:
        """The mean of the frame's feature map over each box, then the network's own last layers."""
        height, width = image.shape[1:]
        scale = math.sqrt(ROI_AREA * math.prod(self._size) / (height * width))
        size = [max(round(side * scale / 32), 3) * 32 for side in (height, width)]
        scaled = resize(image, size, self._interpolation)
        (features,) = self._network.forward_features(self._normalised(scaled[None]))
        corners = torch.from_numpy(_pixels(boxes, image) / [width, height, width, height]).to(
            features
        )
        rows = _cover(corners[:, 1], corners[:, 3], features.shape[1])
        columns = _cover(corners[:, 0], corners[:, 2], features.shape[2])
        means = (rows[:, :, None] * columns[:, None]).flatten(1) @ features.flatten(1).T
        pooled: Tensor = self._network.forward_head(means[..., None, None], pre_logits=True)
        return pooled

    def _normalised(self, images: Tensor) -> Tensor:
        scaled = images.to(torch.float32, memory_format=torch.channels_last)
        return scaled.sub_(self._mean).div_(self._deviation)

    def _check_roi(self) -> None:
        blank = torch.zeros(3, 90, 160, dtype=torch.uint8, device=self.device)
        try:
            fits = self._roi(blank, np.array([[0.0, 0, 1, 1]])).shape == (1, self.width)
        except (RuntimeError, AssertionError, IndexError):
            fits = False
        if not fits or getattr(self._network, "output_fmt", "NCHW") != "NCHW":
            raise VrfError(
                f"{self.identity.backbone} has no feature map for roi pooling; use --pooling crop"
            )


def _load(name: str, weights: Path | None) -> Any:
    # Only timm's own names: a model file can name a backbone, and must not choose what is fetched.
    if not timm.is_model(name) or {*name} & {*":/"}:
        raise VrfError(f"timm has no backbone named {name}")
    try:
        if not weights:
            return timm.create_model(name, pretrained=True, num_classes=0)
        network: Any = timm.create_model(name, num_classes=0)
        # timm's own loading passes over missing weights, which would stay random.
        heads = tuple(f"{head}." for head in np.ravel(network.pretrained_cfg["classifier"]))
        tensors = safetensors.torch.load_file(weights)
        network.load_state_dict({k: v for k, v in tensors.items() if not k.startswith(heads)})
        return network
    except Exception as error:  # the hub's client has many kinds
        cause = " ".join(str(error).split())[:300]
        advice = "" if weights else ". To load them from a safetensors file, pass --weights"
        raise VrfError(
            f"{weights or name}: cannot load the weights of {name}: {cause}{advice}"
        ) from None


def _fold_norms(network: nn.Module) -> None:
    """Merges batch norms into their convolutions, in the blocks that say which feeds which."""
    for block in list(network.modules()):
        if type(block) is ConvNormAct:
            conv, norm = block.conv, block.bn
            if type(conv) is nn.Conv2d and type(norm) is BatchNormAct2d:
                block.conv, block.bn = fuse_conv_bn_eval(conv, norm), norm.act


def _digest(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for _, tensor in sorted(network.state_dict().items()):
        if tensor.is_floating_point():
            digest.update(tensor.contiguous().numpy().data)
    return digest.hexdigest()[:16]


def _pixels(boxes: Boxes, image: Tensor) -> NDArray[np.int64]:
    """Whole pixels within the frame: at least one, the nearest, for a box that covers none."""
    size = np.array([image.shape[2], image.shape[1]])
    low = np.rint(boxes[:, :2] * size).clip(0, size - 1)
    return np.concatenate([low, np.rint(boxes[:, 2:] * size).clip(low + 1, size)], 1).astype(
        np.int64
    )


def _cover(low: Tensor, high: Tensor, cells: int) -> Tensor:
    """(box, cell): the share of each box that lies in each of `cells` equal parts of 0 to 1."""
    edges = torch.linspace(0, 1, cells + 1).to(low)
    covered = edges.clamp(low[:, None], high[:, None]).diff()
    return covered / covered.sum(1, keepdim=True)
