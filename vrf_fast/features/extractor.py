"""From a video and its tracks to visual features."""

import os
import tempfile
from collections import Counter
from collections.abc import Generator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vrf_fast.ahead import ahead
from vrf_fast.config import ModelConfig
from vrf_fast.devices import choose_device
from vrf_fast.errors import VrfError, blame
from vrf_fast.features.backbone import Backbone
from vrf_fast.features.crops import Crops, wanted_crops
from vrf_fast.features.decoders import check_decoder, open_video
from vrf_fast.features.fit import fitting_frames
from vrf_fast.features.identity import DEFAULT_BACKBONE, Identity
from vrf_fast.features.video import Video
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.tracks.visual import VisualFeatures


class Extractor:
    """Args:
        backbone: A timm model's name.
        pooling: `crop`, a pass for each box, or `roi`, a pass for each key frame.
        weights: A safetensors file to load, instead of downloading the backbone's weights.
        decoder: `auto`, `dali` or `pyav`.
        device: `cpu` or `cuda`. The default is the GPU if there is one.

    Attributes:
        decoded: How many videos each decoder has been given.
    """

    def __init__(
        self,
        backbone: str = DEFAULT_BACKBONE,
        pooling: str = "crop",
        *,
        weights: str | os.PathLike[str] | None = None,
        decoder: str = "auto",
        device: str | None = None,
    ) -> None:
        check_decoder(decoder)
        self.decoder, self.decoded = decoder, Counter[str]()
        self.backbone = Backbone(
            backbone, pooling, Path(weights) if weights else None, choose_device(device)
        )

    @staticmethod
    def for_model(
        config: ModelConfig,
        *,
        weights: str | os.PathLike[str] | None = None,
        decoder: str = "auto",
        device: str | None = None,
    ) -> "Extractor":
        """One that makes the features that the model was trained on."""
        if not config.backbone:
            raise VrfError("the model uses no visual features, so it has no use for videos")
        wanted = Identity.parse(config.backbone)
        extractor = Extractor(
            wanted.backbone, wanted.pooling, weights=weights, decoder=decoder, device=device
        )
        if extractor.backbone.identity != wanted:
            raise VrfError(
                f"the model was trained on {wanted}, and these weights make "
                f"{extractor.backbone.identity}; pass its own weights (--weights)"
            )
        return extractor

    def open(self, path: Path) -> Video:
        with blame(path):
            video = open_video(path, self.decoder, self.backbone.device)
        self.decoded[video.decoder] += 1
        return video

    def vectors(
        self, tracks: Tracks, video: Video, crops: Crops
    ) -> Generator[NDArray[np.float16], None, None]:
        """A row for each crop, in batches. Frames are decoded while the backbone runs."""
        numbers, starts = np.unique(crops.frames, return_index=True)
        with blame(video.path), ahead(fitting_frames(video, tracks, numbers), 2) as frames:
            yield from self.backbone.vectors(
                zip(frames, np.split(crops.boxes, starts)[1:], strict=True)
            )

    def attach(
        self,
        tracks: Tracks,
        video: str | os.PathLike[str],
        config: ModelConfig,
        rename: Mapping[str, str] | None = None,
    ) -> Tracks:
        """The tracks, with the features that this model needs. They wait in a temporary file."""
        crops = wanted_crops(tracks, config.period, config.vocabulary, rename)
        vectors = np.empty((0, self.backbone.width), np.float16)
        with tempfile.TemporaryFile() as file:
            for batch in self.vectors(tracks, self.open(Path(video)), crops):
                file.write(batch.tobytes())
            file.flush()
            if len(crops):
                vectors = np.memmap(file, np.float16, "r", shape=(len(crops), self.backbone.width))
        backbone = str(self.backbone.identity)
        return tracks.with_visual(
            VisualFeatures(frames=crops.frames, ids=crops.ids, vectors=vectors, backbone=backbone)
        )
