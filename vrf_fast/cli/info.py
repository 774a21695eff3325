"""Describe a model, and the engine on this machine.

Example: vrf info tabletop
"""

import argparse

from vrf_fast.engine.describe import describe
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.engine.model_file import DEFAULT_MODEL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = f"a model file, or a shipped model's name (default: {DEFAULT_MODEL})"
    which = parser.add_mutually_exclusive_group()
    which.add_argument("name", nargs="?", metavar="MODEL", help=meaning)
    which.add_argument("--model", help="the same")


def run(arguments: argparse.Namespace) -> None:
    print(describe(Forecaster.load(arguments.name or arguments.model or DEFAULT_MODEL)))
