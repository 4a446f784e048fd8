"""Curves in a dose, each known by its values at a few knots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from whyso.inference.effects.crossfitting import Indices
from whyso.inference.reweighting import Doubles
from whyso.regression.basis import end_piles

_MOST_KNOTS = 24


@dataclass(frozen=True, eq=False)
class DoseSpline:
    """A natural cubic spline. A pile of rows at the least or greatest dose has a value of its own."""

    smooth: Doubles
    piles: Doubles

    @classmethod
    def of(cls, doses: Doubles) -> "DoseSpline":
        distinct, counts = np.unique(doses, return_counts=True)
        piles = distinct[[0, -1]][np.array(end_piles(doses)) > 0]
        rest = ~np.isin(distinct, piles)
        distinct, counts = distinct[rest], counts[rest]
        count = min(round(3.5 * len(doses) ** 0.2), _MOST_KNOTS)
        if len(distinct) > count:
            # Mostly by rank: knots then lie where the rows are, and still follow a long tail.
            ranks = counts.cumsum() - counts / 2
            places = sum(share * (x - x[0]) / np.ptp(x) for share, x in ((0.7, ranks), (0.3, distinct)))
            nearest = np.interp(np.linspace(0, 1, count), places, np.arange(len(distinct))).round()
            distinct = distinct[np.unique(nearest.astype(np.intp))]
        return cls(distinct, piles)

    @property
    def knots(self) -> Doubles:
        return np.concatenate([self.smooth, self.piles])

    def shares(self, doses: Doubles) -> Doubles:
        """By dose and knot: what turns a curve's values at the knots into those at the doses."""
        placed = self._placed(doses)
        inside = placed.clip(0, 1)
        shares, beyond = self._cardinal(inside), placed != inside
        shares[beyond] += (placed - inside)[beyond, None] * self._cardinal(inside[beyond], 1)
        marks = doses[:, None] == self.piles
        return np.hstack([shares * ~marks.any(axis=1, keepdims=True), marks])

    def shapes(self, gram: Doubles) -> tuple[Doubles, Indices]:
        """By knot: a constant, a line, a jump at each pile, then ever rougher bends. Also their roughness,
        which is 0 but for the bends. `gram` holds the mean products of the rows' `shares`."""
        knots = self._placed(self.knots)
        line = knots - gram.sum(axis=0) @ knots
        line /= np.sqrt(line @ gram @ line) or 1
        plain = np.column_stack([np.ones(len(knots)), line, np.eye(len(knots))[:, len(self.smooth) :]])
        hinges = np.maximum(knots[:, None] - self._placed(self.smooth[1:-1]), 0)
        hinges -= plain @ np.linalg.lstsq(plain.T @ gram @ plain, plain.T @ gram @ hinges)[0]
        spectrum, axes = np.linalg.eigh(hinges.T @ gram @ hinges)
        kept = np.flatnonzero(spectrum > 1e-13 * spectrum.max(initial=0))[::-1]
        bends = hinges @ axes[:, kept] / np.sqrt(spectrum[kept])
        return np.hstack([plain, bends]), np.r_[np.zeros(plain.shape[1], np.intp), 1 + np.arange(len(kept))]

    def _placed(self, doses: Doubles) -> Doubles:
        return np.asarray((doses - self.smooth[0]) / np.ptp(self.smooth))

    @cached_property
    def _cardinal(self) -> CubicSpline:
        return CubicSpline(self._placed(self.smooth), np.eye(len(self.smooth)), bc_type="natural")
