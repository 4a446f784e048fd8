"""Remove from each target what its siblings predict of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from whyso.display.pages.origin import recorded
from whyso.learning.siblings.choosing import Found, fit_all
from whyso.learning.siblings.posing import Posed, pose
from whyso.learning.siblings.problem import Fit
from whyso.learning.siblings.result import Denoised
from whyso.runtime.errors import LimitError, OptionError, choose, positive_number, whole_number
from whyso.runtime.progress import progress_bar
from whyso.runtime.running import Run

_MODELS = {name: name for name in ("auto", "linear", "kernel")}
_CARRIERS = {
    True: "Left out a sibling that shares something with the target alone: {}. "
    "If that is an error and no signal, model='linear' removes it.",
    False: "One sibling explains far more than the rest: {}. "
    "If it carries the target's own signal, leave it out or give positions.",
}


@recorded
def denoise(
    targets: Any,
    siblings: Any = None,
    *,
    time: Any = None,
    exclude_within: Any = None,
    errors: Any = None,
    protect: Any = None,
    positions: Any = None,
    min_distance: float | None = None,
    autoregressive: int = 0,
    model: Any = "auto",
    ridge: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
    time_limit: float | None = None,
    cluster: Any = None,
) -> Denoised:
    """Half-sibling regression: remove the errors that measurements share, and keep what each does alone.

    Args:
        targets: An array (one column, or rows by columns), a frame, a series or a path.
        siblings: Measurements with the same errors and none of the targets' signal; by default, the other
            targets. Here and in `time`, `errors` and `protect`, names pick columns out of their table.
        time: Numbers or dates, in any order; by default, an index of dates. Or the labels of batches.
        exclude_within: Half the width of the window that a row's fit leaves out, in time's units or as
            a span such as "9h". By default 18 steps with `time` (fewer under 720 steps), else the row alone.
        errors: Standard errors of the targets, as one column or one for each.
        protect: Known causes of the signal. They are fitted with the siblings and not removed.
        positions: Coordinates, a row for each target; with separate siblings a pair, or labelled by column.
        min_distance: Nearer siblings are left out; by default, 1.5 times the usual distance to the nearest.
        autoregressive: How many of the target's own values on each side beyond the window also predict it.
            This removes its slow signal too.
        model: "linear" is ridge regression on all the siblings, "kernel" uses curves of their shared
            components, and "auto" chooses for each target by held-out error. Or a scikit-learn regressor.
        ridge: The linear model's penalty, on siblings of unit variance; by default, chosen by held-out error.
        cluster: A `distributed.Client`, or a scheduler's address, whose workers fit the targets.
    """
    lags = whole_number("autoregressive", autoregressive)
    ridge = None if ridge is None else positive_number("ridge", ridge, or_zero=True)
    model = _checked(model, ridge, lags)
    with Run(jobs, time_limit, cluster) as run, progress_bar("Denoising", progress) as advance:
        posed = pose(
            targets,
            siblings,
            time=time,
            exclude_within=exclude_within,
            errors=errors,
            protect=protect,
            positions=positions,
            min_distance=min_distance,
            lags=lags,
            seed=whole_number("seed", seed),
        )
        found = run.call(lambda: fit_all(posed.problem, model, ridge, run, advance))
    if not found.fits:
        raise LimitError(f"The time limit of {time_limit:g} s passed before any target was done.")
    return _result(posed, found)


def _checked(model: Any, ridge: float | None, lags: int) -> Any:
    if isinstance(model, str):
        model = choose("model", model, _MODELS)
    elif isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise OptionError(
            f"model must be auto, linear, kernel, or a regressor such as Ridge(); got {model!r}."
        )
    if model == "auto" and (ridge is not None or lags):
        return "linear"
    if ridge is not None and model != "linear":
        raise OptionError("ridge is the penalty of the linear model. Leave out ridge or model.")
    return model


def _result(posed: Posed, found: Found) -> Denoised:
    values, names, notes = posed.targets.values, posed.targets.names, list(posed.notes)
    systematics = np.where(np.isnan(values), np.nan, 0.0)
    fits: list[Fit | None] = [None] * len(names)
    for at, fit in found.fits.items():
        own = fit.systematics - fit.systematics[posed.problem.weights[:, at] > 0].mean()
        systematics[posed.order, posed.usable[at]] += own * posed.scales[at]
        fits[posed.usable[at]] = fit._replace(systematics=np.empty(0))
    for is_left_out, wording in _CARRIERS.items():
        pairs = [
            f"{posed.siblings[own]!r} for {names[posed.usable[at]]!r}"
            for at, own in sorted(found.dominant.items())
            if (at in found.left_out) == is_left_out
        ]
        more = f", and {len(pairs) - 5:,} more" * (len(pairs) > 5)
        notes += [wording.format(", ".join(pairs[:5]) + more)] * bool(pairs)
    if empty := int(np.sum(np.isnan(posed.problem.siblings).all(axis=1) & posed.problem.weights.any(axis=1))):
        notes.append(
            f"Rows in which no sibling has a value are predicted from the rows around: {empty:,} in all."
        )
    if found.cut_short:
        notes.append(
            "The time limit cut the work short. Some targets have a simpler model than they would, "
            "and those whose model is 'none' are as given."
        )
    return Denoised(
        notes=tuple(notes),
        is_complete=not found.cut_short,
        _targets=replace(posed.targets, values=values.copy()),
        _systematics=systematics,
        _fits=tuple(fits),
        _timing=posed.timing,
    )
