"""The working arrays of one regression, and the ways its design grows."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from whyso.regression.vectors import Doubles, Flags, Indices, Singles, multiply, standardise
from whyso.runtime.compiling import subroutine

LOW_ORDER = 3
"""How many of a parent's first terms may enter products and the model of the spread."""
INDEX_TERMS = 3
MOST_PRODUCTS = 10
PRODUCT_DEGREE_COST = 0.4


class Design(NamedTuple):
    """Targets, then predictors. Entry i of each array describes row i of `terms`."""

    terms: Singles
    gram: Doubles
    swept: Doubles
    costs: Doubles
    active: Flags
    source: Indices
    """The row of the table's basis that a term was copied from."""
    owner: Indices
    """Which parent a term is a function of; -1 for a function of several."""
    degree: Indices
    """A term's place among its parent's terms."""


@subroutine
def add_index_terms(design: Design, size: int, residual: Singles, cost: float) -> int:
    """Curves of the fitted value, for parents that act together through one saturating sum."""
    first, second, third = design.terms[size], design.terms[size + 1], design.terms[size + 2]
    target = design.terms[0]
    for i in range(len(residual)):
        first[i] = target[i] - residual[i]
    standardise(first)
    for i in range(len(residual)):
        first[i] /= np.sqrt(float32(1) + float32(0.25) * first[i] * first[i])
    multiply(first, first, second)
    multiply(first, second, third)
    for term in range(size, size + INDEX_TERMS):
        _describe(design, term, cost)
    return size + INDEX_TERMS


@subroutine
def add_products(design: Design, size: int, residual: Singles, variance: float, cost: float) -> int:
    """The products of two parents' terms that best match the residual."""
    rows = len(residual)
    # Until it is filled in, the Gram matrix's row for a new term holds its match and its two factors.
    ranking, found = design.gram[size : size + MOST_PRODUCTS], 0
    for a in range(1, size):
        for b in range(1, a):
            if min(design.owner[a], design.owner[b]) < 0 or design.owner[a] == design.owner[b]:
                continue
            if max(design.degree[a], design.degree[b]) >= LOW_ORDER:
                continue
            left, right = design.terms[a], design.terms[b]
            match = square = float32(0)
            for i in range(rows):
                product = left[i] * right[i]
                match += product * residual[i]
                square += product * product
            price = cost + PRODUCT_DEGREE_COST * (design.degree[a] + design.degree[b])
            # Overlap with terms in use hides part of a product's worth, so the bar below is well under 1.
            gain = 0.5 * match * match / (variance * square + 1e-20) / price
            weakest = found
            if found == MOST_PRODUCTS:
                weakest = 0
                for other in range(found):
                    weakest = other if ranking[other, 0] < ranking[weakest, 0] else weakest
            if gain > (0.4 if found < MOST_PRODUCTS else ranking[weakest, 0]):
                ranking[weakest, 0], ranking[weakest, 1], ranking[weakest, 2] = gain, a, b
                ranking[weakest, 3] = price
                found = max(found, weakest + 1)
    for new in range(found):
        multiply(
            design.terms[int(ranking[new, 1])], design.terms[int(ranking[new, 2])], design.terms[size + new]
        )
        _describe(design, size + new, ranking[new, 3])
    return size + found


@subroutine
def _describe(design: Design, term: int, cost: float) -> None:
    values = design.terms[term]
    # An evenly split column squares to a constant plus rounding error, and that error knows the target.
    if standardise(values) < 1e-3:
        for i in range(len(values)):
            values[i] = 0
    design.costs[term], design.active[term], design.owner[term], design.degree[term] = cost, False, -1, 0
