"""Find dips in turn, each with the earlier ones hidden, and then measure them all at once."""

import math
from typing import NamedTuple

import numpy as np

from whyso.display.plotting import Numbers
from whyso.learning.astro import boxes, rivals
from whyso.learning.astro.dips import Dip, shaped, timed
from whyso.learning.astro.noise import cadence_of
from whyso.learning.astro.trend import Fit, Flags, Splines
from whyso.runtime.progress import progress_bar
from whyso.runtime.running import Run, Stopped

_MOST_RIVALS = 15
_CLEAR_WAVE = 45.0
_SECOND_TRANSIT = 16.0
"""The fall in chi-squared by which a period must beat its own deepest transit."""


class Measured(NamedTuple):
    dip: Dip
    depth: float
    snr: float
    transits: int
    flat: Numbers
    """The relative flux without trend, systematics and the other dips. NaN where a cadence is left out."""


class Search:
    """`flux` is relative and centred on 0, and `systematics` are columns that it may hold in any amount."""

    def __init__(self, time: Numbers, flux: Numbers, weights: Numbers, systematics: Numbers) -> None:
        self.time, self.flux, self.columns = time, flux, systematics
        self.weights = weights * ~rivals.spikes(flux)
        self.cadence, self.splines = cadence_of(time), Splines(time)
        self.found: list[Dip] = []
        self.echoes: list[Dip] = []
        """Dips in step with an earlier one, such as its secondary eclipse. Hidden, but not listed."""
        self.notes: list[str] = []
        self._rivals = 0

    def find(
        self, grid: list[boxes.Band], threshold: float, most: int, run: Run, progress: bool | None
    ) -> None:
        try:
            while len(self.found) < most and len(self.echoes) < most and self._shown().mean() > 0.3:
                # Dips that are not found yet count as noise, so the bar is lower until all are hidden.
                if not self._next(grid, 0.9 * threshold, run, progress):
                    return
            self.notes.append("The search ended while it was still finding dips; there may be more.")
        except Stopped:
            self.notes.append("Time ran out before the search ended; there may be more dips.")

    def measure(self, is_relative: bool) -> list[Measured]:
        """Each dip's shape and depth, jointly with the trend, the systematics and the other dips."""
        time, dips = self.time, list(self.found)
        weights, inside = self.weights * ~self._covered(self.echoes), self._covered(dips)
        level, results = np.ones(len(time)), []
        if dips and is_relative:
            calm = Fit(self.splines, self.flux, weights * ~inside, self.columns, inside)
            level = np.maximum(1 + self.flux - calm.residuals, 0.05)

        def beside_others(at: int) -> Fit:
            others = [level * dip.shape(time) for dip in dips[:at] + dips[at + 1 :]]
            return Fit(self.splines, self.flux, weights, np.column_stack([self.columns, *others]), inside)

        for at in range(len(dips) - 1):
            dips[at] = self._unpaired(beside_others(at), dips[at])
        for at in range(len(dips)):
            fit = beside_others(at)
            dip = dips[at] = shaped(fit, time, dips[at], self.cadence)
            shape = level * dip.shape(time)
            depth, snr = fit.measure(shape)
            flat = 1 + (fit.residuals + depth * (shape - fit.trend.residuals(shape))) / level
            turns = self._turns(fit, dip)
            if dip.repeats and len(turns):
                period = dip.period if len(turns) > 1 else math.nan
                dip = dip._replace(period=period, epoch=dip.epoch + turns[0] * dip.period)
            snr /= boxes.redness(fit, time, dip)
            results.append(Measured(dip, depth, snr, len(turns), np.where(fit.weights > 0, flat, np.nan)))
        return results

    def _next(self, grid: list[boxes.Band], least: float, run: Run, progress: bool | None) -> bool:
        """Take up the best explanation of what is left, and say whether there was one."""
        time, fit = self.time, self._fit()
        wave = rivals.strongest_wave(fit, time, self.cadence)
        if wave.is_alone and wave.gain > _CLEAR_WAVE and self._adopt(wave):
            return True
        with progress_bar(f"Searching for candidate {len(self.found) + 1}", progress) as advance:
            guesses = boxes.repeating(fit, time, self.cadence, grid, run, advance)
        snr, dip = self._best(fit, guesses)
        if wave.gain > max(snr**2, _CLEAR_WAVE) and self._adopt(wave):
            return True
        if snr < 0.6 * least:
            return False
        if not dip.repeats:
            jump = rivals.strongest_jump(fit, time, dip)
            if snr >= least and jump.gain > snr**2:
                return self._adopt(jump)
        # A deep dip loosens the trend and swells the noise, so both are judged again without it.
        fit = self._fit(dip)
        snr, dip = timed(fit, time, dip)
        if snr / boxes.redness(fit, time, dip) < least:
            return False
        if snr > 20:
            dip = shaped(self._fit(dip), time, dip, self.cadence)
            dip = dip._replace(ingress=max(dip.ingress, self.cadence), darkening=0)
        self._record(fit, dip)
        return True

    def _best(self, fit: Fit, guesses: list[Dip]) -> tuple[float, Dip]:
        def strength(dip: Dip) -> float:
            return fit.measure(dip.shape(self.time))[1]

        def refined(dip: Dip) -> tuple[float, Dip]:
            return timed(fit, self.time, max(dip, boxes.edge_to_edge(fit, self.time, dip), key=strength))

        options = [refined(max(boxes.single(fit, self.time, self.cadence), key=strength))]
        for guess in sorted(guesses, key=strength, reverse=True)[:3]:
            dip = refined(guess)[1]
            kin = [
                dip._replace(period=dip.period / parts)
                for parts in (2, 3)
                if dip.period > 6 * parts * dip.duration
            ]
            kin += [
                dip._replace(period=dip.period * times, epoch=dip.epoch + turn * dip.period)
                for times in (2, 3)
                for turn in range(times)
            ]
            # A shorter period whose added transits all fall in gaps fits as well, but claims more.
            dip = max([dip, *kin], key=lambda own: strength(own) ** 2 + 1e-3 * math.log(own.period))
            if self._recurs(fit, dip):
                options.append((strength(dip), dip))
        return max(options, key=lambda option: option[0])

    def _recurs(self, fit: Fit, dip: Dip) -> bool:
        """Whether several transits were seen, and agree too well to be unrelated dips."""
        turns, shape = self._turns(fit, dip), dip.shape(self.time)
        if len(turns) < 2:
            return False
        if len(turns) > 12:
            return True
        each = self._each(fit, dip, turns)
        together, apart = fit.measure(shape)[1] ** 2, (each**2).sum()
        agree = apart - together < 12 + 2 * len(turns) + (0.03 if len(turns) < 4 else 0.3) * apart
        return bool(agree and together > each.max() ** 2 + _SECOND_TRANSIT)

    def _unpaired(self, fit: Fit, dip: Dip) -> Dip:
        """A single dip may have been paired with the transit of a planet that was found only later."""
        turns = self._turns(fit, dip)
        if not 1 < len(turns) < 4:
            return dip
        each = self._each(fit, dip, turns)
        if fit.measure(dip.shape(self.time))[1] > each.max():
            return dip
        return dip._replace(period=math.nan, epoch=dip.epoch + turns[each.argmax()] * dip.period)

    def _each(self, fit: Fit, dip: Dip, turns: Numbers) -> Numbers:
        """The signal-to-noise ratio of each transit alone."""
        shape, nearest = dip.shape(self.time), dip.turns(self.time)
        return np.array([fit.measure(shape * (nearest == turn))[1] for turn in turns])

    def _record(self, fit: Fit, dip: Dip) -> None:
        earlier = next((own for own in self.found if self._in_step(own, dip)), None)
        if earlier:
            self.notes.append(
                f"Another dip, at {dip.epoch:.4f}, keeps step with the period of {earlier.period:.4f} days. "
                "It may be the secondary eclipse of a binary star, and is not listed."
            )
        offsets = dip.offsets(self.time[fit.weights > 0])
        sides = (np.abs(offsets - side * (dip.duration + 0.1)) < dip.duration / 2 + 0.1 for side in (-1, 1))
        # A lone dip with one side in a gap cannot be told from the ramp that follows a pause.
        is_whole = dip.repeats or (
            all(side.any() for side in sides) and (abs(offsets) < dip.duration / 2).sum() > 2
        )
        (self.found if is_whole and not earlier else self.echoes).append(dip)

    def _in_step(self, first: Dip, second: Dip) -> bool:
        if not (first.repeats and second.repeats):
            return False
        short, long = sorted((first.period, second.period))
        ratio = round(long / short)
        drift = abs(long - ratio * short) * np.ptp(self.time) / long
        # Planets in resonance also keep step, but their transits do not fall together.
        coincide = (first.covers(self.time) & second.covers(self.time)).any()
        return bool(drift < max(first.duration, second.duration) / 2 and (ratio == 1 or coincide))

    def _turns(self, fit: Fit, dip: Dip) -> Numbers:
        return np.unique(dip.turns(self.time)[(dip.shape(self.time) < -0.3) & (fit.weights > 0)])

    def _adopt(self, rival: rivals.Rival) -> bool:
        if self._rivals >= _MOST_RIVALS or self.columns.shape[1] > len(self.time) / 5:
            return False
        self._rivals += 1
        self.columns = np.hstack([self.columns, rival.columns])
        return True

    def _fit(self, *dips: Dip) -> Fit:
        return Fit(
            self.splines, self.flux, self.weights * self._shown(), self.columns, self._covered(list(dips))
        )

    def _shown(self) -> Flags:
        return ~self._covered(self.found + self.echoes)

    def _covered(self, dips: list[Dip]) -> Flags:
        return np.asarray(
            np.any([np.zeros(len(self.time), bool), *(dip.covers(self.time) for dip in dips)], axis=0)
        )
