"""Two numbers that sum up the covariates for a target: where it is centred, and how far it scatters."""

from dataclasses import replace
from typing import Any

import numpy as np

from whyso.inference.effects.learners.surfaces import Surface, fit_surface
from whyso.inference.reweighting import Doubles
from whyso.regression.basis import numeric_basis
from whyso.runtime.running import Run


def fit_scatter(centre: Surface, run: Run, learner: Any = "auto") -> Doubles:
    """The mean size of a residual, held out, by row and arm. A classifier cannot learn it."""
    learner = "auto" if hasattr(learner, "predict_proba") else learner
    return fit_surface(replace(centre.task, target=np.abs(centre.residuals)), run, learner).held_out


def summary_terms(centres: Doubles, scatters: Doubles, units: int) -> Doubles:
    """A constant, then standardised functions of the two, the plainest first. More `units` allow more."""
    basis = numeric_basis(np.array([centres, scatters]), np.random.default_rng(0))
    first, second = (list(terms[present]) for terms, present in zip(basis.terms, basis.present, strict=True))
    products = [a * b for a in first[:1] for b in second[:1]]
    ordered = [*first[:2], *second[:1], *first[2:4], *second[1:2], *products, *first[4:], *second[2:5]]
    return np.column_stack([np.ones(len(centres)), *ordered[: max(round(0.8 * units**0.33), 1)]])
