"""How the dose depends on the covariates, and for whom a dose is unheard of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from whyso.inference.effects.adjusting import Mask
from whyso.inference.effects.covariates import Covariates, Singles
from whyso.inference.effects.crossfitting import Indices, Task, check_weights
from whyso.inference.effects.dose_splines import DoseSpline
from whyso.inference.effects.learners.surfaces import fit_surface
from whyso.inference.effects.summaries import fit_scatter, summary_terms
from whyso.inference.reweighting import Doubles, Reweighting
from whyso.runtime.errors import DataError, OptionError
from whyso.runtime.running import Run
from whyso.tables.table import Column

FEWEST_UNITS = 10
_NOTABLE = 0.05
_NEAR = 0.1


class Strain(NamedTuple):
    distance: float
    """How far the dose lies from those of like rows, on average, in standard deviations."""
    unheard_of: float
    """The share of the rows whose like never take such a dose."""


@dataclass(frozen=True, eq=False)
class Dosing:
    """Who took which dose, and what the covariates say of it. It serves any number of outcomes."""

    treatment: Column
    covariates: Covariates
    task: Task
    """Its target is the dose's normal score, which a long tail cannot sway."""
    centres: Doubles
    scatters: Doubles
    """The held-out mean of the target, and the mean size of its residual."""
    spline: DoseSpline
    reweighting: Reweighting

    @classmethod
    def fit(
        cls,
        treatment: Column,
        covariates: Sequence[Column],
        run: Run,
        *,
        weights: Doubles | None = None,
        clusters: Indices | None = None,
        reweighting: Reweighting | None = None,
        learner: Any = "auto",
        seed: int = 0,
    ) -> "Dosing":
        """As `Assignment.fit`, but `learner` is a regressor."""
        doses, rows = treatment.numbers, len(treatment.values)
        if not (treatment.is_quantity and np.isfinite(doses).all()):
            raise DataError(f"The dose {treatment.name!r} must hold finite numbers, with no gaps.")
        check_weights(weights)
        check_doses(treatment.name, doses, clusters)
        _, places, counts = np.unique(doses, return_inverse=True, return_counts=True)
        encoded, scores = (
            Covariates.of(covariates, rows),
            ndtri((counts.cumsum() - counts / 2) / rows)[places],
        )
        task = Task.of(encoded.matrix, scores / scores.std(), weights=weights, clusters=clusters, seed=seed)
        centres, scatters = np.zeros(rows), np.ones(rows)
        if encoded.features:
            centre = fit_surface(task, run, learner)
            centres, scatters = centre.held_out[:, 0], fit_scatter(centre, run, learner)[:, 0]
        reweighting = reweighting or Reweighting.of(rows, seed, clusters)
        return cls(treatment, encoded, task, centres, scatters, DoseSpline.of(doses), reweighting)

    @cached_property
    def doses(self) -> Doubles:
        return self.treatment.numbers

    @cached_property
    def surprises(self) -> Doubles:
        """Each dose less what the covariates predict of it."""
        terms, root = self.summaries(np.arange(self.task.rows)), np.sqrt(self.task.weights)
        fit = np.linalg.lstsq(terms * root[:, None], self.doses * root, rcond=1e-4)[0]
        return np.asarray(self.doses - terms @ fit)

    def summaries(self, rows: Indices) -> Doubles:
        units = len(rows if self.task.clusters is None else np.unique(self.task.clusters[rows]))
        return summary_terms(self.centres[rows], self.scatters[rows], units)

    def features(self, covariates: Singles, doses: Doubles | float) -> Singles:
        """What the outcome model is given: the covariates, the dose, and a mark for each pile."""
        own = np.broadcast_to(doses, len(covariates))[:, None]
        scaled = (own - self.doses.mean()) / self.doses.std()
        return np.hstack([covariates, scaled, 2 * (own == self.spline.piles)], dtype=np.float32)

    def strain(self, dose: float, among: Mask | None = None) -> Strain:
        if not (isinstance(dose, Real) and math.isfinite(dose)):
            raise OptionError(f"A dose must be a finite number; got {dose!r}.")
        weights = self.task.weights * (True if among is None else among)
        if not weights.any():
            raise DataError("No row is in the group asked about.")
        taken = self.doses[weights > 0]
        outside = max(taken.min() - dose, dose - taken.max(), 0) / self.doses.std()
        between = np.abs(taken - dose).min() / self.doses.std() - _NEAR
        score, (low, high) = np.interp(dose, *self._scale), self._reach
        beyond = np.maximum(np.maximum(low - score, score - high), 0)
        share = 1.0 if outside else float(np.average(beyond > 0, weights=weights))
        return Strain(float(max(outside, between) + np.average(beyond, weights=weights)), share)

    def notes(self, dose: float, among: Mask | None = None) -> tuple[str, ...]:
        strain, name = self.strain(dose, among), self.treatment.name
        taken = self.doses if among is None else self.doses[among]
        low, high = taken.min(), taken.max()
        if not low <= dose <= high:
            return (f"This takes {name} outside the data, where it runs from {low:.4g} to {high:.4g}.",)
        if strain.unheard_of > _NOTABLE:
            return (
                f"No overlap: for {strain.unheard_of:.0%} of the cases, no row with like covariates has "
                f"{name} near {dose:.4g}.",
            )
        return (f"No row has {name} near {dose:.4g}.",) if strain.distance > _NEAR else ()

    @cached_property
    def _scale(self) -> tuple[Doubles, Doubles]:
        distinct, firsts = np.unique(self.doses, return_index=True)
        return distinct, self.task.target[firsts]

    @cached_property
    def _reach(self) -> tuple[Doubles, Doubles]:
        """The least and greatest score that rows like each are seen to take."""
        scatters = np.maximum(self.scatters, 0.2 * np.abs(self.scatters).mean() + 1e-9)
        low, high = np.quantile((self.task.target - self.centres) / scatters, [0.0005, 0.9995])
        return self.centres + low * scatters - _NEAR, self.centres + high * scatters + _NEAR


def check_doses(name: str, doses: Doubles, clusters: Indices | None) -> None:
    if (units := len(doses if clusters is None else np.unique(clusters))) < FEWEST_UNITS:
        raise DataError(
            f"A dose-response needs at least {FEWEST_UNITS} {'rows' if clusters is None else 'clusters'}; "
            f"the group asked about has {units}."
        )
    if np.ptp(doses) == 0:
        raise DataError(f"The treatment {name!r} never varies, so its effect cannot be estimated.")
