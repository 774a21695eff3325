"""Train a model on annotated tracks. Repeating a stopped command resumes it.

Example: vrf train train/ -o kitchen.safetensors --every 1/3
"""

import argparse
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from vrf_fast.cli.shared import add_input_arguments, names, positive, read_inputs, say
from vrf_fast.config import FEATURES, PRESETS
from vrf_fast.errors import VrfError
from vrf_fast.files import check_not_an_input, check_writable
from vrf_fast.tracks.read import is_track_file
from vrf_fast.training.options import TrainingOptions


def _seconds(text: str) -> Fraction:
    try:
        return Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 0.5 or 1/3") from None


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
    "every": (_seconds, "SECONDS", "time between key frames (default: %(default)s)"),
    "epochs": (positive, "N", "the most passes over the videos (default: 15, more if few)"),
    "patience": (positive, "N", "stop after N epochs with no gain (default: a third of them)"),
    "validation_share": (float, "SHARE", "of the videos; 0 for none (default: %(default)s)"),
    "batch_size": (positive, "N", "windows a step (default: %(default)s)"),
    "learning_rate": (float, "RATE", "the peak (default: 0.2 / d_model)"),
    "seed": (int, "N", "default: %(default)s"),
    "events": (names, "A,B", "the predicates that event mAP averages over (default: all)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write"
    )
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
    check_not_an_input(output, arguments.inputs)
    if is_track_file(output):
        raise VrfError(f"{output}: that is a track file's name; name the model NAME.safetensors")
    if not find_spec("torch"):
        raise VrfError(
            'training needs PyTorch. In the vrf-fast folder, run: pip install ".[train]"'
        )
    videos = list(read_inputs(arguments, "reading"))

    import torch

    from vrf_fast.training.loop import train

    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    checkpoint = output.with_name(f"{output.name}.resume")
    if arguments.restart:
        checkpoint.unlink(missing_ok=True)
    elif checkpoint.exists():
        say(f"resuming from {checkpoint}")
    model = train(videos, options, checkpoint=checkpoint, progress=True)
    model.save(output)
    checkpoint.unlink()
    say(f"wrote {output}: {model.card['training']}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _options(arguments: argparse.Namespace) -> TrainingOptions:
    given = vars(arguments)
    changes = {name: given[name] for name in _SIZES} | {"features": arguments.use}
    return TrainingOptions(
        architecture=replace(
            PRESETS[arguments.preset], **{k: v for k, v in changes.items() if v is not None}
        ),
        rename=dict(arguments.map),
        **{name: given[name] for name in _SETTINGS},
    )
