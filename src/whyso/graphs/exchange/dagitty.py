"""The language of dagitty.net and of the R package dagitty."""

import re
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

from whyso.graphs.edges import Edge
from whyso.graphs.exchange.sketch import (
    Sketch,
    edge_with_ends,
    refuse_lags,
    refuse_names,
    selection_error,
    stated_kind,
)
from whyso.graphs.limits import check_depth, check_edges
from whyso.graphs.notation import error_at
from whyso.runtime.errors import GraphError

if TYPE_CHECKING:
    from lark import Lark

_GRAMMAR = r"""
start: (KIND name? group) | _statement*
_statement: option | chain
option: name "=" name
chain: _end (MARK _end)* attributes?
_end: name | group
group: OPEN _statement* CLOSE
attributes: "[" (attribute ","?)* "]"
attribute: name ("=" name)?
name: WORD | QUOTED ("+" QUOTED)*

KIND.2: /(?:strict\s+)?(?:digraph|graph|dag|pdag|mag|pag)(?=\s*\{|\s+(?:\w++|"[^"]*+")\s*\{)/i
MARK.1: /@->|<-@|--@|@--|@-@|<->|->|<-|--/
WORD: /-?[\w.]+/
QUOTED: /"(?:\\["]|\\[\r\n]+|[^"\x00-\x1f\x7f])*+"/
OPEN: "{"
CLOSE: "}"
%ignore /[\s;]+|#[^\n]*/
"""
_ENDS = {"->": "->", "<-": ">-", "--": "--", "<->": ">>", "@->": "o>", "<-@": ">o", "@-@": "oo"}
_ENDS |= {"@--": "o-", "--@": "-o"}
_LATENT, _SELECTED = {"latent", "l", "unobserved", "u"}, {"selected", "s"}
_TYPES = {"dag": "dag", "admg": "dag", "cpdag": "pdag", "pag": "pag"}
_UNFIT = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]|\\\Z|\A(?:graph|node)\Z")


def read(text: str) -> Sketch:
    parts = _parse(text).children
    word = parts[0].split()[-1].casefold() if parts and isinstance(parts[0], str) else None
    reader = _Reader()
    nodes = reader.names_in(parts[-1].children[1:-1] if word else parts)
    edges = reader.edges(text)
    marks = {edge.mark for edge in edges}
    # An arrow of a mag, like that of a pag, means an ancestor that may also be confounded.
    kind = "pag" if word in ("mag", "pag") else "cpdag" if word == "pdag" and "<->" not in marks else None
    return Sketch(
        list(nodes), edges, stated_kind(reader.options.get("kind")) or kind, frozenset(reader.latent)
    )


def write(graph: Sketch) -> str:
    refuse_lags(graph.edges, "dagitty")
    reason = "it has no way to write graph, node, a control character or a final backslash"
    refuse_names(graph.nodes, _UNFIT.search, "dagitty", reason)
    lines = [
        *(['kind="admg"'] if graph.unimplied_kind == "admg" else []),
        *map(_spell, graph.nodes),
        *(
            f"{_spell(edge.source)} {edge.mark.replace('o', '@')} {_spell(edge.target)}"
            for edge in graph.edges
        ),
    ]
    return "\n".join([f"{_TYPES[graph.kind or 'dag']} {{", *lines, "}\n"])


class _Reader:
    def __init__(self) -> None:
        self.latent: set[str] = set()
        self.options: dict[str, str] = {}
        self._fans: list[tuple[dict[str, None], Any, dict[str, None]]] = []
        self._count = 0

    def names_in(self, statements: list[Any]) -> dict[str, None]:
        """The statements' nodes, in order. Edges wait, so that too many are refused before any is made."""
        names: dict[str, None] = {}
        for statement in statements:
            if statement.data == "option":
                key, value = map(_name, statement.children)
                self.options[key] = value
                continue
            parts = list(statement.children)
            attributes = parts.pop().children if parts[-1].data == "attributes" else []
            ends = [self._names_at(end) for end in parts[::2]]
            if len(parts) == 1 and attributes:
                if list(ends[0]) == ["graph"]:
                    continue
                self._mark(ends[0], {_name(each.children[0]).casefold() for each in attributes})
            for left, mark, right in zip(ends, parts[1::2], ends[1:], strict=False):
                self._count += len(left) * len(right)
                check_edges(self._count)
                self._fans.append((left, mark, right))
            for end in ends:
                names |= end
        return names

    def edges(self, text: str) -> list[Edge]:
        edges = []
        for left, mark, right in self._fans:
            try:
                edges += [edge_with_ends(one, _ENDS[mark], other) for one, other in product(left, right)]
            except GraphError as error:
                raise error_at(text, mark.start_pos, str(error)) from None
        return edges

    def _names_at(self, end: Any) -> dict[str, None]:
        return {_name(end): None} if end.data == "name" else self.names_in(end.children[1:-1])

    def _mark(self, names: dict[str, None], attributes: set[str]) -> None:
        if names and attributes & _SELECTED:
            raise selection_error(next(iter(names)))
        if attributes & _LATENT:
            self.latent.update(names)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="contextual")


def _parse(text: str) -> Any:
    from lark import UnexpectedInput

    parser: Any = _parser().parse_interactive(text)
    depth = 0
    try:
        for token in parser.iter_parse():
            depth += (token.type == "OPEN") - (token.type == "CLOSE")
            check_depth(depth)
        return parser.feed_eof()
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            raise error_at(text, len(text.rstrip()), "The dagitty text ends too early.") from None
        problem = "This is not valid dagitty. A name with spaces or punctuation goes in double quotes."
        raise error_at(text, error.pos_in_stream or 0, problem) from None


def _name(tree: Any) -> str:
    return "".join(
        re.sub(r'\\(")|\\[\r\n]+', r"\1", token[1:-1]) if token.type == "QUOTED" else str(token)
        for token in tree.children
    )


def _spell(name: str) -> str:
    return name if re.fullmatch(r"[0-9a-zA-Z_.]+", name) else '"' + name.replace('"', '\\"') + '"'
