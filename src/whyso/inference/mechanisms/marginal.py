"""A numeric column that depends on nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from whyso.inference.mechanisms.quantiles import Quantiles
from whyso.inference.mechanisms.ranked import Bracket, Ranked, Support
from whyso.inference.reweighting import Doubles, Reweighting


@dataclass(frozen=True, eq=False)
class Marginal(Ranked):
    quantiles: Quantiles
    support: Support

    @classmethod
    def fit(cls, values: Doubles) -> Self:
        return cls(Quantiles.with_ties(values), Support.of(values))

    @property
    def family(self) -> str:
        return "marginal"

    def apply(self, parents: Doubles, noise: Doubles) -> Doubles:
        return self.support.finish(self.quantiles.at(ndtri(noise[0])))

    def bracket(self, parents: Doubles, values: Doubles) -> Bracket:
        def latent(values: Doubles) -> Bracket:
            return Bracket(self.quantiles.locate(values)[0], *self.quantiles.locate(values, "right"))

        return self.support.bracket(values, latent)

    def mean(self, parents: Doubles) -> Doubles:
        return np.full(parents.shape[1], np.clip(self.quantiles.mean, *self.support.limits))

    def refit(self, parents: Doubles, values: Doubles) -> Self:
        return self.fit(values)

    def replicates(
        self, parents: Doubles, values: Doubles, reweighting: Reweighting, count: int
    ) -> Sequence[Self]:
        return [replace(self, quantiles=q) for q in self.quantiles.replicates(values, reweighting, count)]
