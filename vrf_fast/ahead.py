"""Overlaps the making of items with their use."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager


@contextmanager
def ahead[T](items: Generator[T, None, None], depth: int) -> Iterator[Iterator[T]]:
    """Gives `items`, none of which is None, while a thread makes the next `depth`."""
    thread = ThreadPoolExecutor(1)
    coming = deque(thread.submit(next, items, None) for _ in range(depth))

    def take() -> Iterator[T]:
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item

    with closing(items):
        try:
            yield take()
        finally:
            thread.shutdown(cancel_futures=True)
