"""What the clock alone explains of a series: seasons, a trend and level shifts."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import median_filter

from whyso.regression.vectors import Doubles

MOST_SEASONS = 30
MOST_DEGREE = 24
PATIENCE = 8
"""How many further slow parts are tried after the last that helped."""
PEAK = 10.0
"""How far a line in the spectrum must stand above the median of its neighbours to be tried."""
SHORTEST_LEVEL = 5
MEMORY = 6
_PADDING = 4


class Part(NamedTuple):
    kind: Literal["season", "trend", "shift"]
    value: float
    """A period in steps, a degree, or the step at which a level starts."""
    terms: Doubles
    """One to a row."""
    cost: float
    """Nats, for its coefficients and for the choice of its period or place."""


class Clock:
    """The steps of some rows, and the search for what they explain."""

    def __init__(self, steps: NDArray[np.int64], depths: NDArray[np.intp]) -> None:
        self._start, self._rows = int(steps.min()), len(steps)
        self._steps = steps - self._start
        self._span = int(self._steps.max()) + 1
        self._order = min(MEMORY, self._rows // 20, int(np.median(depths)))
        self._following = np.flatnonzero(depths >= self._order)
        self._unit = math.log(self._rows) / 2
        self._by_step = np.argsort(steps, kind="stable")
        position = np.arccos(2 * (self._steps + 0.5) / self._span - 1)
        degree = min(MOST_DEGREE, max(self._span // 12, 2))
        self._polynomials = np.cos(np.arange(1, degree + 1)[:, None] * position)

    def parts(self, values: Doubles, basis: Doubles) -> list[Part]:
        """What to add to the orthonormal basis, to leave values that have only their own memory.

        Parts are tried in the order of the variance that they explain. The wanderings of a random walk would
        pass that test, so the path is cut where the values' own past does as well.
        """
        rest = values - basis @ values @ basis
        path: list[Part] = []
        best, kept, cost, has_lines = self._likelihood(rest), 0, 0.0, True
        while len(path) < kept + PATIENCE or (has_lines and len(path) < MOST_SEASONS):
            if len(basis) > self._rows // 3 or rest @ rest <= 1e-10 * (values @ values):
                break
            part = self._season(rest) if has_lines else None
            has_lines = part is not None
            if (part := part or self._slow_part(rest, basis)) is None:
                break
            wider = extended(basis, part.terms)
            reduced = rest - wider @ rest @ wider
            likelihood = self._likelihood(reduced)
            if has_lines and likelihood < self._likelihood(rest) + self._unit:
                has_lines = False  # a broad peak, which the values' own past explains
                continue
            basis, rest, cost = wider, reduced, cost + part.cost
            path.append(part)
            if likelihood - cost > best:
                # A slow part may have hidden further lines.
                best, kept, has_lines = likelihood - cost, len(path), True
        return path[:kept]

    def _likelihood(self, values: Doubles) -> float:
        """Of an autoregression, up to a constant."""
        block = values[self._following - np.arange(self._order + 1)[:, None]]
        gram = block @ block.T
        explained = gram[0, 1:] @ np.linalg.lstsq(gram[1:, 1:], gram[0, 1:])[0] if self._order else 0.0
        return -0.5 * len(self._following) * math.log(max(gram[0, 0] - explained, 1e-12 * gram[0, 0], 1e-300))

    def _season(self, values: Doubles) -> Part | None:
        if not 8 <= self._span <= 20 * self._rows:
            return None
        size = 2 * next_fast_len(_PADDING * self._span // 2, real=True)
        tapered = np.bincount(self._steps, values) * np.hanning(self._span + 2)[1:-1]
        power = np.abs(rfft(tapered, size)) ** 2 + 1e-300
        floor = median_filter(power[::_PADDING], 31, mode="mirror").repeat(_PADDING)[: len(power)]
        is_line = power > PEAK * floor
        # With under two and a half cycles, a season cannot be told from a trend.
        is_line[: int(2.5 * size / self._span)] = False
        is_line[1:] &= power[1:] >= power[:-1]
        is_line[:-1] &= power[:-1] >= power[1:]
        if not is_line.any():
            return None
        peak = int(np.where(is_line, power / floor, 0).argmax())
        low, top, high = np.log(power[[peak - 1, peak, peak + 1 if peak + 1 < len(power) else peak - 1]])
        frequency = (peak + 0.5 * (low - high) / min(low - 2 * top + high, -1e-12)) / size
        angles = 2 * np.pi * frequency * self._steps
        return Part("season", 1 / frequency, np.array([np.cos(angles), np.sin(angles)]), 3 * self._unit + 3)

    def _slow_part(self, values: Doubles, basis: Doubles) -> Part | None:
        """The trend or the shift that explains most for its cost, if that is worth it among independent rows."""
        parts = [part for part in (self._trend(values, basis), self._shift(values, basis)) if part]
        gains = [-0.5 * self._rows * math.log(max(1 - share, 1e-12)) / part.cost for part, share in parts]
        return parts[int(np.argmax(gains))][0] if gains and max(gains) > 1 else None

    def _trend(self, values: Doubles, basis: Doubles) -> tuple[Part, float] | None:
        own = (self._polynomials**2).sum(axis=1) - ((basis @ self._polynomials.T) ** 2).sum(axis=0)
        unused = np.flatnonzero(own > 1e-6 * self._rows)[:4]
        terms = extended(basis, self._polynomials[unused])[len(basis) :]
        if not len(terms):
            return None
        shares = np.cumsum((terms @ values) ** 2) / (values @ values)
        costs = (self._unit + 1) * np.arange(1, len(terms) + 1) + 2
        best = int((shares / costs).argmax())
        return Part("trend", unused[best] + 1, self._polynomials[unused[: best + 1]], costs[best]), shares[
            best
        ]

    def _shift(self, values: Doubles, basis: Doubles) -> tuple[Part, float] | None:
        order, before = self._by_step, np.arange(1, self._rows + 1)
        steps = self._steps[order]
        own = before - (np.cumsum(basis[:, order], axis=1) ** 2).sum(axis=0)
        is_possible = (steps >= SHORTEST_LEVEL - 1) & (steps < self._span - SHORTEST_LEVEL) & (own > 0.1)
        is_possible[:-1] &= steps[1:] > steps[:-1]
        if not is_possible.any():
            return None
        shares = np.where(is_possible, np.cumsum(values[order]) ** 2 / np.maximum(own, 0.1), 0)
        last = steps[shares.argmax()]
        terms = (self._steps > last).astype(float)[None]
        part = Part("shift", last + 1 + self._start, terms, 2 * self._unit + 4)
        return part, shares.max() / (values @ values)


def extended(basis: Doubles, terms: Doubles) -> Doubles:
    """The orthonormal rows of `basis`, and one for each term that adds to them."""
    for term in terms:
        own = term - basis @ term @ basis
        own -= basis @ own @ basis
        if own @ own > 1e-8 * len(own):
            basis = np.vstack([basis, own / np.linalg.norm(own)])
    return basis
