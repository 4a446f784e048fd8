"""First guesses: astropy's box least squares for dips that repeat, and a sliding box for a single one."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from whyso.display.plotting import Numbers
from whyso.learning.astro.dips import Dip
from whyso.learning.astro.noise import spread
from whyso.learning.astro.trend import Fit
from whyso.runtime.errors import LimitError
from whyso.runtime.running import Run

LONGEST_DIP = 0.75
_SHORTEST_DIP = 0.03
_SUNLIKE = 0.075
"""Days that a transit of the Sun lasts at a period of one day. It grows as the period's cube root."""
_MOST_WORK = 1e11
_PIECE_WORK = 2e7


class Band(NamedTuple):
    periods: Numbers
    durations: Numbers


def period_grid(time: Numbers, cadence: float, shortest: float, longest: float) -> list[Band]:
    """From one period to the next, the last transit moves by a third of a Sun-like duration."""
    span = float(np.ptp(time))
    shortest, longest = max(shortest, 8 * cadence), min(longest, span)
    if shortest >= longest:
        return []
    step = _SUNLIKE / (9 * span)
    count = math.ceil((longest ** (1 / 3) - shortest ** (1 / 3)) / (shortest * longest) ** (1 / 3) / step)
    cadences = min(len(time), len(time) * cadence / (_SHORTEST_DIP / 3))
    if count * cadences > _MOST_WORK:
        raise LimitError(
            f"Searching {count:,} periods over {span:,.0f} days is past the limit of {_MOST_WORK:.0e} "
            "periods times cadences. Raise min_period, or search a part. The times must be in days."
        )
    periods = np.linspace(shortest ** (-1 / 3), longest ** (-1 / 3), count + 1) ** -3
    octaves = np.split(periods, np.flatnonzero(np.diff(np.floor(np.log2(periods / periods[0])))) + 1)
    bands = []
    for octave in octaves:
        usual = _SUNLIKE * np.median(octave) ** (1 / 3)
        least = max(0.3 * usual, _SHORTEST_DIP, cadence)
        durations = _ladder(least, max(least, min(3 * usual, octave[0] / 6, LONGEST_DIP)))
        pieces = math.ceil(len(octave) * cadences / _PIECE_WORK)
        bands += [Band(piece, durations) for piece in np.array_split(octave, min(pieces, len(octave)))]
    return bands


def repeating(
    fit: Fit, time: Numbers, cadence: float, grid: list[Band], run: Run, advance: Callable[[float], None]
) -> list[Dip]:
    """The best box of each band of periods."""
    from astropy.timeseries import BoxLeastSquares

    # Short cadences are binned, since the shortest box does not resolve them.
    bins = np.unique(np.floor((time - time[0]) / (_SHORTEST_DIP / 3)), return_inverse=True)[1]
    weights = np.bincount(bins, fit.weights)
    seen = weights > 0
    when, flux = (np.bincount(bins, fit.weights * own)[seen] / weights[seen] for own in (time, fit.residuals))
    model = BoxLeastSquares(when, flux / fit.noise, weights[seen] ** -0.5)

    def best(band: Band) -> Dip:
        run.check()
        found = model.power(band.periods, band.durations, objective="snr", oversample=3)
        at = np.argmax(np.nan_to_num(found.power, posinf=0))
        advance(1 / len(grid))
        duration = max(float(found.duration[at]), float(band.durations[0]))
        return Dip(float(band.periods[at]), float(found.transit_time[at]), duration, cadence)

    return run.map(best, grid)


def single(fit: Fit, time: Numbers, cadence: float) -> list[Dip]:
    """The deepest place for a box of each duration."""
    dips = []
    for duration in _ladder(max(_SHORTEST_DIP, 3 * cadence), max(LONGEST_DIP, 3 * cadence)):
        sums, weights = (_sliding(time, own, duration) for own in (fit.weights * fit.residuals, fit.weights))
        at = np.argmin(sums / np.sqrt(np.maximum(weights, 1e-9)))
        dips.append(Dip(math.nan, float(time[at]), float(duration), cadence))
    return dips


def edge_to_edge(fit: Fit, time: Numbers, dip: Dip) -> Dip:
    """The dip stretched from the steepest fall near it to the steepest rise.

    A trend that sags into a deep dip leaves only its edges, of which a first guess may hold just one.
    """
    offsets = dip.offsets(time)
    near = np.flatnonzero(np.abs(offsets) < np.fmin(1.3 * LONGEST_DIP, dip.period / 4))
    near = near[np.argsort(offsets[near])]
    if len(near) < 3:
        return dip
    sums = np.cumsum((fit.weights * fit.residuals)[near])
    last = int(np.argmax(np.maximum.accumulate(sums) - sums))
    first = min(int(np.argmax(sums[: last + 1])) + 1, last)
    start, end = offsets[near[[first, last]]].tolist()
    duration = end - start + dip.ingress / len(np.unique(dip.turns(time)))
    return dip._replace(epoch=dip.epoch + (start + end) / 2, duration=duration)


def redness(fit: Fit, time: Numbers, dip: Dip) -> float:
    """The scatter of such boxes, slid along the quiet cadences, over what the fit expects. At least 1."""
    weights = _sliding(time, fit.quiet, dip.duration)
    full = (fit.quiet > 0) & (weights > 0.5 * np.median(weights[fit.quiet > 0]))
    scores = _sliding(time, fit.calm, dip.duration)[full] / np.sqrt(weights[full])
    places = time[full][np.linspace(0, len(scores) - 1, 11).astype(int)[1:-1]]
    boxes = (np.abs(time[:, None] - places) <= dip.duration / 2).astype(float)
    kept = fit.weights @ (boxes * fit.trend.residuals(boxes)) / (fit.weights @ boxes)
    excess = spread(scores) / (fit.noise * np.sqrt(max(np.median(kept), 1e-6)))
    return max(float(excess), 1.0)


def _sliding(time: Numbers, values: Numbers, duration: float) -> Numbers:
    sums = np.r_[0, np.cumsum(values)]
    ends = np.searchsorted(time, time + duration / 2, "right")
    return np.asarray(sums[ends] - sums[np.searchsorted(time, time - duration / 2)])


def _ladder(least: float, most: float) -> Numbers:
    return np.geomspace(least, most, 1 + math.ceil(math.log(most / least, 1.45)))
