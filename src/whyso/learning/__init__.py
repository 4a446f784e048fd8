"""Causal knowledge in machine learning: removing shared errors, and learning under shift."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whyso.learning.shift.covariate import CovariateShift
    from whyso.learning.shift.invariant import InvariantFeatures
    from whyso.learning.shift.semi_supervised import SemiSupervised
    from whyso.learning.shift.target import TargetShift
    from whyso.learning.siblings.transformer import HalfSibling

__all__ = [
    "CovariateShift",
    "HalfSibling",
    "InvariantFeatures",
    "SemiSupervised",
    "TargetShift",
]

# Names load on first use, since scikit-learn is slow to import.
_HOMES = {
    "CovariateShift": "shift.covariate",
    "HalfSibling": "siblings.transformer",
    "InvariantFeatures": "shift.invariant",
    "SemiSupervised": "shift.semi_supervised",
    "TargetShift": "shift.target",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whyso.learning' has no attribute {name!r}")
    return getattr(import_module(f"whyso.learning.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
