"""A picture of what follows an intervention, with a panel for each variable."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whyso.display.plotting import DOTS, MUTED, Numbers, new_figure, short, styled, wrapped

_MOST_PANELS = 24


class Course(NamedTuple):
    """By step: the ends of the band, and those of the range of changes, which meet if it is settled."""

    name: str
    low: Numbers
    high: Numbers
    least: Numbers
    most: Numbers

    def draw(self, axes: Any) -> None:
        steps, ends = np.arange(len(self.low)), np.r_[0, self.low, self.high, self.least, self.most]
        ends = ends[np.isfinite(ends)]
        margin = 0.06 * (np.ptp(ends) or 1)
        limits = ends.min() - margin, ends.max() + margin
        axes.axhline(0, color=MUTED, lw=0.8)
        axes.fill_between(steps, self.low.clip(*limits), self.high.clip(*limits), color=DOTS, alpha=0.2, lw=0)
        axes.fill_between(steps, self.least, self.most, color=DOTS, alpha=0.4, lw=0)
        for edge in (self.least, self.most):
            axes.plot(steps, edge, color=DOTS, lw=1.6, marker="o" * (len(steps) <= 40), ms=3)
        axes.set(ylim=limits, title=short(self.name, 36))
        axes.locator_params("x", integer=True)


def response_figure(title: str, courses: Sequence[Course], level: float) -> Any:
    """A matplotlib figure. Notebooks show it even without pyplot."""
    shown = courses[:_MOST_PANELS]
    across = len(shown) if len(shown) <= 3 else 2 if len(shown) == 4 else 3 if len(shown) <= 9 else 4
    down = -(-len(shown) // across)
    more = f" ({len(shown)} of {len(courses)} variables)" * (len(shown) < len(courses))
    with styled():
        figure = new_figure(max(3.8 * across, 5.5), 2.6 * down + 0.9)
        figure.suptitle(wrapped(title + more, max(40 * across, 55)), fontweight="bold")
        figure.supxlabel("Steps since the intervention began", fontsize="medium")
        figure.supylabel(f"Mean change, with a {100 * level:g}% band", fontsize="medium")
        for place, course in enumerate(shown, 1):
            course.draw(figure.add_subplot(down, across, place))
    return figure
