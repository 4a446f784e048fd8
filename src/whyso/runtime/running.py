"""Threads, the time limit and Ctrl-C for one long call."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from threading import Timer, local
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from whyso.runtime.errors import positive_number, whole_number

T = TypeVar("T")
R = TypeVar("R")


class Stopped(Exception):
    """Time ran out before a step had anything to show."""


class Run:
    """The threads and the stop signal that the steps of one call share. Use it in a `with` block."""

    def __init__(self, jobs: int | None = None, time_limit: float | None = None) -> None:
        self.jobs = _cores() if jobs in (None, -1) else whole_number("jobs", jobs, 1)
        self.halt = np.zeros(1, dtype=np.uint8)
        """Set once time is up or the user interrupts. An array, so that kernels can watch it."""
        self._time_limit = None if time_limit is None else positive_number("time_limit", time_limit)
        self._pool = ThreadPoolExecutor(self.jobs)
        self._thread = local()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(one_blas_thread())
        self._cleanup.callback(self._pool.shutdown, wait=False, cancel_futures=True)
        if self._time_limit is not None:
            timer = Timer(min(self._time_limit, 1e9), self._stop)
            timer.start()
            self._cleanup.callback(timer.cancel)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is not None:
            self._stop()
        self._cleanup.close()

    @property
    def stopped(self) -> bool:
        return bool(self.halt[0])

    def check(self) -> None:
        """Give up a step that is useless unless it finishes."""
        if self.stopped:
            raise Stopped

    def call(self, work: Callable[[], R]) -> R:
        """`work()` on another thread. The caller only waits, so Ctrl-C reaches it while a kernel runs."""
        driver = ThreadPoolExecutor(1)
        future = driver.submit(work)
        driver.shutdown(wait=False)
        while not wait([future], timeout=0.2).done:  # Windows delivers Ctrl-C only between waits
            pass
        return future.result()

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`work` on each item, in parallel. Inside another `map` it runs in place."""
        if self.jobs == 1 or len(items) == 1 or getattr(self._thread, "is_worker", False):
            return [work(item) for item in items]

        def as_worker(item: T) -> R:
            self._thread.is_worker = True
            return work(item)

        return list(self._pool.map(as_worker, items))

    def _stop(self) -> None:
        self.halt[0] = 1


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS threads would fight ours for the cores, and their sums change with their number."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which is found only once loaded)

    return ThreadpoolController()
