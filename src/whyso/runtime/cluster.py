"""Sending work to a Dask cluster, and collecting what comes back."""

import math
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from itertools import cycle
from pkgutil import resolve_name
from threading import Lock
from typing import Any

from whyso.runtime.errors import OptionError, WhysoError, require_extra
from whyso.runtime.running import Advance, Run, Work
from whyso.runtime.working import VERSION, Parcel, check_version, packed, work_through

PATIENCE = 10.0
"""Seconds to wait for a scheduler to answer, or for a first worker."""
PIECE_BYTES = 8_000_000
"""Dask warns of any larger message."""
MOST_IN_A_TASK = 32
TASKS_A_THREAD = 8
_POLL = 0.005


@contextmanager
def connected(cluster: Any) -> Iterator["Cluster"]:
    """From a `distributed.Client`, which stays open, or a scheduler's address."""
    if isinstance(cluster, Cluster):
        yield cluster
        return
    require_extra("cluster", "distributed", "A cluster needs Dask")
    from distributed import Client

    if isinstance(cluster, str) and cluster.strip():
        try:
            client = Client(cluster, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError, AssertionError) as error:
            raise OptionError(f"No Dask scheduler answers at {cluster!r}: {error}") from error
        with closing(client), closing(Cluster(client)) as opened:
            yield opened
    elif isinstance(cluster, Client) and not cluster.asynchronous:
        with closing(Cluster(cluster)) as opened:
            yield opened
    else:
        raise OptionError(
            "cluster is a scheduler's address, such as 'tcp://head:8786', or a blocking distributed.Client; "
            f"got {cluster!r:.80}."
        )


class Cluster:
    """The workers behind a client, for the length of one call."""

    def __init__(self, client: Any) -> None:
        self._client, self._lock = client, Lock()
        self._latest: tuple[bytes, Any] = (b"", None)
        self._threads(lambda: False)
        try:
            version = client.run_on_scheduler(resolve_name, VERSION)
        except (ImportError, AttributeError) as error:
            version = error
        check_version("The scheduler", version, resolve_name(VERSION))
        for address, version in client.run(resolve_name, VERSION, on_error="return").items():
            if not isinstance(version, OSError):  # it has just left
                check_version(f"The worker at {address}", version, resolve_name(VERSION))

    def close(self) -> None:
        self._latest = b"", None

    def map(self, work: Work[Any, Any], items: Sequence[Any], run: Run, advance: Advance) -> list[Any]:
        """The results in order, with None for those that had not come back when the run stopped."""
        results: list[Any] = [None] * len(items)
        if not (threads := self._threads(lambda: run.stopped)):
            return results
        size = min(math.ceil(len(items) / (TASKS_A_THREAD * len(threads))), MOST_IN_A_TASK)
        starts: dict[Any, int] = {}
        try:
            parcel = self._sent_once(packed(work))
            # Left alone, Dask would pile tasks on the worker that holds the parcel. Idle ones still steal.
            for start, worker in zip(range(0, len(items), size), cycle(threads)):
                if run.stopped:
                    break
                own = packed(items[start : start + size])
                batch = Parcel(own) if len(own) < PIECE_BYTES else self._sent(own)
                where = {"workers": [worker], "allow_other_workers": True, "pure": False}
                starts[self._client.submit(work_through, parcel, batch, resolve_name(VERSION), **where)] = (
                    start
                )
            for start, answer in self._answers(starts, run):
                found, progress = pickle.loads(answer)
                results[start : start + len(found)] = found
                advance(progress)
        finally:
            if unfinished := [future for future in starts if not future.done()]:
                with suppress(Exception):  # with no connection left, the scheduler cancels them itself
                    self._client.cancel(unfinished)
        return results

    def _answers(self, starts: dict[Any, int], run: Run) -> Iterator[tuple[int, bytes]]:
        """As they come. Of several errors, the earliest item's is raised, as it is on one machine."""
        from distributed import as_completed

        arrivals = as_completed(starts, loop=self._client.loop, with_results=True, raise_errors=False)
        awaited, checked = set(starts.values()), time.monotonic()
        errors: dict[int, BaseException] = {}
        while awaited and not (errors and min(errors) < min(awaited)):
            for future, answer in arrivals.next_batch(block=False):
                awaited.remove(starts[future])
                if isinstance(answer, bytes):
                    yield starts[future], answer
                else:
                    errors[starts[future]] = _as_error(answer)
            if run.stopped:
                break
            if time.monotonic() > checked + 1:
                self._threads(lambda: run.stopped)
                checked = time.monotonic()
            time.sleep(_POLL)
        if errors:
            raise errors[min(errors)]

    def _threads(self, is_stopped: Callable[[], bool]) -> list[str]:
        """A worker's address for each of its threads, with the workers taking turns."""
        deadline = time.monotonic() + PATIENCE
        while not is_stopped():
            try:
                if self._client.status != "running":
                    raise OSError(f"the client is {self._client.status}")
                counts = self._client.nthreads()
            except OSError as error:
                raise WhysoError(f"There is no connection to the cluster's scheduler: {error}.") from error
            if counts:
                turns = range(max(counts.values()))
                return [worker for turn in turns for worker, count in counts.items() if turn < count]
            if time.monotonic() > deadline:
                address = self._client.scheduler.address
                raise WhysoError(
                    f"The cluster has had no workers for {PATIENCE:g} s. Start one: dask worker {address}"
                )
            time.sleep(0.1)
        return []

    def _sent_once(self, content: bytes) -> Any:
        """Rounds of the same work, such as CGNN's, share one parcel."""
        digest = sha256(content).digest()
        with self._lock:
            if self._latest[0] != digest:
                self._latest = digest, self._sent(content)
            return self._latest[1]

    def _sent(self, content: bytes) -> Any:
        """As tasks, which the scheduler can run again. Scattered data would be lost with its worker."""
        pieces = [
            self._client.submit(bytes, content[start : start + PIECE_BYTES], pure=False)
            for start in range(0, len(content), PIECE_BYTES)
        ]
        return self._client.submit(Parcel, *pieces, pure=False)


def _as_error(answer: Any) -> BaseException:
    """A failed task gives its type, error and traceback; a cancelled one gives only an error."""
    from distributed import KilledWorker

    if not isinstance(answer, tuple):
        return WhysoError("The cluster dropped the work: its scheduler was stopped or restarted.")
    error: BaseException = answer[1]
    if isinstance(error, KilledWorker):
        return WhysoError(
            "One task ended every worker that tried it, most likely for lack of memory. "
            "Give the workers more memory, or fewer threads."
        )
    return error.with_traceback(answer[2])
