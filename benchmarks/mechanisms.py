"""How well fitted mechanisms predict, imagine and know their own error, and how fast they are fitted.

python -m benchmarks mechanism_accuracy mechanism_intervals mechanism_speed
"""

import time

import numpy as np
from scipy.special import expit, gammaincinv, ndtri

import whyso
from benchmarks.measuring import header, row, times
from whyso.inference.mechanisms.choosing import fit_mechanism
from whyso.inference.reweighting import Reweighting
from whyso.tables.table import Column

WORLDS = {
    "linear": lambda a, b, c, u: 2 * a - b + 0.5 * c + gammaincinv(4, u),
    "curved": lambda a, b, c, u: np.tanh(2 * a) + np.cos(1.5 * b) + 0.3 * c + 0.6 * ndtri(u),
    "interacting": lambda a, b, c, u: a * (1 + 0.6 * b) + np.sin(b) * c + ndtri(u),
    "multiplicative lognormal": lambda a, b, c, u: np.exp(
        0.4 * a + 0.4 * np.sin(b) + (0.4 + 0.1 * c) * ndtri(u)
    ),
    "location-scale, gamma noise": lambda a, b, c, u: (
        a + 0.3 * b**2 + np.exp(0.3 * a - 0.2 * c) * gammaincinv(3, u)
    ),
    "post-nonlinear": lambda a, b, c, u: (
        np.logaddexp(0, 1 + a + 0.5 * np.abs(b) - 0.4 * c + 0.7 * ndtri(u)) ** 2
    ),
    "changing skew": lambda a, b, c, u: b + expit(2 * a) * -np.log1p(-u) + expit(-2 * a) * np.log(u),
}


def causes(rng, rows):
    b = rng.normal(size=rows)
    return np.array([0.6 * b + 0.8 * rng.normal(size=rows), b, rng.uniform(-1.7, 1.7, rows)])


def fitted(world, rng, rows):
    parents, noise = causes(rng, rows), rng.random(rows)
    values = world(*parents, noise)
    columns = [Column(name, "numeric", parent) for name, parent in zip("abc", parents, strict=True)]
    return fit_mechanism(Column("y", "numeric", values), columns), parents, noise, values


def accuracy(world, seed):
    rng = np.random.default_rng([seed, 71])
    mechanism, parents, noise, values = fitted(world, rng, 5000)
    changed = np.array([rng.permutation(parents[0]), *parents[1:]])
    imagined = mechanism.apply(changed, mechanism.recover(parents, values, rng))
    error = np.abs(imagined - world(*changed, noise)).mean() / values.std()
    new = causes(rng, 20_000)
    ranks = mechanism.recover(new, world(*new, rng.random(20_000)), rng)[0]
    inside = np.abs(ranks - 0.5) < 0.45
    fifths = [inside[part].mean() for parent in new for part in np.array_split(np.argsort(parent), 5)]
    return error, inside.mean(), min(fifths), max(fifths)


def mechanism_accuracy(_):
    header("Truth", "Counterfactual error (sd)", "90% ranges cover", "Worst fifth", "Best fifth")
    for name, world in WORLDS.items():
        error, *shares = np.mean([accuracy(world, seed) for seed in range(4)], axis=0)
        row(name, error, *(f"{share:.1%}" for share in shares))


def coverage(world, rows, seed):
    """For the mean and a chance: at 20 cases, then averaged over the other causes at 4 settings of `a`."""
    rng = np.random.default_rng([seed, rows, 72])
    mechanism, parents, _, values = fitted(world, rng, rows)
    cases = causes(rng, 180)
    cases[0, 20:] = np.repeat([-1, -0.3, 0.3, 1], 40)
    outcomes = world(*cases[:, :, None], (np.arange(1000) + 0.5) / 1000)
    limit = np.median(outcomes)

    def summary(means, chances):
        both = np.array([means, chances])
        return np.hstack([both[:, :20], both[:, 20:].reshape(2, 4, 40).mean(axis=2)])

    fits = [mechanism, *mechanism.replicates(parents, values, Reweighting.of(rows, seed), 50)]
    estimate, *replicates = (
        summary(fit.mean(cases), fit.below(cases, limit, inclusive=False)) for fit in fits
    )
    truth = summary(outcomes.mean(axis=1), (outcomes < limit).mean(axis=1))
    covered = np.abs(estimate - truth) <= 2.01 * np.std(replicates, axis=0, ddof=1)  # Student's t on 49
    is_open = np.abs(truth[1, :20] - 0.5) < 0.48
    return (
        covered[0, :20].mean(),
        covered[0, 20:].mean(),
        covered[1, :20][is_open].mean(),
        covered[1, 20:].mean(),
    )


def mechanism_intervals(_, repeats=30):
    header("Truth", "Rows", "Mean at a case", "Average mean", "Chance at a case", "Average chance")
    for name, world in WORLDS.items():
        for rows in (500, 5000):
            shares = np.mean([coverage(world, rows, seed) for seed in range(repeats)], axis=0)
            row(name, rows, *(f"{share:.0%}" for share in shares))


def mechanism_speed(_):
    import networkx
    import pandas
    from dowhy import gcm

    rng, edges = np.random.default_rng(73), []
    columns = {f"x{node}": rng.normal(size=10_000) for node in range(2)}
    for node in range(2, 12):
        names = [f"x{parent}" for parent in rng.choice(node, 2, replace=False)]
        a, b = (columns[name] / columns[name].std() for name in names)
        spread = 0.5 + 0.4 * np.tanh(b) * (node % 2)
        columns[f"x{node}"] = (
            np.sin(a) + np.tanh(b) * (1 + a * (node % 3 == 0)) + spread * rng.normal(size=10_000)
        )
        edges += [(name, f"x{node}") for name in names]
    data, graph = pandas.DataFrame(columns), whyso.Graph(edges)
    whyso.fit(data[:200], graph)
    start = time.process_time()
    whyso.fit(data, graph)
    ours = time.process_time() - start
    gcm.config.disable_progress_bars()
    gcm.config.set_default_n_jobs(1)
    model, start = gcm.StructuralCausalModel(networkx.DiGraph(edges)), time.process_time()
    gcm.auto.assign_causal_mechanisms(model, data)
    gcm.fit(model, data)
    theirs = time.process_time() - start
    header("Work", "whyso (CPU s)", "DoWhy gcm (CPU s)", "Faster by")
    row("Ten nonlinear mechanisms, 10,000 rows", ours, theirs, times(theirs, ours))


TABLES = {
    "mechanism_accuracy": mechanism_accuracy,
    "mechanism_intervals": mechanism_intervals,
    "mechanism_speed": mechanism_speed,
}
