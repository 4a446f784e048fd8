"""The advice in plain words (after Schölkopf et al. 2012, On causal and anticausal learning)."""

from typing import TYPE_CHECKING

from whyso.learning.advice.changes import COVARIATE, MECHANISM, TARGET, UNDECIDED
from whyso.tables.names import listing

if TYPE_CHECKING:
    from whyso.learning.advice.result import Advice

_VERDICTS = {
    "causal": "is causal: the features cause it.",
    "anticausal": "is anticausal: it causes the features.",
    "mixed": "is mixed: some features cause it, and it causes others.",
    "undecided": "is undecided: the data do not show which way its links run.",
}
_SEMI = (
    "SemiSupervised",
    "Unlabelled rows can help, since the target leaves its mark on its effects. Use SemiSupervised, with "
    "those as effects=.",
)
_INVARIANT = (
    "InvariantFeatures",
    "Effects predict well only while they arise in the same way. With rows from several sites or periods, "
    "InvariantFeatures keeps the features whose link holds.",
)
_BY_VERDICT = {
    "causal": (
        ("", "Unlabelled rows will not help: how the causes are spread says nothing of how they act."),
        (
            "CovariateShift",
            "If the features move, the rule for the target should hold. A model too simple to follow that "
            "rule will still suffer: wrap it in CovariateShift.",
        ),
    ),
    "anticausal": (
        _SEMI,
        (
            "TargetShift",
            "The shift to expect is in the target itself, and it makes even a perfect model wrong. "
            "TargetShift corrects it from unlabelled new rows.",
        ),
        _INVARIANT,
    ),
    "mixed": (
        _SEMI,
        (
            "CovariateShift",
            "If only the causes move, the rule for the target holds, and CovariateShift applies.",
        ),
        _INVARIANT,
    ),
    "undecided": (
        (
            "",
            "Say what was measured first, as tiers of knowledge, or give a graph. Meanwhile CovariateShift, "
            "TargetShift and SemiSupervised each test their assumption, and leave a model alone if it fails.",
        ),
    ),
}
_BY_SHIFT = {
    COVARIATE: (
        "CovariateShift",
        "Features have moved in a way that leaves the rule for the target intact. Wrap the model in "
        "CovariateShift, and fit it with the new rows as X_new.",
    ),
    TARGET: (
        "TargetShift",
        "The target itself has moved. Wrap the model in TargetShift, and fit it with the new rows as X_new.",
    ),
    MECHANISM: (
        "InvariantFeatures",
        "The rule that links the target to the features has changed, and weighting rows by their features "
        "cannot mend that. Retrain on new labels. If it is an effect that changed, drop it, or let "
        "InvariantFeatures choose with each table as an environment.",
    ),
    UNDECIDED: (
        "",
        "Features next to the target have moved, and the data do not show what kind of shift that is. "
        "Check the model on some labelled new rows.",
    ),
}


def findings(advice: "Advice") -> tuple[str, ...]:
    verdict = _VERDICTS[advice.verdict] if _is_linked(advice) else "is undecided: no feature is linked to it."
    lines = [f"Predicting {advice.target!r} {verdict}"]
    if advice.shifts:
        kinds = " and ".join(kind.replace(UNDECIDED, "a shift of unknown kind") for kind in advice.shifts)
        lines.append(f"The new table shows {kinds}. What changed: {listing(advice.changed, 12)}.")
    elif advice.shifts is not None:
        lines.append("The new table shows no shift.")
    return tuple(lines)


def estimators(advice: "Advice") -> tuple[str, ...]:
    return tuple(name for name, _ in _points(advice) if name)


def counsel(advice: "Advice") -> tuple[str, ...]:
    return tuple(sentence for _, sentence in _points(advice))


def _points(advice: "Advice") -> tuple[tuple[str, str], ...]:
    if not _is_linked(advice):
        return (("", "Expect little of any model: look for other features, or more rows."),)
    if advice.shifts is None:
        return _BY_VERDICT[advice.verdict]
    points = tuple(_BY_SHIFT[kind] for kind in advice.shifts)
    return points or (("", "As far as these rows show, the model needs no correction."),)


def _is_linked(advice: "Advice") -> bool:
    return any(feature.direct for feature in advice.features)
