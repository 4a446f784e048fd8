"""Threads, a cluster, the time limit and Ctrl-C for one long call."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from threading import Lock, Semaphore, Timer, local
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
from threadpoolctl import ThreadpoolController

from whyso.runtime.errors import positive_number, whole_number

if TYPE_CHECKING:
    from whyso.runtime.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")

Advance = Callable[[float], None]
Work = Callable[[T, "Run", Advance], R]
"""It may run on another machine, so it is handed its run and its progress, and must hold neither."""


class Stopped(Exception):
    """Time ran out before a step had anything to show."""


class Run:
    """The threads and the stop signal that the steps of one call share. Use it in a `with` block."""

    def __init__(self, jobs: int | None = None, time_limit: float | None = None, cluster: Any = None) -> None:
        self.jobs = _cores() if jobs in (None, -1) else whole_number("jobs", jobs, 1)
        self.halt = np.zeros(1, dtype=np.uint8)
        """Set once time is up or the user interrupts. An array, so that kernels can watch it."""
        self._time_limit = None if time_limit is None else positive_number("time_limit", time_limit)
        self._pool = ThreadPoolExecutor(self.jobs)
        self._thread = local()
        self._cleanup = ExitStack()
        self._wanted_cluster = cluster
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        self._cluster = self._cleanup.enter_context(open_cluster(self._wanted_cluster))
        self._cleanup.enter_context(one_blas_thread())
        self._cleanup.callback(self._pool.shutdown, wait=False, cancel_futures=True)
        if self._time_limit is not None:
            timer = Timer(min(self._time_limit, 1e9), self.stop)
            timer.start()
            self._cleanup.callback(timer.cancel)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is not None:
            self.stop()
        self._cleanup.close()

    @property
    def stopped(self) -> bool:
        return bool(self.halt[0])

    @property
    def has_cluster(self) -> bool:
        return self._cluster is not None

    def check(self) -> None:
        """Give up a step that is useless unless it finishes."""
        if self.stopped:
            raise Stopped

    def call(self, work: Callable[[], R]) -> R:
        """`work()` on another thread. The caller only waits, so Ctrl-C reaches it while a kernel runs."""
        future = _started(work)
        while not wait([future], timeout=0.2).done:  # Windows delivers Ctrl-C only between waits
            pass
        return future.result()

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`work` on each item, in parallel. Inside another `map` it runs in place."""
        if self.jobs == 1 or len(items) < 2 or getattr(self._thread, "is_worker", False):
            return [work(item) for item in items]

        def as_worker(item: T) -> R:
            self._thread.is_worker = True
            return work(item)

        return list(self._pool.map(as_worker, items))

    def spread(self, work: Work[T, R], items: Sequence[T], advance: Advance = lambda _: None) -> list[R]:
        """`map` for work that is worth sending to the cluster, if there is one. Out of time, it gives up."""
        results = self.spread_in_time(work, items, advance)
        if any(result is None for result in results):
            raise Stopped
        return cast(list[R], results)

    def spread_in_time(
        self,
        work: Work[T, R | None],
        items: Sequence[T],
        advance: Advance,
        *,
        first_here: bool = False,
        most_here: int | None = None,
    ) -> list[R | None]:
        """`spread`, with None for the items that the time limit cut off.

        Args:
            work: What it holds, such as the table, is sent once. A worker's unfinished result is dropped.
            first_here: Keeps the first item on this machine, where it can return its best so far.
            most_here: How many items this machine has the memory to work on at once.
        """
        room = nullcontext() if most_here is None else Semaphore(most_here)

        def here(item: T) -> R | None:
            with room, suppress(Stopped):
                self.check()
                return work(item, self, advance)
            return None

        if self._cluster is None or len(items) < 2:
            return self.map(here, items)
        if not first_here:
            return self._cluster.map(work, items, self, advance)
        cluster = self._cluster
        others = _started(lambda: cluster.map(work, items[1:], self, advance))
        return [here(items[0]), *others.result()]

    def stop(self) -> None:
        self.halt[0] = 1


def open_cluster(cluster: Any) -> AbstractContextManager["Cluster | None"]:
    """A connection that several runs can share. Unless a cluster is asked for, Dask is not even imported."""
    if cluster is None:
        return nullcontext()
    from whyso.runtime.cluster import connected

    return connected(cluster)


def _started(work: Callable[[], R]) -> Future[R]:
    driver = ThreadPoolExecutor(1)
    future = driver.submit(work)
    driver.shutdown(wait=False)
    return future


_blas_limits: list[Any] = []
_blas_lock = Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads would fight ours for the cores, and their sums change with their number."""
    with _blas_lock:
        _blas_limits.append(_thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        # Calls that overlap, as a worker's tasks do, end in any order. Only the last lifts the first limit.
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which is found only once loaded)

    return ThreadpoolController()
