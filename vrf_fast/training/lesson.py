"""What a network is to be taught: its configuration, and the videos for and against it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import torch
from numpy.typing import NDArray

from vrf_fast.config import DEFAULT_EVERY, ModelConfig, Vocabulary
from vrf_fast.datasets.splits import split_videos
from vrf_fast.datasets.vocabulary import learn_vocabulary
from vrf_fast.engine.model_file import ModelFile, find_model
from vrf_fast.errors import VrfError
from vrf_fast.nn.network import Network
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.training.fine_tune import start_from
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.word_vectors import category_vectors


@dataclass(frozen=True)
class Lesson:
    config: ModelConfig
    names: Names
    training: list[Tracks]
    validation: list[Tracks]
    start: ModelFile | None
    word_vectors: NDArray[np.float32] | None

    def scenes(self, videos: Sequence[Tracks]) -> list[Scene]:
        return [Scene(video, self.config, self.names) for video in videos]

    def initialise(self, network: Network) -> None:
        if self.word_vectors is not None:
            network.embedder.start_categories_from(torch.from_numpy(self.word_vectors))
        if self.start:
            start_from(network, self.start)


def prepare(
    videos: Sequence[Tracks], options: TrainingOptions, vocabulary: Vocabulary | None = None
) -> Lesson:
    """The default vocabulary is that of the training videos."""
    training, validation = [video for video in videos if video.relations], list[Tracks]()
    if not training:
        raise VrfError("none of the videos has a relation to learn from")
    if options.validation_share:
        training, validation = split_videos(training, options.validation_share, options.seed)
    start = None if options.start is None else ModelFile.load(find_model(options.start))
    every = choose_every(training, options.every, start)
    vocabulary = vocabulary or learn_vocabulary(training, every, options.rename)

    shape, backbone, word_vectors = options.architecture, None, None
    if start:
        shape, backbone = start.config.architecture, start.config.backbone
    elif "visual" in shape.features:
        visual = training[0].visual
        if visual is None:
            raise VrfError(
                f"{training[0].source}: the model is to use visual features, and these tracks have "
                "none; pass --features, or leave `visual` out of --use"
            )
        backbone, shape = visual.backbone, replace(shape, d_visual=visual.width)
    if options.word_vectors:
        word_vectors = category_vectors(options.word_vectors, vocabulary.categories)
        shape = replace(shape, d_semantic=word_vectors.shape[1])
    config = ModelConfig(
        architecture=shape,
        vocabulary=vocabulary,
        every=every.as_integer_ratio() if every else None,
        backbone=backbone,
    )
    names = Names(vocabulary, options.rename)
    return Lesson(config, names, training, validation, start, word_vectors)


def choose_every(
    videos: Sequence[Tracks], given: Fraction | None, start: ModelFile | None = None
) -> Fraction | None:
    if videos[0].key_frames is None:
        return given or (start.config.period if start else None) or DEFAULT_EVERY
    if given:
        raise VrfError(f"{videos[0].source}: it has its own key frames; leave out --every")
    return None
