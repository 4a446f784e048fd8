"""From the cells of a time column to numbers or dates."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from whyso.runtime.errors import DataError
from whyso.tables.kinds import Aside, typed_column
from whyso.tables.names import listing, words
from whyso.tables.parsing import parse_columns
from whyso.tables.sources import Cells

CALENDAR_PARTS = ("year", "quarter", "month", "day", "hour", "minute", "second")

_ISO = "Write the times as 2020-01-31 or 2020-01-31 14:30, or number the steps."
_RESPELLINGS = {
    r"(?i)^q([1-4])[- /]?(\d{4})$": r"\2Q\1",
    r"(?i)^(\d{4})[- /]q([1-4])$": r"\1Q\2",
    r"(?i)^(\d{4})[- ]?m(\d\d?)$": r"\1-\2",
    r"(?i)^(\d{4})-?w(\d\d)$": r"\1-W\2-1",
    r"^(\d{4})年(\d+)月(\d+)日": r"\1-\2-\3",
    r"^([\d-]{10})/[\d-]{10}$": r"\1",  # A weekly period.
}


class Reading(NamedTuple):
    """One way to read a time column. Gaps are NaN or NaT."""

    times: NDArray[Any]
    """Numbers, or dates in universal time."""
    days: NDArray[Any] | None = None
    """The dates on the local calendar."""
    order: str = ""
    """Whether the day or the month was taken to come first, where either could."""


def readings(columns: Mapping[str, Cells]) -> list[Reading]:
    """The times that one column gives, or several together. There are two if day and month could swap."""
    parsed = parse_columns(columns, {})[0]
    name, cells = next(iter(parsed.items()))
    if len(parsed) > 1:
        return _from_parts(parsed)
    if isinstance(cells, np.ndarray):
        return [_from_numbers(name, cells)]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return [_dated(cells.to_pandas())]
    if pa.types.is_nested(cells.type):
        raise DataError(f"Column {name!r} holds {cells.type}, which is no time. {_ISO}")
    if pa.types.is_dictionary(cells.type):
        return readings({name: cells.cast(cells.type.value_type).cast(pa.large_string())})
    return _from_text(name, cells.cast(pa.large_string()).to_pandas())


def _dated(dates: Any, order: str = "") -> Reading:
    index = pd.DatetimeIndex(dates)
    universal = index.tz_convert(None) if index.tz else index
    return Reading(universal.to_numpy(), index.tz_localize(None).to_numpy().astype("M8[D]"), order)


def _from_numbers(name: str, numbers: NDArray[Any]) -> Reading:
    if numbers.dtype.kind == "b" or np.isinf(numbers).any():
        raise DataError(f"Column {name!r} holds truth values or infinity, which are no times. {_ISO}")
    present = numbers[numbers == numbers]
    if not len(present) or np.any(present % 1):
        return Reading(numbers)
    least, most = present.min(), present.max()
    for layout, digits in (("%Y%m", 2), ("%Y%m%d", 4), ("%Y%m%d%H", 6), ("%Y%m%d%H%M", 8)):
        if 1700 * 10**digits < least <= most < 2200 * 10**digits:
            text = pd.Series(numbers).astype("Int64").astype("str")
            dates = pd.to_datetime(text, format=layout, errors="coerce")
            if dates.count() == len(present):
                return _dated(dates)
    if 10_000 < least <= most < 80_000 and typed_column(name, numbers, None) is Aside.DATE:
        return _dated(pd.to_datetime(numbers, unit="D", origin="1899-12-30"))
    return Reading(numbers)


def _from_parts(parts: Mapping[str, Cells]) -> list[Reading]:
    """Year, month and so on in columns of their own, or a date beside a time of day."""
    named = {words(name): cells for name, cells in parts.items()}
    names = listing(list(parts))
    if "year" in named and all(n in CALENDAR_PARTS and isinstance(c, np.ndarray) for n, c in named.items()):
        first_month = 3 * named.pop("quarter", 1) - 2
        dates = pd.to_datetime(pd.DataFrame({"month": first_month, "day": 1} | named), errors="coerce")
        if (wrong := dates.isna() & pd.DataFrame(named).notna().all(axis=1)).any():
            raise DataError(f"Columns {names} make no date in row {wrong.argmax() + 1:,}. Correct it.")
        return [_dated(dates)]
    texts = [pa.array(cells).cast(pa.large_string()).to_pandas() for cells in parts.values()]
    return _from_text(" ".join(parts), texts[0].str.cat(texts[1:], sep=" "))


def _from_text(name: str, written: Any) -> list[Reading]:
    text = written
    for pattern, spelling in _RESPELLINGS.items():
        if text.dropna()[:1].str.match(pattern).any():
            text = text.str.replace(pattern, spelling, regex=True)
    if text.dropna().str.match(r"\d{1,2}:\d\d").all():
        return [_dated(_past_midnight(_parsed(name, "2000-01-01 " + text, written, False)))]
    if not text.str.match(pair := r"^(?:[^\W\d]+,? )?(\d{1,2})([-/.]) ?(\d{1,2})[-/.]").any():
        return [_dated(_parsed(name, text, written, False))]
    first, mark, second = (column for _, column in text.str.extract(pair).items())
    shows_day_first, shows_month_first = first.astype(float) > 12, second.astype(float) > 12
    if shows_day_first.any() and shows_month_first.any():
        one, other = shows_day_first.argmax(), shows_month_first.argmax()
        raise DataError(
            f"Column {name!r} puts the day first in row {one + 1:,} ({written[one]!r}) and the month first "
            f"in row {other + 1:,} ({written[other]!r}). {_ISO}"
        )
    if shows_day_first.any() or shows_month_first.any() or (mark == ".").any():
        return [_dated(_parsed(name, text, written, not shows_month_first.any()))]
    return [_dated(_parsed(name, text, written, order == "day"), order) for order in ("day", "month")]


def _parsed(name: str, text: Any, written: Any, day_first: bool) -> Any:
    """The dates, by the quick fixed layouts first and then cell by cell."""
    example = next(iter(text.dropna()), "")
    dates = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]")
    with warnings.catch_warnings(action="ignore"):
        guessed = guess_datetime_format(example, dayfirst=day_first)
        for layout in filter(None, ["ISO8601", "%G-W%V-%u", "%b-%y", "%b %y", guessed, "mixed"]):
            left = text[dates.isna() & text.notna()]
            how: dict[str, Any] = {"format": layout, "dayfirst": day_first, "errors": "coerce", "utc": True}
            if layout == "mixed" or pd.to_datetime(left[:20], **how).notna().any():
                dates[left.index] = pd.to_datetime(left, **how).dt.as_unit("us")
    # A month or a weekday alone is given the year 1.
    if (wrong := text.notna() & ~(dates.dt.year > 1)).any():
        row = wrong.argmax()
        raise DataError(
            f"Column {name!r} has {written[row][:60]!r} in row {row + 1:,}, which is no time. {_ISO}"
        )
    return dates


def _past_midnight(clock: Any) -> Any:
    """Times of day in the order written, with a new day wherever the clock starts again."""
    changes = clock.diff()
    if (changes < pd.Timedelta(0)).mean() > 0.2:
        return clock
    return clock + pd.to_timedelta((changes < pd.Timedelta(hours=-12)).cumsum(), unit="D")
