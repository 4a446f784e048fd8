"""Least squares gives a series too short a memory. This adds back the first-order bias.

It is (1 + 3 rho) / n for a slope rho on the series' own past, with (1 + rho) / n more for a trend and for
each further unit that has a level of its own.
"""

from dataclasses import replace

import numpy as np

from whyso.inference.lagged.dynamics import Dynamics
from whyso.inference.lagged.schedule import Rule
from whyso.inference.mechanisms.mechanism import Mechanism
from whyso.inference.mechanisms.shaped import Shaped


def with_full_memory(dynamics: Dynamics, rule: Rule) -> Mechanism:
    factor = dynamics.factor(rule)
    fit = dynamics.fits.mechanism(factor)
    own = [place for place, (name, _) in enumerate(rule.given) if name == rule.name]
    if not own or not isinstance(fit, Shaped) or fit.warp:
        return fit
    parents, values, _ = dynamics.fits.cases(factor)
    terms, scales = fit.location.basis.terms, parents[own].std(axis=1)
    lines = [np.flatnonzero((terms[:, place] == 1) & (terms.sum(axis=1) == 1)) for place in own]
    if not all(map(len, lines)) or not scales.all():
        return fit
    slopes = fit.location.coefficients[0, np.concatenate(lines)] / scales
    if not -1 < (memory := slopes.sum()) < 1:
        return fit
    # Only the part of each step that is the series' own noise makes for a bias.
    news, steady = (
        values - slopes @ parents[own],
        np.vstack([np.ones(len(values)), parents[len(rule.given) :]]).T,
    )
    news -= steady @ np.linalg.lstsq(steady, news)[0]
    share, extras = min(np.var(values - fit.location(parents)[0]) / max(news.var(), 1e-300), 1), 0
    if background := dynamics.backgrounds.get(rule.name):
        extras = background.has_trend + int(dynamics.series.units.max()) * bool(len(background.levels))
    bias = share * (1 + 3 * memory + extras * (1 + memory)) / len(values)
    move = np.zeros(len(terms))
    # The other causes give up what the longer memory now explains, which keeps the fit on the data.
    features = fit.location.basis(parents)
    others = np.flatnonzero(~terms[:, own].any(axis=1))
    move[lines[0]] = min(bias, 1 - memory) * scales[0]
    move[others] = -np.linalg.lstsq(features[others].T, move @ features, rcond=1e-9)[0]
    return replace(fit, location=fit.location.moved(move))
