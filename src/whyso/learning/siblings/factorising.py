"""One Cholesky factorisation of a ridge regression, from which all of its variations follow.

`M` is the matrix that turns a target into its residuals. Dropping some siblings or adding some terms turns it
into `M + V P⁻¹ Vᵀ`, with a column of `V` for each.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, block_diag, lapack

from whyso.learning.siblings.problem import Floats, Places

_ALMOST = 1 - 1e-8
"""Keeps a block invertible where a protected cause acts only inside it. The full fit then stands in."""


class Change(NamedTuple):
    v: Floats
    p: Floats

    def applied(self, values: Floats) -> Floats:
        return self.v @ np.linalg.solve(self.p, self.v.T @ values)


class Design:
    """Weighted siblings without their part along the free columns, and the smaller of their Gram matrices."""

    def __init__(self, siblings: Floats, free: Floats, roots: Floats) -> None:
        directions, sizes, _ = np.linalg.svd(free * roots[:, None], full_matrices=False)
        self.free = directions[:, sizes > 1e-8 * sizes[0]]
        self.columns = siblings * roots[:, None]
        self.columns -= self.free @ (self.free.T @ self.columns)
        self.is_dual = len(roots) < 1.2 * siblings.shape[1]  # the primal form has one more product to make
        self.gram = self.columns @ self.columns.T if self.is_dual else self.columns.T @ self.columns


class Factorised:
    def __init__(self, design: Design, ridge: float) -> None:
        self._design, self._ridge = design, max(ridge, 1e-12 * float(design.gram.trace()), 1e-12)
        matrix = design.gram.copy().T
        matrix[np.diag_indices_from(matrix)] += self._ridge
        lower = lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=True)[0]
        self._inverse = lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
        # M is ridge·AAᵀ in the dual form and I − AAᵀ in the primal, less the projection on the free columns.
        self._a = (
            self._inverse if design.is_dual else blas.dtrmm(1.0, self._inverse, design.columns.T, lower=True)
        ).T

    def residuals(self, values: Floats) -> Floats:
        free, product = self._design.free, self._a @ (self._a.T @ values)
        found = self._ridge * product if self._design.is_dual else values - product
        return np.asarray(found - free @ (free.T @ found))

    def block(self, rows: Places | slice) -> Floats:
        """`M` on some rows and the same columns."""
        own, free = self._a[rows], self._design.free[rows]
        product = own @ own.T
        found = self._ridge * product if self._design.is_dual else np.eye(len(own)) - product
        return np.asarray(found - _ALMOST * free @ free.T)

    def coefficients(self, values: Floats) -> Floats:
        inner = self._a.T @ values
        return np.asarray(
            self._design.columns.T @ (self._a @ inner) if self._design.is_dual else self._inverse.T @ inner
        )

    def precision(self, siblings: Places) -> tuple[Floats, Floats]:
        """Some columns of P = (XᵀX + ridge·I)⁻¹, after the same columns of XP."""
        columns = self._design.columns
        if not self._design.is_dual:
            own = self._inverse[:, siblings]
            return self._a @ own, self._inverse.T @ own
        v = self._a @ (self._a.T @ columns[:, siblings])
        p = -columns.T @ v
        p[siblings, np.arange(len(siblings))] += 1
        return v, p / self._ridge

    def adding(self, terms: Floats, change: Change) -> Change:
        """`change`, followed by that of fitting `terms` too, without a penalty."""
        v = self.residuals(terms) + change.applied(terms)
        p = terms.T @ v + 1e-9 * len(terms) * np.eye(terms.shape[1])
        return Change(np.hstack([change.v, v]), block_diag(change.p, -p))
