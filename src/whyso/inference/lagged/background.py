"""What moves a variable apart from its causes: the level of its unit, a trend and seasons.

Left out, they would pass for long memory, and a response would last too long.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.inference.reweighting import Doubles

MOST_WAVES = 8
FEWEST_CYCLES = 3
_TREND_F = 20.0
"""A random walk seems to have a trend far more often than the F distribution says, but seldom this much."""
_NEIGHBOURS = 25


class Background(NamedTuple):
    """Further causes of one variable. Its mechanism weighs them, so its band allows for the doubt in them."""

    levels: Doubles
    """By direction and unit: how the units differ in the means of the variable and its causes."""
    has_trend: bool
    frequencies: Doubles
    """In cycles a step."""

    def at(self, units: NDArray[Any], steps: NDArray[Any]) -> Doubles:
        """A row for each of `size` causes."""
        angles = 2 * np.pi * np.outer(self.frequencies, steps)
        # At two steps a cycle the sine is only rounding error.
        waves = np.cos(angles), np.sin(angles[self.frequencies < 0.5])
        return np.vstack([self.levels[:, units], *[steps] * self.has_trend, *waves])

    @property
    def size(self) -> int:
        return len(self.at(np.zeros(1, int), np.zeros(1)))

    def parts(self) -> list[str]:
        periods = ", ".join(f"{1 / frequency:.3g}" for frequency in np.sort(self.frequencies)[:3])
        shown = {
            "a level for each unit": len(self.levels),
            "a trend": self.has_trend,
            f"cycles of {periods} steps": periods,
        }
        return [part for part, is_there in shown.items() if is_there]


def fit_background(
    values: Doubles, causes: Doubles, units: NDArray[Any], steps: NDArray[Any]
) -> Background | None:
    """The parts that stand out once a straight line in the `causes` is allowed for; None if none does."""
    count, kept = int(units.max()) + 1, ~np.isnan(values + causes.sum(axis=0))
    block, units, steps = np.vstack([values, causes])[:, kept], units[kept], steps[kept]
    if len(steps) < 30 + 2 * len(causes) or not np.ptp(block[0]):
        return None
    block = _standardised(block)

    def errors_under(background: Background) -> Doubles:
        design = _standardised(np.vstack([block[1:], background.at(units, steps)]))
        return np.asarray(block[0] - np.linalg.lstsq(design.T, block[0], rcond=1e-9)[0] @ design)

    def gain(rival: Background, coefficients: int) -> float:
        """The F statistic."""
        spare = len(steps) - len(block) - best.size - coefficients
        return float(
            (errors @ errors / max(np.sum(errors_under(rival) ** 2), least) - 1) * spare / coefficients
        )

    levels, least = _levels(block, units, count), 1e-18 * len(steps)
    # Units that wander apart seem to have levels too, so the bar is above that of an F test.
    bar = 3 + 12 / max(count - 1, 1) ** 0.5
    best = Background(levels[:0], False, np.empty(0))
    while (errors := errors_under(best)) @ errors > least:
        if len(levels) > len(best.levels) and gain(best._replace(levels=levels), count - 1) > bar:
            best = best._replace(levels=levels)
        elif not best.has_trend and gain(best._replace(has_trend=True), 1) > _TREND_F:
            best = best._replace(has_trend=True)
        elif len(best.frequencies) < MOST_WAVES and (peak := _peak(errors, steps)):
            best = best._replace(frequencies=np.append(best.frequencies, peak))
        else:
            break
    return best if best.size else None


def _standardised(block: Doubles) -> Doubles:
    centred = block - block.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-100))


def _levels(block: Doubles, units: NDArray[Any], count: int) -> Doubles:
    """As Mundlak showed, holding the units' means fixed gives the slopes that an indicator of each would."""
    means = np.array([np.bincount(units, row, count) for row in block])
    means = means / np.maximum(np.bincount(units, minlength=count), 1)
    _, sizes, directions = np.linalg.svd(means - means.mean(axis=1, keepdims=True), full_matrices=False)
    return np.asarray(directions[sizes > 1e-9])


def _peak(errors: Doubles, steps: NDArray[Any]) -> float | None:
    """The frequency at which the periodogram stands far above its neighbours, if there is one."""
    from scipy.fft import next_fast_len, rfft
    from scipy.ndimage import median_filter
    from scipy.optimize import minimize_scalar

    span = int(np.ptp(steps)) + 1
    if not 4 * FEWEST_CYCLES <= span <= 20 * len(steps):
        return None
    size = 8 * next_fast_len(span)
    power = np.abs(rfft(np.bincount(steps - steps.min(), errors), size)) ** 2
    usual = median_filter(power[::8], 2 * _NEIGHBOURS + 1, mode="mirror") / np.log(2)
    stands_out = power > (np.log(span) + 12) * np.repeat(usual, 8)[: len(power)]
    stands_out[: FEWEST_CYCLES * size // span] = False
    if not stands_out.any():
        return None
    rough = int(np.argmax(power * stands_out))
    if 2 * (rough + 4) >= size:
        return 0.5

    def weakness(offset: float) -> float:
        return -float(np.abs(errors @ np.exp(2j * np.pi * (rough + offset) / size * steps)))

    return float((rough + minimize_scalar(weakness, bounds=(-1, 1), method="bounded").x) / size)
