"""The result of a hypothesis test."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from whyso.display.notebook import preformatted
from whyso.display.text import visible

_EVIDENCE = ((0.001, "Very strong"), (0.01, "Strong"), (0.05, "Moderate"), (0.1, "Weak"))
_SMALLEST_SHOWN = 1e-300


@dataclass(frozen=True)
class TestResult:
    """How much the data say against a null hypothesis."""

    __test__ = False  # for pytest, which would collect it by its name

    p_value: float
    """How often a statistic this extreme would arise if the hypothesis were true."""
    statistic: float
    method: str
    rows: int
    """The rows that the test used."""
    notes: tuple[str, ...] = ()
    hypothesis: str = ""
    """The null hypothesis in words, such as "x and y are independent given z"."""

    def __repr__(self) -> str:
        claim = f"the hypothesis that {self.hypothesis}" if self.hypothesis else "the null hypothesis"
        strength = next((word for level, word in _EVIDENCE if self.p_value < level), None)
        p_value = f"p < {_SMALLEST_SHOWN:g}" if self.p_value < _SMALLEST_SHOWN else f"p = {self.p_value:.3g}"
        lines = [
            f"{strength or 'No'} evidence against {claim}.",
            f"{p_value} ({self.method}; statistic {self.statistic:.4g}; {self.rows:,} rows)",
        ]
        if self.p_value >= 0.05:
            lines.append("That does not prove it true: the data may be too few to show a departure from it.")
        return "\n".join(map(visible, [*lines, *(f"Note: {note}" for note in self.notes)]))

    def _repr_html_(self) -> str:
        return preformatted(repr(self))

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "notes": list(self.notes)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)
