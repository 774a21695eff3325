"""Write a model as ONNX, for your own runtime: whole, and split so that frames are embedded once.

Example: vrf export --model tabletop -o onnx/
"""

import argparse
from pathlib import Path

from vrf_fast.cli.shared import add_model_argument, say
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.errors import listing, require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")


def run(arguments: argparse.Namespace) -> None:
    model = Forecaster.load(arguments.model).model  # which checks the weights
    require("export", "torch", "onnxscript")
    from vrf_fast.nn.export import export

    say(f"wrote {listing(export(model, arguments.output))}")
