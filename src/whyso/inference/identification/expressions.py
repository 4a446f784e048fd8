"""Formulas as frozen trees, and their text and LaTeX."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from whyso.display.text import visible
from whyso.graphs.edges import spell
from whyso.inference.queries.tree import Comparison, Value


class Symbol(NamedTuple):
    """A variable at the value that its name and primes stand for, or else wherever the comparison holds."""

    name: str
    primes: int = 0
    comparison: Comparison | None = None


@dataclass(frozen=True)
class Probability:
    wanted: tuple[Symbol, ...]
    given: tuple[Symbol, ...] = ()
    do: tuple[Symbol, ...] = ()
    is_expectation: bool = False
    stage: int = 0
    """0 for the real distribution, and otherwise the number of a Q that the formula defines."""


@dataclass(frozen=True)
class Sum:
    """An integral where a variable is continuous. A comparison narrows the range."""

    over: tuple[Symbol, ...]
    body: "Expression"


@dataclass(frozen=True)
class Product:
    factors: tuple["Expression", ...]


@dataclass(frozen=True)
class Arithmetic:
    sign: str
    left: "Expression"
    right: "Expression"


Expression = Value | Symbol | Probability | Sum | Product | Arithmetic
ZERO, ONE = Value(0.0, "0"), Value(1.0, "1")


@dataclass(frozen=True, repr=False)
class Formula:
    body: Expression
    arbitrary: tuple[Symbol, ...] = ()
    """The result is the same at every value of these."""
    definitions: tuple[tuple[Probability, Expression], ...] = ()
    """Each Q. One of its conditionals is the same at every value of an input that it leaves out."""

    def __repr__(self) -> str:
        text = _Text()
        lines = [text.of(self.body) + (f", for any {text.listed(self.arbitrary)}" if self.arbitrary else "")]
        lines += [f"where {text.of(name)} = {text.of(body)}" for name, body in self.definitions]
        return "\n".join(lines)

    @property
    def latex(self) -> str:
        """For math mode."""
        text = _Latex()
        ending = rf"\quad \text{{for any }} {text.listed(self.arbitrary)}" if self.arbitrary else ""
        lines = [f"{text.of(self.body)} {ending}".rstrip()]
        lines += [rf"\text{{where }} {text.of(name)} = {text.of(body)}" for name, body in self.definitions]
        if len(lines) == 1:
            return lines[0]
        return r"\begin{aligned} & " + r" \\ & ".join(lines) + r" \end{aligned}"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex}$"


def product(factors: list[Expression]) -> Expression:
    flat = [inner for f in factors for inner in (f.factors if isinstance(f, Product) else [f])]
    return Product(tuple(flat)) if len(flat) > 1 else flat[0] if flat else ONE


_ADDITION, _DIVISION, _SUM, _PRODUCT, _ATOM = range(5)


class _Text:
    bar, times = " | ", " "

    def __init__(self) -> None:
        self._symbols: dict[Symbol, str] = {}

    def of(self, expression: Expression, least: int = _ADDITION) -> str:
        """In brackets if it binds less tightly than `least`."""
        text, binding = self._bound(expression)
        return text if binding >= least else self.bracketed(text)

    def listed(self, symbols: tuple[Symbol, ...]) -> str:
        return ", ".join([self._symbols.get(symbol) or self._symbol(symbol) for symbol in symbols])

    def name(self, name: str) -> str:
        return spell(name)

    def value(self, value: Value) -> str:
        return value.label

    def relation(self, relation: str) -> str:
        return relation

    def bracketed(self, text: str) -> str:
        return f"[{text}]"

    def head(self, is_expectation: bool, stage: int) -> str:
        return f"{'E_' * is_expectation}Q{stage}" if stage else "PE"[is_expectation]

    def done(self, settings: str) -> str:
        return f"do({settings})"

    def sum(self, over: str) -> str:
        return f"Σ_{over}" if re.fullmatch(r"\w+'*", over) else f"Σ_{{{over}}}"

    def scaled(self, sign: str, left: Expression, right: Expression) -> tuple[str, int]:
        return f"{self.of(left, _PRODUCT)} {sign} {self.of(right, _ATOM)}", _DIVISION

    def _symbol(self, symbol: Symbol) -> str:
        name, primes, comparison = symbol
        test = self.relation(comparison.relation) + self.value(comparison.value) if comparison else ""
        self._symbols[symbol] = self.name(name) + "'" * primes + test
        return self._symbols[symbol]

    def _bound(self, expression: Expression) -> tuple[str, int]:
        match expression:
            case Probability(wanted, given, do, is_expectation, stage):
                after = ", ".join(
                    filter(None, [self.done(self.listed(do)) if do else "", self.listed(given)])
                )
                inside = self.listed(wanted) + (after and self.bar + after)
                return f"{self.head(is_expectation, stage)}({inside})", _ATOM
            case Sum(over, body):
                return f"{self.sum(self.listed(over))} {self.of(body, _SUM)}", _SUM
            case Product((*others, last)):
                # A sum reaches to the end of its product, so only the last needs no brackets.
                parts = [*(self.of(factor, _ATOM) for factor in others), self.of(last, _SUM)]
                return self.times.join(parts), _SUM if isinstance(last, Sum) else _PRODUCT
            case Arithmetic("+" | "-" as sign, left, right):
                return f"{self.of(left)} {sign} {self.of(right, _DIVISION)}", _ADDITION
            case Arithmetic(sign, left, right):
                return self.scaled(sign, left, right)
            case Symbol():
                return self.listed((expression,)), _ATOM
        assert isinstance(expression, Value)
        return self.value(expression), _ATOM


_RELATIONS = {"!=": r"\ne ", "<=": r"\le ", ">=": r"\ge "}
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{} "},
    "\\": r"\backslash{}",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
    **{character: f"{{{character}}}" for character in "<>|"},
}


class _Latex(_Text):
    bar, times = r" \mid ", r"\, "

    def name(self, name: str) -> str:
        if re.fullmatch("[A-Za-z]", name):
            return name
        letters = (
            c if c.isascii() and c.isalnum() else _ESCAPES.get(c, rf"\text{{{c}}}") for c in visible(name)
        )
        return rf"\mathrm{{{''.join(letters)}}}"

    def value(self, value: Value) -> str:
        return value.label if re.fullmatch(r"-?[0-9.]+", value.label) else self.name(value.label)

    def relation(self, relation: str) -> str:
        return f" {_RELATIONS.get(relation, relation + ' ')}"

    def bracketed(self, text: str) -> str:
        return rf"\left[{text}\right]"

    def head(self, is_expectation: bool, stage: int) -> str:
        if not stage:
            return "PE"[is_expectation]
        return f"E_{{Q_{{{stage}}}}}" if is_expectation else f"Q_{{{stage}}}"

    def done(self, settings: str) -> str:
        return rf"\operatorname{{do}}({settings})"

    def sum(self, over: str) -> str:
        return rf"\sum_{{{over}}}"

    def scaled(self, sign: str, left: Expression, right: Expression) -> tuple[str, int]:
        if sign == "/":
            return rf"\frac{{{self.of(left)}}}{{{self.of(right)}}}", _ATOM
        return rf"{self.of(left, _PRODUCT)} \cdot {self.of(right, _ATOM)}", _PRODUCT
