"""The search for the curves and interactions that a regression needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whyso.regression.drafts import KEPT, Block, Draft, check_size
from whyso.regression.features import Basis, Curve, Doubles, Indicators, subsample
from whyso.regression.losses import Loss
from whyso.regression.surfaces import Surface

Reach = Literal["lines", "curves", "interactions"]
Group = tuple[int, ...]

SEARCHED_ROWS = 20_000
SCREENED_ROWS = 10_000
ROOMY_COEFFICIENTS = 320
"""No curve or interaction is added past about this many."""
CANDIDATES = 10


@dataclass(frozen=True)
class Wish:
    """What to search among."""

    reach: Reach = "interactions"
    price: float = 0.8
    """The log evidence that a block must earn. It is low: a missed curve costs more than a needless one."""
    keep_lines: bool = True
    """Whether each column's straight effect stays whatever the evidence, and is not shrunk."""
    columns: Group | None = None
    depth: int = 100
    """The most atoms of a curve."""


class TermSearch:
    """Fits surfaces on the same columns. `labels` is each one's number of categories, or 0 for numbers.

    Interactions are sought on a subsample, and everything is then weighed on all the cases.
    """

    def __init__(self, columns: Doubles, labels: Sequence[int], seed: int = 0) -> None:
        self.columns, self.labels, self.seed = columns, labels, seed
        self.rows = subsample(columns.shape[1], SEARCHED_ROWS, seed)
        self.sample = columns.take(self.rows, axis=1)
        cases, numbers = columns.shape[1], max(sum(count == 0 for count in labels), 1)
        segments = int(min(4 * cases**0.17, 32, 200 / numbers, cases / 5 / numbers))
        inputs: list[Curve | Indicators] = []
        self.variances = []
        for values, sampled, count in zip(columns, self.sample, labels, strict=True):
            source: Curve | Indicators
            if count > 2:
                source = Indicators(np.bincount(values.astype(np.intp), minlength=count) / cases)
                variances = np.ones(count)
            else:
                source, variances = Curve.fit(sampled if np.ptp(sampled) else values, segments)
            inputs.append(source)
            self.variances.append(variances)
        check_size(sum(max(count, 1) for count in labels))
        self.inputs = tuple(inputs)
        self.atoms = [s.atoms(x, len(v)) for s, x, v in zip(inputs, self.sample, self.variances, strict=True)]

    def fit(self, loss: Loss, wish: Wish = Wish()) -> Surface:
        columns = tuple(range(len(self.inputs))) if wish.columns is None else wish.columns
        part = loss.take(self.rows)
        blocks = self._main_effects(columns, loss, wish)
        fit = Draft.begin(self.inputs, blocks, self.sample, part, self.atoms)
        chosen: list[Group] = []
        for _ in range(3 if wish.reach == "interactions" else 0):
            room = min(ROOMY_COEFFICIENTS // loss.outputs, len(self.rows) // 3) - len(fit.basis) // 2
            blocks = []
            for group in self._promising(fit, part, columns, chosen, wish.price) if room > 0 else []:
                if sum(len(block.terms) for block in blocks) < room:
                    chosen.append(group)
                    blocks += self._interaction(group, wish.price, room)
            if not blocks:
                break
            fit = fit.grown(blocks, self.sample, part, self.atoms)
        if len(self.rows) < self.columns.shape[1]:
            return fit.grown([], self.columns, loss).pruned(self.columns, loss, wish.keep_lines)
        return fit.pruned(self.sample, loss, wish.keep_lines, self.atoms)

    def _main_effects(self, columns: Group, loss: Loss, wish: Wish) -> list[Block]:
        cases, price = self.columns.shape[1], wish.price + 0.4 * np.log(max(len(columns), 1))
        blocks = [Block(self._terms((), np.zeros((1, 0))), np.array([loss.intercept_variance]), KEPT, False)]
        lines = [self._terms((at,), np.arange(1, self._straight(at) + 1)[:, None]) for at in columns]
        if not wish.keep_lines:
            blocks += [Block(terms, np.ones(len(terms)), price) for terms in lines]
        elif len(columns) > cases / 2:
            blocks.append(Block(np.vstack(lines), np.full(sum(map(len, lines)), 1 / len(columns))))
        else:
            for terms in lines:
                is_thin = len(terms) > max(cases / 5, 2)
                blocks.append(Block(terms, np.full(len(terms), 1.0 if is_thin else 100.0), KEPT, is_thin))
        depth = min(wish.depth, 1 + ROOMY_COEFFICIENTS // (loss.outputs * max(len(columns), 1)))
        for at in columns if wish.reach != "lines" else ():
            if len(variances := self.variances[at][self._straight(at) : depth]):
                blocks.append(
                    Block(self._terms((at,), np.arange(len(variances))[:, None] + 2), variances, price)
                )
        return blocks

    def _interaction(self, group: Group, price: float, room: int) -> list[Block]:
        """The product of the lines, and apart from it the smoothest of the other products."""
        most = (12 if len(self.rows) < SEARCHED_ROWS else 20) if len(group) == 2 else 6
        terms, orders = self._products(group, most, max(room, 12))
        blocks = [Block(terms[own], orders[own] ** -3.0, price) for own in (orders == 1, orders > 1)]
        return [block for block in blocks if len(block.terms)]

    def _products(self, group: Group, most: int, room: int) -> tuple[NDArray[np.int64], Doubles]:
        """Products of atoms, smoothest first, and their orders, which are at most `most`."""
        counts = [min(len(self.atoms[at]), 40 if self.labels[at] > 2 else most) for at in group]
        atoms = np.indices(counts).reshape(len(group), -1).T + 1
        orders = np.where([self.labels[at] > 2 for at in group], 1.0, atoms).prod(axis=1)
        kept = np.argsort(orders, kind="stable")[: min(np.count_nonzero(orders <= most), room)]
        return self._terms(group, atoms[kept]), orders[kept]

    def _promising(
        self, fit: Draft, loss: Loss, columns: Group, chosen: list[Group], price: float
    ) -> list[Group]:
        """The groups of columns whose products explain some of what the fit leaves, best first."""
        groups = {*combinations(columns, 2), *(combinations(columns, 3) if len(columns) < 5 else ())}
        groups |= {tuple(sorted({*pair, at})) for pair in chosen if len(pair) == 2 for at in columns}
        candidates = sorted(groups - set(chosen))
        if not candidates:
            return []
        rows = slice(None, None, -(-len(self.rows) // SCREENED_ROWS))
        sample, atoms = self.sample[:, rows], [each[:, rows] for each in self.atoms]
        features = fit.basis(sample, atoms)
        fitted = fit.posterior.coefficients.reshape(loss.outputs, -1) @ features
        residuals, weights = loss.residuals(fitted, rows), loss.weights(fitted, rows)
        needed = 2 * price + 0.5 + 1.5 * np.log(len(candidates))
        if len(candidates) > CANDIDATES:
            candidates = self._screen(candidates, atoms, residuals)
        probes = [self._products(group, 4 if len(group) == 2 else 1, 40) for group in candidates]
        products = Basis(self.inputs, np.vstack([terms for terms, _ in probes]))(sample, atoms)
        # Only the part of a product that the fit could not already express counts.
        if loss.outputs == 1:
            inverse = fit.posterior.inverse * len(self.rows) / sample.shape[1]
        else:
            penalty = fit.posterior.penalty[: len(features)]
            inverse = np.linalg.inv((features * weights) @ features.T + np.diag(penalty))
        products -= ((products * weights) @ features.T @ inverse) @ features
        scores = _score_tests(products, residuals) - 3 * np.log(np.concatenate([o for _, o in probes]))
        sizes = np.array([len(orders) for _, orders in probes])
        best = np.maximum.reduceat(scores, np.cumsum(sizes) - sizes)
        best -= [
            np.log(np.count_nonzero(orders == 1)) + 3 * (len(g) - 2)
            for g, (_, orders) in zip(candidates, probes, strict=True)
        ]
        return [candidates[at] for at in np.argsort(-best, kind="stable") if best[at] > needed]

    def _screen(self, groups: list[Group], atoms: list[Doubles], residuals: Doubles) -> list[Group]:
        """The few groups whose simplest products go most with the residuals."""
        leads = [each[: 12 if count > 2 else 2] for each, count in zip(atoms, self.labels, strict=True)]
        stacked, starts = np.vstack(leads), np.cumsum([0, *map(len, leads)])[:-1]
        squares, scores = stacked**2, {}
        for head in {group[:-1] for group in groups}:
            lead = leads[head[0]] if len(head) == 1 else leads[head[0]] * leads[head[1]][0]
            pulls = (lead[:, None] * residuals).reshape(-1, residuals.shape[1])
            tests = (pulls @ stacked.T) ** 2 / (pulls**2 @ squares.T + 1e-200)
            scores[head] = np.maximum.reduceat(tests.max(axis=0), starts)
        return sorted(groups, key=lambda group: -scores[group[:-1]][group[-1]])[:CANDIDATES]

    def _straight(self, at: int) -> int:
        return self.labels[at] if self.labels[at] > 2 else 1

    def _terms(self, group: Group, atoms: NDArray[np.generic]) -> NDArray[np.int64]:
        terms = np.zeros((len(atoms), len(self.inputs)), np.int64)
        terms[:, list(group)] = atoms
        return terms


def _score_tests(features: Doubles, residuals: Doubles) -> Doubles:
    """For each feature, about a chi-square on one degree of freedom, whatever the residuals' spread."""
    tests = (features @ residuals.T) ** 2 / (features**2 @ residuals.T**2 + 1e-200)
    return np.asarray((tests.sum(axis=1) - len(residuals)) / np.sqrt(len(residuals)) + 1)
