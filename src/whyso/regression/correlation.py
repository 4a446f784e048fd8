"""The correlation matrix that linear scores and linear tests work from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whyso.runtime.running import Run
from whyso.tables.gram import correlation_from

_BLOCK_CELLS = 1 << 20


def correlation_matrix(columns: Sequence[NDArray[np.float64]], run: Run | None = None) -> NDArray[np.float64]:
    """Pearson's correlations, a block of rows at a time. A constant column has none."""
    rows = len(columns[0])
    low = np.array([[values.min()] for values in columns])
    span = np.array([[values.max()] for values in columns]) - low
    sums, products = np.zeros(len(columns)), np.zeros((len(columns), len(columns)))
    step = max(256, _BLOCK_CELLS // len(columns))
    for first in range(0, rows, step):
        if run is not None:
            run.check()
        block = np.array([values[first : first + step] for values in columns])
        block -= low
        block /= np.where(span > 0, span, 1)
        sums += block.sum(axis=1)
        products += block @ block.T
    return correlation_from(products, sums, rows)
