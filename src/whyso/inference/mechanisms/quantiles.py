"""A distribution of any shape, as a broken line from normal scores to values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr, ndtri

from whyso.inference.reweighting import Doubles, Reweighting

EDGE = 6.0
"""The score of the outermost knots. One draw in a billion passes each."""
FLARE = 20.0
"""Values grow at this exponential rate past the edge, so that a double can hold the rank of any outlier."""
LAST_SCORE = 7.5
GAP = 0.01
"""The share of a row that a repeated value leaves on each side, for values that were never seen."""


@dataclass(frozen=True, eq=False)
class Quantiles:
    scores: Doubles
    points: Doubles
    """A point that stands twice has a chance of its own."""

    @classmethod
    def smooth(cls, values: Doubles, least_width: float) -> Self:
        """With a density everywhere, and the values' own mean."""
        ranks = spaced_ranks(len(values), int(1.7 * len(values) ** (1 / 3)) + 2)
        points, scores = np.sort(values)[ranks], ndtri((ranks + 0.5) / len(values))
        fit = cls._with_tails(scores, points + scores * (1e-9 * np.ptp(points) + least_width))
        return fit.scaled(fit.mean - float(values.mean()))

    @classmethod
    def with_ties(cls, values: Doubles) -> Self:
        """Values that recur keep their shares."""
        rows = len(values)
        points, counts = np.unique(values, return_counts=True)
        tops = np.cumsum(counts)
        is_discrete = len(points) <= 2000 and np.count_nonzero(counts == 1) < rows / 5
        is_atom = is_discrete | (counts >= max(3, rows / 200))
        is_knot = is_atom.copy()
        is_knot[np.searchsorted(tops, spaced_ranks(rows, min(2 * int(rows**0.5), 400)), side="right")] = True
        starts = np.where(is_atom, tops - counts + GAP, tops - counts / 2)
        kept = np.column_stack([is_knot, is_atom])
        levels = np.column_stack([starts, tops - GAP])[kept] / rows
        return cls._with_tails(_inner_scores(levels), np.column_stack([points, points])[kept])

    @classmethod
    def _with_tails(cls, scores: Doubles, points: Doubles) -> Self:
        """The tails go on as they were just inside the extremes, so that one outlier does not set them."""
        low, high = scores[0], scores[-1]
        inside = np.interp([low + 0.3, low + 1.3, high - 1.3, high - 0.3], scores, points)
        least = 1e-9 * np.ptp(points) + 8 * np.spacing(np.abs(points).max()) + 1e-150
        first = points[0] - max(inside[1] - inside[0], least) * (EDGE + low)
        last = points[-1] + max(inside[3] - inside[2], least) * (EDGE - high)
        return cls(np.concatenate([[-EDGE], scores, [EDGE]]), np.concatenate([[first], points, [last]]))

    def at(self, scores: Doubles) -> Doubles:
        values = np.interp(scores, self.scores, self.points)
        if len(far := np.flatnonzero(np.abs(scores) > EDGE)):
            excess = np.minimum(np.abs(scores[far]), LAST_SCORE) - EDGE
            values[far] += np.sign(scores[far]) * self.width * np.expm1(FLARE * excess)
        return np.asarray(values)

    def locate(self, values: Doubles, side: Literal["left", "right"] = "left") -> tuple[Doubles, Doubles]:
        """The values' ranks and densities."""
        inner = values.clip(self.points[0], self.points[-1])
        after = np.searchsorted(self.points, inner, side).clip(1, len(self.points) - 1)
        start, low, high = self.points[after - 1], self.scores[after - 1], self.scores[after]
        gaps = np.maximum(self.points[after] - start, 1e-300)
        share = (inner - start) / gaps
        scores, slopes = (1 - share) * low + share * high, (high - low) / gaps
        if len(far := np.flatnonzero(inner != values)):
            excess = values[far] - inner[far]
            scores[far] += (
                np.sign(excess) * (np.log(self.width + np.abs(excess)) - np.log(self.width)) / FLARE
            )
            slopes[far] = 1 / FLARE / (self.width + np.abs(excess))
        return ndtr(scores), _bell(scores) * slopes

    @property
    def width(self) -> float:
        """Roughly a standard deviation."""
        return float(self.points[-1] - self.points[0]) / (2 * EDGE)

    @cached_property
    def mean(self) -> float:
        return float(self.means(np.empty(0))[0])

    def means(self, cuts: Doubles) -> Doubles:
        """The mean within each of the parts into which these scores cut the distribution."""
        scores = np.union1d(self.scores, cuts)
        middle = self.points[len(self.points) // 2]
        points = np.interp(scores, self.scores, self.points - middle)
        slopes, masses = np.diff(points) / np.diff(scores), np.diff(ndtr(scores))
        sums = points[:-1] * masses - slopes * (np.diff(_bell(scores)) + scores[:-1] * masses)
        starts = np.concatenate([[0], np.searchsorted(scores, cuts)])
        return np.asarray(middle + np.add.reduceat(sums, starts) / np.add.reduceat(masses, starts))

    def scaled(self, origin: float | Doubles, factor: float = 1.0) -> Self:
        return replace(self, points=np.sort((self.points - origin) * factor))

    def replicates(self, values: Doubles, reweighting: Reweighting, count: int) -> list[Self]:
        """The same points, at the ranks that they have among the reweighted values."""
        from scipy.sparse import csr_array

        groups, weights = reweighting.groups[np.argsort(values, kind="stable")], reweighting.weights(count).T
        parts, whole = np.modf(ndtr(self.scores[1:-1]) * len(values))
        ranks = whole.astype(np.intp)
        spans = np.searchsorted(ranks, np.arange(len(values)), side="right")
        members = csr_array((np.ones(len(values)), (spans, groups)), shape=(len(ranks) + 1, reweighting.size))
        passed = np.cumsum(members @ weights, axis=0)
        levels = (passed[:-1] + parts[:, None] * weights[groups[ranks]]) / passed[-1]
        scores = np.pad(_inner_scores(levels.T), ((0, 0), (1, 1)), constant_values=(-EDGE, EDGE))
        return [replace(self, scores=row) for row in scores]


def spaced_ranks(rows: int, count: int) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    """About `count` ranks from the first to the last, even in normal scores."""
    levels = ndtr(np.linspace(1, -1, count) * ndtri(0.5 / rows))
    return np.unique(np.rint(levels * rows - 0.5).astype(np.intp))


def _inner_scores(levels: Doubles) -> Doubles:
    return np.asarray(ndtri(levels).clip(0.1 - EDGE, EDGE - 0.1) + 1e-10 * np.arange(levels.shape[-1]))


def _bell(scores: Doubles) -> Doubles:
    return np.asarray(np.exp(-0.5 * scores**2) / np.sqrt(2 * np.pi))
