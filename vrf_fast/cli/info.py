"""Describe a model and the engine on this machine, or check DALI's decoding.

Example: vrf info tabletop
"""

import argparse
from pathlib import Path

from vrf_fast.engine.describe import describe
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.engine.model_file import DEFAULT_MODEL
from vrf_fast.errors import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = f"a model file, or a shipped model's name (default: {DEFAULT_MODEL})"
    which = parser.add_mutually_exclusive_group()
    which.add_argument("name", nargs="?", metavar="MODEL", help=meaning)
    which.add_argument("--model", help="the same")
    which.add_argument(
        "--check", type=Path, metavar="VIDEO", help="compare DALI's frames of a video with PyAV's"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.check:
        require("video", "av", "torch")
        from vrf_fast.features.decoders import compare_decoders

        print(compare_decoders(arguments.check))
    else:
        print(describe(Forecaster.load(arguments.name or arguments.model or DEFAULT_MODEL)))
