"""VAR-LiNGAM (Hyvärinen, Zhang, Shimizu and Hoyer 2010): linear links, lagged and within one step."""

import math
from dataclasses import dataclass, replace

import numpy as np

from whyso.discovery.gaps import confirmed, filled
from whyso.discovery.lingam import LiNGAM, judge_by_noise
from whyso.discovery.method import Finding, Task
from whyso.discovery.orienting import EVIDENCE, orient
from whyso.discovery.unmixing.model import ORDERINGS, LinearModel, pruned
from whyso.pairs.classical.lingam import negentropy
from whyso.regression.basis import standardised
from whyso.regression.vectors import Doubles
from whyso.scores.evidence import Score
from whyso.scores.named import SCORES
from whyso.tables.names import listing
from whyso.tables.table import Table

ROWS_PER_COLUMN = 10
"""With fewer rows for each lagged column, the error of a full autoregression hides the noises' shapes."""


@dataclass(frozen=True)
class VARLiNGAM(LiNGAM):
    """Order the series by LiNGAM on the residuals of a vector autoregression, then prune the effects.

    It works only on a series (`lags=`). Each series is regressed on the past and on the earlier series of
    its own step, which corrects the lagged effects for those within a step.

    Args:
        algorithm: "direct" finds one cause at a time. "ica" reads the order from independent components.
        penalty: A parent costs `penalty` × ½ ln(rows) nats. Higher values give sparser graphs.
    """

    needs_lags = True
    steadied = False

    def search(self, task: Task) -> Finding:
        def score_of(table: Table) -> Score:
            return SCORES["linear"].build(table, self.penalty * math.log(table.rows) / 2, task.rng, task.run)

        assert task.lagging is not None
        size = task.lagging.variables
        standard = standardised(np.array([column.numbers for column in filled(task).columns]))
        model = self.fit(standard, task)
        task.advance(1)
        finding = orient(confirmed(model.parents, task, score_of), task.rules, judge_by_noise(standard))
        if task.share < 1:
            return finding
        noises = standardised(standard[:size] - model.coefficients[:, :size].T @ standard)
        linked = {node for edge in finding.arrows | finding.links if max(edge) < size for node in edge}
        gaussian = [task.table.names[n] for n in linked if task.table.rows * negentropy(noises[n]) < EVIDENCE]
        note = (
            f"The noise looks Gaussian in {listing(sorted(gaussian), 5)}. VAR-LiNGAM cannot order such "
            "series within a step, so their edges may be wrong; the default method does not assume this."
        )
        return replace(finding, notes=(note,)) if len(gaussian) > 1 else finding

    def fit(self, standard: Doubles, task: Task) -> LinearModel:
        """The model of the lagged table, which has a standardised row here for each column."""
        assert task.lagging is not None
        size, rules = task.lagging.variables, task.rules
        past = list(range(size, len(standard)))
        if standard.shape[1] >= ROWS_PER_COLUMN * len(past):
            products = standard[size:] @ standard.T
            predicted = np.linalg.lstsq(products[:, size:], products[:, :size])[0].T @ standard[size:]
        else:
            # A cause can reach a series through others in the step, so no lagged column is ruled out.
            lagged = np.zeros_like(rules.allowed)
            lagged[size:, :size] = True
            only_lagged = replace(rules, allowed=lagged, forced=np.zeros_like(lagged))
            sparse = pruned(standard, [*past, *range(size)], only_lagged, task.run, penalty=1)
            predicted = sparse.coefficients[:, :size].T @ standard
        residuals = standardised(standard[:size] - predicted)
        order = ORDERINGS[self.algorithm](residuals, rules.precedes[:size, :size], task.rng, task.run)
        return pruned(standard, [*past, *order], rules, task.run, penalty=self.penalty)
