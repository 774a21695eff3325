"""Writing files whole or not at all."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vrf_fast.errors import VrfError, listing


def check_writable(path: Path) -> None:
    """Fails now, before long work, if `path` cannot be replaced."""
    if path.exists() and not path.is_file():
        raise VrfError(f"{path}: this is not a regular file, so it cannot be the output")
    if not path.parent.is_dir():
        raise VrfError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise VrfError(f"{path}: the folder {path.parent} cannot be written to")


def check_output(path: Path, suffixes: Collection[str]) -> str:
    """`check_writable`, for a file whose suffix gives its format. Returns that."""
    if path.suffix.lower() not in suffixes:
        raise VrfError(f"{path}: the output's name must end in one of {listing(suffixes)}")
    check_writable(path)
    return path.suffix.lower()


def check_not_an_input(output: Path, inputs: Callable[[], Iterable[Path]]) -> None:
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs()):
        raise VrfError(f"{output}: this is an input, so it cannot be the output")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a neighbour of `path`, which takes its place only if the block ends well."""
    check_writable(path)
    target = path.resolve()
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise VrfError(f"{path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def remove_leftovers(folder: Path, names: Collection[str]) -> None:
    """The neighbours that `replacing` leaves for these names when its process is killed."""
    for path in folder.glob(".*.partial"):
        if path.name[1:].rsplit(".", 2)[0] in names:
            path.unlink(missing_ok=True)
