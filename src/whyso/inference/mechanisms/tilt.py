"""Noise whose shape changes with the parents: they set the chance of each band of its ranks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtr

from whyso.inference.mechanisms.logistic import Logistic
from whyso.inference.reweighting import Doubles
from whyso.regression.terms import TermSearch, Wish

CUTS = np.array([-1.8, -1.4, -1.0, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 1.0, 1.4, 1.8])
UNTILTED = 0.01
"""This share of the noise keeps its overall shape, so that no band is ever closed."""
DEPTH = 4
MOST_FEATURES = 12


@dataclass(frozen=True, eq=False)
class Tilt:
    cuts: Doubles
    """The normal scores between the bands."""
    bands: Logistic
    """Its inputs are the parents, then the location."""

    @classmethod
    def fit(cls, search: TermSearch, ranks: Doubles, columns: tuple[int, ...]) -> Self:
        bands = np.searchsorted(ndtr(CUTS), ranks).astype(float)
        wish = Wish("curves", keep_lines=False, columns=columns, depth=DEPTH)
        return cls(CUTS, Logistic.fit(search, bands, len(CUTS) + 1, True, wish))

    @cached_property
    def edges(self) -> Doubles:
        return np.concatenate([[0], ndtr(self.cuts), [1]])

    def band(self, ranks: Doubles) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
        return np.searchsorted(self.edges[1:-1], ranks)

    def chances(self, parents: Doubles, location: Doubles) -> Doubles:
        tilted = self.bands.chances(np.vstack([parents, location]))
        return np.asarray((1 - UNTILTED) * tilted + UNTILTED * np.diff(self.edges)[:, None])

    def overall_ranks(self, chances: Doubles, noise: Doubles) -> Doubles:
        """From ranks given the parents to ranks in the overall shape."""
        tops = np.cumsum(chances, axis=0)
        band = (tops[:-1] < noise).sum(axis=0)
        own = band, np.arange(len(noise))
        share = (noise - np.where(band > 0, tops[band - 1, own[1]], 0)) / chances[own]
        return np.asarray(self.edges[band] + share.clip(0, 1) * np.diff(self.edges)[band])

    def own_ranks(self, chances: Doubles, ranks: Doubles) -> tuple[Doubles, Doubles]:
        """The reverse, and the factor on the density."""
        band, cases = self.band(ranks), np.arange(len(ranks))
        factors = chances[band, cases] / np.diff(self.edges)[band]
        passed = np.where(band > 0, np.cumsum(chances, axis=0)[band - 1, cases], 0)
        return np.minimum(passed + (ranks - self.edges[band]) * factors, 1), factors


def shaping_columns(atoms: list[Doubles], ranks: Doubles, level: float) -> tuple[int, ...]:
    """The few columns on which the shape of the ranks depends at this level, by a smooth score test."""
    waves = np.sqrt(2) * np.cos(np.pi * np.arange(1, 7)[:, None] * ranks)
    waves -= waves.mean(axis=1, keepdims=True)
    chances = []
    for each in atoms:
        lead = each[:3]
        tests = (lead @ waves.T) ** 2 / (np.sum(lead**2, axis=1, keepdims=True) + 1e-200)
        chances.append((chdtrc(tests.size, tests.sum()), -tests.sum()))
    columns, room = [], MOST_FEATURES
    for at in sorted(range(len(atoms)), key=chances.__getitem__):
        if room > 0 and chances[at][0] <= level:
            columns.append(at)
            room -= min(len(atoms[at]), DEPTH)
    return tuple(columns)
