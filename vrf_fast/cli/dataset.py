"""Build a dataset by the paper's protocol, or describe one.

Example: vrf dataset build vidor/ --recipe vrf-vidor -o vrf-vidor.json
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vrf_fast.cli.shared import (
    add_input_arguments,
    files_read,
    flag,
    names,
    positive,
    read_inputs,
    say,
)
from vrf_fast.datasets.recipes import PAPER_COUNTS, RECIPES, SPLITS, Counts
from vrf_fast.errors import require
from vrf_fast.files import check_not_an_input, check_writable
from vrf_fast.text import columns, printable

_RULES: dict[str, tuple[Any, str, str]] = {
    "spatial": (names, "A,B", "semantics: the predicates to drop"),
    "invisible": (names, "A,B", "visuality: the predicates to drop"),
    "rarest": (float, "SHARE", "quantity: drop predicates with less of the relations (0.01)"),
    "kinds": (positive, "N", "keep pairs with at least N kinds of predicate (4)"),
    "per_run": (positive, "N", "key frames from each run of a predicate (2)"),
    "longest": (positive, "N", "cut clips to their first N key frames (30)"),
    "length": (positive, "N", "and then to their last N; the paper has 5, 10 and 15"),
    "balance": (float, "SHARE", "the most clips that one predicate may end; 1 for any (0.25)"),
    "test_clips": (positive, "N", "in all (400), or for each predicate (50)"),
    "targets": (positive, "N", "score a test clip's last N key frames (1)"),
    "seed": (int, "N", "for balancing and splitting (0)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    build = actions.add_parser("build", help="from annotations", epilog=parser.epilog)
    add_input_arguments(build, threads=False)
    build.add_argument("--recipe", choices=RECIPES, required=True, help="the rules' defaults")
    build.add_argument("-o", "--output", type=Path, required=True, metavar="DATASET")
    rules = build.add_argument_group("the rules")
    for name, (kind, value, meaning) in _RULES.items():
        rules.add_argument(flag(name), type=kind, metavar=value, help=meaning)
    rules.add_argument("--split", choices=SPLITS, help="how the test clips are drawn")
    rules.add_argument(
        "--strip-places", action=argparse.BooleanOptionalAction, help="read walk_left as walk"
    )

    example = "Example: vrf dataset stats vrf-vidor.json -o figures/"
    stats = actions.add_parser("stats", help="counts, and Figures 2 to 5", epilog=example)
    stats.add_argument("dataset", type=Path, metavar="DATASET")
    stats.add_argument("-o", "--output", type=Path, metavar="DIR", help="draw the figures there")


def run(arguments: argparse.Namespace) -> None:
    (_build if arguments.action == "build" else _stats)(arguments)


def _build(arguments: argparse.Namespace) -> None:
    from vrf_fast.datasets.build import build_dataset, counts

    check_writable(arguments.output)
    check_not_an_input(arguments.output, partial(files_read, arguments))
    given = {name: getattr(arguments, name) for name in (*_RULES, "split", "strip_places")}
    recipe = replace(RECIPES[arguments.recipe], **{k: v for k, v in given.items() if v is not None})
    passes = iter(["counting predicates", "cutting clips"])
    dataset, log = build_dataset(
        lambda: read_inputs(arguments, next(passes), "annotations"), recipe, dict(arguments.map)
    )
    dataset.save(arguments.output)
    for rule, text in log.items():
        print(f"{rule:12}{printable(text)}")
    rows = {"ours": counts(dataset), "the paper's": PAPER_COUNTS.get(arguments.recipe)}
    cells = [[name, *(f"{n:,}" for n in row)] for name, row in rows.items() if row]
    print("\n" + columns([["", *Counts._fields], *cells]))
    say(f"wrote {arguments.output}")


def _stats(arguments: argparse.Namespace) -> None:
    from vrf_fast.datasets.statistics import Statistics
    from vrf_fast.readers.dataset_file import load_dataset

    statistics = Statistics(load_dataset(arguments.dataset))
    if arguments.output:
        require("plot", "matplotlib")
        from vrf_fast.plots.statistics import draw_statistics

        draw_statistics(statistics, arguments.output)
        say(f"drew Figures 2 to 5 in {arguments.output}")
    print(statistics)
