"""Labels whose log odds are a surface over the parents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whyso.inference.mechanisms.labels import Labelling
from whyso.inference.mechanisms.perturbing import prior_stream, steps
from whyso.inference.reweighting import Doubles, Reweighting
from whyso.regression.losses import Choices, softmax
from whyso.regression.surfaces import Surface
from whyso.regression.terms import TermSearch, Wish


@dataclass(frozen=True, eq=False)
class Logistic(Labelling):
    odds: Surface
    ordered: bool

    @classmethod
    def fit(cls, search: TermSearch, values: Doubles, labels: int, ordered: bool, wish: Wish) -> Self:
        return cls(search.fit(Choices(values.astype(np.intp), labels), wish), ordered)

    @property
    def family(self) -> str:
        basis = self.odds.basis
        return "flexible" if basis.interacts else "additive" if basis.bends else "linear"

    @property
    def labels(self) -> int:
        return len(self.odds.coefficients) + 1

    def chances(self, parents: Doubles) -> Doubles:
        return softmax(self.odds(parents))

    def refit(self, parents: Doubles, values: Doubles) -> Self:
        return replace(self, odds=self.odds.refit(parents, Choices(values.astype(np.intp), self.labels)))

    def replicates(
        self, parents: Doubles, values: Doubles, reweighting: Reweighting, count: int
    ) -> Sequence[Self]:
        loss, rng = Choices(values.astype(np.intp), self.labels), prior_stream(reweighting, values, 1)
        moves = steps(self.odds, parents, loss, reweighting, count, rng)
        return [replace(self, odds=self.odds.moved(step)) for step in moves]
