"""The grammar of graphs and of knowledge written as text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from whyso.graphs.edges import ESCAPES, KINDS, MIRRORED_MARKS, SYMMETRIC_MARKS, Edge, as_edge, is_plain, spell
from whyso.runtime.errors import GraphError, WhysoError

if TYPE_CHECKING:
    from lark import Lark, Token

# The lexer is contextual, so `o` is a name where a name is due and starts a mark where a mark is due.
# A mark ends in `o` only if a separate name follows: `a <-oak` is an arrow from oak.
_GRAMMAR = r"""
start: statement (_END statement)*
statement: (NAME ":")? (chain ("," chain)*)?
chain: node (MARK node)*
node: (NAME | QUOTED) TIME?

MARK: /<->|o->|->|--|o-o(?![\w.])|<-o(?=[ \t]+[\w."]|")|<-/
NAME: /(?:[\w.]|[^\x00-\x7f\s])+/
QUOTED: /"(?:[^"\\\n]|\\.)*"/
TIME: /\[ *t *(?:- *[0-9]{1,9} *)?\]/
_END: /[;\n]/
%ignore /[^\S\n]+|#[^\n]*/
"""
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)")
_UNESCAPES = {letter: character for character, letter in ESCAPES.items()}
_QUOTING = "A name with spaces or punctuation goes in double quotes."


class Statement(NamedTuple):
    """`label: a -> b, c`, with the offset in the text at which it starts."""

    label: str | None
    names: list[str]
    edges: list[Edge]
    position: int


def parse_graph(text: str) -> tuple[list[str], list[Edge], str | None]:
    """The nodes in order of appearance, the edges, and the kind if the text states one."""
    parsed = list(statements(text))
    for place, statement in enumerate(parsed):
        if statement.label is not None and (place or statement.label not in KINDS):
            problem = (
                f"A colon may only follow the graph's kind ({', '.join(KINDS)}), at the start. {_QUOTING}"
            )
            raise error_at(text, statement.position, problem)
        # `a, b -> c` and a stray CSV would otherwise read as lone nodes.
        if len(statement.names) > len(statement.edges) + 1:
            raise error_at(
                text, statement.position, "Separate a graph's statements by semicolons, not commas."
            )
    names = dict.fromkeys(name for statement in parsed for name in statement.names)
    edges = [edge for statement in parsed for edge in statement.edges]
    return list(names), edges, parsed[0].label if parsed else None


def statements(text: str) -> Iterator[Statement]:
    """The statements of the text that are not empty."""
    for tree in _parse(text).children:
        if not tree.children:
            continue
        head = tree.children[0]
        label = str(head) if isinstance(head, str) else None
        first = head if label else head.children[0].children[0]
        statement = Statement(label, [], [], first.start_pos)
        for chain in tree.children[bool(label) :]:
            ends = [_read_node(text, *node.children) for node in chain.children[::2]]
            statement.names.extend(name for name, _ in ends)
            for left, mark, right in zip(ends, chain.children[1::2], ends[1:], strict=False):
                statement.edges.append(_read_edge(text, left, mark, right))
        yield statement


def error_at(text: str, position: int, problem: str, kind: type[WhysoError] = GraphError) -> WhysoError:
    """An error that quotes the line and points at the position."""
    *earlier_lines, before = text[:position].split("\n")
    left, right = before[-50:], text[position : position + 30].partition("\n")[0]
    quoted = "".join(character if character.isprintable() else " " for character in left + right)
    place = f"Line {len(earlier_lines) + 1}, column {len(before) + 1}"
    return kind(f"{place}: {problem}\n  {quoted}\n  {' ' * len(left)}^")


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="contextual")


def _parse(text: str) -> Any:
    from lark import UnexpectedCharacters, UnexpectedToken

    try:
        return _parser().parse(text)
    except UnexpectedCharacters as error:
        position, expected = error.pos_in_stream or 0, error.allowed
    except UnexpectedToken as error:
        position = len(text) if error.token.type == "$END" else error.pos_in_stream or 0
        expected = error.expected
    if "MARK" not in expected:
        problem = "This quote is not closed." if text.startswith('"', position) else "Expected a name."
    elif text.startswith("[", position):
        problem = "Write a lag as in rain[t-2] -> flood."
    else:
        problem = f"Expected one of ->, <-, --, <->, o->, <-o, o-o, or a semicolon. {_QUOTING}"
    raise error_at(text, position, problem)


def unquoted(text: str, start: int, token: str, kind: type[WhysoError] = GraphError) -> str:
    """What the quoted `token`, which stands at `start` in the text, spells."""

    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        if code not in _UNESCAPES:
            raise error_at(text, start + 1 + match.start(), r"Unknown escape. Write a backslash as \\.", kind)
        return _UNESCAPES[code]

    return _ESCAPE.sub(unescape, token[1:-1])


def _read_node(text: str, token: "Token", time: "Token | None" = None) -> tuple[str, int]:
    """The node's name, and how many steps before the present it stands."""
    start = token.start_pos or 0
    if token.type == "NAME" and not is_plain(token):
        raise error_at(text, start, f"If this is a name, it needs quotes: {spell(token)}.")
    name = str(token) if token.type == "NAME" else unquoted(text, start, token)
    return name, int(re.sub(r"\D", "", time or "") or 0)


def _read_edge(text: str, left: tuple[str, int], token: "Token", right: tuple[str, int]) -> Edge:
    mark, position = str(token), token.start_pos or 0
    if mark in MIRRORED_MARKS or (mark in SYMMETRIC_MARKS and left[1] < right[1]):
        left, mark, right = right, MIRRORED_MARKS.get(mark, mark), left
    if left[1] < right[1]:
        raise error_at(text, position, "This edge points back in time.")
    try:
        return as_edge((left[0], mark, right[0], left[1] - right[1]))
    except GraphError as error:
        raise error_at(text, position, str(error)) from None
