"""Numbers in which a column of labels shows its seasons, trends and shifts."""

import numpy as np

from whyso.regression.vectors import Doubles
from whyso.tables.table import Column

MOST_MARKS = 3
SPELL_MEMORY = 0.8
"""Above this autocorrelation, labels come in spells whose own past holds their level."""


def marks(column: Column) -> list[Doubles]:
    """Its ranks or, if it has no order, where each of its commonest labels occurs."""
    if len(column.categories) < 2:
        return []
    found = [column.values]
    if column.is_unordered:
        labels, counts = np.unique(column.values[~np.isnan(column.values)], return_counts=True)
        commonest = labels[np.argsort(-counts, kind="stable")[: min(MOST_MARKS, len(labels) - 1)]]
        found = [np.where(np.isnan(column.values), np.nan, column.values == label) for label in commonest]
    return [own for own in found if _changes_often(own[~np.isnan(own)])]


def _changes_often(values: Doubles) -> bool:
    return bool((np.diff(values) ** 2).sum() > 2 * (1 - SPELL_MEMORY) * len(values) * values.var())
