"""Pictures of a star's light: before and after cleaning, and folded on each transit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.display.plotting import DOTS, LINE, Numbers, new_figure, styled, wrapped

_ACROSS = 3


class Panel(NamedTuple):
    title: str
    time: Numbers
    flux: Numbers
    model: Numbers | None = None
    marked: NDArray[np.bool_] | None = None

    def draw(self, axes: Any, across: str, model_name: str) -> None:
        size = float(np.clip(150 / np.sqrt(len(self.time) + 1), 2, 7))
        dots = {"marker": ".", "ls": "", "ms": size, "mew": 0, "rasterized": len(self.time) > 5000}
        axes.plot(self.time, self.flux, color=DOTS, **dots)
        if self.model is not None:
            axes.plot(self.time, self.model, color=LINE, lw=1.1, label=model_name)
        if self.marked is not None:
            dots["ms"] = max(size, 4)
            axes.plot(self.time[self.marked], self.flux[self.marked], color=LINE, label="In transit", **dots)
        if self.marked is not None or (self.model is not None and model_name):
            axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97), markerscale=2)
        axes.set_title(self.title or " ", loc="left", fontsize="medium")
        axes.set_xlabel(across)
        axes.ticklabel_format(useOffset=False)


def curve_figure(title: str, clock: str, curves: Sequence[Panel], folds: Sequence[Panel]) -> Any:
    """A matplotlib figure. Notebooks show it even without pyplot."""
    across = max(min(len(folds), _ACROSS), 1)
    down = len(curves) + -(-len(folds) // across)
    with styled():
        figure = new_figure(10, 2.5 * down + 0.5)
        figure.suptitle(wrapped(title, 100), fontweight="bold")
        figure.supylabel("Relative flux", fontsize="medium")
        grid = figure.add_gridspec(down, across)
        for row, panel in enumerate(curves):
            label = f"Time ({clock})" * (row == len(curves) - 1)
            panel.draw(figure.add_subplot(grid[row, :]), label, "Predicted from other stars")
        for place, panel in enumerate(folds, len(curves) * across):
            panel.draw(figure.add_subplot(grid[place]), "Hours from mid-transit", "")
    return figure
