"""scikit-learn estimators, fitted without each fold: boosted trees, and the user's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from whyso.inference.effects.covariates import Singles
from whyso.inference.effects.crossfitting import FOLDS, Indices, Task, in_proportion
from whyso.inference.reweighting import Doubles
from whyso.runtime.errors import OptionError
from whyso.runtime.running import Advance, Run, Work

Model = Callable[[Singles], Doubles]
"""Predicts by row and arm."""

FEWEST_ROWS = 400
_BINS = 100
_LEAST_GAIN = 0.003


@dataclass(frozen=True, eq=False)
class Folded:
    """A model for each fold. New rows get their mean, and their spread tells its variance."""

    models: tuple[Model, ...]
    held_out: Doubles

    def predict(self, features: Singles) -> Doubles:
        return np.asarray(np.mean([model(features) for model in self.models], axis=0))

    def variance(self, features: Singles, contrast: Doubles) -> Doubles:
        """The jackknife's."""
        return np.asarray(
            np.var([m(features) @ contrast for m in self.models], axis=0) * (len(self.models) - 1)
        )

    def sources_of_error(self, arm: int, amounts: Doubles) -> tuple[Doubles, Doubles]:
        return np.zeros(len(amounts)), np.zeros(0)

    def scaled(self, factor: float) -> "Folded":
        def scale(model: Model) -> Model:
            return lambda features: factor * model(features)

        return Folded(tuple(map(scale, self.models)), factor * self.held_out)


def fit_estimator(estimator: Any, task: Task, run: Run) -> Folded:
    """A copy for each fold and arm. A classifier predicts the chance of the target 1."""
    from sklearn.base import clone, is_classifier
    from sklearn.utils.validation import has_fit_parameter

    name, is_weighted = type(estimator).__name__, np.ptp(task.weights) > 0
    takes_weights = is_weighted and has_fit_parameter(estimator, "sample_weight")
    gives_chances = is_classifier(estimator)
    if gives_chances and not (hasattr(estimator, "predict_proba") and np.isin(task.target, (0, 1)).all()):
        raise OptionError(f"{name} is a classifier, so it needs predict_proba and a target of 0 and 1.")

    def fit_arm(rows: Indices) -> Model:
        if is_weighted and not takes_weights:
            rows = rows[in_proportion(task.weights[rows], len(rows))]
        target, weights = task.target[rows], task.weights[rows] if takes_weights else None
        if not task.features.shape[1] or np.ptp(target) == 0:
            return lambda features: np.full(len(features), np.average(target, weights=weights))
        model = clone(estimator)
        unseeded = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
        model.set_params(**dict.fromkeys(unseeded, task.seed % 2**32))
        model.fit(task.features[rows], target, **({"sample_weight": weights} if takes_weights else {}))
        return (lambda features: model.predict_proba(features)[:, 1]) if gives_chances else model.predict

    def fit(rows: Indices) -> Model:
        by_arm = [fit_arm(rows[task.arms[rows] == arm]) for arm in range(len(task.shares))]
        return lambda features: np.column_stack([model(features) for model in by_arm])

    return _folded(run.spread(_fit_without(fit, task), np.unique(task.folds).tolist()), task)


def fit_trees(task: Task, run: Run) -> Folded | None:
    """Boosted trees for residuals, shrunk as held-out rows advise. None where they find nothing."""
    spread = float(np.sqrt(np.average(task.target**2, weights=task.weights)))
    if task.rows < FEWEST_ROWS or not task.features.shape[1] or spread == 0:
        return None
    from sklearn.ensemble import HistGradientBoostingRegressor

    is_large, arms = task.rows > 30_000, np.eye(len(task.shares), dtype=np.float32)[:, 1:]
    task = replace(task, folds=task.folds % (FOLDS // 3 if is_large else FOLDS // 2))
    # Binned once, here, since scikit-learn is slow to find weighted quantiles.
    levels = np.linspace(0, 1, _BINS + 1)[1:-1]
    edges = [np.unique(np.quantile(x, levels, method="lower")) for x in task.pilot().features.T]

    def binned(features: Singles) -> Singles:
        return np.array([e.searchsorted(x) for e, x in zip(edges, features.T, strict=True)], np.float32).T

    inputs = np.hstack([binned(task.features), arms[task.arms]])

    def fit(rows: Indices) -> Model:
        trees = HistGradientBoostingRegressor(
            learning_rate=0.25 if is_large else 0.12,
            max_iter=300,
            max_leaf_nodes=int(np.clip(np.sqrt(task.rows) / 6, 6, 31)),
            min_samples_leaf=10,
            l2_regularization=10,
            early_stopping=True,
            validation_fraction=0.15,
            n_iter_no_change=6 if is_large else 10,
            tol=3e-4,
            random_state=task.seed % 2**32,
        )
        weights = task.weights[rows] / task.weights.mean() if np.ptp(task.weights) > 0 else None
        trees.fit(inputs[rows], task.target[rows] / spread, sample_weight=weights)

        def model(features: Singles) -> Doubles:
            bins = binned(features)
            by_arm = (np.hstack([bins, np.tile(arm, (len(bins), 1))]) for arm in arms)
            return np.column_stack([spread * trees.predict(part) for part in by_arm])

        return model

    without, folds = _fit_without(fit, task), np.unique(task.folds).tolist()
    if len(folds) < 2:
        return None
    first = without(folds[0], run, lambda _: None)
    if _use(_folded([first], task), task)[1] < _LEAST_GAIN:
        return None
    folded = _folded([first, *run.spread(without, folds[1:])], task)
    factor, gain = _use(folded, task)
    return folded.scaled(factor) if gain >= _LEAST_GAIN else None


def _use(folded: Folded, task: Task) -> tuple[float, float]:
    """The best multiple of the predictions, and the share of the squared error that it removes."""
    guesses = task.own(folded.held_out)
    weights = task.weights * (guesses != 0)
    agreement = float(weights @ (guesses * task.target))
    if agreement <= 0:
        return 0.0, 0.0
    factor = min(agreement / float(weights @ guesses**2), 1.2)
    return factor, factor * agreement / float(weights @ task.target**2)


def _fit_without(fit: Callable[[Indices], Model], task: Task) -> Work[int, tuple[Model, Indices, Doubles]]:
    def without(fold: int, run: Run, _: Advance) -> tuple[Model, Indices, Doubles]:
        run.check()
        rows = np.flatnonzero(task.folds == fold)
        with _thread_pools().limit(limits=1, user_api="openmp"):  # its sums change with the number of threads
            model = fit(np.flatnonzero(task.folds != fold))
            return model, rows, model(task.features[rows])

    return without


@cache
def _thread_pools() -> Any:
    """Looked for only once scikit-learn has loaded its own."""
    return ThreadpoolController()


def _folded(fits: list[tuple[Model, Indices, Doubles]], task: Task) -> Folded:
    held_out = np.zeros((task.rows, len(task.shares)))
    for _, rows, predictions in fits:
        held_out[rows] = predictions
    return Folded(tuple(fit[0] for fit in fits), held_out)


def checked_learner(option: str, learner: object) -> Any:
    """A scikit-learn estimator, "auto" or "linear"."""
    if learner in ("auto", "linear") if isinstance(learner, str) else hasattr(learner, "get_params"):
        return learner
    raise OptionError(f'{option} must be "auto", "linear" or a scikit-learn estimator; got {learner!r}.')
