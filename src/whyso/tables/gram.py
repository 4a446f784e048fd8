"""Sums of products over rows that are too many to hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

MOST_PARTS = 16
_MOST_ENTRIES = 25_000_000


@dataclass(frozen=True, eq=False)
class Gram:
    """A Gram matrix for each of several random parts of the rows, so that halves can be drawn from it."""

    names: tuple[str, ...]
    parts: tuple[NDArray[np.float64], ...]
    """Of the columns, each shifted and scaled, and then a column of ones."""

    @property
    def rows(self) -> int:
        return round(sum(part[-1, -1] for part in self.parts))

    def half(self, which: int, rng: Generator) -> "Gram":
        """With equal generators, halves 0 and 1 share no row."""
        return replace(self, parts=tuple(self.parts[at] for at in rng.permutation(len(self.parts))[which::2]))

    def correlation(self, names: Sequence[str]) -> NDArray[np.float64]:
        place = {name: at for at, name in enumerate(self.names)}
        chosen = [place[name] for name in names]
        total = sum(self.parts[1:], self.parts[0])
        return correlation_from(total[np.ix_(chosen, chosen)], total[chosen, -1], self.rows)


class GramBuilder:
    """Adds up batches of rows. A row with a gap is left out."""

    def __init__(self, names: Sequence[str], rng: Generator) -> None:
        size = len(names) + 1
        count = 2 * int(np.clip(_MOST_ENTRIES // size**2 // 2, 2, MOST_PARTS // 2))
        self.gram, self._rng = Gram(tuple(names), tuple(np.zeros((count, size, size)))), rng
        self._shift_and_scale: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None

    def add(self, columns: Sequence[NDArray[np.generic]]) -> None:
        block = np.array([*columns, np.ones(len(columns[0]))], dtype=float)
        if not len(rows := np.flatnonzero(~np.isnan(block).any(axis=0))):
            return
        values = block[:-1]
        if self._shift_and_scale is None:
            # Far from zero, the squares would drown the variance, or overflow.
            shift, span = values[:, rows[:1]], np.ptp(values[:, rows], axis=1, keepdims=True)
            self._shift_and_scale = shift, np.where(span > 0, span, 1)
        values -= self._shift_and_scale[0]
        values /= self._shift_and_scale[1]
        dealt = self._rng.integers(len(self.gram.parts), size=len(rows), dtype=np.uint8)
        for number, part in enumerate(self.gram.parts):
            own = block.take(rows[dealt == number], axis=1)
            part += own @ own.T


def correlation_from(
    products: NDArray[np.float64], sums: NDArray[np.float64], rows: int
) -> NDArray[np.float64]:
    """Pearson's correlations, from sums and sums of products. A constant column has none."""
    products = products - np.outer(sums, sums / rows)
    deviations = np.sqrt(np.maximum(products.diagonal(), 1e-300))
    correlation = np.asarray(products / deviations / deviations[:, None])
    np.fill_diagonal(correlation, 1)
    return correlation
