"""What the four estimators share: they fit a copy of the user's learner, and answer through it."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from whyso.learning.shift.rows import MOST_CATEGORIES, Labels, as_rows
from whyso.runtime.errors import DataError, OptionError, whole_number

MOST_CLASSES = 20
"""With no learner given, whole numbers are classes if there are no more distinct ones than this."""
RIDGES = np.logspace(-2, 3, 11)


def learner_has(method: str) -> Callable[[Any], bool]:
    def check(wrapper: Any) -> bool:
        learner = getattr(wrapper, "estimator_", wrapper.estimator)
        return learner is None or hasattr(learner, method)

    return check


class Wrapper(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier or a regressor, as its learner is. `notes_` says what `fit` decided, and why."""

    estimator_: Any
    notes_: tuple[str, ...]

    def __init__(self, estimator: Any = None, *, seed: int = 0) -> None:
        self.estimator, self.seed = estimator, seed

    def predict(self, X: Any) -> Any:
        rows = self._input(X)
        return self.estimator_.predict(rows)

    @available_if(learner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self._answer("predict_proba", X)

    @available_if(learner_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        return self._answer("predict_log_proba", X)

    @available_if(learner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self._answer("decision_function", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classifier, and R² for a regressor."""
        measure = accuracy_score if is_classifier(self) else r2_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self.estimator is None:
            tags.input_tags.allow_nan = True
        if hasattr(learner := getattr(self, "estimator_", self.estimator), "__sklearn_tags__"):
            own = deepcopy(get_tags(learner))
            tags.estimator_type = own.estimator_type
            tags.classifier_tags, tags.regressor_tags = own.classifier_tags, own.regressor_tags
            if self.estimator is not None:
                tags.input_tags = own.input_tags
            if tags.classifier_tags is not None:
                tags.classifier_tags.multi_label = False
        return tags

    def _begin(self, X: Any, y: Any) -> tuple[Any, Labels]:
        """The training rows and their targets, checked."""
        whole_number("seed", self.seed)
        if self.estimator is not None and not all(
            hasattr(self.estimator, method) for method in ("fit", "get_params")
        ):
            raise OptionError(f"estimator must be a classifier or a regressor; got {self.estimator!r:.80}.")
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = as_rows(X)
        validate_data(self, X, skip_check_array=True)
        y = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
        if len(y) != X.shape[0]:
            raise DataError(f"X has {X.shape[0]:,} rows, and y has {len(y):,}.")
        return X, y

    def _learner(self, X: Any, y: Labels) -> Any:
        """An unfitted copy of the user's learner, or the default for these rows."""
        if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
            raise DataError("y holds a gap (NaN) or an infinity.")
        if self.estimator is None and len(pd.unique(y)) < 2 and holds_classes(y):
            raise DataError("y holds only one class, so there is nothing to learn.")
        return default_learner(X, holds_classes(y)) if self.estimator is None else clone(self.estimator)

    def _input(self, X: Any) -> Any:
        """The rows as the learner takes them."""
        check_is_fitted(self)
        X = as_rows(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return X

    def _answer(self, method: str, X: Any) -> Any:
        rows = self._input(X)
        return getattr(self.estimator_, method)(rows)


def holds_classes(y: Labels) -> bool:
    return y.dtype.kind not in "iuf" or (not (y % 1).any() and len(np.unique(y)) <= MOST_CLASSES)


def default_learner(X: Any, for_classes: bool) -> Any:
    """Logistic or ridge regression, which takes gaps and a frame's categories."""
    prepare = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    if isinstance(X, pd.DataFrame):
        labels = OneHotEncoder(handle_unknown="ignore", max_categories=MOST_CATEGORIES, sparse_output=False)
        prepare = make_column_transformer(
            (prepare, make_column_selector(dtype_include="number")), remainder=labels
        )
    return make_pipeline(prepare, LogisticRegression(max_iter=1000) if for_classes else RidgeCV(RIDGES))
