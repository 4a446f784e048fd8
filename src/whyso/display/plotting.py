"""The look that all matplotlib figures share, and how they are written."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whyso.display.text import visible

Numbers = NDArray[np.float64]

DOTS, LINE, MUTED = "#0072b2", "#d55e00", "#66727f"
_STYLE: Any = {
    "text.parse_math": False,  # dollar signs in a name stay dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "whyso",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_LOCK = Lock()


@contextmanager
def styled() -> Iterator[None]:
    """One thread at a time, since matplotlib's settings are global."""
    from matplotlib import style

    with _LOCK, style.context(["default", _STYLE]):
        yield


def new_figure(width: float, height: float) -> Any:
    """A blank figure, sized in inches, that shows in a notebook without pyplot. Call it under `styled`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    figure._repr_png_ = lambda: figure_content(figure, "png")  # type: ignore[attr-defined]
    return figure


def figure_content(figure: Any, format: str) -> bytes:
    """The content of an "svg" or "png" file."""
    content = io.BytesIO()
    with styled():
        figure.savefig(content, format=format, dpi=144, metadata={"Date": None})
    return content.getvalue()


def wrapped(text: str, width: int) -> str:
    return fill(visible(text), width, max_lines=3, placeholder="…")


def short(text: str, most: int = 16) -> str:
    shown = visible(text)
    return shown if len(shown) <= most else f"{shown[: most - 1]}…"
