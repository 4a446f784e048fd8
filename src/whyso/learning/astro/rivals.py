"""What can pass for a transit: a stray cadence, a pulsation, a jump in sensitivity."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from whyso.display.plotting import Numbers
from whyso.learning.astro.dips import Dip
from whyso.learning.astro.noise import point_noise
from whyso.learning.astro.trend import Fit, Flags


class Rival(NamedTuple):
    gain: float
    """The fall in chi-squared that it brings."""
    columns: Numbers
    is_alone: bool = False
    """Whether no other frequency comes near it. Transits make a comb of like peaks."""


def spikes(flux: Numbers) -> Flags:
    """Cadences far from both neighbours, where these are in line with the next ones out."""
    padded = np.pad(flux, 2, mode="reflect")
    before, after = padded[1:-3] - flux, padded[3:-1] - flux
    jump = np.where(before * after > 0, np.minimum(np.abs(before), np.abs(after)), 0)
    shoulders = np.abs(padded[1:-3] + padded[3:-1] - padded[:-4] - padded[4:]) / 2
    return np.asarray((jump > 4 * point_noise(flux)) & (jump > 2 * shoulders))


def strongest_wave(fit: Fit, time: Numbers, cadence: float) -> Rival:
    """The sine wave that the trend most fails to follow. It may drift in amplitude and phase."""
    since = time - time[0]
    step = max(cadence, since[-1] / 2**19)
    sums = np.bincount(np.round(since / step).astype(int), fit.weights * fit.residuals)
    size = fft.next_fast_len(8 * len(sums))
    frequencies = fft.rfftfreq(size, step)
    # The residuals hold only the share of a wave that the trend lets through.
    passed = 1 - 1 / (1 + (frequencies * fit.trend.cutoff) ** 6)
    power = np.abs(fft.rfft(sums, size)) ** 2 / np.maximum(passed, 1e-3)
    best = frequencies[np.argmax(power)]
    others = power[np.abs(frequencies - best) > 3 / since[-1]]
    waves = np.column_stack([np.sin(2 * np.pi * best * since), np.cos(2 * np.pi * best * since)])
    columns = np.hstack([waves, waves * (2 * since / since[-1] - 1)[:, None]])
    return Rival(fit.gain(columns), columns, bool(others.max(initial=0) < power.max() / 3))


def strongest_jump(fit: Fit, time: Numbers, dip: Dip) -> Rival:
    """A lasting step near a single dip, which may partly heal within hours."""
    near = time[np.abs(time - dip.epoch) < dip.duration + 2 * dip.ingress]
    start = max(near[:: 1 + len(near) // 100], key=lambda at: abs(fit.measure(1.0 * (time >= at))[1]))
    after = 1.0 * (time >= start)
    columns = np.column_stack([after, after * np.exp(-np.abs(time - start) / 0.3)])
    return Rival(fit.gain(columns), columns)
