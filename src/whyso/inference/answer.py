"""The answer to a query."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from whyso.display.notebook import block, paragraphs
from whyso.display.text import visible

if TYPE_CHECKING:
    from whyso.inference.identification.expressions import Formula

Status = Literal["identified", "assumed", "bounded"]

_LONGEST_FORMULA = 400


@dataclass(frozen=True, kw_only=True, repr=False)
class Answer:
    query: str
    status: Status
    """Whether the diagram settles the value, an assumption does, or nothing does."""
    value: float | None
    """None when only bounded."""
    interval: tuple[float, float]
    """Allows for sampling error: around the value, or around both bounds."""
    bounds: tuple[float, float]
    """What no amount of data narrows. Beside an assumed value, they do without the assumption."""
    sharp: bool = True
    """Whether every value between the bounds is known to be possible."""
    level: float = 0.95
    standard_error: float | None = None
    assumption: str | None = None
    rows: int = 0
    notes: tuple[str, ...] = ()
    derive: Callable[[], "Formula | None"] | None = field(default=None, compare=False)

    @cached_property
    def formula(self) -> "Formula | None":
        """The identified value in terms of observations."""
        return self.derive() if self.derive else None

    def to_dict(self) -> dict[str, Any]:
        """An infinite end is None."""
        return {
            "query": self.query,
            "status": self.status,
            "value": self.value,
            "interval": [end if math.isfinite(end) else None for end in self.interval],
            "bounds": [end if math.isfinite(end) else None for end in self.bounds],
            "sharp": self.sharp,
            "level": self.level,
            "standard_error": self.standard_error,
            "assumption": self.assumption,
            "formula": None if self.formula is None else str(self.formula),
            "rows": self.rows,
            "notes": list(self.notes),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def noting(self, notes: Iterable[str]) -> Self:
        """The same answer with these notes first."""
        return replace(self, notes=tuple(dict.fromkeys([*notes, *self.notes])))

    def summary(self) -> str:
        """The answer without its notes."""
        return "\n".join(map(visible, self._findings()))

    def __repr__(self) -> str:
        return "\n".join(map(visible, self._lines()))

    def _repr_html_(self) -> str:
        return block(paragraphs(self._lines()))

    def _lines(self) -> list[str]:
        return [*self._findings(), *(f"Note: {note}" for note in self.notes)]

    def _headline(self) -> str:
        low, high, bottom, top = map(self._rounded, (*self.interval, *self.bounds))
        interval = f" ({100 * self.level:g}% interval {low} to {high})" if self.rows else ""
        if self.value is None:
            return f"{self.query} lies between {bottom} and {top}{interval}"
        return f"{self.query} = {self._rounded(self.value)}{interval}"

    def _findings(self) -> list[str]:
        headline, (bottom, top) = self._headline(), map(self._rounded, self.bounds)
        if self.value is None:
            assuming = f", assuming {self.assumption}" if self.assumption else ""
            sharpness = (
                "The bounds are sharp." if self.sharp else "The bounds may not be the narrowest possible."
            )
            return [
                headline,
                f"Bounded{assuming}: more rows would not give a single value. {sharpness}",
            ]
        if self.status == "assumed":
            return [headline, f"Assumed: {self.assumption}. Without that it lies between {bottom} and {top}."]
        formula = str(self.formula or "")
        is_shown = 0 < len(formula) <= _LONGEST_FORMULA and formula.replace(" ", "") != self.query.replace(
            " ", ""
        )
        return [headline, *(f"Identified as {formula}" if is_shown else "Identified.").split("\n")]

    def _rounded(self, number: float) -> str:
        """To about the second digit of the sampling error."""
        width = self.interval[1] - self.interval[0]
        if self.value is None:
            width -= self.bounds[1] - self.bounds[0]
        if not 1e-9 < width < 1e12:
            return f"{number:.6g}"
        digits = max(1 - math.floor(math.log10(width)), 3 if abs(self.interval[1]) <= 1 else 0)
        return f"{round(number, digits) + 0.0:,.{digits}f}"
