"""From times to whole steps: the length of a step, the steps that are missing, and times that fit none."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.runtime.errors import DataError
from whyso.tables.moments import Reading

_JITTER = 0.2
"""The share of a step by which an interval may be off. It covers short months and changes of the clock."""
_LONG_GAP = 3.5
"""After this many steps, the series may start again at any time."""
_FEWEST_SINGLE_STEPS = 1 / 3
_DAY = 86_400.0
_SPANS = {"year": 365.25 * _DAY, "quarter": 91.3 * _DAY, "month": 30.44 * _DAY, "week": 7 * _DAY, "day": _DAY}
_SPANS |= {"hour": 3600.0, "minute": 60.0, "second": 1.0}


class RepeatedTimeError(DataError):
    """Two rows of one unit have the same time."""


class Spacing(NamedTuple):
    rows: NDArray[np.intp]
    """The rows that have a time, sorted by unit and then by time."""
    steps: NDArray[np.int64]
    step: str
    """The length of a step, such as "1 day"."""
    missing: int


def spacing(label: str, reading: Reading, units: NDArray[np.intp], quote: Callable[[int], str]) -> Spacing:
    """The step of each row. `label` names the time column, and `quote` gives a row's time as written."""
    timed = np.flatnonzero(reading.times == reading.times)
    if not len(timed):
        raise DataError(f"{label} is empty, so it gives no time.")
    rows = timed[np.lexsort((reading.times[timed], units[timed]))]
    times = reading.times[rows] - reading.times[rows].min()
    is_dated = reading.days is not None
    elapsed = times / np.timedelta64(1, "s") if is_dated else times.astype(float)
    follows = np.r_[False, np.diff(units[rows]) == 0]
    intervals = np.diff(elapsed, prepend=0.0)

    def between(at: int) -> str:
        one, other = rows[at - 1], rows[at]
        return f"{quote(one)} in row {one + 1:,} and {quote(other)} in row {other + 1:,}"

    if (repeats := follows & (intervals == 0)).any():
        raise RepeatedTimeError(
            f"{label} repeats a time: {between(int(repeats.argmax()))} ({repeats.sum():,} in all)."
        )
    if not follows.any():
        raise DataError("No unit has more than one row, so nothing is seen over time. Check --unit.")
    step = _usual(intervals[follows])
    length = _length(step, is_dated)
    working = _working_days(reading.days[rows]) if reading.days is not None and length == "1 day" else None
    if working is not None:
        elapsed, step, length = working, 1.0, "1 working day"
        intervals = np.diff(elapsed, prepend=0.0)
    ratios = intervals / step
    counts = np.rint(ratios)
    is_off = follows & ((counts < 1) | ((np.abs(ratios - counts) > _JITTER) & (ratios < _LONG_GAP)))
    if is_off.any() or np.mean(counts[follows] == 1) < _FEWEST_SINGLE_STEPS:
        at = int((is_off if is_off.any() else follows & (counts > 1)).argmax())
        raise DataError(
            f"{label} is not evenly spaced: a step seems to be {length}, but {between(at)} are "
            f"{ratios[at]:.3g} steps apart. Resample the rows to even times, or number them in a column and "
            "give that as --time."
        )
    # Counting each interval by itself keeps rounding errors from adding up.
    counted = np.cumsum(np.where(follows, counts, 0))
    starts = np.flatnonzero(~follows)
    steps = counted + (np.rint(elapsed[starts] / step) - counted[starts])[np.cumsum(~follows) - 1]
    return Spacing(rows, steps.astype(np.int64), length, int(np.sum(counts[follows] - 1)))


def _usual(intervals: NDArray[np.float64]) -> float:
    """The length of the shortest interval that is common."""
    rough = np.quantile(intervals, 0.25, method="lower")
    near = intervals[(intervals > rough / 1.5) & (intervals < rough * 1.5)]
    middle = np.quantile(near, 0.5, method="lower")
    return float(near[np.abs(near / middle - 1) <= _JITTER].mean())


def _working_days(days: NDArray[Any]) -> NDArray[np.float64] | None:
    """The days counted without a weekend, if there is one that never has a row."""
    weekdays = (days.astype(np.int64) + 3) % 7
    is_worked = np.bincount(weekdays, minlength=7) > 0
    if not 5 <= is_worked.sum() < 7 or len(np.unique(days)) < 15:
        return None
    return np.asarray(np.busday_count(days.min(), days, weekmask=is_worked.tolist()), dtype=float)


def _length(step: float, is_dated: bool) -> str:
    if not is_dated:
        return f"{step:.4g}" if step < 1000 else f"{step:,.0f}"
    for name, span in _SPANS.items():
        count = round(step / span)
        if count and abs(step / span - count) < 0.03 and (name != "month" or step % _SPANS["week"]):
            return f"{count} {name}{'s' * (count > 1)}"
    return f"{step:.3g} seconds"
