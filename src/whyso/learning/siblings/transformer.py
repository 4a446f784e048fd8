"""Half-sibling regression as a step of a scikit-learn pipeline."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from whyso.learning.siblings.choosing import fit_all, parts
from whyso.learning.siblings.linear import fit_linear
from whyso.learning.siblings.mending import mended
from whyso.learning.siblings.posing import LEAST_ROWS, pose
from whyso.learning.siblings.problem import Floats, Places
from whyso.runtime.errors import OptionError, positive_number, suggestion
from whyso.runtime.running import Run


class HalfSibling(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Removes from each target what its siblings predict linearly. Other columns pass through.

    A row that `fit` saw gets the prediction that left out its window, and a new row that of the full fit.
    `targets` and `siblings` are names or positions of columns. By default all columns are siblings, and those
    not named as siblings are targets. `exclude_within` counts rows.
    """

    def __init__(
        self,
        targets: Any = None,
        siblings: Any = None,
        *,
        exclude_within: float = 0,
        ridge: float | None = None,
        seed: int = 0,
        jobs: int | None = None,
    ) -> None:
        self.targets, self.siblings, self.exclude_within = targets, siblings, exclude_within
        self.ridge, self.seed, self.jobs = ridge, seed, jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        values = self._checked(X, ensure_min_samples=LEAST_ROWS, ensure_min_features=2)
        ridge = None if self.ridge is None else positive_number("ridge", self.ridge, or_zero=True)
        everyone = np.arange(values.shape[1])
        siblings = everyone if self.siblings is None else self._places("siblings", self.siblings)
        rest = everyone if self.siblings is None else np.setdiff1d(everyone, siblings)
        targets = rest if self.targets is None else self._places("targets", self.targets)
        targets = targets if len(targets) or self.targets is not None else everyone
        posed = pose(
            values[:, targets], values[:, siblings], exclude_within=self.exclude_within, seed=self.seed
        )
        self.targets_, self.siblings_ = targets[posed.usable], siblings[posed.varying]
        self.coef_ = np.zeros((len(self.targets_), len(self.siblings_)))
        self.mean_, sizes = (
            np.nanmean(values[:, self.siblings_], axis=0),
            np.nanstd(values[:, self.siblings_], axis=0),
        )
        problem = posed.problem
        with Run(self.jobs) as run:
            fits = fit_all(
                problem, "straight" if ridge is None else "linear", ridge, run, lambda _: None
            ).fits
            self._held_out = np.array([fits[at].systematics for at in range(len(fits))]).T
            self._held_out -= np.average(self._held_out, 0, problem.weights > 0)
            # Coefficients fitted to the systematics are free of chance fits to the signal.
            for own, others, part in parts(
                replace(problem, targets=self._held_out) if ridge is None else problem
            ):
                clean = mended(part)
                fit = fit_linear(replace(part, siblings=clean.values), ridge, run)
                self.coef_[own[:, None], others] = (
                    fit.coefficients / (sizes[others] * clean.scales)[:, None]
                ).T
        self.coef_ *= posed.scales[:, None]
        self._held_out *= posed.scales
        self._seen = {row.tobytes(): at for at, row in enumerate(values)}
        # Outliers among the siblings must not shift new rows from the level of those seen.
        self.intercept_ = np.median(self._held_out - self._predicted(values), axis=0)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        values = self._checked(X, reset=False, copy=True)
        systematics = self._predicted(values) + self.intercept_
        places = np.array([self._seen.get(row.tobytes(), -1) for row in values])
        systematics[places >= 0] = self._held_out[places[places >= 0]]
        values[:, self.targets_] -= systematics
        return values

    def _checked(self, X: Any, **options: Any) -> Floats:
        return np.asarray(validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", **options))

    def _predicted(self, values: Floats) -> Floats:
        return np.asarray(np.nan_to_num(values[:, self.siblings_] - self.mean_) @ self.coef_.T)

    def _places(self, option: str, columns: Any) -> Places:
        names = list(getattr(self, "feature_names_in_", ()))
        places = {name: at for at, name in [*enumerate(names), *enumerate(range(self.n_features_in_))]}
        wanted = [columns] if np.isscalar(columns) else list(columns)
        if unknown := [name for name in wanted if name not in places]:
            raise OptionError(
                f"{option} names {unknown[0]!r}, which is no column.{suggestion(unknown[0], names)}"
            )
        return np.unique([places[name] for name in wanted]).astype(np.intp)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
