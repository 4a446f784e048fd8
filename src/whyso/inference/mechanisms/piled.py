"""A number that often sits exactly on its floor or ceiling, as earnings sit on zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from whyso.inference.mechanisms.logistic import Logistic
from whyso.inference.mechanisms.marginal import Marginal
from whyso.inference.mechanisms.ranked import Bracket, Ranked, Support
from whyso.inference.mechanisms.shaped import Shaped
from whyso.inference.reweighting import Doubles, Reweighting

LEAST_BODY = 8


@dataclass(frozen=True, eq=False)
class Piled(Ranked):
    floor: float | None
    ceiling: float | None
    part: Logistic
    """Which of the floor, the body and the ceiling a case is in, of those that there are."""
    body: Shaped | Marginal

    @property
    def family(self) -> str:
        return "two-part"

    def apply(self, parents: Doubles, noise: Doubles) -> Doubles:
        low, middle, high = self._chances(parents)
        values = self.body.apply(parents, ((noise - low) / middle).clip(0, 1))
        if self.floor is not None:
            values[noise[0] <= low] = self.floor
        if self.ceiling is not None:
            values[noise[0] >= 1 - high] = self.ceiling
        return values

    def bracket(self, parents: Doubles, values: Doubles) -> Bracket:
        low, middle, high = self._chances(parents)
        under, through, density = self.body.bracket(parents, values)
        under, through = middle * under, middle * through
        for pile, chance in ((self.floor, low), (self.ceiling, high)):
            if pile is not None:
                under, through = under + chance * (values > pile), through + chance * (values >= pile)
        return Bracket(np.minimum(under, 1), np.minimum(through, 1), middle * density)

    def mean(self, parents: Doubles) -> Doubles:
        low, middle, high = self._chances(parents)
        return low * (self.floor or 0) + middle * self.body.mean(parents) + high * (self.ceiling or 0)

    def refit(self, parents: Doubles, values: Doubles) -> Self:
        parts, inside = divide(values, self.floor, self.ceiling)
        body = self.body.refit(parents[:, inside], values[inside]) if len(inside) >= LEAST_BODY else self.body
        return replace(self, part=self.part.refit(parents, parts), body=body)

    def replicates(
        self, parents: Doubles, values: Doubles, reweighting: Reweighting, count: int
    ) -> Sequence[Self]:
        parts, inside = divide(values, self.floor, self.ceiling)
        cases = parents[:, inside], values[inside], reweighting.take(inside)
        bodies: Sequence[Any] = self.body.replicates(*cases, count)
        return [
            replace(self, part=part, body=body)
            for part, body in zip(
                self.part.replicates(parents, parts, reweighting, count), bodies, strict=True
            )
        ]

    def _chances(self, parents: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        # No part is ever ruled out, so that every value has a rank.
        chances = self.part.chances(parents) * (1 - 1e-7 * self.part.labels) + 1e-7
        none = np.zeros(parents.shape[1])
        if self.floor is None:
            return none, chances[0], chances[1]
        return chances[0], chances[1], none if self.ceiling is None else chances[2]


def has_chance(values: Doubles, value: float) -> bool:
    """Whether one value of a column can recur: a count, or a pile such as no earnings."""
    values = values[~np.isnan(values)]
    return not np.ptp(values) or Support.of(values).whole or value in find_piles(values, whole=False)


def find_piles(values: Doubles, whole: bool) -> tuple[float | None, float | None]:
    """The least and greatest values, where more cases sit on them than a smooth distribution would put."""
    points, counts = np.unique(values, return_counts=True)

    def pile(end: int, neighbour: int) -> float | None:
        stands_out = counts[end] > 2 * counts[neighbour] or (whole and counts[end] > len(values) / 20)
        is_large = counts[end] >= max(4, len(values) / 200)
        return float(points[end]) if is_large and (stands_out or len(points) == 2) else None

    floor = pile(0, 1)
    return floor, None if floor is not None and len(points) == 2 else pile(-1, -2)


def divide(
    values: Doubles, floor: float | None, ceiling: float | None
) -> tuple[Doubles, np.ndarray[tuple[int], np.dtype[np.intp]]]:
    """Each case's part, and the cases in the body."""
    parts = np.zeros(len(values))
    if floor is not None:
        parts += values > floor
    if ceiling is not None:
        parts += values >= ceiling
    return parts, np.flatnonzero(parts == (floor is not None))
