"""The Hilbert-Schmidt independence criterion (Gretton et al. 2008), in time linear in the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from whyso.dependence.null import permutation_p_value, weighted_chi2_tail
from whyso.dependence.testing import Columns, Outcome, Test, Tester
from whyso.kernels.features import feature_map
from whyso.kernels.kernel import Kernel
from whyso.kernels.mixed import default_kernel
from whyso.kernels.samples import Floats
from whyso.runtime.errors import OptionError, whole_number
from whyso.tables.choosing import is_constant
from whyso.tables.table import Column, Table

_TOLERANCE = 1e-4
_FEWEST_EFFECTIVE_ROWS = 10
_PERMUTATIONS = 1999


@dataclass(frozen=True)
class HSIC(Test):
    """Any dependence between two columns or groups. The statistic is the biased estimate of HSIC."""

    rank: int = 100
    """The most features for each side. One numeric column needs about ten."""

    name = "hsic"
    conditional = False
    groups = True

    def __post_init__(self) -> None:
        whole_number("rank", self.rank, 2)

    def on(self, table: Table, rng: Generator) -> Tester:
        return _HSICTester(self, table, int(rng.integers(2**63)))


@dataclass(frozen=True)
class _HSICTester(Tester):
    test: HSIC
    table: Table
    seed: int

    def __call__(self, x: Columns, y: Columns, given: Columns) -> Outcome:
        if len(given):
            raise OptionError("The hsic test takes no given columns. Use kci, or the default test.")
        rows, sides = complete_groups(self.table, x, y)
        if rows < self.test.fewest_rows(0) or not all(sides):
            return Outcome(1.0, 0.0, rows)
        a, b = (centred_features(side, self.test.rank) for side in sides)
        p_value, squared_norm = covariance_test(a, b, self.seed)
        return Outcome(p_value, squared_norm / rows**2, rows)


def complete_groups(table: Table, *groups: Columns) -> tuple[int, list[list[Column]]]:
    """The number of rows with no gap in any group, and each group's columns that vary in those rows."""
    used = table.select([position for group in groups for position in group]).complete_rows()
    columns = iter(used.columns)
    parts = [[next(columns) for _ in group] for group in groups]
    return used.rows, [[column for column in part if not is_constant(column)] for part in parts]


def points_and_kernel(columns: Sequence[Column]) -> tuple[Floats, Kernel]:
    """The columns side by side, and a kernel on them that does not depend on their units."""
    points = np.column_stack([column.values / 2 for column in columns])  # halves, so that no range overflows
    # Landmarks are chosen by a sum across columns, in which no column's unit may count.
    points -= points.min(axis=0)
    points /= points.max(axis=0)
    labels = [position for position, column in enumerate(columns) if column.kind != "numeric"]
    return points, default_kernel(points, labels, unitless=True).fitted(points)


def centred_features(columns: Sequence[Column], rank: int, tolerance: float = _TOLERANCE) -> Floats:
    points, kernel = points_and_kernel(columns)
    features = feature_map(kernel, points, rank=rank, tolerance=tolerance)(points)
    features -= features.mean(axis=0)
    return features


def covariance_test(a: Floats, b: Floats, seed: int, permutations: int = 0) -> tuple[float, float]:
    """The p-value and the value of ‖aᵀb‖² for centred features, against random pairings of their rows.

    The null is the limiting weighted sum of chi-squares, moved to the exact mean and variance over all
    pairings (Kazi-Aoual et al. 1995). Where a few rows carry the statistic, pairings are drawn instead.
    """
    n, statistic = len(a), _squared_norm(a.T @ b)
    one, other = _Side.of(a), _Side.of(b)
    # For two rare events, this is the number of rows in which both are expected.
    effective_rows = n / (one.kurtosis * other.kurtosis)
    if permutations or effective_rows < _FEWEST_EFFECTIVE_ROWS:
        dense, sparse = (a, b) if one.kurtosis < other.kurtosis else (b, a)
        draws = _permuted(dense, sparse, permutations or _PERMUTATIONS, np.random.default_rng(seed))
        return permutation_p_value(statistic, draws), statistic

    weights = np.outer(one.spectrum, other.spectrum).ravel()
    mean = weights.sum() / (n - 1)
    variance = 2 * one.anisotropy * other.anisotropy / ((n - 1) ** 2 * (n + 1) * (n - 2))
    variance += one.unevenness * other.unevenness / math.perm(n + 1, 5)
    if variance <= 1e-12 * mean**2:  # every pairing gives the same value, as when no label repeats
        return 1.0, statistic
    matched = weights.sum() + (statistic - mean) * math.sqrt(2 * (weights @ weights) / variance)
    return weighted_chi2_tail(matched, weights), statistic


class _Side(NamedTuple):
    """What the null distribution needs to know of one side's Gram matrix."""

    spectrum: Floats
    kurtosis: float
    anisotropy: float
    unevenness: float

    @classmethod
    def of(cls, features: Floats) -> "_Side":
        n, spectrum = len(features), np.linalg.eigvalsh(features.T @ features).astype(float)
        trace, squares = float(spectrum.sum()), _squared_norm(spectrum)
        diagonal = _squared_norm(np.einsum("ij,ij->i", features, features))
        return cls(
            spectrum,
            kurtosis=n * diagonal / trace**2,
            anisotropy=(n - 1) * squares - trace**2,
            unevenness=n * (n + 1) * diagonal - (n - 1) * (trace**2 + 2 * squares),
        )


def _permuted(dense: Floats, sparse: Floats, count: int, rng: Generator) -> list[float]:
    # As `dense` is centred, a shift of `sparse` changes nothing. After this one, only its unusual rows count.
    shifted = sparse - sparse[np.einsum("ij,ij->i", sparse, sparse).argmin()]
    sizes = np.abs(shifted).max(axis=1)
    unusual = shifted[sizes > 1e-12 * sizes.max()].T
    partners = (rng.choice(len(dense), unusual.shape[1], replace=False) for _ in range(count))
    return [_squared_norm(unusual @ dense[rows]) for rows in partners]


def _squared_norm(array: Floats) -> float:
    return float(np.vdot(array, array))
