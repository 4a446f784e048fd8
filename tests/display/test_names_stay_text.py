"""Column names and categories that a page, a terminal, LaTeX or a spreadsheet would otherwise obey."""

import csv
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import whyso
from whyso.graphs.edges import spell

TRAP = '<script>$\\frac$\x1b[2J"&'
Z, X, Y = (f"{sign}{letter}{TRAP}" for sign, letter in ("=z", "@x", "+y"))
NO, YES = "-no<script>$\\x$\x1b", "=yes<script>$\\x$\x1b"
GRAPH = whyso.Graph([(Z, X), (Z, Y), (X, Y)])
QUERY = f"E({spell(Y)} | do({spell(X)}={spell(YES)}))"


def table():
    rng = np.random.default_rng(0)
    z, noise, last = rng.normal(size=(3, 150))
    treated = z + noise > 0
    return pd.DataFrame({Z: z, X: np.where(treated, YES, NO), Y: z + 2 * treated + last})


def response():
    graph = whyso.Graph([(Z, "->", Y, 1)])
    return whyso.fit(table()[[Z, Y]], graph, mechanisms="linear").response(do={Z: whyso.Shift(1)}, steps=2)


RESULTS = {
    "compare": (lambda: whyso.compare([(Y, X), (Z, X)], GRAPH), ""),
    "identify": (lambda: whyso.identify(GRAPH, QUERY), ""),
    "independence": (lambda: whyso.independence(table(), Z, Y, test="rank"), ""),
    "check": (lambda: whyso.check(table(), [(Z, X), (X, Y)], relabellings=0), ""),
    "discover": (lambda: whyso.discover(table(), method="pc", resamples=0), "csv tsv svg"),
    "direction": (lambda: whyso.direction(table()[X], table()[Y]), "svg"),
    "fit": (lambda: whyso.fit(table(), GRAPH, mechanisms="linear"), ""),
    "ask": (lambda: whyso.fit(table(), GRAPH, mechanisms="linear").ask(QUERY), ""),
    "effect": (lambda: whyso.effect(table(), X, Y, graph=GRAPH), "csv svg"),
    "response": (response, "csv svg"),
    "denoise": (lambda: whyso.denoise(table()[[Y]], table()[[Z]]), "csv svg"),
    "advise": (lambda: whyso.advise(table(), target=Y, graph=GRAPH), ""),
}


def check_cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file, delimiter=",\t"[path.suffix == ".tsv"]) for cell in row]
    assert cells
    assert not [cell for cell in cells if re.match(r"\s*[-=+@](?![0-9.]|inf|$)", cell)]


@pytest.mark.parametrize("name", RESULTS)
def test_results(tmp_path, name):
    make, endings = RESULTS[name]
    result = make()
    page = result._repr_html_()
    assert "<script>" in str(result)
    assert "\x1b" not in str(result) + repr(result) + page
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "mathjax_ignore" in page
    for ending in endings.split():
        result.save(path := tmp_path / f"result.{ending}")
        if ending != "svg":
            check_cells(path)
            continue
        picture = ElementTree.parse(path).getroot()
        assert "<script>" in "".join(picture.itertext())
        assert not [element for element in picture.iter() if element.tag.endswith("script")]


@pytest.mark.parametrize("format", ["edges", "row-to-column"])
def test_graphs_and_knowledge_in_a_spreadsheet(tmp_path, format):
    GRAPH.save(tmp_path / "graph.csv", format)
    whyso.Knowledge([(X, Y)]).save(tmp_path / "known.csv")
    check_cells(tmp_path / "graph.csv")
    check_cells(tmp_path / "known.csv")
    assert whyso.Graph.read(tmp_path / "graph.csv") == GRAPH


def test_latex():
    name = r"\input{f}$%#^~"
    latex = whyso.identify([(name, "x"), (name, "y"), ("x", "y")], "P(y | do(x))").formula.latex
    assert r"\input" not in latex
    assert not re.search(r"(?<!\\)[$%#^~]", latex)
    assert r"\backslash{}input\{f\}" in latex
