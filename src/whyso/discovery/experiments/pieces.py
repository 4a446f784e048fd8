"""The default score on the rows of some conditions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whyso.discovery.gaps import with_observed_shapes
from whyso.runtime.running import Run
from whyso.scores.departures import DEPARTURE_COST
from whyso.scores.evidence import Score
from whyso.scores.preparing import flexible_score, rank_terms
from whyso.tables.table import Table

Nodes = frozenset[int]

FEWEST_CURVED = 60
"""Fewer rows get straight lines and Gaussian noise."""


@dataclass(frozen=True, eq=False)
class Piece:
    """Its methods take columns by their numbers in the whole table. Links cost only their coefficients."""

    score: Score
    place: dict[int, int]
    table: Table

    @classmethod
    def of(cls, table: Table, observed: Table, columns: Sequence[int], run: Run) -> "Piece":
        rng = np.random.default_rng(0)  # so that a piece is the same whenever it is built
        score = with_observed_shapes(flexible_score(table, 0.0, rng, run), observed, rng)
        score = score.with_settings(
            departure_cost=DEPARTURE_COST if table.rows >= FEWEST_CURVED else math.inf
        )
        return cls(score, {column: at for at, column in enumerate(columns)}, table)

    def is_counted(self, node: int) -> bool:
        """Whether the column is scored as categories. A rating can be in one piece, and not in another."""
        return bool(self.score.evidence.levels[self.place[node]])

    def gain(self, node: int, parents: Sequence[int]) -> float:
        return self.score(self.place[node], self._varying(parents))

    def promise(self, node: int, parents: Sequence[int], others: Sequence[int]) -> NDArray[np.float32]:
        places = np.array([self.place[other] for other in others], dtype=np.intp)
        return self.score.promise(self.place[node], self._varying(parents), places)

    def alone(self, node: int) -> float:
        """The log likelihood that gains are measured from. With it, scores on different rows add up."""
        evidence, at = self.score.evidence, self.place[node]
        if evidence.levels[at]:
            counts = np.bincount(evidence.codes[at])
            fit = float(counts @ np.log(counts / evidence.rows))
            return fit - evidence.coefficient_cost * (len(self.table.columns[at].categories) - 1)
        values = self.table.columns[at].numbers
        if not (span := float(np.ptp(values))):
            return -math.inf
        log_spread = math.log(span) + math.log(((values - values.min()) / span).std())
        return float(
            evidence.marginal_shape[at, 0] - evidence.rows * log_spread - 2 * evidence.coefficient_cost
        )

    def slope_gains(
        self, node: int, parents: Nodes, codes: NDArray[np.intp], changed: Nodes
    ) -> dict[int, float]:
        """Roughly the nats that each unchanged condition would gain from slopes of its own."""
        evidence, places = self.score.evidence, self._varying([node, *sorted(parents)])
        if len(places) < 2 or places[0] != self.place[node]:
            return {}
        terms = evidence.terms[rank_terms(evidence)[places]].astype(float)
        grams = {
            own: (count, count * np.cov(terms[:, codes == own], bias=True))
            for own, count in enumerate(np.bincount(codes).tolist())
            if own not in changed and count >= 3 * len(places)
        }
        if len(grams) < 2:
            return {}
        total = np.sum([gram for _, gram in grams.values()], axis=0)

        def left(gram: NDArray[np.float64]) -> float:
            return float(gram[0, 0] - gram[0, 1:] @ np.linalg.lstsq(gram[1:, 1:], gram[1:, 0])[0])

        pooled, rows = max(left(total), 1e-9), sum(count for count, _ in grams.values())
        return {
            own: rows * (pooled - left(gram) - left(total - gram)) / pooled / 2
            for own, (_, gram) in grams.items()
        }

    def _varying(self, columns: Sequence[int]) -> list[int]:
        first_term = self.score.evidence.first_term
        return [at for at in map(self.place.__getitem__, columns) if first_term[at + 1] > first_term[at]]
