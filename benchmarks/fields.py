"""Fields of stars whose systematics, own signals and noise are known."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.special import ndtr

STEP = 1 / 48
"""Days."""


class Field(NamedTuple):
    time: np.ndarray
    flux: np.ndarray
    signal: np.ndarray
    """Each star's level and own variation."""
    noise: np.ndarray


def field(kind, seed, stars=300, steps=4300, variable=0.0):
    """A share `variable` of the stars also vary by 1 to 10 times their noise, over 1 to 20 days."""
    random = np.random.default_rng(seed)
    time = np.arange(steps) * STEP
    systematics = KINDS[kind](random, time, stars)
    sizes = 2e-4 * np.exp(random.uniform(-0.7, 0.7, stars))
    periods = np.exp(random.uniform(0, np.log(20), stars))
    waves = np.sin(2 * np.pi * (time[:, None] / periods + random.random(stars)))
    waves[:, ::2] = np.transpose([_smooth(random, steps, period / STEP / 6) for period in periods[::2]])
    amplitudes = sizes * 10 ** random.random(stars) * (random.random(stars) < variable)
    signal = 1 + amplitudes * waves / waves.std(axis=0)
    noise = sizes * random.standard_normal((steps, stars))
    return Field(time, signal + systematics + noise, signal, noise)


def _smooth(random, steps, width):
    series = gaussian_filter1d(random.standard_normal(steps), width, mode="wrap")
    return (series - series.mean()) / series.std()


def _wander(random, steps, memory):
    series = lfilter([1], [1, -memory], random.standard_normal(steps))
    return (series - series.mean()) / series.std()


def _polynomial(random, time, stars):
    """Each star answers to drift and jitter in two axes with its own cubic."""
    x, y = (_wander(random, len(time), 0.998) + 0.3 * _wander(random, len(time), 0.5) for _ in range(2))
    terms = np.c_[x, y, 0.4 * np.c_[x * x, x * y, y * y], 0.08 * np.c_[x**3, x * x * y, x * y * y, y**3]]
    return 2e-3 * terms @ random.standard_normal((9, stars))


def _aperture(random, time, stars):
    """Light spills from a square aperture as the pointing drifts and the focus breathes."""
    x, y = (_smooth(random, len(time), 300) + 0.3 * _wander(random, len(time), 0.8) for _ in range(2))
    focus = 1 + 0.03 * np.exp(-(time % 30) / 2) + 0.005 * np.sin(2 * np.pi * time / 3)
    width = focus[:, None] * random.uniform(0.6, 0.9, stars)
    caught = 1.0
    for drift in (x, y):
        centre = 0.06 * drift[:, None] + random.uniform(-0.5, 0.5, stars)
        caught = caught * (ndtr((2 - centre) / width) - ndtr((-2 - centre) / width))
    return caught / caught.mean(axis=0) - 1


def _roll(random, time, stars):
    """Thrusters reset a roll every six hours, which drags each star over its own uneven pixels."""
    roll = (time % 0.245 / 0.245 - 0.5) * (1 + 0.3 * _smooth(random, len(time), 400))
    across = 0.1 * _wander(random, len(time), 0.99)
    found = 4e-3 * roll[:, None] * random.standard_normal(stars)
    for _ in range(3):
        phases = np.c_[roll, across] @ random.normal(0, 3, (2, stars)) + random.uniform(0, 7, stars)
        found += 1e-3 * np.sin(phases)
    return found


KINDS = {"polynomial": _polynomial, "aperture": _aperture, "roll": _roll}
