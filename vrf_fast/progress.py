"""Progress bars, on a terminal only."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(activity: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Gives a function to be told how many are done. Short work shows nothing."""
    if not sys.stderr.isatty() or _in_a_worker():
        yield lambda done: None
        return
    from tqdm import tqdm  # slow to import

    with tqdm(desc=activity, total=total, unit=unit, leave=False, delay=1) as bar:
        yield lambda done: bar.update(done - bar.n)


def counted[Item](items: Iterable[Item], activity: str, total: int, unit: str) -> Iterator[Item]:
    with progress(activity, total, unit) as reached:
        for done, item in enumerate(items, 1):
            yield item
            reached(done)


def _in_a_worker() -> bool:
    import multiprocessing

    return multiprocessing.parent_process() is not None
