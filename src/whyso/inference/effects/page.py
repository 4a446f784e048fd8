"""The report on an effect."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from whyso.display.pages.charts import Frame, Mark, Plot, Row, Rows, Scale
from whyso.display.pages.page import Figure, Listing, Page, Section, named, phrase
from whyso.inference.answer import Answer
from whyso.inference.effects.diagnostics import Overlap
from whyso.inference.effects.sensitivity import Sensitivity

if TYPE_CHECKING:
    from whyso.inference.effects.result import Effect

_COVARIATES, _BENCHMARKS = 25, 8
_BALANCED = 0.1

_WAYS = {
    "adjustment": "By adjustment: rows with like covariates are compared across treatments.",
    "front door": "By the front door: the effect is traced through the mediators.",
    "formula": "By the formula that the diagram gives for it.",
    "instrument": "By an instrument: only the changes of treatment that it brings about are used.",
    "bounds": "By bounds, since the diagram allows no single value.",
    "range": "As a range over the graphs that the diagram stands for.",
    "no causal path": "From the diagram alone.",
}
_PREMISES = {
    "adjustment": "Nothing but the covariates drives both {0} and {1}. The data cannot confirm this.",
    "front door": "{0} reaches {1} only through the mediators, and no hidden cause acts on those.",
    "instrument": "The instrument moves {0}, reaches {1} only that way, and shares no hidden cause with it.",
    "no causal path": "The diagram has no path from {0} to {1}. The zero comes from it, not from the rows.",
}


def effect_page(effect: "Effect") -> Page:
    ends, strategy, level = (effect.treatment, effect.outcome), effect.strategy, f"{100 * effect.level:g}%"
    premise = _PREMISES.get(strategy.name, "The diagram holds every arrow and every hidden common cause.")
    if strategy.name == "adjustment" and not strategy.covariates:
        premise = "Nothing drives both {0} and {1}, as when the treatment is assigned at random."
    assumptions = [
        phrase(premise, *ends),
        *([f"Also assumed: {effect.assumption}."] if effect.assumption else []),
        *["The treatments compared are possible for every kind of row."] * bool(strategy.covariates),
        "One row's treatment does not change another's outcome, and both are measured well.",
        "The interval allows for sampling error, and not for a broken assumption.",
    ]
    return Page(
        kind="Causal effect",
        title=phrase("The effect of {} on {}", *ends),
        facts=[
            (f"{effect.rows:,}", phrase("rows of {}", table) if (table := effect._origin.table) else "rows"),
            (strategy.name, "strategy"),
            (level, "intervals"),
        ],
        lead=_lead(effect, level),
        findings=list(_findings(effect)),
        assumptions=assumptions,
        sections=[
            _intervals(effect, "The estimate", {"overall": effect, **effect._parts}, level),
            _strategy(effect),
            *_dose(effect, level),
            *(_overlap(effect.overlap) if effect.overlap else ()),
            *([_sensitivity(effect.sensitivity)] if effect.sensitivity else []),
        ],
        notes=effect.notes,
        origin=effect._origin,
        contents="This file holds column names, category labels, summaries and the notes above, and no rows.",
    )


def _outcome(effect: "Effect") -> str:
    event = effect._details.contrast.event
    return (
        phrase("the chance of {}={}", effect.outcome, event.label) if event else phrase("{}", effect.outcome)
    )


def _lead(effect: "Effect", level: str) -> str:
    contrast = effect._details.contrast
    wording = "Changing {0} from {1} to {2}" if contrast.span == 1 else "Each unit of {0} from {1} to {2}"
    wording += ", among those with {2}," * contrast.is_on_treated
    if effect.value is None:
        wording += " changes {outcome} by between <b>{bottom}</b> and <b>{top}</b>"
    elif effect.interval[0] < 0 < effect.interval[1]:
        wording = f"No clear effect. {wording} is estimated to change {{outcome}} by <b>{{value}}</b>"
    elif effect.value:
        wording += " is estimated to {verb} {outcome} by <b>{size}</b>"
    else:
        wording += " does not change {outcome}"
    wording += " on average, if the assumptions hold."
    if effect.interval != effect.bounds or effect.value:
        wording += " The {level} interval of the change is {low} to {high}."
    low, high, bottom, top = (_figure(effect, end) for end in (*effect.interval, *effect.bounds))
    return phrase(
        wording,
        *(effect.treatment, contrast.start.label, contrast.end.label),
        low=low,
        high=high,
        bottom=bottom,
        top=top,
        level=level,
        outcome=_outcome(effect),
        verb="raise" if (effect.value or 0) > 0 else "lower",
        value=_figure(effect, effect.value or 0),
        size=_figure(effect, abs(effect.value or 0)),
    )


def _figure(effect: "Effect", number: float) -> str:
    return effect._rounded(number).replace("-", "−").replace("inf", "∞")


def _findings(effect: "Effect") -> Iterator[str]:
    low, high = effect.interval
    if low < high:
        yield (
            "The interval holds 0, so the rows are also consistent with no effect."
            if low <= 0 <= high
            else "The interval leaves out 0, so chance alone is an unlikely explanation."
        )
    if effect.value is None:
        yield "Only bounds can be given" + (
            ", for want of overlap." if effect.overlap else "; see the notes."
        )
    elif effect.status == "assumed":
        bottom, top = (_figure(effect, end) for end in effect.bounds)
        yield f"It assumes {effect.assumption}. Without that, the effect lies between {bottom} and {top}."
    if effect.sensitivity and effect.sensitivity.interval_robustness:
        yield (
            f"A hidden cause could erase the effect if it explained {effect.sensitivity.robustness:.1%} "
            "of what is left unexplained on both sides."
        )
    if effect.overlap and effect.overlap.balance:
        worst = max(effect.overlap.balance, key=lambda own: abs(own.after))
        wording = "After weighting, the sides differ most in {}, by {gap:.2f} standard deviations."
        yield phrase(wording, worst.covariate, gap=abs(worst.after))


def _intervals(effect: "Effect", title: str, answers: Mapping[str, Answer], level: str) -> Section:
    rows, cells = [], []
    for name, own in answers.items():
        middle = Mark("box", *own.bounds) if own.value is None else Mark("point", own.value)
        rows.append(Row(phrase("{}", name), [Mark("interval", *own.interval), middle]))
        value = "bounded" if own.value is None else _figure(effect, own.value)
        cells.append([rows[-1].label, value, *(_figure(effect, end) for end in own.interval)])
    scale = Scale.around(0, [own.interval for own in answers.values()])
    across = phrase("Change in {outcome}, with its {level} interval", outcome=_outcome(effect), level=level)
    listing = Listing(["Part", "Effect", "Low", "High"], cells, [1, 2, 3]) if len(cells) > 1 else None
    return Section(title, figures=[Figure("", Rows("", across, scale, rows, rules=[0]))], listing=listing)


def _strategy(effect: "Effect") -> Section:
    strategy = effect.strategy
    roles = {
        "Instruments": strategy.instruments,
        "Mediators": strategy.mediators,
        "Adjusted for": strategy.covariates,
    }
    items = [
        _WAYS[strategy.name],
        *(phrase("{role}: {names}.", role=role, names=named(own, 60)) for role, own in roles.items() if own),
        phrase("The question asked: <code>{query}</code>", query=effect.query),
    ]
    if strategy.name == "formula" and effect.formula:
        items.append(
            phrase("Identified as <code>{formula}</code>", formula=" ".join(str(effect.formula).split()))
        )
    return Section("How it was estimated", items=items)


def _dose(effect: "Effect", level: str) -> Iterator[Section]:
    if (curve := effect.curve) is None:
        return
    doses, values, low, high = curve[["dose", "value", "band_low", "band_high"]].to_numpy().T
    frame = Frame(Scale.around(doses), Scale.around(values, low, high))
    paths = [("band up", frame.band(doses, low, high)), ("up", frame.line(doses, values))]
    plot = Plot(_outcome(effect), phrase("{}", effect.treatment), *frame, paths)
    caption = f"The mean outcome if all took that dose, with a {level} band for the whole curve."
    yield Section("Dose and response", figures=[Figure("", plot, caption)])


def _overlap(overlap: Overlap) -> Iterator[Section]:
    sides = [phrase("{}", side) for side in overlap.sides]
    sizes = [
        phrase(
            "{side}: {rows:,} rows, which weigh as {effective:,.0f} equal ones.", side=s, rows=n, effective=e
        )
        for s, n, e in zip(sides, overlap.rows, overlap.effective_rows, strict=True)
    ]
    if overlap.unmatched:
        sizes.append(f"{overlap.unmatched:.1%} of the rows asked about are unlike all those on one side.")
    figures = []
    if overlap.propensities and overlap.balance:
        below, above = (np.repeat(shares, 2) for shares in overlap.propensities)
        steps = np.repeat(np.linspace(0, 1, len(below) // 2 + 1), 2)[1:-1]
        frame = Frame(Scale(0, 1), Scale.around(-below, above))
        paths = [
            (f"area {colour}", frame.band(steps, 0 * steps, heights))
            for colour, heights in (("p0", -below), ("p1", above))
        ]
        across = phrase("Chance of {side}, given the covariates", side=sides[1])
        key = [("p1", sides[1]), ("p0", sides[0])]
        plot = Plot("Share of each side", across, *frame, paths, key, as_shares=True)
        figures.append(
            Figure("", plot, "Where only one side has rows, there is nothing to compare them with.")
        )
    yield Section("Overlap", items=sizes, figures=figures)
    if shown := overlap.balance[:_COVARIATES]:
        rows = [
            Row(phrase("{}", name), [Mark("whisker", old, new), Mark("hollow", old), Mark("point", new)])
            for name, old, new in shown
        ]
        rules, key = [-_BALANCED, _BALANCED], [("hollow", "before weighting"), ("point", "after")]
        chart = Rows(
            "", "Standardised difference", Scale.around(rules, [o[1:] for o in shown]), rows, key, rules
        )
        caption = "Between the two lines, the sides are usually counted as alike."
        if len(shown) < len(overlap.balance):
            caption += f" These are the {len(shown)} most unequal of {len(overlap.balance):,}."
        yield Section("Balance", figures=[Figure("", chart, caption)])


def _sensitivity(sensitivity: Sensitivity) -> Section:
    rows = [
        [phrase("{}", name), f"{treatment:.1%}", f"{outcome:.1%}", f"{float(f'{bias:.3g}'):,g}"]
        for name, outcome, treatment, bias in sensitivity.benchmarks[:_BENCHMARKS]
    ]
    first, second = (f"Explains of {name}" for name in sensitivity.between)
    listing = Listing(["A hidden cause like", first, second, "Could move the value by"], rows, [1, 2, 3])
    return Section("If a cause is hidden", [repr(sensitivity)], listing=listing if rows else None)
