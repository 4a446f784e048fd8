"""A filter under which a target's own slow signal counts for no more than its noise."""

import numpy as np
from scipy.linalg import solve_toeplitz

from whyso.learning.siblings.problem import Floats

NO_FILTER = np.ones(1)
_MOST_ORDER = 24


def whitener(residuals: Floats, damping: float = 0.0) -> Floats:
    """The taps of an autoregression. `damping` adds white noise, as a share of the variance, to weaken it."""
    order = min(_MOST_ORDER, len(residuals) // 40)
    centred = residuals - residuals.mean()
    if not order or not centred.any():
        return NO_FILTER
    # Tapering keeps the jump at the ends of a smooth series from passing for noise.
    ramp = np.minimum(np.arange(len(centred)), np.arange(len(centred))[::-1]) / (0.05 * len(centred))
    centred *= np.sin(np.pi / 2 * ramp.clip(max=1)) ** 2
    moments = np.correlate(np.r_[centred, np.zeros(order)], centred)
    moments[0] *= 1 + 1e-9 + damping
    taps = np.r_[1, -solve_toeplitz(moments[:-1], moments[1:])]
    return taps if taps @ moments < (0.98 - 2 * order / len(centred)) * moments[0] else NO_FILTER


def filtered(series: Floats, taps: Floats) -> Floats:
    """Each row of `series`, shorter by one less than the taps."""
    return series.copy() if len(taps) == 1 else np.array([np.convolve(own, taps, "valid") for own in series])
