"""The `vrf` command."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from vrf_fast import __version__
from vrf_fast.cli import (
    dataset,
    demo,
    evaluate,
    export,
    extract,
    forecast,
    info,
    render,
    tables,
    track,
    train,
)
from vrf_fast.cli.shared import say
from vrf_fast.errors import VrfError, VrfWarning


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vrf",
        description="Forecasts what tracked things in a video will do to each other next.",
    )
    parser.add_argument("--version", action="version", version=f"vrf-fast {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (
        demo,
        forecast,
        track,
        render,
        train,
        evaluate,
        extract,
        dataset,
        tables,
        export,
        info,
    ):
        summary, example = str(command.__doc__).strip().split("\n\n")
        subparser = commands.add_parser(
            command.__name__.rpartition(".")[2],
            help=summary,
            description=summary,
            epilog=example,
            allow_abbrev=False,
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def run(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    parsed = build_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always", VrfWarning)
            parsed.run(parsed)
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
        return 128 + signal.SIGPIPE
    except (VrfError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    for note in dict.fromkeys(str(note.message) for note in notes):
        say(f"warning: {note}")
    return 0


def main() -> None:
    # As an exception, so that a half-written file is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(run())
