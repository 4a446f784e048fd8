"""From the text of a query to its tree.

    query     = product (("+" | "-") product)*
    product   = "-"? item (("*" | "/") "-"? item)*
    item      = number | "(" query ")" | ("P" | "E") "(" events ("|" (event | do) ("," (event | do))*)? ")"
    event     = potential (relation value)?
    do        = "do" "(" settings ")"
    potential = name ("[" settings? "]")?
    setting   = name ("=" (value | potential))? | potential

Inside E, potentials may also be added and subtracted.
"""

import re
from collections.abc import Callable, Collection
from functools import reduce
from typing import NamedTuple, NoReturn, Protocol, TypeVar

from whyso.graphs.edges import spell
from whyso.graphs.notation import error_at, unquoted
from whyso.inference.queries.tree import (
    RELATIONS,
    Comparison,
    Event,
    Operation,
    Potential,
    Query,
    Term,
    Value,
    World,
)
from whyso.runtime.errors import LimitError, QueryError, suggestion

T = TypeVar("T")

LONGEST = 100_000
DEEPEST = 20
MOST_OPERATIONS = 200

_TOKEN = re.compile(
    r"""(?P<word>(?:\d+\.?\d*|\.\d+)[eE][-+]\d+|[\w.]+(?:[^\x00-\x7f\s≤≥≠−×][\w.]*)*)
      | (?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)
      | (?P<sign>[<>!=]=|\S)""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "×": "*"}
_QUOTING = "A name or value with spaces or punctuation goes in quotes."


class Vocabulary(Protocol):
    """What the names and values mean. Its QueryErrors are given the position of the mistake."""

    @property
    def names(self) -> Collection[str]: ...

    def setting(self, name: str, text: str | None) -> Value:
        """The value to which `name` is set. `text` is None for a bare name."""

    def comparison(self, name: str, relation: str, text: str | None, *, is_given: bool) -> Comparison: ...

    def check_average(self, name: str) -> None:
        """Raise if the variable has no expectation."""


class _Token(NamedTuple):
    kind: str | None
    text: str
    position: int


def parse(text: str, vocabulary: Vocabulary) -> Query:
    if not isinstance(text, str):
        raise QueryError(f'A query is text, such as "P(y=1 | do(x=1))"; got {text!r:.80}.')
    if len(text) > LONGEST:
        raise LimitError(f"A query may have {LONGEST:,} characters; this one has {len(text):,}.")
    return _Parser(text, vocabulary).whole()


def as_number(text: str) -> float | None:
    """The finite number that the text spells, if it spells one."""
    return float(text) if _NUMBER.fullmatch(text) and abs(float(text)) < float("inf") else None


class _Parser:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self._text, self._vocabulary = text, vocabulary
        tokens = [
            _Token(match.lastgroup, _SPELLINGS.get(match[0], match[0]), match.start())
            for match in _TOKEN.finditer(text)
        ]
        self._ahead = [_Token("end", "", len(text))] * 2 + tokens[::-1]
        self._depth = self._operations = self._terms = 0

    def whole(self) -> Query:
        query = self._sum()
        if self._ahead[-1].kind != "end":
            self._fail("Expected +, -, *, / or the end of the query.")
        if not self._terms:
            self._fail("A query needs a P(...) or an E(...).", 0)
        return query

    def _sum(self) -> Query:
        query = self._product()
        while sign := self._operator("+", "-"):
            query = Operation(sign, query, self._product())
        return query

    def _product(self) -> Query:
        query = self._signed()
        while sign := self._operator("*", "/"):
            query = Operation(sign, query, self._signed())
        return query

    def _signed(self) -> Query:
        is_negated, item = self._operator("-"), self._item()
        if not is_negated:
            return item
        return -item if isinstance(item, float) else Operation("*", -1.0, item)

    def _item(self) -> Query:
        if self._take("("):
            return self._nested(self._sum, ")")
        token = self._ahead[-1]
        if token.kind == "word" and (number := as_number(token.text)) is not None:
            self._ahead.pop()
            return number
        if not self._take("P", "p", "Pr", "E", "e"):
            self._fail("Expected P(...) or E(...), as in P(y=1 | do(x=1)).")
        self._terms += 1
        if not (opening := self._take("(", "[")):
            self._fail(f"Expected ( after {token.text}.")
        return self._term(token.text in "Ee", ")" if opening == "(" else "]")

    def _term(self, is_expectation: bool, closing: str) -> Query:
        parts = self._averaged() if is_expectation else [("+", tuple(self._listed(self._event)))]
        given: list[Event] = []
        done: dict[str, Value | Potential] = {}
        if self._take("|"):
            self._listed(lambda: self._condition(given, done))
        self._close(closing)

        def moved(events: Collection[Event]) -> tuple[Event, ...]:
            return tuple(Event(_under(e.variable, done), e.comparison) if done else e for e in events)

        first, *others = [(sign, Term(moved(events), moved(given))) for sign, events in parts]
        start: Query = first[1]
        return reduce(lambda total, part: Operation(part[0], total, part[1]), others, start)

    def _averaged(self) -> list[tuple[str, tuple[Event, ...]]]:
        parts: list[tuple[str, tuple[Event, ...]]] = []
        while sign := (self._operator("+", "-") if parts else "+"):
            position, variable = self._ahead[-1].position, self._potential()
            if self._ahead[-1].text in RELATIONS:
                parts.append((sign, (self._compared(variable, position, is_given=False),)))
            else:
                self._at(position, self._vocabulary.check_average, variable.name)
                parts.append((sign, (Event(variable),)))
        return parts

    def _condition(self, given: list[Event], done: dict[str, Value | Potential]) -> None:
        if self._ahead[-2].text == "(" and self._take("do", "Do", "DO"):
            self._ahead.pop()
            self._nested(lambda: self._listed(lambda: self._setting(done)), ")")
        else:
            given.append(self._event(is_given=True))

    def _event(self, *, is_given: bool = False) -> Event:
        position = self._ahead[-1].position
        if self._ahead[-2].text == "(" and self._ahead[-1].text.casefold() == "do":
            self._fail("do(...) goes after the bar, as in P(y=1 | do(x=1)).")
        return self._compared(self._potential(), position, is_given=is_given)

    def _compared(self, variable: Potential, position: int, *, is_given: bool) -> Event:
        text = None
        if relation := self._take(*RELATIONS):
            position, text = self._ahead[-1].position, self._value()
            if self._ahead[-1].text == "[":
                self._fail("A variable can be compared only with a value.", position)
        name, compare = variable.name, self._vocabulary.comparison
        return Event(
            variable, self._at(position, lambda: compare(name, relation or "=", text, is_given=is_given))
        )

    def _potential(self) -> Potential:
        name = self._name()
        return Potential(name, self._subscript() if self._take("[") else ())

    def _subscript(self) -> World:
        settings: dict[str, Value | Potential] = {}
        if not self._take("]"):
            self._nested(lambda: self._listed(lambda: self._setting(settings)), "]")
        return tuple(sorted(settings.items()))

    def _setting(self, settings: dict[str, Value | Potential]) -> None:
        position, name = self._ahead[-1].position, self._name()
        if name in settings:
            self._fail(f"{spell(name)} is set twice.", position)
        text = None
        if self._take("="):
            position, text = self._ahead[-1].position, self._value()
        elif self._ahead[-1].text in RELATIONS:
            self._fail("An intervention sets a variable to one value, with =.")
        if not self._take("["):
            settings[name] = self._at(position, self._vocabulary.setting, name, text)
        elif text in (None, name):
            settings[name] = Potential(name, self._subscript())
        else:
            self._fail(f"{spell(name)} can be set to a value, or to {spell(name)}[...].", position)

    def _name(self) -> str:
        position, name = self._ahead[-1].position, self._word("a name")
        if name not in (names := self._vocabulary.names):
            hint = suggestion(name, names)
            if self._ahead[-1].kind == "word" or self._ahead[-1].text in ("-", "/", "("):
                hint += f" {_QUOTING}"
            self._fail(f"There is no variable {name!r}.{hint}", position)
        return name

    def _value(self) -> str:
        return self._take("-", "+") + self._word("a value")

    def _word(self, what: str) -> str:
        kind, text, position = self._ahead[-1]
        if kind not in ("word", "quoted"):
            self._fail("This quote is not closed." if text and text in "\"'`" else f"Expected {what}.")
        self._ahead.pop()
        return text if kind == "word" else unquoted(self._text, position, text, QueryError)

    def _listed(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self._take(","):
            items.append(item())
        return items

    def _nested(self, inside: Callable[[], T], closing: str) -> T:
        self._depth += 1
        if self._depth > DEEPEST:
            raise LimitError(f"A query may be nested {DEEPEST} deep.")
        result = inside()
        self._depth -= 1
        self._close(closing)
        return result

    def _close(self, closing: str) -> None:
        if not self._take(closing):
            is_cut_short = self._ahead[-1].kind == "end" or self._ahead[-1].text in ")]"
            self._fail(
                f"Expected {closing}." if is_cut_short else f"Expected {closing} or a comma. {_QUOTING}"
            )

    def _operator(self, *signs: str) -> str:
        sign = self._take(*signs)
        self._operations += bool(sign)
        if self._operations > MOST_OPERATIONS:
            raise LimitError(f"A query may hold {MOST_OPERATIONS} arithmetic signs.")
        return sign

    def _take(self, *texts: str) -> str:
        """The next token if it is one of these, or else nothing."""
        return self._ahead.pop().text if self._ahead[-1].text in texts else ""

    def _at(self, position: int, meaning: Callable[..., T], *arguments: object) -> T:
        try:
            return meaning(*arguments)
        except QueryError as error:
            self._fail(str(error), position)

    def _fail(self, problem: str, position: int | None = None) -> NoReturn:
        where = self._ahead[-1].position if position is None else position
        raise error_at(self._text, where, problem, QueryError) from None


def _under(variable: Potential, done: dict[str, Value | Potential]) -> Potential:
    """The same variable inside do(...). Its own settings take precedence."""
    own = {name: _under(s, done) if isinstance(s, Potential) else s for name, s in variable.settings}
    return Potential(variable.name, tuple(sorted({**done, **own}.items())))
