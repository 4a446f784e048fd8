"""Links within a step that a short, blurred series shows only faintly.

The flexible score charges as if a link could be of any size and shape. Blurred links are straight and of
modest size, so a Bayes factor for just such a link needs less evidence.
"""

import numpy as np

from whyso.discovery.series.survey import TYPICAL_EFFECT, log_bayes_factors, regression
from whyso.graphs.equivalence import Pair
from whyso.regression.vectors import Doubles, Flags


def faint_links(
    correlation: Doubles, rows: int, found: set[Pair], costs: Doubles, weight: float
) -> set[Pair]:
    """The further pairs that are worth their cost, both alone and given the neighbours of either."""
    variance = TYPICAL_EFFECT**2 * rows
    against = -log_bayes_factors(np.zeros(1), variance)[0]

    def is_worth(explained: Doubles, cost: Doubles) -> Flags:
        gain = log_bayes_factors(np.sqrt(-rows * np.log1p(-explained.clip(0, 0.99))), variance) + against
        # Errors of measurement leave a trace between a chain's ends, which a long series would show.
        return np.asarray((gain > weight * (cost + against)) & (explained > TYPICAL_EFFECT**2 / 4))

    linked = np.zeros(costs.shape, dtype=bool)
    for x, y in found:
        linked[x, y] = linked[y, x] = True
    pairs = np.argwhere(np.triu(is_worth(correlation**2, costs) & ~linked, 1)).tolist()
    added = set()
    for x, y in sorted(pairs, key=lambda pair: -abs(correlation[pair[0], pair[1]])):
        given = np.flatnonzero(linked[x] | linked[y]).tolist()
        weights, left = regression(correlation, y, [x, *given])
        explained = np.array(1 - left / regression(correlation, y, given)[1])
        if weights[0] * correlation[x, y] > 0 and is_worth(explained, costs[x, y]):
            linked[x, y] = linked[y, x] = True
            added.add((x, y))
    return added
