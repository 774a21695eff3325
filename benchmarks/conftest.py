from collections.abc import Callable
from typing import Any

import pytest

from benchmarks.report import contest_table


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--tiny", action="store_true", help="only check that the benchmarks work")


@pytest.fixture(scope="session")
def tiny(pytestconfig: pytest.Config) -> bool:
    return bool(pytestconfig.getoption("--tiny"))


@pytest.fixture
def bytecode(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> None:
    """Has child processes cache it, as an install does."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))


@pytest.fixture
def report(benchmark: Any, record_property: Any) -> Callable[[str, dict[str, float]], None]:
    """Puts figures into the summary and the JSON."""

    def add(unit: str, figures: dict[str, float]) -> None:
        benchmark.extra_info.update(figures, unit=unit)
        record_property("figures", [unit, *(f"{name} {x:.2f}" for name, x in figures.items())])

    return add


def pytest_terminal_summary(terminalreporter: Any) -> None:
    contests = []
    for report in terminalreporter.stats.get("passed", []):
        name, properties = report.nodeid.partition("::test_")[2], dict(report.user_properties)
        if "figures" in properties:
            terminalreporter.write_line(" | ".join(filter(None, [name, *properties["figures"]])))
        if "contest" in properties:
            contests.append(properties["contest"])
    if contests:
        terminalreporter.write_line(contest_table(contests))
