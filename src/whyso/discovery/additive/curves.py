"""Additive regressions of one column on others, from the Gram matrix of every column's curves."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import fdtrc

from whyso.regression.basis import CURVES, numeric_basis
from whyso.regression.stepwise import COLLINEAR, LEAST_RESIDUAL
from whyso.regression.vectors import Doubles
from whyso.runtime.running import Run

ROWS_A_TERM = 25
FEWEST_TERMS = 3
_BLOCK = 64


class Curves:
    """Each column has `width` orthonormal terms, its own values first. Those that it lacks are zero."""

    def __init__(self, values: Doubles, rng: Generator, run: Run) -> None:
        self.size, self.rows = values.shape
        self.width = min(max(self.rows // ROWS_A_TERM, FEWEST_TERMS), 2 + CURVES)
        terms = np.empty((self.size, self.width, self.rows), dtype=np.float32)
        blocks = [slice(first, first + _BLOCK) for first in range(0, self.size, _BLOCK)]
        for block in blocks:
            run.check()
            basis = numeric_basis(values[block], rng)
            line, scores = basis.terms[:, 0], basis.terms[:, 1]
            scores -= line * (line * scores).mean(axis=1, keepdims=True)
            scores /= np.maximum(scores.std(axis=1, keepdims=True), 1e-3)
            terms[block] = (basis.terms * basis.present[:, :, None])[:, : self.width]
        self.counts = terms.any(axis=2).sum(axis=1)
        flat = terms.reshape(-1, self.rows)
        self.gram = np.empty((self.size, self.width, len(flat)), dtype=np.float32)
        """By column, its term, and any term."""
        for block in blocks:
            run.check()
            products = terms[block].reshape(-1, self.rows) @ flat.T / np.float32(self.rows)
            self.gram[block] = products.reshape(-1, self.width, len(flat))

    def gains(self, node: int, parents: Sequence[int], candidates: Sequence[int]) -> Doubles:
        """The nats that each candidate would add to the likelihood."""
        inverse, slopes, residual = self._fit(node, parents)
        shared = self._products(candidates, parents).reshape(len(candidates), self.width, len(slopes))
        # What is left of each candidate's terms, and of their match with the node, given the parents.
        own = (1 + COLLINEAR) * np.eye(self.width) - shared @ inverse @ shared.transpose(0, 2, 1)
        match = self.gram[list(candidates), :, node * self.width] - shared @ slopes
        used = self.counts[list(parents)].sum()
        after = self._likelihood(residual - _explained(own, match), used + self.counts[list(candidates)])
        return np.asarray(after - self._likelihood(residual, used))

    def p_values(self, node: int, parents: Sequence[int]) -> Doubles:
        """The F test of each parent's curve, given the others."""
        inverse, slopes, residual = self._fit(node, parents)
        places, counts = np.arange(len(parents)), self.counts[list(parents)]
        blocks = inverse.reshape(len(parents), self.width, len(parents), self.width)[places, :, places]
        explained = np.maximum(_explained(blocks, slopes.reshape(-1, self.width)), 0)
        used, spare = np.maximum(counts, 1), max(self.rows - 1 - counts.sum(), 1)
        return np.asarray(fdtrc(used, spare, explained / used * spare / max(residual, LEAST_RESIDUAL)))

    def _fit(self, node: int, parents: Sequence[int]) -> tuple[Doubles, Doubles, float]:
        """The inverse Gram matrix of the parents' terms, their slopes, and the variance left."""
        gram = self._products(parents, parents)
        np.fill_diagonal(gram, 1 + COLLINEAR)
        inverse = np.asarray(np.linalg.inv(gram), dtype=float)
        match = self.gram[list(parents), :, node * self.width].ravel()
        slopes = inverse @ match
        return inverse, slopes, 1 - float(slopes @ match)

    def _products(self, some: Sequence[int], others: Sequence[int]) -> Doubles:
        first, second = (
            (np.array(nodes, dtype=np.intp)[:, None] * self.width + np.arange(self.width)).ravel()
            for nodes in (some, others)
        )
        return np.asarray(self.gram.reshape(self.gram.shape[2], -1)[first[:, None], second], dtype=float)

    def _likelihood(self, residual: Doubles | float, terms: Doubles) -> Doubles:
        """From the unbiased variance, so that a column with more terms gains nothing by them."""
        spare = np.maximum(self.rows - 1 - terms, 1)
        variance = np.log(np.maximum(residual, LEAST_RESIDUAL) / spare) + math.log(self.rows - 1)
        return np.asarray(-0.5 * self.rows * variance)


def _explained(matrices: Doubles, vectors: Doubles) -> Doubles:
    return np.asarray((vectors * np.linalg.solve(matrices, vectors[:, :, None])[:, :, 0]).sum(axis=1))
