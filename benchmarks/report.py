"""Keeps the figures of pytest-benchmark runs, and rewrites the manual's tables and chart from them.

Example: pytest benchmarks -m "" --benchmark-json run.json && python -m benchmarks.report run.json
"""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
SAVED, CHART = ROOT / "benchmarks" / "results.json", ROOT / "docs" / "leads.png"
PAGES = ROOT / "README.md", ROOT / "docs" / "performance.md"
Figures = dict[str, Any]
_PEERS = "eager", "torch.compile", "ONNX Runtime", "OpenVINO"
_BLOCK = re.compile(r"(<!-- figures: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_HEADLINES = {
    "A file of tracks": "tracks[{}-1]",
    "A live key frame of 30 pairs": "stream[{}-6-1]",
    "Unrelated windows": "windows[{}-256-1]",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="each replaces the figures that it has")
    saved = json.loads(SAVED.read_text()) if SAVED.exists() else {}
    for path in parser.parse_args().runs:
        run = json.loads(path.read_text())
        for each in run["benchmarks"]:
            origin = {
                "processor": run["machine_info"]["cpu"]["brand_raw"],
                "date": run["datetime"][:10],
            }
            saved[each["name"].removeprefix("test_")] = each["extra_info"] | {"origin": origin}
    rounded = json.loads(json.dumps(saved), parse_float=lambda text: float(f"{float(text):.4g}"))
    lines = (f"{json.dumps(name)}: {json.dumps(figures)}" for name, figures in rounded.items())
    SAVED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for page in PAGES:
        page.write_text(filled(page.read_text(), rounded))
    draw(rounded)


def filled(text: str, saved: dict[str, Figures]) -> str:
    """A block names its tests, or `headlines`."""

    def table(names: list[str]) -> str:
        if names == ["headlines"]:
            return _headlines(saved)
        found = {k: v for name in names for k, v in saved.items() if k.partition("[")[0] == name}
        if all("whole" in figures for figures in found.values()):
            return contest_table([*found.values()])
        return _figure_table(found)

    return _BLOCK.sub(lambda block: f"{block[1]}{table(block[2].split())}\n{block[3]}", text)


def lead(figures: Figures, form: str) -> float:
    return float(min(figures[form].values()) / figures["vrf-fast"])


def contest_table(contests: Sequence[Figures]) -> str:
    """A peer's cell has its whole form and then its split form."""
    peers = [peer for peer in _PEERS if any(peer in each["whole"] for each in contests)]
    rows = [
        [
            "Workload",
            "Model",
            "Threads",
            "vrf-fast",
            *peers,
            "Lead, whole",
            "Lead, split",
            "Of peak",
        ]
    ]
    for each in contests:
        forms = [form for form in ("whole", "split") if form in each]
        theirs = (" / ".join(_number(each[f][p]) for f in forms if p in each[f]) for p in peers)
        leads = (f"{lead(each, form):.2f}x" if form in each else "" for form in ("whole", "split"))
        facts = each["workload"], each["model"], str(each["threads"]), _number(each["vrf-fast"])
        rows.append([*facts, *theirs, *leads, f"{each['of peak']:.0%}"])
    return _markdown(rows)


def draw(saved: dict[str, Figures]) -> None:
    from vrf_fast.plots.style import INK, colour, figure

    tests = "tracks", "cad120", "stream", "windows"
    with figure(CHART, 10, 5.2) as drawing:
        grid = drawing.subplots(1, 2, sharey=True)
        for axes, model in zip(grid, ("compact", "paper"), strict=True):
            own = [v for test in tests for k, v in saved.items() if k.startswith(f"{test}[{model}")]
            for number, form in enumerate(("whole", "split")):
                at = [i for i, each in enumerate(own) if form in each]
                leads = [lead(own[i], form) for i in at]
                bars = axes.barh(
                    [i + 0.4 * number - 0.2 for i in at],
                    leads,
                    0.38,
                    color=colour(number),
                    label=f"{form} form",
                )
                axes.bar_label(bars, fmt="%.1fx", padding=2, size=8)
            names = [
                f"{v['workload']}; {v['threads']} thread{'s' * (v['threads'] > 1)}" for v in own
            ]
            axes.set_yticks(range(len(own)), names)
            axes.set(
                title=f"The {model} model",
                xlabel="lead over the fastest peer",
                ylim=(len(own) - 0.5, -0.6),
            )
            axes.axvline(1, color=INK, lw=0.8)
            axes.margins(x=0.1)
        drawing.legend(*grid[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)


def _headlines(saved: dict[str, Figures]) -> str:
    rows = [["A forecast, in", "Compact model", "Lead", "Paper-size model", "Lead"]]
    for title, key in _HEADLINES.items():
        rows.append([title])
        for each in (saved[key.format(model)] for model in ("compact", "paper")):
            rows[-1] += [f"{_number(each['vrf-fast'])} µs", f"{lead(each, 'whole'):.1f}x"]
    return _markdown(rows)


def _figure_table(found: dict[str, Figures]) -> str:
    names = {
        n: None for each in found.values() for n, x in each.items() if not isinstance(x, str | dict)
    }
    if "lead" in names:
        names["lead"] = names.pop("lead")  # last, after every rival
    rows = [[next(iter(found.values()))["unit"].capitalize(), *names]]
    for test, each in found.items():
        label = test.partition("[")[2].rstrip("]") or test.replace("_", " ")
        label = re.sub("(?<!CAD)-", ", ", label)
        rows.append([label, *(_number(each[n]) if n in each else "" for n in names)])
    return _markdown(rows)


def _number(x: float) -> str:
    return f"{x:,.0f}" if x >= 100 or isinstance(x, int) else f"{x:.1f}" if x >= 10 else f"{x:.2f}"


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


if __name__ == "__main__":
    main()
