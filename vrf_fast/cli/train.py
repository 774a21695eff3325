"""Train a model on annotated tracks. Repeating a stopped command resumes it.

Example: vrf train train/ -o kitchen.safetensors --every 1/3
"""

import argparse
from functools import partial
from pathlib import Path

from vrf_fast.cli.recipe import ARCHITECTURE, add_training_arguments, training_options
from vrf_fast.cli.shared import (
    add_input_arguments,
    files_read,
    flag,
    read_inputs,
    say,
)
from vrf_fast.cli.visual import open_cache, start_torch
from vrf_fast.errors import VrfError, listing, require
from vrf_fast.files import check_not_an_input, check_writable
from vrf_fast.readers.find import is_track_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write"
    )
    parser.add_argument(
        "--from", dest="start", metavar="MODEL", help="fine-tune this model; names can be new"
    )
    add_training_arguments(parser)
    parser.add_argument("--restart", action="store_true", help="discard a stopped run's checkpoint")


def run(arguments: argparse.Namespace) -> None:
    options, output = training_options(arguments), arguments.output
    if options.start and (given := [flag(n) for n in ARCHITECTURE if getattr(arguments, n)]):
        raise VrfError(
            f"{options.start}: the model decides its own shape; leave out {listing(given)}"
        )
    check_writable(output)
    check_not_an_input(output, partial(files_read, arguments))
    if is_track_file(output):
        raise VrfError(f"{output}: that is a track file's name; name the model NAME.safetensors")
    require("train", "torch")
    videos = list(read_inputs(arguments, "reading", "train"))
    if arguments.features:
        videos = [*map(open_cache(arguments.features).attach, (v for v in videos if v.relations))]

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
