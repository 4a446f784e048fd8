import json
import pickle

import pytest

from whyso import Knowledge, KnowledgeError
from whyso.graphs.knowledge import as_knowledge

KNOWN = Knowledge(required=[("a", "b")], forbidden=[("c", "d e")], tiers=[["a"], [], ["c", "b"]])


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return as_knowledge(tmp_path / name)


def test_matrices_are_indexed_by_cause_then_effect():
    names = ["c", "a", "d e", "b", "free"]
    required, forbidden = KNOWN.matrices(names)

    def pairs(matrix):
        return {(names[cause], names[effect]) for cause, effect in zip(*matrix.nonzero(), strict=True)}

    assert required.dtype == forbidden.dtype == bool
    assert pairs(required) == {("a", "b")}
    assert pairs(forbidden) == {("c", "d e"), ("b", "a"), ("c", "a")}
    assert pairs(forbidden) == {
        (cause, effect) for cause in names for effect in names if KNOWN.forbids(cause, effect)
    }
    assert not any(matrix.any() for matrix in KNOWN.matrices(["a", "free"]))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: . -> . -> . -> ."),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "a -> b is both"),
        (
            {"required": [("b", "a")], "tiers": [["a"], ["b"]]},
            "b -> a is required, but b is in a later tier than a",
        ),
        (
            {"required": [("z", "m"), ("m", "a")], "tiers": [["a"], [], ["k"], ["z"]]},
            "z -> m -> a is required",
        ),
        ({"tiers": [["a"], ["b", "a"]]}, "a is in tiers 1 and 2"),
        ({"tiers": ["soil", "plants"]}, "each tier as a list"),
        ({"required": ("ab", "cd")}, "Expected an edge"),
        ({"required": [("a", "--", "b")]}, "cannot be required"),
        ({"forbidden": [("a", "a")]}, "itself"),
    ],
)
def test_contradictions_and_malformed_knowledge(fields, message):
    with pytest.raises(KnowledgeError, match=message):
        Knowledge(**fields)


def test_a_misspelt_name_gets_the_nearest_column():
    KNOWN.check_names(["a", "b", "c", "d e"])
    with pytest.raises(KnowledgeError, match=r"'plnts'.*Did you mean 'Plants'"):
        Knowledge(tiers=[["plnts"]]).check_names(["soil", "Plants"])


def test_files(tmp_path):
    assert read(tmp_path, "known.txt", str(KNOWN)) == KNOWN
    assert read(tmp_path, "known.json", json.dumps(KNOWN.to_dict())) == KNOWN
    assert pickle.loads(pickle.dumps(KNOWN)) == KNOWN
    expected = Knowledge([("a", "b"), ("b", "c")], [("a", "c"), ("c", "a")])
    assert read(tmp_path, "known.txt", "# notes\nRequire: a -> b -> c; forbid: a -- c\n") == expected
    table = "cause;mark;effect;status\na;;b;Required\nb;;c;required\na;--;c;forbidden\n"
    assert read(tmp_path, "known.csv", table) == expected


def test_a_files_name_may_give_the_rule(tmp_path):
    assert read(tmp_path, "forbidden.csv", "cause,effect\na,b\n") == Knowledge(forbidden=[("a", "b")])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("known.csv", "cause,effect\na,b\n", "Line 2: Is a -> b required or forbidden"),
        ("known.csv", "cause,effect\na,required\n", "required or forbidden"),
        ("known.txt", "tier: a\na -> b", "Line 2, column 1: Expected"),
        ("known.txt", "forbid: a, b", "Expected"),
        ("known.txt", "tier: a -> b", "Expected"),
        ("known.txt", "require: a ->", "Expected a name"),
        ("known.json", '{"requierd": []}', "Did you mean 'required'"),
    ],
)
def test_bad_files(tmp_path, name, text, message):
    with pytest.raises(KnowledgeError, match=message):
        read(tmp_path, name, text)


def test_as_knowledge():
    assert not as_knowledge(None)
    assert as_knowledge(KNOWN) is KNOWN
    with pytest.raises(KnowledgeError, match="must be"):
        as_knowledge([("a", "b")])
