from xml.etree import ElementTree

from pygraphviz import AGraph

from whyso import Edge, Graph
from whyso.display.pictures import EdgeStyle, dot_text
from whyso.display.unrolled import save_unrolled

NAME = '<b>"\\N&amp;'
GRAPH = Graph([Edge("a", "->", NAME, 1), Edge("a", "->", NAME, 2), Edge(NAME, "->", NAME, 1)])


def test_the_summary_merges_the_lags_of_a_pair():
    styles = {Edge("a", "->", NAME, 1): EdgeStyle(0.6, "+"), Edge("a", "->", NAME, 2): EdgeStyle(0.9, "+")}
    drawing = AGraph(string=dot_text(GRAPH, styles))
    assert sorted(edge.attr["label"] for edge in drawing.edges()) == ["lag 1", "lags 1, 2 (0.90)"]


def test_steps_are_columns_and_variables_are_rows(tmp_path):
    save_unrolled(GRAPH, tmp_path / "graph.svg", steps=4)
    picture, space = ElementTree.parse(tmp_path / "graph.svg"), "{http://www.w3.org/2000/svg}"
    assert {text.text for text in picture.iter(f"{space}text")} == {"t-3", "t-2", "t-1", "t", "a", NAME}
    dots = [(dot.get("cx"), dot.get("cy")) for dot in picture.iter(f"{space}ellipse")]
    assert [len(set(axis)) for axis in zip(*dots, strict=True)] == [4, 2]
    assert sum(group.get("class") == "edge" for group in picture.iter(f"{space}g")) == 3 + 2 + 3
