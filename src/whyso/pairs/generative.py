"""CGNN for a pair: the direction whose two generative networks come closer to the data."""

import numpy as np

from whyso.neural import require_jax
from whyso.pairs.pair import Pair, PairMethod
from whyso.runtime.running import Run
from whyso.tables.table import Table

STEPS = 300
SEEDS = tuple(range(4))


class Generative(PairMethod):
    """The lead is in standard errors of the difference in MMD."""

    name = "cgnn"
    scale = 2.0
    numeric_only = False

    def lead(self, pair: Pair) -> float:
        require_jax()
        from whyso.neural.duels import Referee
        from whyso.neural.scales import scored
        from whyso.neural.windows import Duel, Window

        # Ties are spread at random, so a mirrored pair must reach the same order of columns first.
        x, y = (np.unique(column.values, return_inverse=True)[1].tolist() for column in (pair.x, pair.y))
        if x == y:
            return 0.0
        if x > y:
            return -self.lead(pair.mirrored())
        duel = Duel(Window(1, 0), Window(0, 1), SEEDS)
        values = scored(Table((pair.x, pair.y)), np.random.default_rng(0))
        return Referee(values, STEPS, pair.rows, Run(1)).leads([duel])[duel]
