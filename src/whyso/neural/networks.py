"""One variable's network, the kernel that judges it, and the steps that train it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

Floats = NDArray[np.float32]

UNITS = 16
RATE = 0.03
SEGMENT = 25
"""Steps in one call to the device. Between calls a run can stop, and any number of steps compiles alike."""
WIDEST_GAMMA = 1 / 8
BANDWIDTHS = 5
"""Each is half of the one before."""


class Weights(NamedTuple):
    """A hidden layer, and beside it a straight path from the inputs, which is the last unit."""

    inputs: Any
    bias: Any
    outputs: Any


class Learner(NamedTuple):
    """Weights, with Adam's two moments."""

    weights: Weights
    mean: Weights
    square: Weights


def new_weights(networks: int, inputs: int, rng: np.random.Generator) -> Weights:
    """Networks that start as little more than their last input, which is their own noise."""
    first = rng.normal(scale=0.5, size=(networks, inputs, UNITS + 1))
    first[..., -1] = 0
    first[:, -1, -1] = 0.5
    bias = rng.normal(scale=0.7, size=(networks, UNITS + 1))
    outputs = rng.normal(scale=0.02, size=(networks, UNITS + 1))
    bias[:, -1], outputs[:, -1] = 0, 1
    return Weights(*(part.astype(np.float32) for part in (first, bias, outputs)))


def new_learner(weights: Weights) -> Learner:
    zeros = Weights(*map(np.zeros_like, weights))
    return Learner(weights, zeros, zeros)


def generate(weights: Weights, parents: Array, *drawn: Array) -> Array:
    """A variable's values, from parents [row, parent] and further inputs that are each [draw, row]."""
    # One plain matrix product is twice as fast on a CPU as broadcasting the parents' share over the draws.
    shape = drawn[-1].shape
    further = jnp.stack([*drawn, jnp.ones(shape)], axis=-1).reshape(drawn[-1].size, -1)
    inputs = jnp.hstack([jnp.tile(parents, (shape[0], 1)), further])
    slopes = jnp.vstack([weights.inputs, weights.bias])
    bent = jax.nn.relu(inputs @ slopes[:, :-1]) @ weights.outputs[:-1]
    return jnp.reshape(bent + weights.outputs[-1] * (inputs @ slopes[:, -1]), shape)


def kernel(squared_distances: Array) -> Array:
    """A sum of Gaussian kernels, for the price of one exponential."""
    total = term = jnp.exp(-WIDEST_GAMMA * squared_distances)
    for _ in range(BANDWIDTHS - 1):
        term = jnp.square(jnp.square(term))
        total = total + term
    return total


def schedule(steps: int) -> Floats:
    """Adam's step sizes as [segment, step]: a cosine decay, with the correction for its zero start."""
    count = np.arange(1, -(-steps // SEGMENT) * SEGMENT + 1)
    decay = (1 + np.cos(np.pi * count / (len(count) + 1))) / 2
    rates = RATE * decay * np.sqrt(1 - 0.99**count) / (1 - 0.9**count)
    return np.asarray(rates, dtype=np.float32).reshape(-1, SEGMENT)


def descend(loss: Callable[[Weights, Any], Array], learner: Learner, batches: Any, rates: Array) -> Learner:
    """One step of Adam on each batch."""

    def step(state: Learner, given: tuple[Any, Array]) -> tuple[Learner, None]:
        batch, rate = given
        slopes = jax.grad(loss)(state.weights, batch)
        mean = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, state.mean, slopes)
        square = jax.tree.map(lambda old, new: 0.99 * old + 0.01 * new**2, state.square, slopes)
        weights = jax.tree.map(
            lambda old, m, s: old - rate * m / (jnp.sqrt(s) + 1e-8), state.weights, mean, square
        )
        return Learner(weights, mean, square), None

    return jax.lax.scan(step, learner, (batches, rates))[0]
