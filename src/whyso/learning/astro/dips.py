"""The shape of a transit, and its best fit to a series."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from whyso.display.plotting import Numbers
from whyso.learning.astro.trend import Fit, Flags

_FINER_SHAPE = 8.0
"""The fall in chi-squared that sloping sides or a round floor must bring, since they add to the depth."""


class Dip(NamedTuple):
    period: float
    """NaN for a single dip."""
    epoch: float
    duration: float
    """Between the middles of ingress and egress."""
    ingress: float
    darkening: float = 0.0
    """The linear coefficient of limb darkening, which rounds the floor."""

    @property
    def repeats(self) -> bool:
        return not math.isnan(self.period)

    def turns(self, time: Numbers) -> Numbers:
        """The number of the nearest transit."""
        return np.round((time - self.epoch) / self.period) if self.repeats else np.zeros(len(time))

    def offsets(self, time: Numbers) -> Numbers:
        return time - self.epoch - (self.turns(time) * self.period if self.repeats else 0)

    def shape(self, time: Numbers) -> Numbers:
        """−1 at the centre of a transit and 0 outside."""
        away = np.abs(self.offsets(time))
        covered = np.clip((self.duration / 2 - away) / min(self.ingress, self.duration) + 0.5, 0, 1)
        if self.darkening:
            radius = np.minimum(2 * away / (self.duration + self.ingress), 1)
            covered *= 1 - self.darkening * (1 - np.sqrt(1 - radius**2))
        return -covered

    def covers(self, time: Numbers) -> Flags:
        """With a margin for the wings."""
        return np.abs(self.offsets(time)) < 0.65 * self.duration + self.ingress


def timed(fit: Fit, time: Numbers, dip: Dip, tries: int = 70) -> tuple[float, Dip]:
    """The dip at its best epoch, duration and period, after its signal-to-noise ratio there."""
    turns = dip.turns(time)
    middle = dip.epoch + (round(turns.mean()) * dip.period if dip.repeats else 0)

    def moved(by: Numbers) -> Dip:
        period = dip.period + by[-1] * dip.duration / max(np.ptp(turns), 1)
        duration = np.fmin(dip.duration * np.exp(np.clip(by[1], -1.2, 1.2)), period / 4)
        duration = max(duration, 1.4 * fit.trend.splines.cadence)  # a shorter box picks out stray cadences
        return dip._replace(period=period, epoch=middle + by[0] * dip.duration, duration=float(duration))

    count = 2 + dip.repeats
    size = min(0.25, max(dip.ingress / dip.duration, 0.03))
    best = minimize(
        lambda by: -fit.measure(moved(by).shape(time))[1],
        np.zeros(count),
        method="Nelder-Mead",
        options={"initial_simplex": size * np.eye(count + 1, count, -1), "maxfev": tries, "xatol": 1e-3},
    )
    return -float(best.fun), moved(best.x)


def shaped(fit: Fit, time: Numbers, dip: Dip, cadence: float) -> Dip:
    """A box, smeared by the exposure or not, unless the data ask for a rounder shape."""
    smeared = timed(fit, time, dip._replace(ingress=cadence, darkening=0))
    sharp = timed(
        fit,
        time,
        timed(fit, time, smeared[1]._replace(ingress=cadence / 3))[1]._replace(ingress=cadence / 30),
    )
    snr, box = max(smeared, sharp, key=lambda pair: pair[0])
    rounder = (
        timed(
            fit,
            time,
            smeared[1]._replace(ingress=max(share * box.duration, cadence), darkening=darkening),
            45,
        )
        for share, darkening in ((0.1, 0.0), (0.25, 0.0), (0.5, 0.0), (1.0, 0.0), (0.1, 0.6), (0.25, 0.6))
    )
    finer, curved = max(rounder, key=lambda pair: pair[0])
    return curved if finer**2 - snr**2 > _FINER_SHAPE else box
