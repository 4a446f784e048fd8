"""Training the two networks that a move touches, for many candidates at once."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri
from scipy.stats import qmc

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
from whyso.neural.windows import Trial
from whyso.runtime.running import Advance, Run

BATCH = 32
DRAWS = 8
"""Generated rows for each real one, in training."""
JUDGED_ROWS = 256
JUDGED_DRAWS = 32
WIDTH = 12
"""Parents are padded to a multiple of this, and masked, so that graphs share one compilation."""


def discrepancy(first: Array, second: Array, rows: Array) -> Array:
    """For each row, the unbiased squared MMD from its two values to those generated from its parents."""
    to_real = kernel((first - rows[:, 0]) ** 2 + (second - rows[:, 1]) ** 2).mean(axis=0)
    # Each draw meets only its neighbour, so the cost is linear in the draws too.
    among = kernel((first - jnp.roll(first, 1, 0)) ** 2 + (second - jnp.roll(second, 1, 0)) ** 2)
    return among.mean(axis=0) - 2 * to_real + kernel(jnp.zeros(()))


def _losses(weights: Weights, wiring: Array, rows: Array, noise: Array) -> Array:
    """Rows hold the two variables, then their parents. See `Window.wiring`."""
    one, other = (Weights(*(part[place] for part in weights)) for place in (0, 1))
    parents, (held, linked, shared) = rows[:, 2:], wiring[0, -3:]
    first = generate(one, parents * wiring[0, :-3], 0 * noise[0], shared * noise[2], noise[0])
    first = jnp.where(held, rows[:, 0], first)
    second = generate(other, parents * wiring[1, :-3], linked * first, shared * noise[2], noise[1])
    return discrepancy(first, second, rows)


@jax.jit
def _train(learners: Learner, wirings: Array, batches: Array, noise: Array, rates: Array) -> Learner:
    def train_one(trial: tuple[Learner, Array, Array]) -> Learner:
        learner, wiring, own = trial
        return descend(
            lambda weights, batch: _losses(weights, wiring, *batch).mean(), learner, (own, noise), rates
        )

    trials = (learners, wirings, batches)
    # One trial fits in a CPU's cache. A GPU needs hundreds at once to be busy.
    trained: Learner = jax.lax.map(train_one, trials) if _on_cpu() else jax.vmap(train_one)(trials)
    return trained


_judge = jax.jit(jax.vmap(_losses))


def losses(
    values: Floats, trials: Sequence[Trial], steps: int, run: Run, advance: Callable[[float], None]
) -> list[Floats]:
    """Train each trial's networks, and give the loss of each of its rows. Raises `Stopped` out of time."""
    # The size of a batch is fixed, so that threads change nothing.
    size = 8 if _on_cpu() else 512
    chunks: list[list[int]] = []
    widths = [_width(trial) for trial in trials]
    for _, group in groupby(sorted(range(len(trials)), key=widths.__getitem__), widths.__getitem__):
        alike = list(group)
        chunks += [alike[start : start + size] for start in range(0, len(alike), size)]

    batches = [[trials[at] for at in chunk] for chunk in chunks]
    done = run.spread(partial(_fit, values, size, steps), batches, lambda count: advance(count / len(trials)))
    found = {
        at: loss for chunk, own in zip(chunks, done, strict=True) for at, loss in zip(chunk, own, strict=True)
    }
    return [found[at] for at in range(len(trials))]


def _on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def _width(trial: Trial) -> int:
    return WIDTH * max(1, -(-len(trial.window.parents) // WIDTH))


def _fit(
    values: Floats, size: int, steps: int, trials: list[Trial], run: Run, advance: Advance
) -> list[Floats]:
    width, counts = _width(trials[0]), np.array([len(trial.rows) for trial in trials])
    lanes = np.arange(size) % len(trials)
    rows = np.zeros((len(trials), counts.max(), 2 + width), dtype=np.float32)
    for own, trial in zip(rows, trials, strict=True):
        columns = trial.window.columns
        own[: len(trial.rows), : len(columns)] = values[trial.rows[:, None], columns]

    def cycled(start: int, count: int) -> Floats:
        places = np.arange(start, start + count) % counts[lanes, None] + rows.shape[1] * lanes[:, None]
        return np.asarray(rows.reshape(-1, 2 + width).take(places, axis=0))

    wirings = np.stack([trial.window.wiring(width) for trial in trials])[lanes]
    starts = [new_weights(2, width + 3, np.random.default_rng(trial.seed)) for trial in trials]
    learners = new_learner(Weights(*(np.stack(parts)[lanes] for parts in zip(*starts, strict=True))))
    learners.weights.inputs[..., -2, -1] = 0.5  # two zero slopes on shared noise would be a saddle point
    for segment, rates in enumerate(schedule(steps)):
        run.check()
        batches = cycled(segment * SEGMENT * BATCH, SEGMENT * BATCH).reshape(size, SEGMENT, BATCH, -1)
        noise = _training_noise(segment % 64)
        learners = _train(learners, wirings, batches, noise, rates)
        learners.weights.bias.block_until_ready()
    blocks = []
    for start in range(0, counts.max(), JUDGED_ROWS):
        run.check()
        noise = np.stack([_judging_noise(trial, start // JUDGED_ROWS) for trial in trials])[lanes]
        blocks.append(np.asarray(_judge(learners.weights, wirings, cycled(start, JUDGED_ROWS), noise)))
    advance(len(trials))
    return [own[:count] for own, count in zip(np.hstack(blocks), counts, strict=False)]


@cache
def _training_noise(segment: int) -> Floats:
    return np.random.default_rng(segment).standard_normal((SEGMENT, 3, DRAWS, BATCH), dtype=np.float32)


def _judging_noise(trial: Trial, block: int) -> Floats:
    """Noise belongs to the variable and not to its place, so that most of it cancels between rivals.

    It differs between blocks and seeds: an error that every block repeated would pass for evidence.
    """
    noise = _even_noise((8 * trial.seed + block) % 61)
    return noise if trial.window.first < trial.window.second else noise[[1, 0, 2]]


@cache
def _even_noise(number: int) -> Floats:
    """[source, draw, row]. Each draw covers the Gaussian evenly over the rows, apart from the other draws."""
    points = qmc.Sobol(3 * JUDGED_DRAWS, seed=number).random(JUDGED_ROWS)
    return np.asarray(ndtri(points.T).reshape(3, JUDGED_DRAWS, JUDGED_ROWS), dtype=np.float32)
