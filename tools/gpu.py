"""Builds the core, runs the GPU tests, and then tunes and times the kernels beside PyTorch's.

It needs CMake, a C++ compiler, PyTorch, Triton, numpy and pytest.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

ROOT = Path(__file__).resolve().parents[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu.json"))
    parser.add_argument("--only", default="", help="the tests or cases whose name has this")
    parser.add_argument("--tf32", action="store_true", help="let the peers round to TF32")
    parser.add_argument("--rehearse", action="store_true", help="tiny sizes, on the interpreter")
    arguments, start = parser.parse_args(), time.monotonic()
    if not (arguments.rehearse or torch.cuda.is_available()):
        sys.exit("error: PyTorch finds no GPU")
    os.environ["TRITON_INTERPRET"] = str(int(arguments.rehearse))
    build()

    from benchmarks.gpu import suite

    report: dict[str, Any] = {
        "device": "the interpreter" if arguments.rehearse else torch.cuda.get_device_name(),
        "versions": {name: version(name) for name in ("torch", "triton")},
        "peers": "TF32" if arguments.tf32 else "float32",
        "results": [],
    }
    files = [f for f in sorted(ROOT.glob("tests/gpu/test_*.py")) if arguments.only in f.name]
    cases = [name for name in suite.CASES if arguments.only in name]
    with ThreadPoolExecutor() as pool:
        passed = pool.map(test, files)
        for result in suite.run(cases, arguments.tf32, before_timing=pool.shutdown):
            print(suite.table(result), end="\n\n", flush=True)
            report["results"].append(result)
        report["tests_passed"] = dict(zip((file.name for file in files), passed, strict=True))
    report["seconds"] = round(time.monotonic() - start)
    arguments.output.write_text(json.dumps(report, indent=1) + "\n")
    failed = any("failure" in result for result in report["results"])
    return int(failed or not all(report["tests_passed"].values()))


def build() -> None:
    """With PyTorch's copy of pybind11, unless the core is already built."""
    if (ROOT / "vrf_fast" / f"_core{sysconfig.get_config_var('EXT_SUFFIX')}").exists():
        return
    options = [
        "-DVRF_PYTHON=ON",
        f"-DPython_EXECUTABLE={sys.executable}",
        f"-DPYBIND11_HEADERS={Path(torch.__file__).parent / 'include'}",
        f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={ROOT / 'vrf_fast'}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for command in (["-S", ROOT, "-B", folder, *options], ["--build", folder, "--parallel"]):
            subprocess.run(["cmake", *map(str, command)], check=True, stdout=subprocess.DEVNULL)


def test(file: Path) -> bool:
    options = ["-q", "--tb=short", "--confcutdir", str(file.parent), "-p", "no:cacheprovider"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", file, *options], cwd=ROOT, capture_output=True, text=True
    )
    print(file.name, done.stdout, done.stderr, sep="\n", flush=True)
    return done.returncode in (0, 5)  # 5: the whole file is skipped, for want of a package


if __name__ == "__main__":
    sys.exit(main())
