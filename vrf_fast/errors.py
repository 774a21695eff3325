"""How vrf-fast says that something is wrong with its input."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class VrfError(ValueError):
    """Bad input. The message names the file, the place and the cause."""


class VrfWarning(UserWarning):
    """Part of the input was left out."""


@contextmanager
def blame(source: object) -> Iterator[None]:
    """Turns a ValueError or OSError, ours or a library's, into a VrfError that names `source`."""
    try:
        yield
    except OSError as error:
        raise VrfError(f"{source}: {error.strerror or error}") from error
    except ValueError as error:
        raise VrfError(f"{source}: {error}") from error


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise VrfError(
                f'this needs {module}. In the vrf-fast folder, run: pip install ".[{extra}]"'
            )


def listing(names: Iterable[object], most: int = 40) -> str:
    """Joins names for a message."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
