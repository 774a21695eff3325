"""Score a model on annotated tracks, beside baselines.

Example: vrf evaluate test/ --model kitchen.safetensors --ignore-labels
"""

import argparse
from contextlib import closing

import msgspec

from vrf_fast.cli.shared import (
    add_input_arguments,
    add_model_arguments,
    names,
)
from vrf_fast.cli.source import Source
from vrf_fast.cli.visual import add_visual_arguments
from vrf_fast.evaluation.evaluate import FALSE_ALARMS, evaluate
from vrf_fast.evaluation.report import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_model_arguments(parser)
    add_visual_arguments(parser)
    parser.add_argument(
        "--events",
        type=names,
        metavar="A,B",
        help="the predicates that event mAP averages over (default: the model's)",
    )
    parser.add_argument(
        "--false-alarms",
        type=float,
        default=FALSE_ALARMS,
        metavar="RATE",
        help="at which to measure how early changes are called (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(arguments: argparse.Namespace) -> None:
    source = Source(arguments, "test")
    with closing(source.read_all()) as videos:
        evaluation = evaluate(
            source.forecaster,
            videos,
            events=arguments.events,
            false_alarms=arguments.false_alarms,
            **source.settings,
        )
    if arguments.json:
        print(msgspec.json.format(msgspec.json.encode(evaluation).decode()))
    else:
        print(report(evaluation))
