"""Numbers as places on a chart. Places are percentages, so that a chart fits any width."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whyso.display.plotting import Numbers

ACROSS, DOWN = 150, 100
"""The grid to which a plot's points are rounded."""
_LAYERS = 3
"""One path has one opacity, so points are dealt among several, to darken where they crowd."""

Key = Sequence[tuple[str, str]]
"""Each style, and what it stands for."""


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, *numbers: Any) -> "Scale":
        values = np.concatenate([np.ravel(np.asarray(own, float)) for own in numbers])
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        margin = 0.04 * (high - low) or 0.1 * abs(high) or 1.0
        return cls(low - margin, high + margin)

    def share(self, values: Any) -> Any:
        return np.clip((np.asarray(values, float) - self.low) / (self.high - self.low), 0, 1)

    def percent(self, value: float) -> str:
        return f"{100 * self.share(value):.4g}%"

    def ticks(self, as_shares: bool = False) -> list[tuple[float, str]]:
        """Round values, as percentages of the axis and as text."""
        rough = (self.high - self.low) / 5
        power = math.floor(math.log10(rough))
        step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= rough * 0.999)
        values = [step * at for at in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        largest, last = max(abs(self.low), abs(self.high)), math.floor(math.log10(step * 1.001))
        style = f",.{max(-last, 0)}f"
        if largest >= 1e7 or largest < 1e-3:
            style = f".{max(math.floor(math.log10(largest)) - last, 0) + 1}g"
        return [
            (
                round(100 * float(self.share(value)), 1),
                f"{100 * abs(value):.3g}%" if as_shares else format(value, style).replace("-", "−"),
            )
            for value in values
        ]


class Mark(NamedTuple):
    """A stretch of a row, or a dot if it has no `end`."""

    style: str
    start: float
    end: float | None = None


class Row(NamedTuple):
    label: str
    marks: Sequence[Mark]
    text: str = ""


class Rows(NamedTuple):
    """Labelled rows on one scale: boxes, shares, bars or intervals."""

    down: str
    across: str
    scale: Scale
    rows: Sequence[Row]
    key: Key = ()
    rules: Sequence[float] = ()
    as_shares: bool = False


class Plot(NamedTuple):
    down: str
    across: str
    x: Scale
    y: Scale
    paths: Sequence[tuple[str, str]]
    """Each one's style and outline."""
    key: Key = ()
    as_shares: bool = False


class Frame(NamedTuple):
    """Draws the paths of a plot."""

    x: Scale
    y: Scale

    def dots(self, x: Numbers, y: Numbers) -> list[tuple[str, str]]:
        """Rounded and sorted, so that neither the values nor the order of the rows survive."""
        cells = sorted(self._places(x, y, 0))
        return [
            ("dots", "".join(f"M{a:g} {b:g}h0" for a, b in cells[layer::_LAYERS])) for layer in range(_LAYERS)
        ]

    def line(self, x: Numbers, y: Numbers) -> str:
        return "M" + " ".join(f"{a:g},{b:g}" for a, b in self._places(x, y, 1))

    def band(self, x: Numbers, low: Numbers, high: Numbers) -> str:
        return self.line(np.r_[x, x[::-1]], np.r_[low, high[::-1]]) + "z"

    def strokes(self, x: Numbers, low: Numbers, high: Numbers) -> str:
        ends = zip(self._places(x, low, 1), self._places(x, high, 1), strict=True)
        return "".join(f"M{a:g} {bottom:g}V{top:g}" for (a, bottom), (_, top) in ends)

    def _places(self, x: Numbers, y: Numbers, digits: int) -> list[tuple[float, float]]:
        across, down = ACROSS * self.x.share(x), DOWN * (1 - self.y.share(y))
        return list(zip(across.round(digits).tolist(), down.round(digits).tolist(), strict=True))


def chances(rows: Sequence[tuple[str, float]], style: str = "bar") -> Rows:
    """Bars from 0 to 1, with their values and no axis."""
    bars = [Row(name, [Mark("track", 0, 1), Mark(style, 0, own)], f"{own:.0%}") for name, own in rows]
    return Rows("", "", Scale(0, 1), bars)
