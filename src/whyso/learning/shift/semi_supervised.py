"""Learning from unlabelled rows, which can help only where the target causes the features."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from whyso.learning.shift.rows import Flags, Labels, as_rows, encoded, stacked, take
from whyso.learning.shift.teachers import lessons_on_classes, lessons_on_numbers
from whyso.learning.shift.weighting import held_out_losses, lead
from whyso.learning.shift.wrapping import Wrapper, holds_classes
from whyso.runtime.errors import DataError, OptionError, suggestion
from whyso.runtime.running import one_blas_thread

FEWEST_LABELLED = 6
FEWEST_UNLABELLED = 30
MOST_UNLABELLED = 20_000


class SemiSupervised(Wrapper):
    """Guesses the missing targets from the target's effects, and fits a learner to all the rows.

    Args:
        estimator: A classifier or regressor. By default, logistic or ridge regression.
        effects: The features that the target causes, as names, positions or a mask. By default the data
            decide, and the unlabelled rows are ignored unless the labelled ones bear the guesses out.
        seed: Fixes everything random, outside the learner.

    Attributes:
        effects_: A mask of the features through which unlabelled rows were used. All False if none was.
        unlabelled_rows_: How many unlabelled rows were used.
    """

    def __init__(self, estimator: Any = None, effects: Any = None, *, seed: int = 0) -> None:
        super().__init__(estimator, seed=seed)
        self.effects = effects

    def fit(self, X: Any, y: Any, X_unlabelled: Any = None) -> Self:
        """A row is unlabelled if its target is NaN or None, or is -1 beside two or more other classes."""
        X, y = self._begin(X, y)
        stated, is_known = self._stated_effects(X), self._are_labelled(y)
        if not is_known.any():
            raise DataError("No row has a label: y is all gaps (NaN).")
        if not is_known.all():
            X, y = take(X, np.argsort(~is_known, kind="stable")), _narrowed(y[is_known])
        learner = self._learner(X, y)
        X = X if X_unlabelled is None else stacked(X, X_unlabelled, "X_unlabelled")
        self.effects_, self.notes_ = np.zeros(X.shape[1], dtype=bool), ()
        labelled, spare = len(y), X.shape[0] - len(y)
        if spare > MOST_UNLABELLED:
            drawn = np.random.default_rng(self.seed).choice(spare, MOST_UNLABELLED, replace=False)
            X = take(X, np.r_[np.arange(labelled), labelled + drawn])
        if spare:
            y = self._completed(learner, X, y, stated)
            X = take(X, np.arange(len(y)))
        self.unlabelled_rows_ = len(y) - labelled
        self.estimator_ = learner.fit(X, y)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R² on the labelled rows, so that cross-validation can pass unlabelled ones."""
        y = np.asarray(y).ravel()
        is_known = ~pd.isna(y)
        if is_classifier(self) and not _are_minus_one(self.classes_).any():
            is_known[is_known] = ~_are_minus_one(y[is_known])
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_known]
        return super().score(take(as_rows(X), is_known), _narrowed(y[is_known]), weights)

    def _completed(self, learner: Any, X: Any, y: Labels, stated: Flags | None) -> Labels:
        """The labels, and after them the guesses if those can be trusted."""
        values, owners = encoded(X)
        effects = None if stated is None else stated[owners]
        if not values.size or (effects is not None and not effects.any()):
            return self._ignoring(y, "no feature that varies is an effect of the target")
        if len(y) < FEWEST_LABELLED or len(values) - len(y) < FEWEST_UNLABELLED or len(np.unique(y)) < 2:
            return self._ignoring(
                y, f"they need to be {FEWEST_UNLABELLED}, beside {FEWEST_LABELLED} labels that vary"
            )
        teach = lessons_on_classes if is_classifier(learner) else lessons_on_numbers
        with one_blas_thread():
            lesson = min(teach(values, y, effects, self.seed), key=lambda one: one.losses.sum(), default=None)
        if lesson is None:
            return self._ignoring(y, "they show no structure that the labels bear out")
        even = np.ones(len(y))
        alone = held_out_losses(learner, take(X, np.arange(len(y))), y, even, self.seed, folds=5, soft=False)
        if lead(lesson.losses - alone, even) > 0.5:
            return self._ignoring(y, "the learner does better on the labels alone")
        self.effects_[owners[lesson.effects]] = True
        self.notes_ = (f"Guessed {len(values) - len(y):,} targets from {lesson.source}.",)
        return np.concatenate([y, lesson.guesses[len(y) :]])

    def _ignoring(self, y: Labels, reason: str) -> Labels:
        self.notes_ = (f"The unlabelled rows are not used: {reason}.",)
        return y

    def _are_labelled(self, y: Labels) -> Flags:
        is_known = np.asarray(~pd.isna(y))
        seen = y[is_known]
        if (is_marked := _are_minus_one(seen)).any():
            others = _narrowed(seen[~is_marked])
            for_classes = holds_classes(others) if self.estimator is None else is_classifier(self.estimator)
            if for_classes and len(np.unique(others)) > 1:
                is_known[is_known] = ~is_marked
        return is_known

    def _stated_effects(self, X: Any) -> Flags | None:
        if self.effects is None:
            return None
        width, names = X.shape[1], [str(name) for name in getattr(X, "columns", ())]
        entries = [self.effects] if isinstance(self.effects, str | Integral) else list(self.effects)
        if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
            if len(entries) != width:
                raise OptionError(f"effects has {len(entries)} flags for {width} features.")
            return np.array(entries)
        names = names or [f"x{position}" for position in range(width)]
        mask = np.zeros(width, dtype=bool)
        for entry in entries:
            if isinstance(entry, Integral) and -width <= int(entry) < width:
                mask[int(entry)] = True
            elif entry in names:
                mask[names.index(str(entry))] = True
            else:
                raise OptionError(f"effects names {entry!r}, which is no feature.{suggestion(entry, names)}")
        return mask


def _are_minus_one(labels: Labels) -> Flags:
    return np.asarray(pd.Series(labels, dtype=object).isin([-1, "-1"]))


def _narrowed(labels: Labels) -> Labels:
    """Labels in their own type, once the gaps that made them objects are gone."""
    return np.asarray(pd.Series(labels).infer_objects()) if labels.dtype == object else labels
