"""A query once it is read: arithmetic on probabilities and expectations of potential outcomes."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from whyso.graphs.edges import spell

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Value(NamedTuple):
    code: Any
    """As `Column.values` holds it. Without a table it is the number or the text itself."""
    label: str
    """As a query writes it."""


ANY = Value(None, "")
"""The unnamed value that a bare name stands for, as in P(y | do(x))."""


class Comparison(NamedTuple):
    relation: str
    value: Value

    def holds(self, codes: Any) -> Any:
        return RELATIONS[self.relation](codes, self.value.code)

    def __str__(self) -> str:
        return "" if self.value == ANY else f"{self.relation}{self.value.label}"


class Potential(NamedTuple):
    """What a variable would be if those in `settings`, sorted by name, were set."""

    name: str
    settings: "World" = ()

    def __str__(self) -> str:
        return spell(self.name) + (f"[{spell_world(self.settings)}]" if self.settings else "")

    def within(self) -> Iterator["Potential"]:
        """The potential outcomes nested in this one, innermost first, and then itself."""
        for _, setting in self.settings:
            if isinstance(setting, Potential):
                yield from setting.within()
        yield self


World = tuple[tuple[str, Value | Potential], ...]


class Event(NamedTuple):
    """With no comparison, the value itself is wanted."""

    variable: Potential
    comparison: Comparison | None = None

    def __str__(self) -> str:
        return f"{self.variable}{self.comparison or ''}"


class Term(NamedTuple):
    """The probability of all of `wanted`, or the expectation of the one that has no comparison."""

    wanted: tuple[Event, ...]
    given: tuple[Event, ...] = ()

    @property
    def is_expectation(self) -> bool:
        return self.wanted[0].comparison is None

    @property
    def worlds(self) -> list[World]:
        """Each set of interventions that the term mentions, nested ones before those that hold them."""
        inner = (inner for event in (*self.wanted, *self.given) for inner in event.variable.within())
        return list(dict.fromkeys(potential.settings for potential in inner))

    @property
    def treatments(self) -> set[str]:
        return {name for world in self.worlds for name, _ in world}

    @property
    def outcomes(self) -> set[str]:
        """The variables whose values it looks at, in any world."""
        return {inner.name for event in (*self.wanted, *self.given) for inner in event.variable.within()}

    def __str__(self) -> str:
        world, *others = self.worlds
        plain = bool(world and not others)

        def listed(events: tuple[Event, ...]) -> list[str]:
            return [str(Event(Potential(e.variable.name), e.comparison) if plain else e) for e in events]

        given = ", ".join([f"do({spell_world(world)})"] * plain + listed(self.given))
        inside = ", ".join(listed(self.wanted)) + (given and f" | {given}")
        return f"{'E' if self.is_expectation else 'P'}({inside})"


class Operation(NamedTuple):
    sign: str
    left: "Query"
    right: "Query"


Query = float | Term | Operation


def terms_of(query: Query) -> list[Term]:
    if isinstance(query, Operation):
        return list(dict.fromkeys([*terms_of(query.left), *terms_of(query.right)]))
    return [query] if isinstance(query, Term) else []


def spell_world(world: World) -> str:
    def spelt(name: str, setting: Value | Potential) -> str:
        if isinstance(setting, Potential):
            return f"{spell(name)}={setting}{'' if setting.settings else '[]'}"
        return f"{spell(name)}{Comparison('=', setting)}"

    return ", ".join(spelt(*setting) for setting in world)


def spell_number(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")
