"""The mean of a number in each arm, given the features: smooth learners stacked, and trees for the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import nnls

from whyso.inference.effects.covariates import Singles
from whyso.inference.effects.crossfitting import Task
from whyso.inference.effects.learners.additive import (
    additive_terms,
    feature_sizes,
    linear_terms,
)
from whyso.inference.effects.learners.basis import Basis, Design, Terms
from whyso.inference.effects.learners.estimators import Folded, checked_learner, fit_estimator, fit_trees
from whyso.inference.effects.learners.index import index_basis
from whyso.inference.effects.learners.process import process_terms
from whyso.inference.effects.learners.ridge import Ridge
from whyso.inference.effects.learners.rules import rule_terms
from whyso.inference.reweighting import MOST_REPLICATES, Doubles
from whyso.runtime.running import Run

FEWEST_FOR_CURVES = 40
_LEAST_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Surface:
    task: Task
    members: dict[str, Ridge | Folded]
    shares: Doubles
    """Of each member in the stack."""
    trees: Folded | None = None
    """Fitted to what the stack leaves."""

    @property
    def learners(self) -> dict[str, float]:
        """The members' shares by name, and "trees" if they add to them."""
        named = dict(zip(self.members, self.shares.tolist(), strict=True))
        return named | ({"trees": 1.0} if self.trees else {})

    @cached_property
    def held_out(self) -> Doubles:
        """By row and arm, from models that did not see the row's fold."""
        return np.asarray(sum(share * part.held_out for share, part in self._parts))

    @cached_property
    def residuals(self) -> Doubles:
        """Of the held-out predictions."""
        return self.task.target - self.task.own(self.held_out)

    def predict(self, features: Singles) -> Doubles:
        """By row and arm."""
        return np.asarray(sum(share * part.predict(features) for share, part in self._parts))

    def contrast(self, features: Singles, contrast: Doubles) -> tuple[Doubles, Doubles]:
        """`predict(features) @ contrast` and its standard error, which counts the members' disagreement."""
        values = np.array([member.predict(features) @ contrast for member in self.members.values()])
        mean = self.shares @ values
        variance = self.shares @ (values - mean) ** 2
        variance += sum(share * part.variance(features, contrast) for share, part in self._parts)
        return mean + (self.trees.predict(features) @ contrast if self.trees else 0), np.sqrt(variance)

    def sources_of_error(self, arm: int, amounts: Doubles) -> tuple[Doubles, Doubles]:
        """For the sum `amounts @ held_out[:, arm]`: the weight of each row's target in it, and draws of
        the error that shrinking makes in it. Draws are alike from call to call, so shared errors cancel."""
        weights, draws = np.zeros(len(amounts)), np.zeros(MOST_REPLICATES)
        for place, (share, part) in enumerate(self._parts):
            own, errors = part.sources_of_error(arm, amounts)
            rng = np.random.default_rng([self.task.seed, 6, place])
            signs = rng.integers(2, size=(MOST_REPLICATES, len(errors)), dtype=np.int8) * 2 - 1
            weights += share * own
            draws += np.sqrt(share) * (signs @ errors)
        return weights, draws

    @property
    def _parts(self) -> list[tuple[float, Ridge | Folded]]:
        parts = list(zip(self.shares.tolist(), self.members.values(), strict=True))
        return [*parts, (1.0, self.trees)] if self.trees else parts


def fit_surface(task: Task, run: Run, learner: Any = "auto") -> Surface:
    """`learner` is "auto", "linear" or a scikit-learn estimator."""
    if not isinstance(checked_learner("The outcome's learner", learner), str):
        return Surface(task, {type(learner).__name__: fit_estimator(learner, task, run)}, np.ones(1))
    width = task.features.shape[1]
    if learner == "linear" or not width or task.rows < FEWEST_FOR_CURVES:
        return Surface(task, {"linear": _fit(linear_terms(width), task)}, np.ones(1))
    pilot = task.pilot()
    fits = _candidates(pilot, task.rows, run)
    if pilot is task:
        stack = _stacked(task, fits)
    else:
        name = _plainest_good(pilot, fits)
        best = fits[name]
        refitted = Ridge(Design(best.basis, task), task, best.prior, rounds=0 if name == "index" else 3)
        stack = Surface(task, {name: refitted}, np.ones(1))
    return replace(stack, trees=fit_trees(replace(task, target=stack.residuals), run))


def _fit(terms: Terms, task: Task) -> Ridge:
    return Ridge(Design(Basis.shared(terms, task.shares), task), task)


def _candidates(task: Task, rows: int, run: Run) -> dict[str, Ridge]:
    width = task.features.shape[1]
    terms = additive_terms(task.features, rows)
    fits = {"linear": _fit(linear_terms(width), task), "additive": _fit(terms, task)}
    sizes = feature_sizes(terms, fits["additive"].basis.on_terms(fits["additive"].coefficients), width)

    def index() -> dict[str, Ridge]:
        found = index_basis(task, fits["linear"].coefficients[1 : width + 1])
        return {"index": Ridge(Design(found[0], task), task, found[1], rounds=0)} if found else {}

    def ruled(smooth: Terms, fit: Ridge) -> Ridge:
        run.check()
        rules = rule_terms(fit)
        return _fit(smooth.joined(rules), task) if rules else fit

    def additive() -> dict[str, Ridge]:
        return {"additive": ruled(terms, fits["additive"])}

    def process() -> dict[str, Ridge]:
        smooth = terms.joined(process_terms(task, sizes))
        return {"process": ruled(smooth, _fit(smooth, task))}

    run.check()
    for more in run.map(lambda fit: fit(), [process, additive, *([index] if width > 1 else [])]):
        fits |= more
    return fits


def _plainest_good(task: Task, fits: dict[str, Ridge]) -> str:
    """One member must do for a large table. The process is slow, and a line gains nothing from more rows."""
    handicaps = {"linear": 1.01, "index": 1.003, "additive": 1.0, "process": 1.005}
    errors = {name: task.weights @ (task.target - task.own(fit.held_out)) ** 2 for name, fit in fits.items()}
    return min(fits, key=lambda name: errors[name] * handicaps[name])


def _stacked(task: Task, fits: dict[str, Ridge]) -> Surface:
    """The convex combination with the least held-out error, less members that hardly count."""
    errors = np.column_stack([task.target - task.own(fit.held_out) for fit in fits.values()])
    errors *= np.sqrt(task.weights)[:, None] / (np.linalg.norm(errors, axis=0).min() or 1)
    # Scaled to sum to 1, the solution with this one more equation is the constrained one.
    shares = nnls(np.vstack([errors, np.ones(len(fits))]), np.r_[np.zeros(task.rows), 1])[0]
    kept = shares >= _LEAST_SHARE * shares.sum()
    members = {name: fit for (name, fit), is_kept in zip(fits.items(), kept, strict=True) if is_kept}
    return Surface(task, dict(members), shares[kept] / shares[kept].sum())
