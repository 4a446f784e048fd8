"""Rival fits side by side, each above its residuals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whyso.display.plotting import (
    DOTS,
    LINE,
    MUTED,
    Numbers,
    figure_content,
    new_figure,
    short,
    styled,
    wrapped,
)


class Axis(NamedTuple):
    name: str
    levels: tuple[str, ...] = ()
    """The labels of the places 0, 1, 2..., if the axis holds groups."""


class Points(NamedTuple):
    """A scatter. Each of the `lines` has a height at every point."""

    across: Axis
    label: str
    places: Numbers
    heights: Numbers
    lines: tuple[Numbers, ...]


class Shares(NamedTuple):
    """Stacked bars, indexed [group, part]. Parts without names are shaded by their order."""

    across: Axis
    label: str
    shares: Numbers
    parts: tuple[str, ...] = ()


class Side(NamedTuple):
    title: str
    fit: Points | Shares
    residuals: Points | Shares


_CAPTION = "Under the true cause, the lower panel tends to keep one shape from left to right."


def fits_picture(title: str, sides: Sequence[Side], format: str) -> bytes:
    """The content of an "svg" or "png" file."""
    with styled():
        figure = new_figure(5.5 * len(sides), 7.5)
        figure.suptitle(wrapped(title, 90), fontweight="bold")
        figure.supxlabel(_CAPTION, fontsize="medium", color=MUTED)
        grid = figure.subplots(2, len(sides), sharex="col", squeeze=False)
        for side, (upper, lower) in zip(sides, grid.T, strict=True):
            for axes, panel in ((upper, side.fit), (lower, side.residuals)):
                if isinstance(panel, Points):
                    _draw_points(axes, panel)
                else:
                    _draw_shares(axes, panel)
                axes.set_ylabel(wrapped(panel.label, 36))
            upper.set_title(wrapped(side.title, 52))
            lower.set_xlabel(wrapped(side.fit.across.name, 52))
            if levels := [short(level) for level in side.fit.across.levels]:
                is_crowded = len(levels) * max(map(len, levels)) > 40
                slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
                lower.set_xticks(range(len(levels)), levels, **slant)
    return figure_content(figure, format)


def _draw_points(axes: Any, panel: Points) -> None:
    places, first = np.unique(panel.places, return_index=True)
    is_grouped, count = bool(panel.across.levels), len(panel.places)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, count) * is_grouped
    opacity = min(0.7, 14 / count**0.5)
    axes.scatter(panel.places + jitter, panel.heights, 9, DOTS, alpha=opacity, lw=0, rasterized=True)
    for line in panel.lines:
        if is_grouped:
            axes.hlines(line[first], places - 0.4, places + 0.4, LINE, lw=2)
        else:
            axes.plot(places, line[first], LINE, lw=2)


def _draw_shares(axes: Any, panel: Shares) -> None:
    from matplotlib import colormaps

    groups, parts = panel.shares.shape
    shades = np.linspace(0.85, 0.2, parts)
    colours = colormaps["tab10"](np.arange(parts)) if panel.parts else colormaps["Blues"](shades)
    floors = panel.shares.cumsum(axis=1) - panel.shares
    bars = [
        axes.bar(range(groups), shares, bottom=floor, color=colour, edgecolor="white", lw=0.5)
        for shares, floor, colour in zip(panel.shares.T, floors.T, colours, strict=True)
    ]
    if panel.parts:
        labels = [short(part) for part in panel.parts]
        axes.legend(bars, labels, reverse=True, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
