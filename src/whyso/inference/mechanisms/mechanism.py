"""What every mechanism can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from numpy.random import Generator

from whyso.inference.reweighting import Doubles, Reweighting


class Mechanism(ABC):
    """A column as a function of its parents and of uniform noise.

    `parents` has a row for each parent and a column for each case. It and `values` are coded as
    `Column.values` is, and have no gaps. `noise` has `noise_width` rows. With one row of noise, the value
    never falls as the noise rises, so keeping the noise keeps a case's rank.
    """

    @property
    @abstractmethod
    def family(self) -> str:
        """A word or two for users, such as "location-scale"."""

    @property
    def noise_width(self) -> int:
        return 1

    @abstractmethod
    def apply(self, parents: Doubles, noise: Doubles) -> Doubles:
        """The values that the noise leads to."""

    @abstractmethod
    def recover(self, parents: Doubles, values: Doubles, rng: Generator) -> Doubles:
        """Noise that leads to the values. Where many would, a draw from among them."""

    @abstractmethod
    def likelihood(self, parents: Doubles, values: Doubles) -> Doubles:
        """The chance of each value, or the density where single values have no chance."""

    @abstractmethod
    def refit(self, parents: Doubles, values: Doubles) -> Self:
        """The same form and smoothness, fitted quickly to other cases. It moves smoothly with them."""

    @abstractmethod
    def replicates(
        self, parents: Doubles, values: Doubles, reweighting: Reweighting, count: int
    ) -> Sequence["Mechanism"]:
        """What the fit to these cases, its own, might as well have been: one for each replicate.

        A mechanism that is slow to refit may return fewer.
        """


class NumericMechanism(Mechanism):
    @abstractmethod
    def mean(self, parents: Doubles) -> Doubles: ...

    @abstractmethod
    def below(self, parents: Doubles, limit: float, *, inclusive: bool) -> Doubles:
        """The chance of a value under `limit`, which is also the noise at which that is passed."""


class CategoricalMechanism(Mechanism):
    @abstractmethod
    def chances(self, parents: Doubles) -> Doubles:
        """By category and case."""
