import json

import pytest

from whyso import Graph, LimitError

GRAPH = Graph("rain[t-1] -> rain; rain -> soil; rain[t-2] -> soil; soil[t-1] -> rain; soil -- sun; lone")


def test_the_summary_has_one_link_for_each_cause_and_effect():
    summary = GRAPH.summary()
    assert str(summary).split("\n") == [
        "rain -> rain  (lag 1)",
        "rain -> soil  (lags 0, 2)",
        "soil -> rain  (lag 1)",
        "soil -- sun  (lag 0)",
        "lone",
    ]
    assert Graph([edge for link in summary.links for edge in link.edges], nodes=summary.nodes) == GRAPH
    assert json.loads(summary.to_json())["links"][1]["lags"] == [0, 2]


def test_unrolling_repeats_each_edge_wherever_it_fits():
    assert Graph("a[t-1] -> a; a -> b; a[t-2] -> b").unrolled() == Graph(
        '"a[t-2]" -> "a[t-1]" -> "a[t]" -> "b[t]"; "a[t-1]" -> "b[t-1]"; "b[t-2]" <- "a[t-2]" -> "b[t]"'
    )
    assert len(GRAPH.unrolled(5).edges) == 4 + 5 + 3 + 4 + 5
    assert Graph(str(GRAPH.unrolled(1))) == GRAPH.unrolled(1)


def test_the_unrolled_graph_answers_questions_of_separation():
    graph = Graph("a[t-1] -> a; a[t-1] -> b").unrolled(3)
    assert not graph.separated("a[t-2]", "b[t]")
    assert graph.separated("a[t-2]", "b[t]", given="a[t-1]")


def test_too_many_steps_are_refused():
    with pytest.raises(LimitError):
        GRAPH.unrolled(10**9)
