"""The options that spread a command's inputs over processes or a cluster."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from vrf_fast.cli.shared import positive
from vrf_fast.engine.cpu import cores

if TYPE_CHECKING:
    from vrf_fast.workers import Workers

THREADS_ON_VIDEO = 4  # for each process, which holds a network and its activations


def add_worker_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    where = parser.add_argument_group("for many inputs").add_mutually_exclusive_group()
    where.add_argument("--jobs", type=positive, metavar="N", help=f"processes (default: {default})")
    where.add_argument("--ray", metavar="ADDRESS", help="a Ray cluster that shares these files")


def choose_workers(
    arguments: argparse.Namespace, most: int, threads_each: int
) -> tuple["Workers", argparse.Namespace]:
    """The workers, and the options as each should have them.

    On one machine `--threads` is for all of them together, and on a cluster for each.
    """
    from vrf_fast.workers import Workers  # slow to import

    threads, own = arguments.threads, argparse.Namespace(**vars(arguments))
    if arguments.ray:
        own.threads = threads or 1
        for name, value in vars(arguments).items():  # a worker starts in another folder
            if isinstance(value, Path):
                setattr(own, name, value.absolute())
            elif name in ("model", "detector") and value and Path(value).exists():
                setattr(own, name, str(Path(value).absolute()))
        return Workers(ray=arguments.ray, threads=own.threads, gpus=int(own.device == "cuda")), own
    count = arguments.jobs or min(max((threads or cores()) // threads_each, 1), most)
    own.threads = max((threads or cores()) // count, 1)
    return Workers(count), own
