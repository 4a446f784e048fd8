import random
from contextlib import suppress

import pytest

from whyso.inference.identification.identify import identify
from whyso.inference.queries.parsing import parse
from whyso.inference.queries.tree import Comparison, Event, Operation, Potential, Term, Value, terms_of
from whyso.inference.queries.vocabulary import Symbols
from whyso.runtime.errors import LimitError, QueryError, WhysoError

NAMES = Symbols(("x", "y", "m", "plants", "soil type", "do", "größe"))


def test_the_tree():
    one = Value(1.0, "1")
    event = Event(Potential("y", (("x", one),)), Comparison(">", one))
    assert parse("2 * P(y > 1 | do(x=1))", NAMES) == Operation("*", 2.0, Term((event,)))


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("P(y=1 | do(x=1), m=0)", "P(y[x=1]=1 | m[x=1]=0)"),
        ("P(y=1 | do(x=1), do(m=0))", "Pr[y==1.0 | do(m=0, x=1e0)]"),
        ("E(y[x=1] - y[x=0] | m≥2)", "E(y[x=1] | m>=2) − E(y[x=0] | m>=2)"),
        ("E(y[x=1, m=m[x=0]])", "E(y[m[x=0], x=1])"),
        ("P('soil type'=rich | do=1)", 'P("soil type"="rich" | `do`=1)'),
        ("1 - P(y) * 2 - 3", "(1 - (P(y) * 2)) - 3"),
        ("P(y) * -2", "P(y) * (-2)"),
    ],
)
def test_spellings(text, same):
    assert parse(text, NAMES) == parse(same, NAMES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P(plnts=1)", "Did you mean 'plants'"),
        ("P(soil type=1)", "goes in quotes"),
        ("P(y=1", r"Expected \)"),
        ("P(do(x=1) | y)", "after the bar"),
        ("P(y | do(x>1))", "one value"),
        ("P(y | do(x=1, x=0))", "set twice"),
        ("P(y[x=m[x=0]])", "x can be set to a value"),
        ("P(y[x=1] > y[x=0])", "only with a value"),
        ('P("y)', "not closed"),
        ("1 + 2", "needs a P"),
        ("", r"Expected P\("),
        ("P(y) P(x)", "the end of the query"),
        (None, "A query is text"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(QueryError, match=message):
        parse(text, NAMES)


def test_a_mistake_is_pointed_at():
    with pytest.raises(QueryError) as caught:
        parse("P(y | do(plnts=1))", NAMES)
    line, pointer = str(caught.value).split("\n")[-2:]
    assert line[pointer.index("^") :].startswith("plnts")


@pytest.mark.parametrize("text", ["(" * 5000, "P(" + "y[" * 5000, "P(y)+" * 5000, "y" * 200_000], ids=len)
def test_limits(text):
    with pytest.raises(LimitError):
        parse(text, NAMES)


def test_mutated_queries_raise_only_our_errors_and_print_back():
    rng, parsed = random.Random(0), 0
    seeds = [
        "P( y = 1 | do( x ) , m > 2 )",
        "E( y [ x = 1 , m = m [ x = 0 ] ] | x = a ) / 2",
        "P( y [ x ] , y | m )",
    ]
    parts = [*"xym01a()[],|=<>-*/'\"\\\0é.", "do(", "P(", "E(", "!=", "1e999", "größe", "[]", "x=1", ", y"]
    for _ in range(6000):
        tokens = rng.choice(seeds).split()
        for _ in range(rng.randint(1, 2)):
            place = rng.randrange(len(tokens))
            tokens[place : place + rng.randint(0, 2)] = rng.choices(parts, k=rng.randint(0, 1))
        try:
            query = parse(text := rng.choice(["", " "]).join(tokens), NAMES)
        except WhysoError:
            continue
        parsed += 1
        assert all(parse(str(term), NAMES) == term for term in terms_of(query))
        with suppress(WhysoError):
            assert repr(identify("x -> m -> y; x <-> y; größe", text))
    assert parsed > 300
