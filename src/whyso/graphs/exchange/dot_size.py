"""A bound on the work that DOT text asks of Graphviz, which cannot be stopped once it reads."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from whyso.graphs.limits import check_depth, check_edges
from whyso.runtime.errors import GraphError, LimitError

MAX_ATTRIBUTES = 200
"""Graphviz gives every node and edge a slot for each attribute that any one of them has."""

MAX_COPIED = 500_000_000
"""Each node and edge is read with its own copy of a long name or default."""

_TOKEN = re.compile(
    r'(?://[^\n]*|#[^\n]*|/\*.*?(?:\*/|\Z)|\s+)|("(?:\\.|[^"\\])*+"?|-[->]|(?:[\w.]|[^\x00-\x7f])+|.)',
    re.DOTALL,
)
_BRACKET = re.compile("[<>]")


@dataclass
class _Group:
    title: str = ""
    size: int = 0
    left: int = 0
    """How many nodes stand before the arrow that is being read."""
    right: int = 0


def check_size(text: str) -> None:
    groups, keys, edges = [_Group()], set(), 0
    sizes: Counter[str] = Counter()  # A named subgraph keeps its nodes from one mention to the next.
    before, last, in_list, closed = "", "", False, False
    longest, joined = 0, 0
    for token in _tokens(text):
        joined = len(token) + (joined if "+" in (token, last) else 0)
        longest = max(longest, joined)
        if closed and token != ";":
            raise GraphError("The DOT goes on after its graph has ended.")
        group, count = groups[-1], 0
        if token == "=":
            keys.add(last)
            if len(keys) > MAX_ATTRIBUTES:
                raise LimitError(f"The DOT has more than the limit of {MAX_ATTRIBUTES} different attributes.")
        elif token in "[]" or in_list:
            in_list = token != "]"
        elif token == "{":
            title = last.strip('"<>') if before.casefold() == "subgraph" else ""
            groups.append(_Group(title, sizes[title]))
            check_depth(len(groups) - 1)
        elif token == "}" and len(groups) > 1:
            inner = groups.pop()
            group, count, closed = groups[-1], inner.size, len(groups) == 1
            sizes[inner.title] = count if inner.title else 0
        elif token in ("->", "--"):
            group.left, group.right = group.right, 0
        elif (
            token not in ",:+;-"
            and last not in (":", "+")
            and "subgraph" not in map(str.casefold, (token, last))
        ):
            count = 1
        starts_node = count == 1 and token != "}" and last not in (",", "->", "--", "-")
        starts_group = (
            token == "{" and last not in ("->", "--") and "subgraph" not in map(str.casefold, (before, last))
        )
        if starts_node or starts_group or (token.casefold() == "subgraph" and last not in ("->", "--")):
            group.left = group.right = 0
        group.size, group.right, edges = group.size + count, group.right + count, edges + group.left * count
        check_edges(edges)
        before, last = last, token
    if (edges + groups[0].size) * longest > MAX_COPIED:
        raise LimitError(f"The DOT's nodes and edges, times its longest string, are over {MAX_COPIED:,}.")


def _tokens(text: str) -> Iterator[str]:
    position = 0
    while match := _TOKEN.match(text, position):
        position = match.end()
        if match[1] == "<":  # An HTML string runs to the matching bracket.
            depth = 1
            while depth and (bracket := _BRACKET.search(text, position)):
                depth, position = depth + (1 if bracket[0] == "<" else -1), bracket.end()
        if match[1]:
            yield text[match.start() : position]
