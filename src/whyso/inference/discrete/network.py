"""A discrete Bayesian network, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Network:
    """Each variable's states, parents and table. A table's axes are the parents, then the variable."""

    states: Mapping[str, tuple[str, ...]]
    parents: Mapping[str, tuple[str, ...]]
    tables: Mapping[str, NDArray[np.float64]]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Network)
            and self.states == other.states
            and self.parents == other.parents
            and all(np.array_equal(self.tables[name], other.tables[name]) for name in self.states)
        )
