from collections.abc import Callable
from typing import Any

import pytest

from benchmarks.peers import PEERS
from vrf_fast.text import columns


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--tiny", action="store_true", help="only check that the benchmarks work")


@pytest.fixture(scope="session")
def tiny(pytestconfig: pytest.Config) -> bool:
    return bool(pytestconfig.getoption("--tiny"))


@pytest.fixture
def report(benchmark: Any, record_property: Any) -> Callable[[str, dict[str, float]], None]:
    """Puts figures into the summary and the JSON."""

    def add(unit: str, figures: dict[str, float]) -> None:
        benchmark.extra_info.update(figures, unit=unit)
        record_property("figures", [unit, *(f"{name} {x:.2f}" for name, x in figures.items())])

    return add


def pytest_terminal_summary(terminalreporter: Any) -> None:
    rows = [["microseconds a forecast", "vrf-fast", *PEERS, "lead", "GMAC/s", "of peak"]]
    for report in terminalreporter.stats.get("passed", []):
        name, properties = report.nodeid.partition("::test_")[2], dict(report.user_properties)
        if "figures" in properties:
            terminalreporter.write_line(" | ".join(filter(None, [name, *properties["figures"]])))
        if figures := properties.get("race"):
            times = figures["microseconds"]
            rows.append(
                [
                    name,
                    *(f"{time:.1f}" for time in times.values()),
                    f"{min(times[peer] for peer in PEERS) / times['vrf-fast']:.2f}x",
                    f"{figures['gmacs']:.1f}",
                    f"{figures['gmacs'] / figures['peak_gmacs']:.0%}",
                ]
            )
    if len(rows) > 1:
        terminalreporter.write_line(columns(rows))
