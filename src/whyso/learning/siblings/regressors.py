"""A user's own regressor, on blocked folds with the window as a buffer."""

from itertools import pairwise
from typing import Any

import numpy as np

from whyso.learning.siblings.problem import Fit, Floats, Problem, outlying
from whyso.runtime.errors import OptionError
from whyso.runtime.running import Run

FOLDS = 10


def fit_regressor(
    problem: Problem, target: int, regressor: Any, protected: Floats, linear: Floats, run: Run
) -> Fit:
    """The ridge fit gives `protected`, the part to keep, and `linear`, a first guess that shows outliers."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    features = np.delete(problem.siblings, problem.barred[target], axis=1)
    features = np.hstack([features, problem.own_terms(target)])
    values, weights = problem.targets[:, target] - protected, problem.weights[:, target]
    present = weights > 0
    is_weighted = np.ptp(weights[present]) > 1e-9
    if is_weighted and not has_fit_parameter(regressor, "sample_weight"):
        raise OptionError(f"{type(regressor).__name__} takes no sample_weight, so it cannot use errors.")
    starts, stops = problem.windows()
    found, used = linear, None
    for _ in range(2):  # again only if the regressor explains rows that the ridge took for outliers
        usual = present.copy()
        usual[present] = ~outlying(((values - found) * np.sqrt(weights))[present])
        if used is not None and not (usual & ~used).any():
            break
        found, used = np.zeros(len(values)), usual
        for low, high in pairwise(np.linspace(0, len(values), FOLDS + 1).astype(int)):
            run.check()
            rows = used.copy()
            rows[starts[low] : stops[high - 1]] = False
            if rows.sum() < 2:
                raise OptionError("A fold and its buffer leave no rows to fit. Lower exclude_within.")
            own = clone(regressor, safe=False)
            settings = own.get_params() if hasattr(own, "get_params") else {}
            if unset := [
                key for key, value in settings.items() if key.endswith("random_state") and value is None
            ]:
                own.set_params(**dict.fromkeys(unset, problem.seed))
            own.fit(features[rows], values[rows], **({"sample_weight": weights[rows]} if is_weighted else {}))
            found[low:high] = np.ravel(own.predict(features[low:high]))
    return Fit(found, type(regressor).__name__)
