"""Random mechanisms: each draws one column from its parents' columns."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Values = NDArray[np.float64]
Codes = NDArray[np.int64]
Parents = list[NDArray[np.generic]]
"""Standardised floats for numeric parents, whole numbers for categorical ones."""

Mechanism = Callable[[Parents, int, Generator], NDArray[np.generic]]


def standardised(values: NDArray[np.generic]) -> Values:
    centred = values.astype(float) - values.astype(float).mean()
    return np.asarray(centred / (centred.std() or 1.0))


def linear(parents: Parents, rows: int, rng: Generator) -> Values:
    return _add_noise(_weighted_sum(parents, rows, rng), rng.normal(size=rows), rng)


def non_gaussian(parents: Parents, rows: int, rng: Generator) -> Values:
    return _add_noise(_weighted_sum(parents, rows, rng), _non_gaussian_noise(rows, rng), rng)


def additive(parents: Parents, rows: int, rng: Generator) -> Values:
    return _add_noise(_sum_of_curves(parents, rows, rng), any_noise(rows, rng), rng)


def interacting(parents: Parents, rows: int, rng: Generator) -> Values:
    """A small random network, a random smooth surface, or curves with products of parents."""
    if len(parents) < 2:
        return additive(parents, rows, rng)
    inputs = np.column_stack(parents).astype(float)
    match rng.integers(3):
        case 0:
            hidden = np.tanh(inputs @ rng.normal(size=(len(parents), 10)) + rng.normal(size=10))
            signal = hidden @ rng.normal(size=10)
        case 1:
            frequencies = rng.normal(size=(len(parents), 50)) * 1.2 / np.sqrt(len(parents))
            signal = np.cos(inputs @ frequencies + rng.uniform(0, 2 * np.pi, 50)) @ rng.normal(size=50)
        case _:
            damped = np.arcsinh(inputs[:, rng.permutation(len(parents))])
            products = [damped[:, i] * damped[:, i + 1] for i in range(len(parents) - 1)]
            signal = 0.5 * _sum_of_curves(parents, rows, rng) + _weighted_sum(products, rows, rng)
    return _add_noise(standardised(signal) * np.sqrt(len(parents)) * 0.8, any_noise(rows, rng), rng)


def varying_spread(parents: Parents, rows: int, rng: Generator) -> Values:
    """The parents move both the mean and the spread."""
    mean = (_sum_of_curves if rng.random() < 0.7 else _weighted_sum)(parents, rows, rng)
    log_spread = rng.uniform(0.5, 1.1) * np.tanh(standardised(_sum_of_curves(parents, rows, rng)))
    return _add_noise(mean, np.exp(log_spread) * any_noise(rows, rng), rng)


def categorical(parents: Parents, rows: int, rng: Generator) -> Codes:
    """Two to four classes, whose log odds add over the parents or form a full table."""
    classes = rng.integers(2, 5)
    log_odds = np.tile(rng.normal(scale=0.4, size=classes), (rows, 1))
    for parent in parents:
        effect = np.column_stack([_curve(parent, rng) * _weight(rng) for _ in range(classes)])
        effect -= effect.mean(axis=1, keepdims=True)
        log_odds += effect / (effect.std() or 1.0) * rng.uniform(0.6, 1.2)
    codes = [parent for parent in parents if parent.dtype.kind == "i"]
    if len(codes) > 1 and rng.random() < 0.3:
        cells = np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()
        log_odds += rng.normal(size=(cells.max() + 1, classes))[cells]
    return np.asarray(np.argmax(log_odds + rng.gumbel(size=log_odds.shape), axis=1), dtype=np.int64)


def mixed(parents: Parents, rows: int, rng: Generator) -> NDArray[np.generic]:
    return categorical(parents, rows, rng) if rng.random() < 0.4 else additive(parents, rows, rng)


def _add_noise(signal: Values, noise: Values, rng: Generator) -> Values:
    # Standardising as we go keeps the variance from growing along the causal order.
    return standardised(signal + rng.uniform(0.4, 1.0) * standardised(noise))


def _weight(rng: Generator) -> float:
    return float(rng.choice([-1, 1]) * rng.uniform(0.4, 1.2))


def _weighted_sum(parents: Parents, rows: int, rng: Generator) -> Values:
    return sum((_weight(rng) * standardised(parent) for parent in parents), np.zeros(rows))


def _sum_of_curves(parents: Parents, rows: int, rng: Generator) -> Values:
    return _weighted_sum([_curve(parent, rng) for parent in parents], rows, rng)


def _curve(parent: NDArray[np.generic], rng: Generator) -> Values:
    """A random function of one parent, standardised."""
    if parent.dtype.kind == "i":
        codes = parent.astype(np.intp)
        return standardised(rng.normal(size=codes.max() + 1)[codes])
    x = parent.astype(float) - rng.uniform(-0.8, 0.8)
    match rng.integers(5):
        case 0:
            return standardised(np.tanh(rng.uniform(1, 2.5) * x))
        case 1:
            return standardised(np.sin(rng.uniform(1, 2) * x))
        case 2:
            return standardised(np.hypot(x, rng.uniform(0.3, 3)))
        case 3:
            return standardised(np.logaddexp(0, rng.choice([-3, 3]) * x))
        case _:
            waves = np.cos(np.outer(x, rng.normal(size=30)) + rng.uniform(0, 2 * np.pi, 30))
            return standardised(waves @ rng.normal(size=30))


def any_noise(rows: int, rng: Generator) -> Values:
    return rng.normal(size=rows) if rng.random() < 0.6 else _non_gaussian_noise(rows, rng)


def _non_gaussian_noise(rows: int, rng: Generator) -> Values:
    match rng.integers(5):
        case 0:
            return rng.uniform(size=rows)
        case 1:
            return rng.laplace(size=rows)
        case 2:
            return rng.standard_t(4, size=rows)
        case 3:
            return np.asarray(rng.choice([-1, 1]) * rng.exponential(size=rows))
        case _:
            return np.asarray(rng.choice([-1, 1]) * rng.gumbel(size=rows))
