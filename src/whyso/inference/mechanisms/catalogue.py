"""The names under which the parts of a mechanism are saved. They never change."""

from whyso.inference.mechanisms.frequencies import Frequencies
from whyso.inference.mechanisms.logistic import Logistic
from whyso.inference.mechanisms.marginal import Marginal
from whyso.inference.mechanisms.piled import Piled
from whyso.inference.mechanisms.quantiles import Quantiles
from whyso.inference.mechanisms.ranked import Support
from whyso.inference.mechanisms.shaped import Shaped
from whyso.inference.mechanisms.spread import Spread
from whyso.inference.mechanisms.tilt import Tilt
from whyso.inference.mechanisms.warp import Warp
from whyso.regression.features import Basis, Curve, Indicators
from whyso.regression.surfaces import Surface

SAVED: dict[str, type] = {
    "basis": Basis,
    "curve": Curve,
    "frequencies": Frequencies,
    "indicators": Indicators,
    "logistic": Logistic,
    "marginal": Marginal,
    "piled": Piled,
    "quantiles": Quantiles,
    "shaped": Shaped,
    "spread": Spread,
    "support": Support,
    "surface": Surface,
    "tilt": Tilt,
    "warp": Warp,
}
