"""A surface in the making, which blocks of features join and leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.regression.features import Basis, Curve, Design, Doubles, Indicators
from whyso.regression.losses import Loss
from whyso.regression.shrinkage import FIXED, Posterior, Prior, Quadratic
from whyso.regression.surfaces import Surface, descend
from whyso.runtime.errors import LimitError

Atoms = Sequence[Doubles] | None

MOST_COEFFICIENTS = 4000
KEPT = -np.inf
"""The price of a block that always stays."""
LEAST_FREEDOM = 2.0
"""A block that is kept on suspicion keeps some effective coefficients, so that intervals allow for it."""
ROUGH = 3.0
"""The tolerance of fits that only guide the search."""


class Block(NamedTuple):
    terms: NDArray[np.int64]
    variances: Doubles
    """In the loss's unit."""
    price: float = KEPT
    is_tuned: bool = True


@dataclass(frozen=True, eq=False)
class Draft:
    basis: Basis
    near: Quadratic
    prior: Prior
    posterior: Posterior

    @staticmethod
    def begin(
        inputs: tuple[Curve | Indicators, ...],
        blocks: list[Block],
        columns: Doubles,
        loss: Loss,
        atoms: Atoms,
    ) -> "Draft":
        basis = Basis(inputs, np.vstack([block.terms for block in blocks]))
        check_size(len(basis) * loss.outputs)
        prior = _prior(_join(blocks, loss, 1), loss)
        return _settle(basis, prior, loss.intercepts()[:, None], columns, loss, atoms)

    def grown(self, blocks: list[Block], columns: Doubles, loss: Loss, atoms: Atoms = None) -> "Draft":
        basis = Basis(self.basis.inputs, np.vstack([self.basis.terms, *(block.terms for block in blocks)]))
        old = self.prior.take(np.arange(len(self.basis)))
        new = _join(blocks, loss, int(old.blocks.max()) + 1)
        prior = _prior([(old.variances, old.blocks, old.prices), *new], loss)
        return _settle(
            basis, prior, self.posterior.coefficients.reshape(loss.outputs, -1), columns, loss, atoms
        )

    def pruned(self, columns: Doubles, loss: Loss, is_wary: bool, atoms: Atoms = None) -> Surface:
        """Without the blocks that do not earn their price, or the features that the data hardly move."""
        kept = self.prior.earning(self.posterior)[: len(self.basis)]
        if is_wary:
            kept |= self._suspects(kept)
        is_moved = self.posterior.freedoms.reshape(loss.outputs, -1).max(axis=0) > 0.01
        is_smooth = self.basis.terms @ [isinstance(source, Indicators) for source in self.basis.inputs] == 0
        is_higher = self.basis.terms.clip(1).prod(axis=1) > 8
        kept &= is_moved | ~(is_smooth & is_higher)
        basis, own = Basis(self.basis.inputs, self.basis.terms[kept]), np.tile(kept, loss.outputs)
        posterior = self.prior.take(own).tune(self.near.take(own), least=LEAST_FREEDOM * is_wary)[1]
        if not loss.is_quadratic:
            design = Design(basis, columns, loss.outputs, atoms)
            posterior = descend(design, loss, self.posterior.coefficients[own], posterior.penalty)[2]
        return Surface.of(basis, posterior)

    def _suspects(self, earning: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Where one thing is not straight, the other curves and the rest of each interaction seldom are."""
        involved = self.basis.terms > 0
        proven = involved[earning & np.isfinite(self.prior.prices[: len(earning)])]
        groups = {group.tobytes() for group in proven}
        return np.array([bool(groups) and (own.sum() == 1 or own.tobytes() in groups) for own in involved])


def check_size(coefficients: int) -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise LimitError(
            f"A regression on these columns needs {coefficients:,} coefficients, and the limit is "
            f"{MOST_COEFFICIENTS:,}. Merge rare categories, or use fewer columns."
        )


Part = tuple[Doubles, NDArray[np.intp], Doubles]


def _join(blocks: list[Block], loss: Loss, first: int) -> list[Part]:
    unit = loss.unit
    return [
        (variances * unit, np.full(len(terms), number if is_tuned else FIXED), np.full(len(terms), price))
        for number, (terms, variances, price, is_tuned) in enumerate(blocks, first)
    ]


def _prior(parts: list[Part], loss: Loss) -> Prior:
    return Prior(*(np.tile(np.concatenate(field), loss.outputs) for field in zip(*parts, strict=True)))


def _settle(basis: Basis, prior: Prior, start: Doubles, columns: Doubles, loss: Loss, atoms: Atoms) -> Draft:
    at = np.zeros((loss.outputs, len(basis)))
    at[:, : start.shape[1]] = start
    near, tuned, posterior = descend(
        Design(basis, columns, loss.outputs, atoms), loss, at.ravel(), prior, ROUGH
    )
    assert isinstance(tuned, Prior)
    return Draft(basis, near, tuned, posterior)
