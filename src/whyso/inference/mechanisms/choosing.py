"""Which mechanism a column gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from whyso.inference.mechanisms.frequencies import Frequencies
from whyso.inference.mechanisms.mechanism import Mechanism, NumericMechanism
from whyso.tables.table import Column


@dataclass(frozen=True, eq=False)
class Line(NumericMechanism):
    slopes: Any
    spread: float
    family = "linear"

    def mean(self, parents):
        return self.slopes[0] + self.slopes[1:] @ parents

    def apply(self, parents, noise):
        return self.mean(parents) + self.spread * ndtri(noise[0])

    def recover(self, parents, values, rng):
        return self.below(parents, values, inclusive=True)[None]

    def below(self, parents, limit, *, inclusive):
        return ndtr((limit - self.mean(parents)) / self.spread)

    def likelihood(self, parents, values):
        return np.exp(-0.5 * ((values - self.mean(parents)) / self.spread) ** 2) / self.spread / 2.5066

    def refit(self, parents, values):
        design = np.vstack([np.ones(len(values)), parents]).T
        slopes = np.linalg.lstsq(design, values)[0]
        return Line(slopes, float(np.std(values - design @ slopes)))

    def replicates(self, parents, values, reweighting, count):
        design = np.vstack([np.ones(len(values)), parents]).T
        scores = design * (values - self.mean(parents))[:, None]
        steps = reweighting.shifts(scores, count) @ np.linalg.pinv(design.T @ design)
        return [replace(self, slopes=self.slopes + step) for step in steps]


def fit_mechanism(
    target: Column, parents: Sequence[Column], choice: str | Any = "auto", seed: int = 0
) -> Mechanism:
    cases = np.array([parent.values for parent in parents]).reshape(len(parents), len(target.values))
    if target.kind == "numeric":
        return Line(None, 0).refit(cases, target.values)
    shape = tuple(len(column.categories) for column in (*parents, target))
    return Frequencies.fit(cases, target.values, shape, target.ordered)
