"""The options that say what to train, and how."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from vrf_fast.cli.shared import add_device_argument, flag, names, positive, seconds
from vrf_fast.cli.visual import add_features_argument
from vrf_fast.config import FEATURES, PRESETS
from vrf_fast.errors import VrfError
from vrf_fast.training.options import RECIPES, TrainingOptions

_SIZES = {
    "history": "key frames that a forecast reads",
    "horizon": "key frames that it looks ahead",
    "d_graph": "width of the graph convolution",
    "d_model": "width of the transformer",
    "d_feed_forward": "width of its feed-forward layers",
    "heads": "attention heads",
    "encoder_layers": "layers of the encoder",
    "decoder_layers": "layers of the decoder",
}
ARCHITECTURE = "preset", "use", *_SIZES
_SETTINGS: dict[str, tuple[Any, str, str]] = {
    "recipe": (str, "NAME", f"{' or '.join(RECIPES)}: the optimiser and its settings"),
    "every": (seconds, "SECONDS", "time between key frames (default: 1/3)"),
    "epochs": (positive, "N", "the most passes over the videos (default: 25, more if few)"),
    "patience": (positive, "N", "stop after N epochs with no gain (default: a third of them)"),
    "validation_share": (float, "SHARE", "of the videos; 0 for none (default: %(default)s)"),
    "batch_size": (positive, "N", "windows a step (default: 256)"),
    "learning_rate": (float, "RATE", "the peak (default: 0.4 / d_model)"),
    "seed": (int, "N", "default: %(default)s"),
    "events": (names, "A,B", "the predicates that event mAP averages over (default: all)"),
    "word_vectors": (Path, "FILE", "start the categories' embeddings from word2vec or GloVe"),
    "memory_gb": (float, "GB", "visual features to hold at once (default: %(default)s)"),
}


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    add_features_argument(parser)
    add_device_argument(parser)
    model = parser.add_argument_group("the model", "The preset gives the defaults.")
    model.add_argument("--preset", choices=PRESETS, help="default: compact")
    model.add_argument(
        "--use", type=names, metavar="A,B", help=f"features, of {', '.join(FEATURES)}"
    )
    for name, meaning in _SIZES.items():
        model.add_argument(flag(name), type=positive, metavar="N", help=meaning)

    training = parser.add_argument_group("training")
    for name, (kind, value, meaning) in _SETTINGS.items():
        default = getattr(TrainingOptions(), name)
        training.add_argument(flag(name), type=kind, default=default, metavar=value, help=meaning)


def training_options(arguments: argparse.Namespace) -> TrainingOptions:
    given, use, preset = vars(arguments), arguments.use, PRESETS[arguments.preset or "compact"]
    if arguments.features:
        use = use or tuple(dict.fromkeys(("visual", *preset.features)))
        if "visual" not in use:
            raise VrfError("--features is given, but --use leaves out `visual`")
    changes = {name: given[name] for name in _SIZES} | {"features": use}
    return TrainingOptions(
        architecture=replace(preset, **{k: v for k, v in changes.items() if v is not None}),
        rename=dict(arguments.map),
        **{name: given[name] for name in (*_SETTINGS, "start") if name in given},
    )
