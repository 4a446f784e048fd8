"""Measures of a light curve's noise."""

import numpy as np

from whyso.display.plotting import Numbers

TRANSIT_DAYS = 6.5 / 24


def spread(values: Numbers) -> float:
    """The standard deviation of the normal bulk."""
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def point_noise(flux: Numbers) -> float:
    """From second differences, which slow changes hardly reach."""
    return spread(np.diff(flux, 2)) / 6**0.5


def cadence_of(time: Numbers) -> float:
    steps = np.diff(time)
    return float(np.median(steps[steps > 0]))


def scatter(time: Numbers, flux: Numbers) -> float:
    """The standard deviation of the running mean over 6.5 hours, in parts per million of a relative flux."""
    width = int(np.clip(round(TRANSIT_DAYS / cadence_of(time)), 1, len(time) // 2))
    sums = np.r_[0, np.cumsum(flux - 1)]
    return float(1e6 * np.std(sums[width:] - sums[:-width]) / width)
