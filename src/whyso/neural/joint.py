"""A network for every variable, each fed by its generated parents, and all trained together."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from whyso.neural.networks import (
    SEGMENT,
    Floats,
    Learner,
    Weights,
    descend,
    generate,
    kernel,
    new_learner,
    new_weights,
    schedule,
)
from whyso.neural.scales import Scale, scored
from whyso.tables.table import Table

BATCH = 128
STEPS = 600


class Networks:
    """Variables are numbered in causal order. The numbers after them are sources of shared noise."""

    def __init__(self, table: Table, feeds: Sequence[Sequence[int]], sources: int, seed: int) -> None:
        """Train on a table without gaps. `feeds` lists what enters each column's network."""
        rng, rows, count = np.random.default_rng(seed), table.rows, len(table.columns)
        values, cuts = scored(table, rng), [Scale(column).cuts for column in table.columns]
        self._cuts = np.full((count + sources + 1, max(1, *map(len, cuts))), np.inf, dtype=np.float32)
        for padded, own in zip(self._cuts, cuts, strict=False):
            padded[: len(own)] = own
        self._feeds = feeds
        blank = count + sources  # a row of zeros, which masks the inputs that a network lacks
        inputs = _padded(feeds, blank)
        # The MMD of a whole wide table hardly feels one variable, so each is judged among its neighbours.
        partners = [
            [other for other in range(count) if {*own} & {*feeds[other]} - {*range(count)}] for own in feeds
        ]
        windows = _padded(
            [
                sorted({node, *partners[node], *(at for at in own if at < count)})
                for node, own in enumerate(feeds)
            ],
            blank,
        )
        learner = new_learner(new_weights(count, inputs.shape[1] + 1, rng))
        learner.weights.inputs[:, -1, -1] = 1
        for rates in schedule(STEPS):
            real = np.zeros((SEGMENT, blank + 1, BATCH), dtype=np.float32)
            real[:, :count] = values[rng.integers(rows, size=(SEGMENT, BATCH))].swapaxes(1, 2)
            noise = rng.standard_normal(real.shape, dtype=np.float32)
            noise[:, blank] = 0
            learner = _train(learner, inputs, windows, self._cuts, real, noise, rates)
            learner.weights.bias.block_until_ready()
        self._weights = Weights(*map(np.asarray, learner.weights))

    def draw(self, node: int, values: Floats) -> Floats:
        """A variable's scores, from values [variable or source, row] in which its own row holds its noise."""
        weights, own = Weights(*(part[node] for part in self._weights)), list(self._feeds[node])
        parents = np.zeros((values.shape[1], len(weights.inputs) - 1), dtype=np.float32)
        parents[:, : len(own)] = _as_parents(values[own], self._cuts[own])
        return np.asarray(_generate(weights, parents, values[None, node])).ravel()


_generate = jax.jit(generate)


def _as_parents(scores: Array | Floats, cuts: Array | Floats) -> Array:
    """[row, parent]. A child sees a category, and not where in its interval the score fell."""
    passed, count = (scores[..., None] > cuts[:, None]).sum(axis=-1), jnp.isfinite(cuts).sum(axis=1)[:, None]
    return jnp.where(count > 0, 2 * passed / jnp.maximum(count, 1) - 1, scores).T


def _padded(lists: Sequence[Sequence[int]], blank: int) -> Array:
    width = 4 * (max(map(len, lists)) // 4 + 1)
    return jnp.array([[*own, *[blank] * (width - len(own))] for own in lists])


def _mmd(generated: Array, real: Array) -> Array:
    """The unbiased squared MMD of two samples [column, row], less the term that training cannot change."""

    def similarity(other: Array) -> Array:
        return kernel(
            sum(((a[:, None] - b) ** 2 for a, b in zip(generated, other, strict=True)), jnp.zeros(()))
        )

    # Each row's similarity to itself is a constant too.
    return similarity(generated).sum() / (BATCH * (BATCH - 1)) - 2 * similarity(real).mean()


@jax.jit
def _train(
    learner: Learner, inputs: Array, windows: Array, cuts: Array, real: Array, noise: Array, rates: Array
) -> Learner:
    def loss(weights: Weights, batch: tuple[Array, Array]) -> Array:
        def next_variable(values: Array, given: tuple[Array, Weights, Array]) -> tuple[Array, None]:
            node, own, feeds = given
            parents = _as_parents(values[feeds], cuts[feeds])
            return values.at[node].set(generate(own, parents, values[node][None])[0]), None

        generated, _ = jax.lax.scan(next_variable, batch[1], (jnp.arange(len(inputs)), weights, inputs))
        return jax.vmap(_mmd)(generated[windows], batch[0][windows]).sum()

    return descend(loss, learner, (real, noise), rates)
