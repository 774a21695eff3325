"""The options that give a command visual features."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrf_fast.cli.shared import say
from vrf_fast.config import ModelConfig
from vrf_fast.errors import VrfError, listing, require
from vrf_fast.features.identity import DECODERS
from vrf_fast.tracks.tracks import Tracks

if TYPE_CHECKING:
    from vrf_fast.features.extractor import Extractor

VIDEOS_HELP = "a folder of videos, or of folders of images, named as the tracks name them"


def add_features_argument(parser: Any) -> None:
    parser.add_argument(
        "--features", type=Path, metavar="CACHE", help="visual features from `vrf extract`"
    )


def add_extraction_arguments(parser: Any) -> None:
    parser.add_argument("--decoder", choices=DECODERS, default="auto", help="default: %(default)s")
    parser.add_argument(
        "--weights",
        type=Path,
        metavar="FILE",
        help="the backbone's, as safetensors (default: download them)",
    )


def add_visual_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a model that uses visual features")
    source = group.add_mutually_exclusive_group()
    add_features_argument(source)
    source.add_argument("--videos", type=Path, metavar="DIR", help=VIDEOS_HELP)
    add_extraction_arguments(group)


def from_cache(videos: Iterable[Tracks], path: Path) -> Iterator[Tracks]:
    require("video", "zarr", "filelock")
    from vrf_fast.features.cache import FeatureCache

    return map(FeatureCache(path).attach, videos)


def with_visual(
    videos: Iterable[Tracks], arguments: argparse.Namespace, config: ModelConfig
) -> Iterable[Tracks]:
    if bool(config.backbone) != bool(arguments.features or arguments.videos):
        cause = (
            "needs visual features: pass"
            if config.backbone
            else "uses no visual features: leave out"
        )
        raise VrfError(f"{arguments.model}: the model {cause} --features or --videos")
    if arguments.features:
        return from_cache(videos, arguments.features)
    return _from_videos(videos, arguments, config) if arguments.videos else videos


def start_torch(threads: int | None) -> None:
    import torch

    if threads:
        torch.set_num_threads(threads)


def say_decoders(extractor: "Extractor") -> None:
    if extractor.decoded:
        used = listing(f"{name} ({count})" for name, count in extractor.decoded.items())
        say(
            f"decoded with {used}; ran {extractor.backbone.identity} on {extractor.backbone.device}"
        )


def _from_videos(
    videos: Iterable[Tracks], arguments: argparse.Namespace, config: ModelConfig
) -> Iterator[Tracks]:
    require("video", "av", "timm")
    from vrf_fast.features.extractor import Extractor
    from vrf_fast.features.find import VideoFolder

    folder = VideoFolder(arguments.videos)
    start_torch(arguments.threads)
    extractor = Extractor.for_model(
        config, weights=arguments.weights, decoder=arguments.decoder, device=arguments.device
    )
    for tracks in videos:
        yield extractor.attach(tracks, folder.find(tracks), config, dict(arguments.map))
    say_decoders(extractor)
