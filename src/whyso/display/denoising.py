"""A picture of targets before and after their systematics are removed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whyso.display.plotting import DOTS, LINE, MUTED, Numbers, new_figure, short, styled

_MOST_ROWS = 12


class Curve(NamedTuple):
    name: str
    values: Numbers
    systematics: Numbers


def denoising_figure(times: Numbers, label: str, curves: Sequence[Curve], total: int) -> Any:
    """A matplotlib figure with a row for each curve. Notebooks show it even without pyplot."""
    shown, order = curves[:_MOST_ROWS], np.argsort(times, kind="stable")
    dots = {"ls": "", "marker": ".", "ms": 2 if len(times) > 500 else 4, "mew": 0, "rasterized": True}
    with styled():
        figure = new_figure(11, 1.9 * len(shown) + 1)
        panels = figure.subplots(len(shown), 2, sharex=True, squeeze=False)
        for (before, after), (name, values, systematics) in zip(panels, shown, strict=True):
            level = np.nansum(values) / max(np.isfinite(values).sum(), 1)
            before.plot(times[order], level + systematics[order], color=LINE, lw=0.5, label="systematics")
            before.plot(times, values, color=MUTED, label="measured", **dots)
            after.plot(times, values - systematics, color=DOTS, **dots)
            before.set_ylabel(short(name, 22))
            for axes in (before, after):
                axes.ticklabel_format(axis="y", useOffset=False)
        more = f" ({len(shown)} of {total:,} targets)" * (len(shown) < total)
        panels[0, 0].set_title("Before", loc="left", fontweight="bold")
        panels[0, 1].set_title(f"After{more}", loc="left", fontweight="bold")
        panels[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, markerscale=4)
        figure.supxlabel(label, fontsize="medium")
    return figure
