"""What a cluster's worker does with a task."""

import pickle
from pkgutil import resolve_name
from threading import Event, Lock, Thread
from typing import Any

from whyso.runtime.errors import OptionError
from whyso.runtime.running import Run, Stopped

VERSION = "whyso:__version__"
"""For `resolve_name`, which a machine has even if it lacks whyso."""
_POLL = 0.1


def packed(content: object) -> bytes:
    """Functions and classes that a worker could not import travel as their code."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(content))
    except (pickle.PicklingError, TypeError) as error:
        raise OptionError(f"A method or learner must be picklable to run on a cluster: {error}.") from error


class Parcel:
    """Bytes between machines, which each worker unpacks once for all of its tasks."""

    def __init__(self, *pieces: bytes) -> None:
        self._packed, self._lock = b"".join(pieces), Lock()
        self._content: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._packed,)

    def __sizeof__(self) -> int:
        return len(self._packed)

    def opened(self) -> Any:
        with self._lock:
            if self._content is None:
                try:
                    self._content = pickle.loads(self._packed)
                except ImportError as error:
                    raise OptionError(f"A worker lacks a package that this work needs: {error}.") from error
            return self._content


def check_version(machine: str, found: object, wanted: str) -> None:
    if found != wanted:
        has = f"has whyso {found}" if isinstance(found, str) else f"cannot import whyso ({found})"
        raise OptionError(f"{machine} {has}. Install whyso {wanted} on every machine, as it is on this one.")


def work_through(work: Parcel, items: Parcel, version: str) -> bytes:
    """The results, and the progress that they stand for."""
    from distributed import Reschedule, get_worker

    worker = get_worker()
    check_version(f"The worker at {worker.address}", resolve_name(VERSION), version)  # it may have come late
    task, is_over = worker.state.tasks[worker.get_current_task()], Event()

    def watch(run: Run) -> None:
        """Dask cannot stop a running task, but marks it. That also happens when the caller is killed."""
        while not is_over.wait(_POLL):
            if task.state == "cancelled":
                run.stop()

    function, shares = work.opened(), [0.0]
    with Run(1) as run:
        Thread(target=watch, args=(run,), daemon=True).start()
        try:
            results = [function(item, run, shares.append) for item in items.opened() if not run.stopped]
            run.check()
        except Stopped:
            raise Reschedule from None  # Dask may want it after all, and must not get half an answer
        finally:
            is_over.set()
    return packed((results, sum(shares)))
