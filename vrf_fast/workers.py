"""Runs one job on many items: in this process, in others, or on a Ray cluster."""

import functools
import itertools
import logging
import multiprocessing
import pickle
import signal
import socket
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from vrf_fast.errors import VrfError, VrfWarning, require

type Map[Item, Result] = Callable[[Iterable[Item]], Iterator[tuple[Item, Result]]]
_QUEUED = 4  # for each worker
_RETRIES, _PATIENCE_SECONDS = 5, 10


@dataclass(frozen=True)
class Workers:
    """Attributes:
    ray: A cluster's address. It then decides the count.
    threads, gpus: What each worker takes of a cluster.
    """

    count: int = 1
    ray: str | None = None
    threads: int = 1
    gpus: int = 0

    @contextmanager
    def running[Item, Result](self, job: Callable[[Item], Result]) -> Iterator[Map[Item, Result]]:
        """Gives a `map` whose results come as they are ready, with their items.

        Each worker gets one copy of the job. Ray repeats an item whose worker dies, so doing one
        twice must be harmless.
        """
        if self.ray:
            with self._cluster(job) as (submit, count):
                yield functools.partial(_map, submit, count)
        elif self.count > 1:
            with self._processes(job) as submit:
                yield functools.partial(_map, submit, self.count)
        else:
            yield lambda items: ((item, job(item)) for item in items)

    @contextmanager
    def _processes(self, job: Any) -> Iterator[Callable[[Any], Future[Any]]]:
        def submit(item: Any) -> Future[Any]:
            # Workers start here and inherit the mask, so Ctrl-C reaches only this process.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                return pool.submit(_call_own, item)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(self.count, context, _adopt, (job,)) as pool:
            try:
                yield submit
            except BrokenProcessPool:
                raise VrfError(
                    "a worker was killed; repeat the command to resume, with fewer --jobs if it "
                    "was for want of memory"
                ) from None
            except BaseException:
                pool.kill_workers()
                for worker in multiprocessing.active_children():
                    worker.join()
                raise

    @contextmanager
    def _cluster(self, job: Any) -> Iterator[tuple[Callable[[Any], Future[Any]], int]]:
        require("ray", "ray")
        import ray

        try:
            if self.ray != "auto":  # Ray itself would try for many minutes
                place = urlsplit("//" + str(self.ray).removeprefix("ray://"))
                if not place.port:
                    raise ValueError("an address is HOST:PORT, ray://HOST:PORT or auto")
                socket.create_connection((place.hostname, place.port), _PATIENCE_SECONDS).close()
            ray.init(self.ray, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError) as error:
            raise VrfError(f"{self.ray}: no Ray cluster answers there ({error})") from None
        try:
            if not any(
                node["Resources"].get("CPU", 0) >= self.threads
                and node["Resources"].get("GPU", 0) >= self.gpus
                for node in ray.nodes()  # type: ignore[no-untyped-call]
            ):
                raise VrfError(f"{self.ray}: no node has {self.threads} CPUs and {self.gpus} GPUs")
            remote = ray.remote(
                num_cpus=self.threads, num_gpus=self.gpus, max_retries=_RETRIES, max_calls=0
            )
            task, shared = remote(_call_pickled), ray.put(pickle.dumps(job))
            count = int(ray.cluster_resources()["CPU"]) // self.threads
            yield (lambda item: task.remote(shared, item).future()), count
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise VrfError(f"{self.ray}: {error} Repeat the command to resume") from None
        finally:
            ray.shutdown()


def _map(
    submit: Callable[[Any], Future[Any]], count: int, items: Iterable[Any]
) -> Iterator[tuple[Any, Any]]:
    waiting, pending = iter(items), dict[Future[Any], Any]()
    while True:
        for item in itertools.islice(waiting, _QUEUED * count - len(pending)):
            pending[submit(item)] = item
        if not pending:
            return
        for future in wait(pending, return_when=FIRST_COMPLETED).done:
            result, notes = future.result()
            for note in notes:
                warnings.warn(note, stacklevel=2)
            yield pending.pop(future), result


_own_job: Any = None


def _adopt(job: Any) -> None:
    global _own_job
    _own_job = job


def _call_own(item: Any) -> tuple[Any, list[Any]]:
    return _call(_own_job, item)


_unpickled = functools.lru_cache(1)(pickle.loads)


def _call_pickled(job: bytes, item: Any) -> tuple[Any, list[Any]]:
    return _call(_unpickled(job), item)


def _call(job: Any, item: Any) -> tuple[Any, list[Any]]:
    with warnings.catch_warnings(record=True, action="always", category=VrfWarning) as notes:
        return job(item), [note.message for note in notes or ()]
