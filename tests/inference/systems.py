"""Simulated systems whose answers are known. Each takes `x`, to set the treatment."""

import numpy as np
import pandas as pd


def confounded(rows, seed, x=None):
    rng = np.random.default_rng(seed)
    z, own, noise = rng.normal(size=(3, rows))
    x = 0.7 * z + own if x is None else np.full(rows, x)
    y = np.sin(x) + 0.5 * x + z + 0.3 * x * z + 0.6 * noise
    return pd.DataFrame({"z": z, "x": x, "y": y})


def front_door(rows, seed, x=None):
    rng = np.random.default_rng(seed)
    hidden, *noise = rng.normal(size=(4, rows))
    x = hidden + noise[0] if x is None else np.full(rows, x)
    m = 1.2 * np.tanh(x) + noise[1]
    y = m + 0.2 * m**2 - 1.5 * hidden + 0.7 * noise[2]
    return pd.DataFrame({"x": x, "m": m, "y": y})


def napkin(rows, seed, x=None):
    rng = np.random.default_rng(seed)
    first, second, *noise = rng.normal(size=(6, rows))
    w = first + second + 0.5 * noise[0]
    z = 0.6 * w + noise[1]
    x = 0.8 * z + 0.7 * first + 0.7 * noise[2] if x is None else np.full(rows, x)
    y = x + 0.1 * x**2 + 1.5 * second + 0.7 * noise[3]
    return pd.DataFrame({"w": w, "z": z, "x": x, "y": y})


def mediated(rows, seed, x=None):
    rng = np.random.default_rng(seed)
    z, *noise = rng.normal(size=(3, rows))
    x = (rng.random(rows) < 1 / (1 + np.exp(-z))).astype(int) if x is None else np.full(rows, x)
    m = x + 0.5 * z + noise[0]
    y = 0.5 * x + m + 0.5 * x * m + z + noise[1]
    return pd.DataFrame({"z": z, "x": x, "m": m, "y": y})


GRAPHS = {
    confounded: "z -> x -> y; z -> y",
    front_door: "x -> m -> y; x <-> y",
    napkin: "w -> z -> x -> y; w <-> x; w <-> y",
    mediated: "z -> x -> m -> y; z -> m; z -> y; x -> y",
}
