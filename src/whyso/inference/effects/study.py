"""One table and the models fitted to it, each on the rows that it can use, and each only once."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha1
from typing import Any, NamedTuple, TypeVar

import numpy as np

from whyso.inference.effects.adjusting import Adjustment, Assignment, Mask
from whyso.inference.effects.crossfitting import Indices
from whyso.inference.effects.dropouts import dropout_weights
from whyso.inference.estimate import Estimate, Span
from whyso.inference.evaluation.fits import FEWEST_ROWS
from whyso.inference.queries.tree import Event
from whyso.inference.queries.vocabulary import category_numbers
from whyso.inference.reweighting import Doubles, Reweighting
from whyso.runtime.errors import DataError, LimitError
from whyso.runtime.running import Run, Stopped
from whyso.tables.names import listing
from whyso.tables.table import Column

T = TypeVar("T")

_WIDEST = 1e30
"""The learners work in single precision."""


class Outcome(NamedTuple):
    """A number for each row. An event and its opposite are fitted as one, so their chances add up to 1."""

    values: Doubles
    is_flipped: bool

    @classmethod
    def of(cls, values: Doubles) -> "Outcome":
        is_flipped = bool(np.isin(values, (0, 1)).all()) and (values.mean(), values[0]) > (0.5, 0)
        return cls(1 - values if is_flipped else values, is_flipped)

    @property
    def sign(self) -> int:
        return -1 if self.is_flipped else 1

    def restored(self, span: Span) -> Span:
        return Span.point(Estimate(1.0)).combined("-", span) if self.is_flipped else span


@dataclass(eq=False)
class Study:
    columns: Mapping[str, Column]
    reweighting: Reweighting
    seed: int
    weights: Doubles | None = None
    clusters: Indices | None = None
    outcome_learner: Any = "auto"
    treatment_learner: Any = "auto"
    jobs: int | None = None
    deadline: float | None = None
    """On the monotonic clock."""
    of_sample: bool = False
    """Whether errors are for people with just these rows' covariates, and not for their population."""
    cluster: Any = None
    """Only while the call lasts. What is worked out later is worked out on this machine."""
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """Without the fits, which come out the same when they are next needed."""
        return vars(self) | {"_kept": {}, "cluster": None}

    def once(self, key: Hashable, work: Callable[[Run], T]) -> T:
        if key not in self._kept:
            left = None if self.deadline is None else self.deadline - time.monotonic()
            if left is not None and left <= 0:
                raise Stopped
            with Run(self.jobs, left, self.cluster) as run:
                self._kept[key] = run.call(lambda: work(run))
        result: T = self._kept[key]
        return result

    def sample(self, *complete: str) -> "Sample":
        """The rows that count and have no gap in these columns."""
        kept = ~np.any([np.isnan(self.columns[name].values) for name in complete], axis=0)
        rows = np.flatnonzero(kept if self.weights is None else kept & (self.weights > 0))
        if len(rows) < FEWEST_ROWS:
            raise DataError(
                f"An effect needs {FEWEST_ROWS} rows with no gap in {listing(complete)}; "
                f"there are {len(rows)}."
            )
        return Sample(self, rows, None if self.weights is None else self.weights[rows], _digest(rows))

    def representative(self, complete: tuple[str, ...], covariates: tuple[str, ...]) -> "Sample":
        """`sample`, weighted to stand for the rows that it drops. `complete` is in causal order."""
        sample, rows = self.sample(*complete), len(self.reweighting.groups)
        if len(sample.rows) == rows:
            return sample
        needed, given = ([self.columns[name] for name in names] for names in (complete, covariates))
        start = np.ones(rows) if self.weights is None else self.weights
        learner = "linear" if self.treatment_learner == "linear" else "auto"
        weights = self.once(
            (dropout_weights, complete, covariates),
            lambda run: dropout_weights(needed, given, start, run, learner, self.seed),
        )
        if weights is None:
            return sample
        return sample._replace(weights=weights[sample.rows], key=sample.key + _digest(weights))


class Sample(NamedTuple):
    study: Study
    rows: Indices
    weights: Doubles | None
    key: bytes

    def column(self, name: str) -> Column:
        column = self.study.columns[name]
        return (
            column if len(self.rows) == len(column.values) else column.with_values(column.values[self.rows])
        )

    def columns(self, names: Iterable[str]) -> list[Column]:
        return [self.column(name) for name in names]

    @property
    def design(self) -> dict[str, Any]:
        """How the rows were sampled, as the estimators take it."""
        clusters = self.study.clusters
        return {
            "weights": self.weights,
            "clusters": None if clusters is None else np.unique(clusters[self.rows], return_inverse=True)[1],
            "seed": self.study.seed,
        }

    def meeting(self, events: Sequence[Event]) -> Mask:
        """A gap meets no condition."""
        met = np.ones(len(self.rows), bool)
        for variable, comparison in events:
            values = self.column(variable.name).values
            met &= ~np.isnan(values) & (comparison is None or comparison.holds(values))
        return met

    def numbers(self, name: str) -> Doubles:
        column = self.column(name)
        if column.kind == "numeric":
            if (reach := np.ptp(column.values)) and not 1 / _WIDEST <= reach <= _WIDEST:
                raise LimitError(f"The values of {name!r} span {reach:.0e}. Give them in other units.")
            return column.values
        return np.array(category_numbers(column) or range(len(column.categories)), float)[
            column.values.astype(np.intp)
        ]

    def outcome(self, wanted: Sequence[Event]) -> Outcome:
        variable, comparison = wanted[0]
        return Outcome.of(self.meeting(wanted).astype(float) if comparison else self.numbers(variable.name))

    def once(self, key: tuple[Any, ...], work: Callable[[Run], T]) -> T:
        """Arrays in the key count by their content."""
        parts = (_digest(part) if isinstance(part, np.ndarray) else part for part in key)
        return self.study.once((self.key, *parts), work)

    def fitted(self, estimator: Any, treatment: str, covariates: tuple[str, ...]) -> Any:
        """`estimator.fit` for the treatment's side of a model."""
        return self.once(
            (estimator, treatment, covariates),
            lambda run: estimator.fit(
                self.column(treatment),
                self.columns(covariates),
                run,
                reweighting=self.study.reweighting.take(self.rows),
                learner=self.study.treatment_learner,
                **self.design,
            ),
        )

    def adjustment(self, treatment: str, covariates: tuple[str, ...], outcome: Doubles) -> Adjustment:
        assignment: Assignment = self.fitted(Assignment, treatment, covariates)
        learner = self.learner_for(outcome)
        return self.once(
            (Adjustment, treatment, covariates, outcome), lambda run: assignment.adjust(outcome, run, learner)
        )

    def learner_for(self, target: Doubles) -> Any:
        """A user's classifier serves for an outcome of 0 and 1, but not for the numbers derived from it."""
        learner = self.study.outcome_learner
        is_unfit = hasattr(learner, "predict_proba") and not np.isin(target, (0, 1)).all()
        return "auto" if is_unfit else learner


def _digest(array: Any) -> bytes:
    return sha1(np.ascontiguousarray(array).data, usedforsecurity=False).digest()
