"""Runs what some tables need, and writes them as Markdown and JSON."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from vrf_fast.errors import listing
from vrf_fast.evaluation.bootstrap import Estimate
from vrf_fast.files import replacing
from vrf_fast.tables.layout import PATTERN, UNTRAINED, Layout, Table
from vrf_fast.tables.results import Results
from vrf_fast.tables.schedule import run_trials
from vrf_fast.tables.stories import draw_stories
from vrf_fast.tables.study import Study
from vrf_fast.tables.trials import Trial


class Filled(msgspec.Struct):
    number: int
    title: str
    headings: list[str]
    rows: dict[str, list[Estimate] | str]
    """Or why the row is not run."""


def produce(study: Study, numbers: Collection[int], folder: Path, **schedule: Any) -> str:
    """Returns the Markdown. `schedule` is for `run_trials`."""
    layout = Layout(study)
    tables = [table for table in layout.tables() if table.number in numbers]
    asked = dict.fromkeys(row.trial for table in tables for row in table.rows)
    trials = [t for t in asked if isinstance(t, Trial) and t.method not in UNTRAINED]
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    runs = run_trials(study, trials, layout.base, folder / "runs", **schedule)
    results = Results(study, runs, folder / "runs")
    filled = [_fill(table, results) for table in tqdm(tables, "scoring", disable=None)]
    text = "\n\n".join([_opening(results, layout.base), *map(_markdown, filled)]) + "\n"
    for name, content in {
        "tables.md": text.encode(),
        "tables.json": msgspec.json.encode(filled),
    }.items():
        with replacing(folder / name) as file:
            file.write(content)
    if 5 in numbers:
        draw_stories(results, layout.sequence, folder)
    return text


def _fill(table: Table, results: Results) -> Filled:
    rows = {
        row.label: row.trial if isinstance(row.trial, str) else results.cells(row, table.columns)
        for row in table.rows
    }
    return Filled(table.number, table.title, [column.heading for column in table.columns], rows)


def _opening(results: Results, base: Trial) -> str:
    (training, test), shape = results.study.splits[base.length], base.shape
    runs = [*results.runs.values()]
    factors = {f"{own[0].method} {own[0].factor:.2g}": None for own in runs}
    return (
        f"Training videos: {len(training):,}. Test videos: {len(test):,}. Seeds: {len(runs[0])}.\n"
        f"Features: {listing(shape.features)}. d_model {shape.d_model}, d_graph {shape.d_graph}, "
        f"{shape.heads} heads.\nFactors chosen on validation: {listing(factors)}.\n"
        "A cell is the mean over seeds, with its 95% interval over source videos."
    )


def _markdown(table: Filled) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join([*cells, *[""] * (len(table.headings) + 1 - len(cells))]) + " |"

    lines = [f"## Table {table.number}. {table.title}\n", line(["", *table.headings])]
    lines.append("|---" * (len(table.headings) + 1) + "|")
    for label, cells in table.rows.items():
        texts = [f"not run: {cells}"] if isinstance(cells, str) else [*map(str, cells)]
        lines.append(line([label, *texts]))
    match table.rows.get(PATTERN), table.rows.get("GCT"):
        case [Estimate() as pattern, *_], [Estimate() as gct, *_] if gct.mean:
            lines.append(
                f"\nThe pattern alone has {pattern.mean / gct.mean:.0%} of GCT's accuracy."
            )
    return "\n".join(lines)
