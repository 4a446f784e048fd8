"""Graphviz's DOT, through pygraphviz."""

import os
import re
import sys
from collections.abc import Mapping
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

from whyso.graphs.edges import Edge, as_edge
from whyso.graphs.exchange.dot_size import check_size
from whyso.graphs.exchange.sketch import Sketch, edge_with_ends, is_latent, node_names, stated_kind
from whyso.graphs.limits import check_edges
from whyso.runtime.errors import GraphError

TITLE = "causes"
"""The name of the graphs that whyso writes, whose names are spelt by `escape`."""

MARK_STYLES = {
    "->": {},
    "--": {"dir": "none"},
    "<->": {"dir": "both", "style": "dashed"},
    "o->": {"dir": "both", "arrowtail": "odot"},
    "o-o": {"dir": "both", "arrowtail": "odot", "arrowhead": "odot"},
}

# Graphviz keeps global state.
GRAPHVIZ_LOCK = Lock()

_ESCAPED = re.compile(r"\\[\\n]|&amp;|&#37;|&#8203;|&lt;U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})&gt;")
_UNESCAPES = {"\\\\": "\\", "\\n": "\n", "&amp;": "&", "&#37;": "%", "&#8203;": ""}
_LAGS = re.compile(r"lags? ([0-9]{1,9}(?:, [0-9]{1,9})*)")
_NODE_FIELDS = ("label", "shape", "latent", "unobserved", "observed")
_EDGE_FIELDS = ("dir", "arrowhead", "arrowtail", "label", "tooltip", "style", "mark", "lag")

Fields = Mapping[str, str]


def escape(text: str) -> str:
    """Text for a quoted DOT string, in which Graphviz would expand both `\\N` and `&amp;`."""
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
    return "".join(char if char.isprintable() else f"&lt;U+{ord(char):04X}&gt;" for char in text)


def identifier(name: str) -> str:
    """A node's name in quotes. Graphviz forgets one that is empty or starts with %."""
    return '"' + re.sub(r"\A%", "&#37;", escape(name) or "&#8203;") + '"'


def attributes(**values: object) -> str:
    return ", ".join(f'{name}="{value}"' for name, value in values.items())


def digraph(lines: list[str]) -> str:
    return f"digraph {TITLE} {{\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def write(graph: Sketch) -> str:
    lines = [f"graph [{attributes(kind=graph.kind)}]", *map(identifier, graph.nodes)]
    for source, mark, target, lag in graph.edges:
        settings = attributes(**MARK_STYLES[mark], **({"label": f"lag {lag}"} if lag else {}))
        lines.append(f"{identifier(source)} -> {identifier(target)}" + (settings and f" [{settings}]"))
    return digraph(lines)


def read(text: str) -> Sketch:
    check_size(text)
    with GRAPHVIZ_LOCK:
        drawing = _parsed(text)
        is_own, kind = drawing.name == TITLE, stated_kind(drawing.graph_attr.get("kind"))
        direction = "forward" if drawing.is_directed() else "none"
        try:
            nodes = {str(node): _fields(node, _NODE_FIELDS) for node in drawing.nodes_iter()}
            arcs = [
                (_text(arc[0]), _text(arc[1]), _fields(arc, _EDGE_FIELDS)) for arc in drawing.edges_iter()
            ]
        except TypeError:
            raise GraphError("Graphviz cannot read a name that is empty or starts with %.") from None
        finally:
            drawing.close()
    names = {node: _ESCAPED.sub(_unescape, node) for node in nodes} if is_own else node_names(nodes)
    check_edges(sum(_lags(fields).count(",") + 1 for _, _, fields in arcs))
    edges = [
        edge
        for tail, head, fields in arcs
        if "invis" not in fields.get("style", "")
        for edge in _edges(names[tail], names[head], {"dir": direction, **fields})
    ]
    # The headings of an unrolled picture are no variables.
    shown = [names[node] for node, fields in nodes.items() if not (is_own and fields.get("shape") == "plain")]
    return Sketch(shown, edges, kind, frozenset(names[node] for node in nodes if is_latent(nodes[node])))


def _parsed(text: str) -> Any:
    """Graphviz tells what is wrong only on standard error."""
    import pygraphviz

    with TemporaryFile() as complaints, open(os.dup(2), "wb") as standard_error:
        os.dup2(complaints.fileno(), 2)
        try:
            drawing = pygraphviz.AGraph()
            drawing.from_string(text)
        except ValueError:
            drawing = None
        finally:
            os.dup2(standard_error.fileno(), 2)
        complaints.seek(0)
        complaint = " ".join(complaints.read(200).decode(errors="replace").split())
    # A mere warning counts too: after one, Graphviz reads the name 2x as the two nodes 2 and x.
    if drawing is None or complaint:
        raise GraphError(f"This is not valid DOT. {complaint}".strip())
    return drawing


def _text(value: object) -> str:
    """One copy, however many edges share it."""
    return sys.intern(str(value))


def _fields(item: Any, keys: tuple[str, ...]) -> Fields:
    return {key: _text(value) for key in keys if (value := item.attr[key]) and value != "\\N"}


def _edges(tail: str, head: str, fields: Fields) -> list[Edge]:
    """The edge as it is drawn, once for each of its lags."""

    def end(key: str, drawn_in: str) -> str:
        shape = fields.get(key, "normal") if fields["dir"] in (drawn_in, "both") else "none"
        return {"none": "-", "odot": "o"}.get(shape, ">")

    lags = [int(lag) if re.fullmatch("[0-9]{1,9}", lag) else lag for lag in _lags(fields).split(", ")]
    if "mark" in fields:  # as networkx writes the result of `to_networkx`
        return [as_edge((tail, fields["mark"], head, lag)) for lag in lags]
    ends = end("arrowtail", "back") + end("arrowhead", "forward")
    return [edge_with_ends(tail, ends, head, lag) for lag in lags]


def _lags(fields: Fields) -> str:
    labelled = _LAGS.match(fields.get("label", fields.get("tooltip", "")))
    return fields.get("lag", labelled[1] if labelled else "0")


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else _UNESCAPES[match[0]]
