"""Times the checkout, and fails if it is slower than a saved run or another commit.

Example: python -m benchmarks.regress --against main --save today.json
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PASSES, MOST_PASSES = 3, 8
Pass = dict[str, Any]
"""One process's report from pytest-benchmark, without its single rounds."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, metavar="JSON")
    parser.add_argument("--against", metavar="JSON_OR_COMMIT")
    parser.add_argument("--tolerance", type=float, default=0.08, help="default: %(default)s")
    parser.add_argument(
        "--slow-down", type=float, default=0, metavar="SHARE", help="to try the check"
    )
    parser.add_argument(
        "--tiny", action="store_true", help="one round of each, to see that it works"
    )
    given = parser.parse_args()
    old: list[Pass] = []
    new: list[Pass] = []
    with tempfile.TemporaryDirectory() as folder:
        other = None
        if given.against and Path(given.against).is_file():
            old = load(Path(given.against))
        elif given.against:
            other = build(given.against, Path(folder))
        # Noise only ever adds time. So a case that seems slower is tried again, and keeps its best.
        while len(new) < PASSES or (len(new) < MOST_PASSES and slower(old, new, given.tolerance)):
            print(f"pass {len(new) + 1}", file=sys.stderr)
            only = slower(old, new, given.tolerance) if len(new) >= PASSES else []
            if other:
                old.append(run_pass(other, only, 0, given.tiny))
            new.append(run_pass(ROOT, only, given.slow_down, given.tiny))
            if old and (was := machine(old[0])) != (now := machine(new[0])):
                sys.exit(f"error: {given.against} is from another machine ({was}, not {now})")
            if given.tiny:
                break
    if given.save:
        given.save.write_text(json.dumps(new, indent=1) + "\n")
    print(table(old, new, given.tolerance))
    return int(bool(slower(old, new, given.tolerance)))


def load(path: Path) -> list[Pass]:
    try:
        passes: list[Pass] = json.loads(path.read_text())
        machine(passes[0])
        best(passes)
    except (ValueError, LookupError, TypeError):
        sys.exit(f"error: {path} is not a file from --save")
    return passes


def build(commit: str, folder: Path) -> Path:
    """That commit's package, under this checkout's cases."""
    source, target = folder / "source.tar", folder / "installed"
    if subprocess.run(
        ["git", "archive", "--prefix=source/", "-o", source, "--end-of-options", commit], cwd=ROOT
    ).returncode:
        sys.exit(f"error: {commit} is neither a saved run nor a commit")
    print(f"building {commit}", file=sys.stderr)
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"
    subprocess.run([*pip, target, source], check=True)
    for name in ("benchmarks", "tests"):
        shutil.copytree(ROOT / name, target / name)
    return target


def run_pass(root: Path, only: list[str], slow_down: float, tiny: bool) -> Pass:
    """A fresh process, since where its memory lands can move a time by a few percent."""
    with tempfile.TemporaryDirectory() as folder:
        file, cases = Path(folder, "pass.json"), "benchmarks/test_regression.py"
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--benchmark-json={file}"]
        done = subprocess.run(
            [*command, *([f"{cases}::{name}" for name in only] or [cases]), *["--tiny"] * tiny],
            cwd=root,
            env=os.environ | {"PYTHONPATH": str(root), "VRF_SLOW_DOWN": str(slow_down)},
            capture_output=True,
            text=True,
        )
        # Another commit may lack what some cases need.
        if done.returncode > (root != ROOT) or not file.stat().st_size:
            sys.exit(done.stdout + done.stderr)
        report: Pass = json.loads(file.read_text())
    for case in report["benchmarks"]:
        del case["stats"]["data"]
    return report


def machine(report: Pass) -> str:
    facts = (
        report["machine_info"]["cpu"]["brand_raw"],
        report["benchmarks"][0]["extra_info"]["instruction_set"],
    )
    return ", ".join(facts)


def best(passes: list[Pass]) -> dict[str, tuple[float, float]]:
    """Each case's least seconds, and the least of the fixed loop beside it."""
    found = defaultdict(list)
    for case in (case for report in passes for case in report["benchmarks"]):
        found[case["name"]].append((case["stats"]["min"], case["extra_info"]["pace"]))
    return {
        name: (min(t for t, _ in rows), min(p for _, p in rows)) for name, rows in found.items()
    }


def changes(old: list[Pass], new: list[Pass]) -> dict[str, float]:
    """As shares, allowing for a processor that is now running faster or slower."""
    before = best(old)
    return {
        name: (seconds / pace) / (before[name][0] / before[name][1]) - 1
        for name, (seconds, pace) in best(new).items()
        if name in before
    }


def slower(old: list[Pass], new: list[Pass], tolerance: float) -> list[str]:
    return [name for name, change in changes(old, new).items() if change > tolerance]


def table(old: list[Pass], new: list[Pass], tolerance: float) -> str:
    lines, found = [], changes(old, new)
    for name, (seconds, _) in best(new).items():
        change = f"{found[name]:+8.1%}" if name in found else "     new" * bool(old)
        verdict = "  SLOWER" * (found.get(name, 0) > tolerance)
        lines.append(f"{name.removeprefix('test_'):28}{1e3 * seconds:8.2f} ms{change}{verdict}")
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main())
