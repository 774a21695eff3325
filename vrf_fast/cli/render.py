"""Draw boxes and forecasts on a video or a blank canvas, or plot them over time.

Example: vrf render park.mp4 --model outdoor -o forecast.mp4 --timeline forecast.png
"""

import argparse
from functools import partial
from pathlib import Path

from vrf_fast.cli.detect import add_detector_arguments
from vrf_fast.cli.shared import (
    add_input_arguments,
    add_model_arguments,
    files_read,
    positive,
    say,
)
from vrf_fast.cli.source import Source
from vrf_fast.cli.visual import add_visual_arguments
from vrf_fast.engine.batch import forecast_videos
from vrf_fast.errors import VrfError, require
from vrf_fast.files import check_not_an_input, check_output
from vrf_fast.readers.find import footage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser, many=False)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="an .mp4, or a .png of one moment"
    )
    parser.add_argument("--timeline", type=Path, metavar="PLOT", help="a .png, .svg or .pdf")
    parser.add_argument("--video", type=Path, help="to draw on, if the input is its tracks")
    parser.add_argument(
        "--at",
        type=float,
        metavar="SECONDS",
        help="the moment (default: when a change is likeliest)",
    )
    parser.add_argument(
        "--pairs", type=positive, default=3, metavar="N", help="the most to show (default: 3)"
    )
    add_model_arguments(parser)
    add_visual_arguments(parser)
    add_detector_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    (source,), output, timeline = arguments.inputs, arguments.output, arguments.timeline
    if output == timeline:
        raise VrfError("give -o, --timeline, or both, with two names")
    for path, suffixes in (output, (".mp4", ".png")), (timeline, (".png", ".svg", ".pdf")):
        if path:
            check_output(path, suffixes)
            check_not_an_input(path, partial(files_read, arguments))
    require("plot", "matplotlib", "av")
    video = next(iter(footage(source)), arguments.video)
    if video and output:
        require("video", "torch")
    from vrf_fast.plots.film import render
    from vrf_fast.plots.timeline import draw_timeline

    inputs = Source(arguments)
    forecaster, videos = inputs.forecaster, [*inputs.read_all()]
    if len(videos) != 1:
        raise VrfError(f"{source}: it holds {len(videos)} videos, and one is drawn at a time")
    if not forecaster.config.every:
        raise VrfError(
            f"{arguments.model}: the model has no clock; `vrf tables` draws its forecasts"
        )
    forecast = partial(forecast_videos, forecaster, videos, **inputs.settings)
    if timeline:
        draw_timeline(
            timeline, forecast, forecaster.model.events, arguments.pairs, dict(arguments.map)
        )
        say(f"wrote {timeline}")
    if output:
        render(output, forecast, forecaster.model.events, arguments.pairs, video, arguments.at)
        say(f"wrote {output}")
