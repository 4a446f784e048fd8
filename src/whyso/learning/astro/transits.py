"""The search for transits, from whatever form the light curve comes in."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from whyso.display.plotting import Numbers
from whyso.learning.astro import require_astropy
from whyso.learning.astro.boxes import LONGEST_DIP, period_grid
from whyso.learning.astro.candidates import Transits, tabulated
from whyso.learning.astro.curve import LightCurve
from whyso.learning.astro.light_curve import light_curve
from whyso.learning.astro.missions import FEWEST_CADENCES, is_fits
from whyso.learning.astro.noise import cadence_of, spread
from whyso.learning.astro.search import Search
from whyso.runtime.errors import DataError, OptionError, positive_number, suggestion, whole_number
from whyso.runtime.files import PathLike
from whyso.runtime.running import Run
from whyso.tables.checking import named_cells
from whyso.tables.moments import readings
from whyso.tables.names import listing
from whyso.tables.sources import as_cells

_DATES = "The times are dates, so epochs are Modified Julian Dates."


def transits(
    t: Any,
    flux: Any = None,
    errors: Any = None,
    *,
    time: str | None = None,
    siblings: PathLike | Iterable[PathLike] = (),
    threshold: float = 7.1,
    min_period: float = 0.5,
    max_period: float | None = None,
    max_candidates: int = 8,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
    time_limit: float | None = None,
) -> Transits:
    """A table of the dips whose signal-to-noise ratio reaches `threshold`, best first.

    Give times in days with `flux` in any unit; or a `LightCurve`; or a FITS file, with the files of other
    stars as `siblings`; or a table, whose columns `time`, `flux` and `errors` then name.
    """
    require_astropy()
    threshold, most = (
        positive_number("threshold", threshold),
        whole_number("max_candidates", max_candidates, 1),
    )
    shortest = positive_number("min_period", min_period)
    longest = math.inf if max_period is None else positive_number("max_period", max_period)
    if longest <= shortest:
        raise OptionError(f"max_period must be above min_period, {shortest:g}; got {longest:g}.")
    if isinstance(t, str | os.PathLike) and os.path.isdir(t):
        raise OptionError(
            f"{t} is a folder. Name the star's own file first, and then the folder of the others."
        )
    if is_fits(t):
        t = light_curve(t, siblings, seed=seed)
    elif siblings:
        raise OptionError(
            "siblings go with a FITS file. For a table, clean the flux with whyso.denoise first."
        )
    curve = t if isinstance(t, LightCurve) else None
    remarks: list[str] = []
    if curve is None:
        columns = _columns(t, time, flux, errors, remarks)
    elif any(option is not None for option in (time, flux, errors)):
        raise OptionError("A FITS file or light curve has its own time, flux and errors; leave them out.")
    else:
        columns = [curve.time, curve.raw, curve.errors]
    rows, weights, notes = _usable(*columns)
    when, values = columns[0][rows], columns[1][rows]
    level = float(np.median(values))
    is_relative = level > 2 * spread(values) and level > 0
    if not is_relative:
        notes.append("The flux is not clearly above 0, so depths are in its own unit, not relative.")
    unit = level if is_relative else float(np.ptp(values)) or 1.0
    systematics = np.empty((len(rows), 0)) if curve is None else curve.patterns[rows]
    grid = period_grid(when, cadence_of(when), shortest, longest)
    with Run(jobs, time_limit) as run:
        search = Search(when, (values - level) / unit, weights, systematics)
        if np.ptp(values) > 0:
            run.call(lambda: search.find(grid, threshold, most, run, progress))
        found = [own for own in search.measure(is_relative) if own.snr >= threshold]
    if not is_relative:
        found = [own._replace(depth=own.depth * unit, flat=1 + (own.flat - 1) * unit) for own in found]
    notes = [*(curve.notes if curve else ()), *remarks, *notes, *search.notes]
    shown = values / level if is_relative else values
    return tabulated(found, when, shown, is_relative, curve, threshold, notes)


def _columns(data: Any, time: str | None, flux: Any, errors: Any, notes: list[str]) -> list[Numbers]:
    from astropy.units import LogUnit, mag

    if flux is not None and not isinstance(flux, str):
        given = {"t": data, "flux": flux, "errors": errors}
    else:
        if flux is None and getattr(data, "ndim", 2) == 1:
            raise OptionError("transits needs the flux beside the times.")
        table = named_cells(data, None)[0]
        names = [_named(table, "time", time), _named(table, "flux", flux)]
        given = {name: table[name] for name in names}
        if len(given) < 2:
            raise OptionError(f"time and flux must name different columns; both are {names[0]!r}.")
        given["the errors"] = table[_named(table, "errors", errors)] if isinstance(errors, str) else errors
    clock, light, _ = given
    given[clock] = _days(clock, given[clock], notes)
    if isinstance(unit := getattr(given[light], "unit", None), LogUnit) or unit == mag:
        raise DataError(
            "The flux is in magnitudes, in which a dip points up. Give 10 ** (-0.4 * magnitudes)."
        )
    when, values, sizes = (_numbers(name, 1.0 if own is None else own) for name, own in given.items())
    if when.ndim != 1 or values.shape != when.shape or sizes.shape not in ((), when.shape):
        shapes = ", ".join(str(own.shape) for own in (when, values, sizes) if own.shape)
        raise DataError(
            f"The times, flux and errors must be series of one length; their shapes are {shapes}."
        )
    return [when, values, np.broadcast_to(sizes, when.shape)]


def _named(table: dict[str, Any], role: str, name: str | None) -> str:
    match = name or next((own for own in table if own.casefold() == role), role)
    if match not in table:
        hint = suggestion(match, table) or f" It has {listing(list(table), 12)}."
        raise OptionError(f"The table has no column {match!r}.{hint} Name the right one as {role}.")
    return match


def _days(name: str, times: Any, notes: list[str]) -> Any:
    """Dates and astropy's times and quantities, in days. Plain numbers pass."""
    from astropy.time import Time, TimeDelta
    from astropy.units import Quantity, day

    if isinstance(times, Time):
        is_counted = np.asarray(times.value).dtype.kind == "f" and times.format in (
            "jd",
            "mjd",
            "bkjd",
            "btjd",
        )
        notes += [_DATES] * (not is_counted)
        return times.value if is_counted else times.mjd
    if isinstance(times, TimeDelta) or (isinstance(times, Quantity) and times.unit.is_equivalent(day)):
        return times.to_value(day)
    with suppress(TypeError, ValueError, DataError):
        if (kind := np.asarray(times).dtype.kind) in "biufm":
            return np.asarray(times) / np.timedelta64(1, "D") if kind == "m" else times
        dates, *others = (reading.times for reading in readings({name: as_cells(name, times)}))
        if dates.dtype.kind == "M" and not others:
            notes.append(_DATES)
            return (dates - np.datetime64("1858-11-17")) / np.timedelta64(1, "D")
    return times


def _numbers(name: str, values: Any) -> Numbers:
    try:
        if np.asarray(values).dtype.kind in "mM":
            raise TypeError
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise DataError(f"{name} must hold numbers, with times counted in days.") from None
    if np.isinf(numbers).any():
        raise DataError(f"{name} is infinite in row {np.flatnonzero(np.isinf(numbers))[0] + 1}.")
    return np.where(getattr(values, "mask", False), np.nan, numbers) if np.ma.is_masked(values) else numbers


def _usable(time: Numbers, flux: Numbers, errors: Numbers) -> tuple[Any, Numbers, list[str]]:
    """The complete rows in order of time, their relative weights, and notes."""
    rows = np.flatnonzero(np.isfinite(time + flux + errors))
    rows = rows[np.lexsort((flux[rows], time[rows]))]
    if (count := len(np.unique(time[rows]))) < FEWEST_CADENCES:
        raise DataError(f"A search needs flux at {FEWEST_CADENCES} different times; there are {count}.")
    if (errors[rows] <= 0).any():
        raise DataError(f"Errors must be above 0; row {rows[errors[rows] <= 0].min() + 1} is not.")
    if (cadence := cadence_of(time[rows])) > LONGEST_DIP / 3:
        raise DataError(
            f"The times are {cadence:g} apart, but they must be in days, and at most "
            f"{LONGEST_DIP / 3:g} apart to show a transit."
        )
    notes = [f"{len(time) - len(rows):,} rows with gaps are left out."] * (len(rows) < len(time))
    return rows, np.minimum(np.median(errors[rows]) / errors[rows], 30) ** 2, notes
