"""How noise picks a label, given the labels' chances."""

from abc import abstractmethod

import numpy as np
from numpy.random import Generator

from whyso.inference.mechanisms.mechanism import CategoricalMechanism
from whyso.inference.reweighting import Doubles

TINY = 1e-300
ALMOST_ONE = 1 - 2**-53


class Labelling(CategoricalMechanism):
    """Two labels, or labels with an order, share out one row of noise. Others race, each with its own row.

    The race is the Gumbel-max trick, under which counterfactuals do not depend on how labels are numbered.
    """

    ordered: bool

    @property
    @abstractmethod
    def labels(self) -> int: ...

    @property
    def noise_width(self) -> int:
        return 1 if self.ordered or self.labels <= 2 else self.labels

    def apply(self, parents: Doubles, noise: Doubles) -> Doubles:
        chances = self.chances(parents)
        if self.noise_width == 1:
            tops = np.cumsum(chances, axis=0)
            passed = tops[:-1] <= np.minimum(noise[0], ALMOST_ONE) * tops[-1]
            return np.asarray(passed.sum(axis=0), dtype=float)
        speeds = chances / -np.log(np.clip(noise, TINY, ALMOST_ONE))
        return np.asarray(speeds.argmax(axis=0), dtype=float)

    def recover(self, parents: Doubles, values: Doubles, rng: Generator) -> Doubles:
        chances, seen = self.chances(parents), (values.astype(np.intp), np.arange(len(values)))
        if self.noise_width == 1:
            drawn = np.cumsum(chances, axis=0)[seen] - chances[seen] * rng.uniform(1e-9, 1, len(values))
            return np.asarray(np.clip(drawn, 0, 1)[None])
        # The winner's time is exponential whoever wins, and the losers' clocks run on without memory.
        clocks = rng.standard_exponential(chances.shape)
        winning = clocks[seen]
        clocks[seen] = 0
        return np.asarray(np.exp(-clocks - chances * winning))

    def likelihood(self, parents: Doubles, values: Doubles) -> Doubles:
        return self.chances(parents)[values.astype(np.intp), np.arange(len(values))]
