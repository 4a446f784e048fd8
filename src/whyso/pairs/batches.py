"""Many pairs at once: checked in order, then measured on threads or a cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from whyso.pairs.pair import Pair, Types, as_pair
from whyso.runtime.errors import DataError, WhysoError, whole_number
from whyso.runtime.progress import progress_bar
from whyso.runtime.running import Advance, Run
from whyso.tables.sources import is_pandas

R = TypeVar("R")


def as_pairs(pairs: Any, types: Types = None, seed: int = 0) -> dict[object, Pair]:
    """Check a list or dict of pairs. Each keeps its index or key, by which errors name it."""
    if isinstance(pairs, str | bytes) or is_pandas(pairs) or not isinstance(pairs, Iterable):
        raise DataError(f"The pairs must be a list or dict of (x, y); got {type(pairs).__name__}.")
    seed, checked = whole_number("seed", seed), {}
    for key, entry in pairs.items() if isinstance(pairs, Mapping) else enumerate(pairs):
        with naming(key):
            checked[key] = entry if isinstance(entry, Pair) else as_pair(*_two(entry), types, seed)
    return checked


def measure_each(
    measure: Callable[[Pair], R], pairs: Mapping[object, Pair], run: Run, progress: bool | None
) -> dict[object, R]:
    """The measures by key, without those of the pairs that the time limit cut off."""
    count = len(pairs)

    def measure_one(entry: tuple[object, Pair], _: Run, advance: Advance) -> R:
        with naming(entry[0]):
            measured = measure(entry[1])
        advance(1 / count)
        return measured

    with run, progress_bar("Measuring pairs", progress) as advance:
        found = run.call(lambda: run.spread_in_time(measure_one, list(pairs.items()), advance))
    return {key: measured for key, measured in zip(pairs, found, strict=True) if measured is not None}


@contextmanager
def naming(key: object) -> Iterator[None]:
    """Say which pair an error is about. A pair on its own has the key None."""
    try:
        yield
    except WhysoError as error:
        if key is None:
            raise
        raise type(error)(f"Pair {key!r}: {error}") from error


def _two(entry: Any) -> tuple[Any, Any]:
    try:
        x, y = (column for _, column in entry.items()) if is_pandas(entry) else entry
    except (TypeError, ValueError):
        raise DataError(f"Expected two columns, as (x, y); got {type(entry).__name__}.") from None
    return x, y
