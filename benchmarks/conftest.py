from typing import Any

import pytest

from benchmarks.peers import PEERS
from vrf_fast.text import columns


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--tiny", action="store_true", help="only check that the benchmarks work")


def pytest_terminal_summary(terminalreporter: Any) -> None:
    rows = [["microseconds a forecast", "vrf-fast", *PEERS, "lead", "GMAC/s", "of peak"]]
    for report in terminalreporter.stats.get("passed", []):
        if figures := dict(report.user_properties).get("race"):
            times = figures["microseconds"]
            rows.append(
                [
                    report.nodeid.partition("::test_")[2],
                    *(f"{time:.1f}" for time in times.values()),
                    f"{min(times[peer] for peer in PEERS) / times['vrf-fast']:.2f}x",
                    f"{figures['gmacs']:.1f}",
                    f"{figures['gmacs'] / figures['peak_gmacs']:.0%}",
                ]
            )
    if len(rows) > 1:
        terminalreporter.write_line(columns(rows))
