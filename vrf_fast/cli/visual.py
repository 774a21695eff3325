"""The options that give a command visual features."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrf_fast.cli.shared import say
from vrf_fast.config import ModelConfig
from vrf_fast.errors import listing, require
from vrf_fast.features.identity import DECODERS, DEFAULT_BACKBONE

if TYPE_CHECKING:
    from vrf_fast.features.cache import FeatureCache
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


def open_cache(path: Path) -> "FeatureCache":
    require("video", "zarr", "filelock")
    from vrf_fast.features.cache import FeatureCache

    return FeatureCache(path)


def load_extractor(arguments: argparse.Namespace, config: ModelConfig | None) -> "Extractor":
    """The model's, if it has a backbone."""
    require("video", "av", "timm")
    from vrf_fast.features.extractor import Extractor

    start_torch(arguments.threads)
    options = {name: getattr(arguments, name) for name in ("weights", "decoder", "device")}
    if config and config.backbone:
        return Extractor.for_model(config, **options)
    return Extractor(arguments.backbone or DEFAULT_BACKBONE, arguments.pooling or "crop", **options)


def start_torch(threads: int | None) -> None:
    import torch

    if threads:
        torch.set_num_threads(threads)


def say_decoders(extractor: "Extractor", decoded: Mapping[str, int]) -> None:
    if decoded:
        used = listing(f"{name} ({count})" for name, count in decoded.items())
        say(
            f"decoded with {used}; ran {extractor.backbone.identity} on {extractor.backbone.device}"
        )
