"""The part of a graph that a move touches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Window(NamedTuple):
    """Two variables to generate, one after the other, from the recorded values of their other parents."""

    first: int
    second: int
    first_parents: frozenset[int] = frozenset()
    second_parents: frozenset[int] = frozenset()
    linked: bool = True
    """Whether the first feeds the second."""
    shared: bool = False
    """Whether one source of noise feeds both."""
    held: bool = False
    """Whether the first keeps its recorded values, so that only the second is trained."""

    @property
    def parents(self) -> list[int]:
        return sorted(self.first_parents | self.second_parents)

    @property
    def columns(self) -> list[int]:
        return [self.first, self.second, *self.parents]

    def reversed(self) -> "Window":
        return Window(self.second, self.first, self.second_parents, self.first_parents)

    def wiring(self, width: int) -> NDArray[np.float32]:
        """For each of the two, a mask over `width` parents, then held, linked and shared."""
        wiring, parents = np.zeros((2, width + 3), dtype=np.float32), self.parents
        for mask, own in zip(wiring, (self.first_parents, self.second_parents), strict=True):
            mask[: len(parents)] = [parent in own for parent in parents]
        wiring[:, width:] = self.held, self.linked, self.shared
        return wiring


class Trial(NamedTuple):
    """One training of a window. Rivals get the same rows and seed, and so the same weights and noise."""

    window: Window
    rows: NDArray[np.intp]
    seed: int


class Duel(NamedTuple):
    holder: Window
    challenger: Window
    seeds: tuple[int, ...]
    """One for each training. Their losses are averaged."""
