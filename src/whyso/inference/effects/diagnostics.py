"""How alike the compared groups are, before and after weighting."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from whyso.display.text import visible
from whyso.inference.effects.adjusting import Assignment
from whyso.inference.effects.covariates import Covariates, Feature
from whyso.inference.effects.overlap import setting, stranded
from whyso.inference.effects.study import Sample
from whyso.inference.reweighting import Doubles

_BINS = 40


class Imbalance(NamedTuple):
    """The standardised difference between the two sides' means of one covariate."""

    covariate: str
    before: float
    after: float


@dataclass(frozen=True, repr=False)
class Overlap:
    """Each pair is for the baseline and then the other side."""

    sides: tuple[str, str]
    rows: tuple[int, int]
    effective_rows: tuple[float, float]
    """Kish's: so many equally weighted rows would be as precise."""
    unmatched: float = 0.0
    """The share of the rows asked about that are unlike all those on one side."""
    balance: tuple[Imbalance, ...] = ()
    """The most unequal before weighting come first."""
    propensities: tuple[Doubles, Doubles] | None = field(default=None, compare=False)
    """Each side's share in equal bins of the chance of being on the second side."""

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("balance", "propensities")}

    def __repr__(self) -> str:
        sizes = zip(self.effective_rows, self.rows, self.sides, strict=True)
        text = "Effective rows: " + "; ".join(
            f"{own:,.0f} of {rows:,} for {side}" for own, rows, side in sizes
        )
        if self.balance:
            before, after = (max(abs(own[part]) for own in self.balance) for part in (1, 2))  # type: ignore[arg-type]
            text += f". Largest standardised difference: {before:.2f} before weighting, {after:.2f} after"
        return visible(f"{text}.")


def between_arms(sample: Sample, assignment: Assignment, arms: tuple[int, int], took: int | None) -> Overlap:
    task = assignment.task
    members = [task.target == assignment.place(arm) for arm in arms]
    weightings = [assignment.weighting(arm, None, took) for arm in arms]
    lost = np.any([stranded(assignment, arm, None, took).rows for arm in arms], axis=0)
    chances = assignment.propensities[:, [assignment.place(arm) for arm in arms]]
    second = chances[:, 1] / chances.sum(axis=1)
    first_side, second_side = (setting(assignment, arm) for arm in arms)
    low, high = (np.histogram(second[own], _BINS, (0, 1))[0] / own.sum() for own in members)
    return compared(
        sample,
        assignment.covariates,
        (first_side, second_side),
        [task.weights * own for own in members],
        [own.weights for own in weightings],
        unmatched=float(weightings[0].target[lost].sum()),
        propensities=(low, high),
    )


def compared(
    sample: Sample,
    covariates: Covariates,
    sides: tuple[str, str],
    before: list[Doubles],
    after: list[Doubles],
    **more: Any,
) -> Overlap:
    """`before` and `after` hold each side's weight on every row."""
    raw, weighted = (np.array([own / (own.sum() or 1) for own in pair]) for pair in (before, after))
    balance = []
    for feature, values in zip(covariates.features, covariates.matrix.T, strict=True):
        numbers = values.astype(float)
        means = raw @ numbers
        spread = np.sqrt(max(np.mean(raw @ numbers**2 - means**2), 0)) or numbers.std()
        gaps = (float((pair[1] - pair[0]) / spread) for pair in (means, weighted @ numbers))
        balance.append(Imbalance(_label(sample, feature), *gaps))
    rows, effective = np.count_nonzero(raw, axis=1).tolist(), 1 / np.sum(weighted**2, axis=1).clip(1e-12)
    ranked = tuple(sorted(balance, key=lambda own: -abs(own.before)))
    return Overlap(sides, tuple(rows), tuple(np.minimum(effective, rows).tolist()), balance=ranked, **more)


def _label(sample: Sample, feature: Feature) -> str:
    if feature.category is not None:
        return f"{feature.column}={sample.study.columns[feature.column].categories[feature.category]}"
    if feature.fences:
        return f"{feature.column} (bulk)"
    return f"{feature.column} (missing)" if feature.marks_gaps else feature.column
