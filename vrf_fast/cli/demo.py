"""Forecast a synthetic scene with the shipped model: a hand takes a cup, drinks, and puts it back.

Example: vrf demo --save drink.json
"""

import argparse
from pathlib import Path

from vrf_fast.demo import drinking_scene, story
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.readers.vidor import write_vidor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="also write the scene, as input for `vrf forecast`",
    )


def run(arguments: argparse.Namespace) -> None:
    tracks = drinking_scene()
    if arguments.save:
        write_vidor(arguments.save, tracks)
    print(story(Forecaster.load().forecast(tracks, ignore_labels=True)))
