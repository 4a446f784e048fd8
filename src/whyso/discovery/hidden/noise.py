"""A column's own noise: what its parents' curves, products and effects on its spread leave of it."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
from scipy.linalg import solve_triangular

from whyso.regression.vectors import Singles
from whyso.scores.evidence import Evidence
from whyso.scores.preparing import rank_terms

MOST_CONTRASTS = 8
MOST_PRODUCTS = 60
CHANCE = 3.0
"""A coefficient whose square is under this many of its own variance is dropped, and larger ones shrunk."""
SPREAD_NATS = 8.0


def noise_of(evidence: Evidence, node: int, parents: Collection[int]) -> Singles:
    """One row for a number, on the scale that fits it best, and one for each contrast of a category."""
    own = _terms(evidence, node)
    is_numeric = not evidence.levels[node]
    targets = own[: 1 + (not np.isnan(evidence.marginal_shape[node, 1]))] if is_numeric else own
    causes = [parent for parent in sorted(parents) if len(_terms(evidence, parent))]
    if not causes or not len(own):
        return targets[:1] if is_numeric else targets[:MOST_CONTRASTS]
    curves, plain = _design(evidence, causes)
    surface = Surface(curves)
    if not is_numeric:
        return np.array([_unexplained(surface, target) for target in targets[:MOST_CONTRASTS]])
    spreads = Surface(plain)
    fits = [_scaled(target, _unexplained(surface, target), spreads) for target in targets]
    # Mutual information does not depend on the scale, so the scale that shows more of it fits better.
    best = max(range(len(fits)), key=lambda scale: fits[scale][1] - evidence.marginal_shape[node, scale])
    return fits[best][0][None]


def powers(values: Singles, degree: int) -> Singles:
    """Chebyshev's polynomials, from degree 1, of the standardised values squeezed into (-1, 1)."""
    centred = values - values.mean()
    position = centred / np.sqrt(centred * centred + 5 * (centred @ centred) / len(values) + 1e-12)
    terms = np.ones((degree + 1, len(values)), dtype=np.float32)
    terms[1] = position
    for order in range(2, degree + 1):
        terms[order] = 2 * position * terms[order - 1] - terms[order - 2]
    return terms[1:]


class Surface:
    """Least squares on terms made orthogonal in their order, with each coefficient shrunk by itself."""

    def __init__(self, terms: Singles) -> None:
        self.terms = terms - terms.mean(axis=1, keepdims=True)
        gram = (self.terms @ self.terms.T).astype(float)
        gram[np.diag_indices_from(gram)] += 1e-4 * gram.diagonal() + 1e-3
        self.factor = np.linalg.cholesky(gram)

    def __call__(self, target: Singles) -> Singles:
        centred = target - target.mean()
        parts = solve_triangular(self.factor, self.terms @ centred, lower=True, check_finite=False)
        variance = max(centred @ centred - parts @ parts, 0) / max(len(target) - len(parts), 1)
        parts *= np.maximum(1 - (CHANCE * variance / (parts * parts + 1e-12)) ** 2, 0)
        weights = solve_triangular(self.factor, parts, lower=True, trans="T", check_finite=False)
        return np.asarray(weights.astype(np.float32) @ self.terms + target.mean())


def _terms(evidence: Evidence, column: int) -> Singles:
    return evidence.terms[evidence.first_term[column] : evidence.first_term[column + 1]]


def _design(evidence: Evidence, causes: list[int]) -> tuple[Singles, Singles]:
    """The terms for the mean, plainest first, and the fewer for the spread."""
    ranks = rank_terms(evidence)
    lines, bends, rest = [], [], []
    for cause in causes:
        own = _terms(evidence, cause)
        if evidence.levels[cause]:
            lines.append(own[:3])
            bends.append(own[:0])
            rest.append(own[3:])
        else:
            first = ranks[cause] - evidence.first_term[cause]
            lines.append(own[first : first + 1])
            bends.append(own[first + 1 : first + 3])
            rest += [own[:first], own[first + 3 :]]
    pairs = list(combinations(range(len(causes)), 2))
    factors = [(x, y) for a, b in pairs for x in lines[a] for y in lines[b]]
    factors += [(x, y) for pair in pairs for a, b in (pair, pair[::-1]) for x in lines[a] for y in bends[b]]
    factors += [(x, y) for a, b in pairs for x in bends[a][:1] for y in bends[b][:1]]
    products = [(x * y)[None] for x, y in factors[:MOST_PRODUCTS]]
    most = max(evidence.rows // 5, 1)
    return np.concatenate([*lines, *bends, *rest, *products])[:most], np.concatenate([*lines, *bends])[:most]


def _unexplained(surface: Surface, target: Singles) -> Singles:
    """Less the surface, and less a curve of the surface, which undoes a warp or a logistic link."""
    fitted = surface(target)
    residual = target - fitted
    return residual - Surface(powers(fitted, 4))(residual)


def _scaled(target: Singles, residual: Singles, spreads: Surface) -> tuple[Singles, float]:
    """The residual over its spread, and its Gaussian log likelihood up to a constant."""
    size = np.abs(residual) + np.float32(1e-6)
    log_spread, along_fit = np.full_like(size, np.log(size.mean())), Surface(powers(target - residual, 3))
    constant = -len(size) * float(np.log(residual.std() + 1e-6))
    for surface in (along_fit, spreads, spreads):
        log_spread += surface(np.minimum(size * np.exp(-log_spread) - 1, 4))
    scaled = residual * np.exp(-log_spread)
    varying = -float(log_spread.sum()) - len(size) * float(np.log(scaled.std() + 1e-6)) - SPREAD_NATS
    return (scaled, varying) if varying > constant else (residual, constant)
