"""Train a model on annotated tracks. Repeating a stopped command resumes it.

Example: vrf train train/ -o kitchen.safetensors --every 1/3
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from vrf_fast.cli.shared import (
    add_device_argument,
    add_input_arguments,
    names,
    positive,
    read_inputs,
    say,
    seconds,
)
from vrf_fast.cli.visual import add_features_argument, from_cache, start_torch
from vrf_fast.config import FEATURES, PRESETS
from vrf_fast.errors import VrfError, require
from vrf_fast.files import check_not_an_input, check_writable
from vrf_fast.tracks.read import is_track_file
from vrf_fast.training.options import TrainingOptions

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
_SETTINGS: dict[str, tuple[Any, str, str]] = {
    "every": (seconds, "SECONDS", "time between key frames (default: %(default)s)"),
    "epochs": (positive, "N", "the most passes over the videos (default: 15, more if few)"),
    "patience": (positive, "N", "stop after N epochs with no gain (default: a third of them)"),
    "validation_share": (float, "SHARE", "of the videos; 0 for none (default: %(default)s)"),
    "batch_size": (positive, "N", "windows a step (default: %(default)s)"),
    "learning_rate": (float, "RATE", "the peak (default: 0.2 / d_model)"),
    "seed": (int, "N", "default: %(default)s"),
    "events": (names, "A,B", "the predicates that event mAP averages over (default: all)"),
    "word_vectors": (Path, "FILE", "start the categories' embeddings from word2vec or GloVe"),
    "memory_gb": (float, "GB", "visual features to hold at once (default: %(default)s)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write"
    )
    add_features_argument(parser)
    add_device_argument(parser)
    parser.add_argument("--restart", action="store_true", help="discard a stopped run's checkpoint")

    model = parser.add_argument_group("the model", "The preset gives the defaults.")
    model.add_argument("--preset", choices=PRESETS, default="compact", help="default: %(default)s")
    model.add_argument(
        "--use", dest="use", type=names, metavar="A,B", help=f"features, of {', '.join(FEATURES)}"
    )
    for name, meaning in _SIZES.items():
        model.add_argument(_flag(name), type=positive, metavar="N", help=meaning)

    training = parser.add_argument_group("training")
    for name, (kind, value, meaning) in _SETTINGS.items():
        default = getattr(TrainingOptions(), name)
        training.add_argument(_flag(name), type=kind, default=default, metavar=value, help=meaning)


def run(arguments: argparse.Namespace) -> None:
    options, output = _options(arguments), arguments.output
    check_writable(output)
    check_not_an_input(output, filter(None, [*arguments.inputs, arguments.word_vectors]))
    if is_track_file(output):
        raise VrfError(f"{output}: that is a track file's name; name the model NAME.safetensors")
    require("train", "torch")
    videos = list(read_inputs(arguments, "reading"))
    if arguments.features:
        videos = list(
            from_cache((video for video in videos if video.relations), arguments.features)
        )

    from vrf_fast.training.loop import train

    start_torch(arguments.threads)
    checkpoint = output.with_name(f"{output.name}.resume")
    if arguments.restart:
        checkpoint.unlink(missing_ok=True)
    elif checkpoint.exists():
        say(f"resuming from {checkpoint}")
    device = arguments.device or "cpu"
    model = train(videos, options, device=device, checkpoint=checkpoint, progress=True)
    model.save(output)
    checkpoint.unlink()
    say(f"wrote {output}: {model.card['training']}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _options(arguments: argparse.Namespace) -> TrainingOptions:
    given = vars(arguments)
    use = arguments.use
    if arguments.features:
        use = use or tuple(dict.fromkeys(("visual", *PRESETS[arguments.preset].features)))
        if "visual" not in use:
            raise VrfError("--features is given, but --use leaves out `visual`")
    changes = {name: given[name] for name in _SIZES} | {"features": use}
    return TrainingOptions(
        architecture=replace(
            PRESETS[arguments.preset], **{k: v for k, v in changes.items() if v is not None}
        ),
        rename=dict(arguments.map),
        **{name: given[name] for name in _SETTINGS},
    )
