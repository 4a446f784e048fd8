"""Shorter forms of a sum over a product of conditionals, by the chain rule and m-separation."""

from collections.abc import Iterable, Mapping, Set
from typing import Literal, NamedTuple

from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.kernels import Stage
from whyso.inference.queries.tree import Comparison, Value

Variable = tuple[int, Value | int]
"""A node at a constant, or at a running value. The number tells the running values of one node apart."""


class Piece(NamedTuple):
    """P(head | given), among the observations or in a stage; or else P(head | do(given))."""

    head: frozenset[Variable]
    given: frozenset[Variable]
    source: Stage | Literal["experiment"] | None = None


class Total(NamedTuple):
    """The product of the pieces, times `averaged`, summed as far as the limits allow. Causes come first."""

    pieces: list[Piece]
    summed: frozenset[Variable]
    limits: Mapping[Variable, tuple[Comparison, ...]]
    averaged: Variable | None = None


def simplified(diagram: Diagram, total: Total) -> Total:
    free = total.summed.difference(total.limits, [total.averaged])
    pieces, stuck = _untouched_joined(diagram, total.pieces, free), set()
    is_shrinking = True
    while is_shrinking:
        is_shrinking = False
        for variable in sorted((v for piece in pieces for v in piece.head if v in free), reverse=True):
            holding = tuple([piece for piece in pieces if variable in piece.head or variable in piece.given])
            if holding in stuck or (joint := _joint(diagram, holding)) is None:
                stuck.add(holding)
                continue
            margin = lean(diagram, joint._replace(head=joint.head - {variable}))
            pieces = [margin if p is holding[-1] else p for p in pieces if p not in holding[:-1]]
            pieces, is_shrinking = [piece for piece in pieces if piece.head], True
    return total._replace(pieces=chained(pieces))


def cancelled(diagram: Diagram, above: Total, below: Total) -> tuple[Total, Total]:
    """The same ratio, with P(a, b | c) / P(b | c) as P(a | b, c)."""
    pieces, left = list(above.pieces), []
    running = above.summed | below.summed
    for divisor in below.pieces:
        is_constant = divisor.source != "experiment" and running.isdisjoint(divisor.head | divisor.given)
        for place, piece in enumerate(pieces if is_constant else ()):
            if divisor.head <= piece.head and divisor[1:] == piece[1:]:
                conditional = Piece(piece.head - divisor.head, piece.given | divisor.head, piece.source)
                pieces[place] = lean(diagram, conditional)
                break
        else:
            left.append(divisor)
    return above._replace(pieces=[piece for piece in pieces if piece.head]), below._replace(pieces=left)


def chained(pieces: Iterable[Piece]) -> list[Piece]:
    """P(a | c) P(b | a, c) as P(a, b | c)."""
    kept: list[Piece] = []
    ending_in: dict[object, int] = {}
    for piece in pieces:
        place = ending_in.pop((piece.given, piece.source), None)
        if place is None or piece.source == "experiment":
            place = len(kept)
            kept.append(piece)
        else:
            kept[place] = kept[place]._replace(head=kept[place].head | piece.head)
        ending_in[piece.head | piece.given, piece.source] = place
    return kept


def lean(diagram: Diagram, piece: Piece) -> Piece:
    """Without the conditions that make no difference."""
    if piece.source or not piece.given:
        return piece
    needed = diagram.requisite(_nodes(piece.head), _nodes(piece.given))
    return piece._replace(given=frozenset([variable for variable in piece.given if variable[0] in needed]))


def _untouched_joined(diagram: Diagram, pieces: list[Piece], free: Set[Variable]) -> list[Piece]:
    """What no intervention reaches has its observed joint distribution, whose margins need no sum."""
    block: set[Variable] = set()
    nodes: set[int] = set()
    others = []
    for piece in pieces:
        (node, _), *more = piece.head
        fits = not (more or piece.source or node in nodes) and piece.given <= block
        # The block holds the parents of all its nodes, so a blanket screens the new one off from it.
        if fits and diagram.blanket([node], nodes) <= _nodes(piece.given):
            block |= piece.head
            nodes.add(node)
        else:
            others.append(piece)
    unread = (block & free).difference(*(piece.given for piece in others))
    if not unread:
        return pieces
    return [Piece(frozenset(block - unread), frozenset())] * (block != unread) + others


def _joint(diagram: Diagram, pieces: tuple[Piece, ...]) -> Piece | None:
    """The one conditional that the product equals, if the chain rule shows one."""
    joint = pieces[0]
    if len(pieces) == 1:
        return joint
    variables = frozenset().union(*(piece.head | piece.given for piece in pieces))
    if len(_nodes(variables)) < len(variables) or joint.source == "experiment":
        return None
    for piece in pieces[1:]:
        first, second = (joint, piece) if piece.head.isdisjoint(joint.given) else (piece, joint)
        given = (first.given | second.given) - first.head
        if first.source != second.source or not second.head.isdisjoint(given):
            return None
        if not (_ignores(diagram, first, given) and _ignores(diagram, second, given | first.head)):
            return None
        joint = Piece(first.head | second.head, given, first.source)
    return joint


def _ignores(diagram: Diagram, piece: Piece, wider: Set[Variable]) -> bool:
    """Whether the piece stays the same when its conditions are widened."""
    extra = _nodes(wider - piece.given)
    if not extra or piece.source:
        return not extra
    head, given = _nodes(piece.head), _nodes(piece.given)
    node = min(head)
    if len(head) == 1 and not diagram.siblings[node] and given == diagram.parents[node] and max(extra) < node:
        return True
    if any(not extra.isdisjoint(diagram.children[own] | diagram.siblings[own]) for own in head):
        return False
    return diagram.separated(head, extra, given)


def _nodes(variables: Iterable[Variable]) -> set[int]:
    return {node for node, _ in variables}
