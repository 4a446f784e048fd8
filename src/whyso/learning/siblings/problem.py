"""Targets and siblings as numbers, in order of time."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]

OUTLIER = 5.0
"""Robust standard deviations past which a target's value is kept out of every fit."""


@dataclass(frozen=True)
class Problem:
    targets: Floats
    """Rows by targets, standardised, with zero in gaps."""
    weights: Floats
    """Like `targets`: inverse variances that average 1, and zero in gaps."""
    siblings: Floats
    """Rows by siblings, standardised. Gaps are NaN until they are mended."""
    barred: tuple[Places, ...]
    """For each target, the siblings that must not predict it."""
    protected: Floats
    """A column of ones, then the known causes of the signal, centred."""
    times: Floats
    reach: float
    """Half the width of the window that is left out."""
    lags: int
    seed: int

    def of(self, targets: Places) -> Self:
        barred = tuple(self.barred[at] for at in targets)
        return replace(
            self, targets=self.targets[:, targets], weights=self.weights[:, targets], barred=barred
        )

    def windows(self, rows: Places | slice = slice(None)) -> tuple[Places, Places]:
        """Among `rows`, where the window around each starts and where it stops."""
        times = self.times[rows]
        reach = self.reach + 4 * np.spacing(np.abs(times).max())  # rounding must not move the edge
        return times.searchsorted(times - reach, "left"), times.searchsorted(times + reach, "right")

    def own_terms(self, target: int) -> Floats:
        """The target's nearest values before and after each row's window. At an end, the other side's."""
        rows = np.flatnonzero(self.weights[:, target])
        starts, stops = (rows.searchsorted(ends)[:, None] for ends in self.windows())
        before, after = starts - 1 - np.arange(self.lags), stops + np.arange(self.lags)
        places = np.hstack([np.where(before < 0, after, before), np.where(after >= len(rows), before, after)])
        values: Floats = np.r_[0, self.targets[rows, target], 0][places.clip(-1, len(rows)) + 1]
        return values


class Fit(NamedTuple):
    systematics: Floats
    """For each row, from a fit that did not see the row's window. The level is arbitrary."""
    model: str
    ridge: float | None = None


def spread(values: Floats) -> Floats:
    """The standard deviation of each column of deviations from a centre, whatever its tails."""
    sample = np.abs(values[:: max(len(values) // 500, 1) | 1])
    # The upper quantile answers for coarse readings, most of which are equal.
    middle, upper = np.quantile(sample, [0.5, 0.8], axis=0)
    found = np.where(middle > 0.1 * upper, middle / 0.6745, upper / 1.2816)
    return np.asarray(np.where(found > 1e-9, found, np.sqrt((sample**2).mean(axis=0))).clip(1e-9))


def outlying(residuals: Floats, limit: float = OUTLIER) -> Flags:
    deviations = residuals - np.median(residuals, axis=0)
    flags: Flags = np.abs(deviations) > limit * spread(deviations)
    return flags


def capped_errors(residuals: Floats) -> Floats:
    """The mean square of each rival (first axis) over the rows (second), with outliers capped alike."""
    cap = np.min([OUTLIER * spread(own) for own in residuals], axis=0)
    errors: Floats = np.minimum(residuals**2, cap**2).mean(axis=1)
    return errors
