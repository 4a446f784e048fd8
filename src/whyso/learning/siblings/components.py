"""One target on the siblings' shared components and on smooth functions of the leading ones.

With few terms, each target has its own weights, outliers and filter. The filter makes the fit generalised
least squares: it learns from the quick changes, which the target's slow signal cannot match by chance.
"""

from typing import NamedTuple

import numpy as np

from whyso.learning.siblings.problem import Fit, Floats, Places, Problem, capped_errors, outlying, spread
from whyso.learning.siblings.whitening import NO_FILTER, filtered, whitener

_BLOCKS, _TRIAL_BLOCKS = 64, 16
_LEADING, _LANDMARKS, _CURVES = 3, 64, 48
_WIDTHS = (2.5, 0.8)
_CLEARLY = 0.99
_TOLERATED = 1.5
"""How much more held-out variance a filter may leave. Past this it has mistaken a shared drift for signal."""


class _Trial(NamedTuple):
    systematics: Floats
    innovations: Floats
    """Held-out residuals after the filter."""


def principal_components(siblings: Floats) -> Floats:
    centred = siblings - siblings.mean(axis=0)
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1])


def fit_components(problem: Problem, target: int, scores: Floats, *, curved: bool | None) -> Fit:
    """If `curved` is None, held-out error decides."""
    sizes = scores.std(axis=0)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    straight = ((scores - scores.mean(axis=0))[:, kept] / sizes[kept]).T
    terms = np.vstack([straight, problem.own_terms(target).T]) if problem.lags else straight
    best = _Regression(problem, target, terms, terms[:0])
    if len(straight) and curved is not False:
        taps = whitener(best.residuals)
        curves = _curves(straight[:_LEADING], sizes[kept][:_LEADING])
        rivals = [own[:0] for own in curves[:1] if not curved] + curves
        errors = capped_errors(np.array([best.trial(taps, _TRIAL_BLOCKS, own).innovations for own in rivals]))
        errors[0] *= _CLEARLY
        if len(chosen := rivals[int(errors.argmin())]):
            best = _Regression(problem, target, terms, chosen)
    return Fit(best.systematics(), "kernel" if len(best.curves) else "components")


def _curves(leading: Floats, sizes: Floats) -> list[Floats]:
    """For each width, the main eigenfunctions of a Gaussian kernel, by Nyström's method."""
    points = leading * np.sqrt(sizes / sizes[0])[:, None]
    sample = points[:, :: points.shape[1] // 400 + 1]
    chosen, distances = [], (sample**2).sum(axis=0)
    for _ in range(min(_LANDMARKS, sample.shape[1])):  # each is the farthest from those before
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, ((sample - sample[:, chosen[-1], None]) ** 2).sum(axis=0))
    marks = sample[:, chosen]
    squares = (marks**2).sum(axis=0)[:, None] + (points**2).sum(axis=0) - 2 * marks.T @ points
    among = ((marks[:, :, None] - marks[:, None, :]) ** 2).sum(axis=0)
    found = []
    for width in _WIDTHS:
        strengths, axes = (own[..., -_CURVES:] for own in np.linalg.eigh(np.exp(-among / (2 * width**2))))
        kept = strengths > 1e-10 * strengths[-1]
        curves = (axes[:, kept] / np.sqrt(strengths[kept])).T @ np.exp(squares / (-2 * width**2))
        found.append(curves - curves.mean(axis=1, keepdims=True))
    return found


class _Regression:
    """Arrays have a row for each term. The protected terms come first, and the target last."""

    def __init__(self, problem: Problem, target: int, terms: Floats, curves: Floats) -> None:
        self._problem, self._terms, self.curves = problem, terms, curves
        self._values, self._weights = problem.targets[:, target], problem.weights[:, target]
        self._free = problem.protected.shape[1]
        rows = np.flatnonzero(self._weights)
        roots = np.sqrt(self._weights[rows])
        table = self._table(curves, rows) * roots
        weighted = table
        for _ in range(8):  # Cauchy's weights, so that no outlier hides by drawing the fit to itself
            residuals = self._errors(weighted, table)
            sizes = np.abs(residuals) / (2.5 * spread(residuals))
            if sizes.max() < 2:
                break
            weighted = table / np.sqrt(1 + sizes**2)
        usual = ~outlying(residuals)
        self._rows: Places = rows[usual]
        self.residuals = residuals[usual]

    def systematics(self) -> Floats:
        """From the strongest filter that leaves about as little as no filter does."""
        plain = self.trial(NO_FILTER, _BLOCKS, self.curves).systematics
        for damping in (0, 0.03, 0.3):
            if len(taps := whitener(self.residuals, damping)) == 1:
                break
            found = self.trial(taps, _BLOCKS, self.curves).systematics
            if self._left(found) < _TOLERATED * self._left(plain):
                return found
        return plain

    def trial(self, taps: Floats, blocks: int, curves: Floats) -> _Trial:
        """Each block of rows is predicted by a fit without the block and the windows of all its rows."""
        rows, order, total = self._rows, len(taps) - 1, len(self._values)
        table = filtered(self._table(curves, rows), taps)
        table /= np.sqrt(np.convolve(1 / self._weights[rows], taps**2, "valid"))
        used = table * ~outlying(self._errors(table, table)) if order else table  # jumps across gaps in time
        gram = used @ used.T
        penalties = np.diag(self._penalties(gram, table.shape[1], len(curves)))
        edges = np.unique(np.linspace(0, total, blocks + 1).astype(np.intp))
        starts, stops = self._problem.windows()
        lows = (rows.searchsorted(starts[edges[:-1]]) - order).clip(0)
        left_out = (
            used[:, low:high] for low, high in zip(lows, rows.searchsorted(stops[edges[1:] - 1]), strict=True)
        )
        grams = gram - np.array([own @ own.T for own in left_out])
        fitted = np.linalg.solve(grams[:, :-1, :-1] + penalties, grams[:, :-1, -1:])[..., 0].T
        by_row = np.repeat(fitted, np.diff(edges), axis=1)
        systematics = np.einsum("ij,ij->j", np.vstack([self._terms, curves]), by_row[self._free :])
        return _Trial(systematics, table[-1] - np.einsum("ij,ij->j", table[:-1], by_row[:, rows[order:]]))

    def _table(self, curves: Floats, rows: Places) -> Floats:
        table = np.vstack([self._problem.protected.T, self._terms, curves, self._values])
        return table if len(rows) == table.shape[1] else table.take(rows, axis=1)

    def _errors(self, weighted: Floats, table: Floats) -> Floats:
        """The residuals in `table` of the fit to `weighted`."""
        gram = weighted @ weighted.T
        penalties = self._penalties(gram, table.shape[1], len(table) - 1 - self._free - len(self._terms))
        return np.asarray(
            table[-1] - np.linalg.solve(gram[:-1, :-1] + np.diag(penalties), gram[:-1, -1]) @ table[:-1]
        )

    def _penalties(self, gram: Floats, rows: int, curves: int) -> Floats:
        """By MacKay's rule for the evidence: one for each term, and one for all the curves."""
        inner, pull, square = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
        least = 1e-11 * inner.diagonal().max()
        penalties, shrunk = np.full(len(pull), least), slice(self._free, None)
        penalties[shrunk] = 1e-4 * inner.diagonal()[shrunk].mean() + least if len(pull) > self._free else 0
        for _ in range(5):
            inverse = np.linalg.inv(inner + np.diag(penalties))
            fitted = inverse @ pull
            used, sizes = (1 - penalties * inverse.diagonal()).clip(1e-9), fitted**2
            noise = max(square - fitted @ pull - penalties @ sizes, 1e-14 * square) / max(
                rows - used.sum(), 1
            )
            if curves:
                used[-curves:], sizes[-curves:] = used[-curves:].mean(), sizes[-curves:].mean()
            penalties[shrunk] = (noise * used / (sizes + 1e-30)).clip(least, 1e16 * least)[shrunk]
        return penalties

    def _left(self, systematics: Floats) -> float:
        roots = np.sqrt(self._weights[self._rows])
        rest, free = (
            (self._values - systematics)[self._rows] * roots,
            self._problem.protected[self._rows] * roots[:, None],
        )
        return float(np.mean((rest - free @ np.linalg.lstsq(free, rest)[0]) ** 2))
