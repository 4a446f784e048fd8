"""The report on a pair, and the charts of one column against another."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from whyso.display.fits import Points, Shares
from whyso.display.pages.charts import Frame, Mark, Plot, Row, Rows, Scale, chances
from whyso.display.pages.page import Figure, Page, Section, phrase
from whyso.pairs.explaining import explain

if TYPE_CHECKING:
    from whyso.pairs.result import Direction

MOST_POINTS = 300
_CURVE = np.linspace(0.01, 0.99, 30)
_BOX = (0.05, 0.25, 0.5, 0.75, 0.95)

_EXPLANATIONS = {
    "x->y": "{0} causes {1}",
    "y->x": "{1} causes {0}",
    "independent": "they are independent",
    "confounded": "they share a hidden cause",
}
_VERDICTS = {
    "x->y": "The data suggest that {0} causes {1}.",
    "y->x": "The data suggest that {1} causes {0}.",
    "independent": "{0} and {1} look independent.",
    "confounded": "The data suggest that {0} and {1} share a hidden cause.",
    "undecided": "The data do not settle how {0} and {1} are related.",
}


def pair_page(result: "Direction") -> Page:
    names, rng = result.names, np.random.default_rng(0)
    worded = {way: phrase(wording, *names) for way, wording in _EXPLANATIONS.items()}
    is_classical = not (result.probabilities["independent"] or result.probabilities["confounded"])
    odds = [
        (worded[way], own) for way, own in result.probabilities.items() if "->" in way or not is_classical
    ]
    sections = [Section("The explanations", figures=[Figure("The probability of each", chances(odds))])]
    for way, pair in (("x->y", result._pair), ("y->x", result._pair.mirrored())):
        _, fit, residuals = explain(pair, "")
        steady = "Under the true cause, this tends to keep one shape throughout."
        figures = [
            Figure("The fit", chart_of(fit, rng), caption_of(fit)),
            Figure("What it leaves over", chart_of(residuals, rng), steady),
        ]
        sections.append(Section(phrase("If {way}", way=worded[way]), figures=figures))
    return Page(
        kind="Cause or effect",
        title=phrase("Does {0} cause {1}, or the reverse?", *names),
        facts=[(f"{result.rows:,}", "rows"), (result.method, "method")],
        lead=phrase(_VERDICTS[result.verdict], *names),
        findings=[
            phrase(
                "If one causes the other, {way} with probability {chance:.2f}.",
                way=worded["x->y" if result.score >= 0 else "y->x"],
                chance=max(result.forward, 1 - result.forward),
            ),
            "Two columns alone are weak evidence. Knowledge of the subject, or an experiment, outranks it.",
            "The fits below illustrate the evidence. They are not what the method computes.",
        ],
        assumptions=[
            "One column causes the other, as this method models it. Its probability is a rough guide."
            if is_classical
            else "This pair resembles those on which the classifier was trained.",
            "The cause's distribution is unrelated to the mechanism that turns it into the effect.",
            "There is no feedback, and rows were not selected by their values.",
            "Rows are independent of each other.",
        ],
        sections=sections,
        notes=result.notes,
        origin=result._origin,
        contents=contents(MOST_POINTS),
    )


def chart_of(panel: Points | Shares, rng: Generator, most: int = MOST_POINTS) -> Plot | Rows:
    """A scatter of at most `most` random rows, boxes, or shares."""
    across, label = phrase("{}", panel.across.name), phrase("{}", panel.label)
    levels = [phrase("{}", level) for level in panel.across.levels]
    if isinstance(panel, Shares):
        palette, tops = "p" if panel.parts else "r", panel.shares.cumsum(axis=1).round(3)
        rows = [
            Row(
                level,
                [Mark(f"share {palette}{at}", own[at - 1] * (at > 0), own[at]) for at in range(len(own))],
            )
            for level, own in zip(levels, tops.tolist(), strict=True)
        ]
        key = [(f"p{at}", phrase("{}", part)) for at, part in enumerate(panel.parts)]
        return Rows(across, label, Scale(0, 1), rows, key, as_shares=True)
    if levels:
        boxes = [np.quantile(panel.heights[panel.places == at], _BOX).tolist() for at in range(len(levels))]
        rows = [
            Row(level, [Mark("whisker", own[0], own[4]), Mark("box", own[1], own[3]), Mark("point", own[2])])
            for level, own in zip(levels, boxes, strict=True)
        ]
        return Rows(across, label, Scale.around(boxes), rows)
    drawn = rng.permutation(len(panel.places))[:most]
    x, y = panel.places[drawn], panel.heights[drawn]
    places, first = np.unique(panel.places, return_index=True)
    low, high = np.quantile(x, _CURVE[[0, -1]])
    along = np.unique(np.r_[np.quantile(x, _CURVE[::3]), np.linspace(low, high, len(_CURVE))])
    frame = Frame(Scale.around(x), Scale.around(y))
    lines = [("fit", frame.line(along, np.interp(along, places, line[first]))) for line in panel.lines]
    return Plot(label, across, *frame, [*frame.dots(x, y), *lines])


def caption_of(panel: Points | Shares, most: int = MOST_POINTS) -> str:
    if isinstance(panel, Shares):
        return "Each bar splits one group of rows."
    rows = len(panel.places)
    if panel.across.levels:
        return f"The median, the middle half and the middle 90% of each group, from {rows:,} rows."
    return f"A smooth curve through {rows:,} rows" + (
        f", of which {most:,} are drawn." if rows > most else "."
    )


def contents(most: int) -> str:
    return (
        "This file holds column names, category labels and the notes above. Each scatter plot holds up to "
        f"{most} rows of its own random choice, for its two columns only, rounded to about 1% of each axis "
        "and stripped of their order. No whole rows are stored, but an unusual value or a very small group "
        "can be recognised."
    )
