"""Directions from skew, which blurring and Gaussian errors of measurement leave intact.

A cause's skew reaches its effect diluted (Hyvärinen and Smith 2013): if x -> y, the mean of x²y is larger
than that of xy², once both are turned to lean the positive way.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from whyso.discovery.series.survey import FullFit, log_bayes_factors
from whyso.regression.vectors import Doubles

UPWARD = 0.15
"""Activity mostly bursts upwards, and a sensor that saturates hides about this much of its skew."""
TYPICAL_SKEW = 0.3
TYPICAL_LEAD = 0.1
"""For each row, in units of its own noise."""
LEAST_EVIDENCE = -1.5
"""Skew is used unless the rows speak against there being any by more nats than this."""
LEAST_LEAD = 0.2
FEWEST_ROWS = 20
REACH = 3.0
"""Values are softly held within this many deviations, so that one spike cannot decide."""
_GAUSSIAN_VARIANCE = 3.3
"""Of the skew of one softened row."""


@dataclass(frozen=True, eq=False)
class Skews:
    leanings: Doubles
    """By variable, from -1 to 1: how sure it is to lean either way."""
    inflation: float
    """How many rows count as one, because of the series' memory."""
    doubt: float = 0.0
    """The chance that the series are symmetric after all."""

    @classmethod
    def of(cls, values: Doubles, fit: FullFit) -> "Skews | None":
        """None if the series look symmetric."""
        count = len(fit.order)
        memory = min(float(np.mean(np.abs(fit.correlation.diagonal(count)[:count]) ** 3)), 0.999)
        inflation = (1 + memory) / (1 - memory)
        if (rows := fit.rows / inflation) < FEWEST_ROWS:
            return None
        skews, error = (_softened(values[:count]) ** 3).mean(axis=1), _GAUSSIAN_VARIANCE / rows
        # One short series says little, so each skew is drawn towards their mean as far as they agree.
        spread = max(skews.var() - error * (1 + 2 / math.sqrt(count)), 0)
        trust = spread / (spread + error)
        expected = skews.mean() + trust * (skews - skews.mean()) + UPWARD
        found = cls(np.tanh(expected / np.sqrt(error * (trust + (1 - trust) / count))), inflation)

        leads = np.array([found.lead(values, x, y) for x, y in fit.linked_within_a_step()])
        shared = log_bayes_factors(skews.mean() / np.sqrt(error / count), TYPICAL_SKEW**2 * count / error)
        apart = log_bayes_factors(skews / math.sqrt(error), TYPICAL_SKEW**2 / error).sum()
        evidence = max(float(shared), float(apart)) + log_bayes_factors(leads, TYPICAL_LEAD**2 * rows).sum()
        return replace(found, doubt=float(expit(-evidence))) if evidence > LEAST_EVIDENCE else None

    def least_lead(self, share: float) -> float:
        """Subsamples share the main search's luck, so in doubt they abstain rather than make it look sure."""
        return LEAST_LEAD + self.doubt * (0.3 if share == 1 else 2.0)

    def lead(self, values: Doubles, x: int, y: int) -> float:
        """In standard errors: above zero if x -> y."""
        one, other = _softened(values[[x, y]])
        parts = self.leanings[x] * (one**2 - 1) * other - self.leanings[y] * (other**2 - 1) * one
        ratio = np.sign(one @ other) * parts.mean() / max(parts.std(), 1e-12)
        return float(ratio * math.sqrt(len(parts) / self.inflation))


def _softened(values: Doubles) -> Doubles:
    soft = np.tanh(values / REACH)
    soft -= soft.mean(axis=1, keepdims=True)
    return np.asarray(soft / np.maximum(soft.std(axis=1, keepdims=True), 1e-12))
