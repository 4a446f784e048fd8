"""DirectLiNGAM's order (Shimizu et al. 2011), by the likelihood ratios of Hyvärinen and Smith (2013).

The next cause is the column with the least evidence against it, summed over the others. That sum only
grows, so a column is left alone once its part sum exceeds a rival's whole one. The order is the same as
if every pair had been weighed.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from whyso.regression.vectors import (
    LN2,
    Doubles,
    Flags,
    Indices,
    Singles,
    add_multiple,
    fast_exp,
    fast_log,
    mean_product,
    standardise,
)
from whyso.runtime.compiling import kernel, subroutine
from whyso.runtime.running import Run


def direct_order(standard: Doubles, precedes: Flags, run: Run) -> Iterator[int]:
    """The standardised rows of `standard`, causes first."""
    size = len(standard)
    residuals = np.array(standard, dtype=np.float32, order="C")
    # Until a pair has been weighed, its correlation says how much it may have to tell.
    against = np.square(residuals @ residuals.T / residuals.shape[1], dtype=float) * 1e-6
    remaining = np.arange(size, dtype=np.int32)
    waiting = precedes.sum(axis=0)
    while len(remaining):
        sums = np.where(waiting[remaining] > 0, np.inf, 0.0)
        weighed = np.eye(len(remaining), dtype=bool)
        place = _peel(residuals, remaining, against, sums, weighed, np.empty(len(remaining)), run.halt)
        run.check()
        yield int(remaining[place])
        waiting -= precedes[remaining[place]]
        remaining = np.delete(remaining, place)


@kernel
def _peel(
    residuals: Singles,
    remaining: Indices,
    against: Doubles,
    sums: Doubles,
    weighed: Flags,
    own: Doubles,
    halt: NDArray[np.uint8],
) -> int:
    """Find the place of the next cause, and regress it out of the others.

    `against[i, j]` is the latest evidence that j comes before i. It says which pair to weigh first.
    """
    size, leader = len(remaining), 0
    for a in range(size):
        own[a] = _negentropy(residuals[remaining[a]], residuals[remaining[a]], 0.0)
    while not halt[0]:
        for a in range(size):
            leader = a if sums[a] < sums[leader] else leader
        i, rival, strongest = remaining[leader], -1, -1.0
        for b in range(size):
            if not weighed[leader, b] and against[i, remaining[b]] > strongest:
                rival, strongest = b, against[i, remaining[b]]
        if rival < 0:
            break
        j = remaining[rival]
        slope = mean_product(residuals[i], residuals[j])
        lead = own[leader] + _negentropy(residuals[j], residuals[i], slope)
        lead -= own[rival] + _negentropy(residuals[i], residuals[j], slope)
        against[i, j], against[j, i] = min(lead, 0.0) ** 2, max(lead, 0.0) ** 2
        sums[leader] += against[i, j]
        sums[rival] += against[j, i]
        weighed[leader, rival] = weighed[rival, leader] = True
    cause = residuals[remaining[leader]]
    for a in range(size):
        if a != leader:
            add_multiple(residuals[remaining[a]], -mean_product(residuals[remaining[a]], cause), cause)
            standardise(residuals[remaining[a]])
    return leader


@subroutine
def _negentropy(effect: Singles, cause: Singles, slope: float) -> float:
    """`pairs.classical.lingam.negentropy` of the standardised residual, without storing that."""
    unit = 1 / math.sqrt(max(1 - slope * slope, 1e-6))
    keep, remove = float32(unit), float32(slope * unit)
    even = odd = float32(0)
    for i in range(len(effect)):
        value = keep * effect[i] - remove * cause[i]
        size = abs(value)
        even += size + fast_log(float32(1) + fast_exp(float32(-2) * size)) - float32(LN2 + 0.37457)
        odd += value * fast_exp(float32(-0.5) * value * value)
    return float(79.047 * (even / len(effect)) ** 2 + 7.4129 * (odd / len(effect)) ** 2)
