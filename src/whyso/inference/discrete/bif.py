"""Discrete networks in the Bayesian Interchange Format (BIF), plain or gzipped."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import fsum, prod

import numpy as np
from numpy.typing import NDArray

from whyso.graphs.walks import find_cycle
from whyso.inference.discrete.bif_syntax import Blocks, Entry, Probability, names, spell
from whyso.inference.discrete.network import Network
from whyso.runtime.errors import DataError, GraphError, LimitError, suggestion
from whyso.runtime.files import PathLike, read_packed_text, write_packed_text

MAX_BYTES = 2**26
MAX_PROBABILITIES = 2**24
MAX_PARENTS = 50

# Rows printed from single precision are this close to 1, and are kept bit for bit.
_EXACT_ENOUGH = 1e-6
_ALWAYS_ROUNDING = 1e-3
_NEVER_ROUNDING = 0.05
_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")


def read_bif(path: PathLike) -> Network:
    """The network in a `.bif` or `.bif.gz` file of at most MAX_BYTES of text."""
    return parse_bif(read_packed_text(path, MAX_BYTES))


def parse_bif(text: str) -> Network:
    """The network that BIF text describes.

    A row whose sum is within 1e-6 of 1 is kept as written. One that is further off, but by no more than
    rounding to its printed digits explains (0.33, 0.33, 0.33), is divided by its sum.
    """
    return _Reader(Blocks(text.removeprefix("\ufeff"))).network()


def write_bif(network: Network, path: PathLike) -> None:
    """Save the network in one step, gzipped if the name ends in `.gz`."""
    if sum(table.size for table in network.tables.values()) > MAX_PROBABILITIES:
        raise LimitError(f"A BIF file holds at most {MAX_PROBABILITIES:,} probabilities.")
    write_packed_text(path, (f"{line}\n" for line in _lines(network)), MAX_BYTES)


def _lines(network: Network) -> Iterator[str]:
    states = {name: [spell(state) for state in listed] for name, listed in network.states.items()}
    yield "network unknown {\n}"
    for name, listed in states.items():
        yield f"variable {spell(name)} {{\n  type discrete [ {len(listed)} ] {{ {', '.join(listed)} }};\n}}"
    for name, listed in states.items():
        parents = network.parents[name]
        condition = f" | {', '.join(map(spell, parents))}" if parents else ""
        yield f"probability ( {spell(name)}{condition} ) {{"
        # Named rows, because programs disagree on the order of a `table` with parents.
        rows = np.asarray(network.tables[name], dtype=float).reshape(-1, len(listed))
        for given, row in zip(product(*(states[parent] for parent in parents)), rows, strict=True):
            start = f"({', '.join(given)})" if parents else "table"
            yield f"  {start} {', '.join(map(repr, row.tolist()))};"
        yield "}"


class _Names:
    """Finds a name as spelt or, where only one fits, in another letter case."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known = known
        self._exact = {name: number for number, name in enumerate(known)}
        self._folded: dict[str, int | None] = {}
        for name, number in self._exact.items():
            self._folded[name.casefold()] = None if name.casefold() in self._folded else number

    def find(self, name: str) -> int | None:
        return self._exact.get(name, self._folded.get(name.casefold()))

    def repeated(self) -> int | None:
        return next((self._exact[name] for n, name in enumerate(self.known) if self._exact[name] != n), None)

    def hint(self, name: str) -> str:
        return suggestion(name[:80], [known for known in self.known[:1000] if len(known) <= 80])


class _Reader:
    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._variables = _Names([variable.name for variable in blocks.variables])
        self._states = {variable.name: _Names(variable.states) for variable in blocks.variables}

    def network(self) -> Network:
        self._check_variables()
        parents: dict[str, tuple[str, ...]] = {}
        blocks: dict[str, Probability] = {}
        for block in self._blocks.probabilities:
            name, *given = self._family(block)
            if name in blocks:
                raise self._error(block.position, name, "this is its second probability block.")
            blocks[name], parents[name] = block, tuple(given)
        for variable in self._blocks.variables:
            if variable.name not in blocks:
                raise self._error(variable.position, variable.name, "it has no probability block.")
        if cycle := find_cycle({name: list(given) for name, given in parents.items()}):
            place = self._blocks.place(blocks[cycle[0]].position, cycle[0])
            raise GraphError(f"{place}: the network has a cycle: {' -> '.join(map(spell, cycle))}.")
        self._check_size(parents, blocks)
        return Network(
            {name: tuple(states.known) for name, states in self._states.items()},
            {name: parents[name] for name in self._states},
            {name: self._table(name, parents[name], blocks[name]) for name in self._states},
        )

    def _check_variables(self) -> None:
        variables = self._blocks.variables
        if not variables:
            raise DataError("This is not a BIF network: it has no variable block.")
        if (twice := self._variables.repeated()) is not None:
            raise self._error(variables[twice].position, variables[twice].name, "it is declared twice.")
        for variable in variables:
            if (twice := self._states[variable.name].repeated()) is not None:
                problem = f"the state {variable.states[twice]!r} is listed twice."
                raise self._error(variable.position, variable.name, problem)

    def _family(self, block: Probability) -> list[str]:
        """The variable of a probability block, then its parents."""
        family: list[str] = []
        for run in block.family:
            whole = " ".join(run)
            for name in run if self._variables.find(whole) is None else [whole]:
                number = self._variables.find(name)
                if number is None:
                    problem = f"no variable {name!r} is declared.{self._variables.hint(name)}"
                    raise self._error(block.position, family[0] if family else name, problem)
                family.append(self._variables.known[number])
        if len(set(family[1:])) < len(family) - 1:
            raise self._error(block.position, family[0], "a parent is listed twice.")
        return family

    def _check_size(self, parents: Mapping[str, tuple[str, ...]], blocks: Mapping[str, Probability]) -> None:
        total = 0
        for name, given in parents.items():
            if len(given) > MAX_PARENTS:
                problem = f"it has {len(given)} parents, and the limit is {MAX_PARENTS}"
            elif (total := total + prod(self._shape((*given, name)))) > MAX_PROBABILITIES:
                problem = f"the tables reach {total:,} probabilities, and the limit is {MAX_PROBABILITIES:,}"
            else:
                continue
            raise LimitError(f"{self._blocks.place(blocks[name].position, name)}: {problem}.")

    def _shape(self, variables: Sequence[str]) -> list[int]:
        return [len(self._states[name].known) for name in variables]

    def _table(self, name: str, parents: tuple[str, ...], block: Probability) -> NDArray[np.float64]:
        *shape, width = self._shape((*parents, name))
        table = np.empty((prod(shape), width))
        filled = np.zeros(len(table), dtype=bool)
        default = None
        for entry in block.entries:
            needed = table.size if entry.kind == "table" else width
            if len(entry.numbers) != needed:
                problem = f"{needed} probabilities are needed, but {len(entry.numbers)} are listed."
                raise self._error(entry.position, name, problem)
            if entry.kind == "default":
                if default is not None:
                    raise self._error(entry.position, name, "this is its second default.")
                default = self._chances(entry.numbers, entry, name)
                continue
            # In a `table` the variable's own state changes slowest, and the last parent's fastest.
            rows = range(len(table)) if entry.kind == "table" else [self._row(entry, name, parents)]
            for offset, row in enumerate(rows):
                if filled[row]:
                    raise self._error(entry.position, name, f"{self._row_name(row, parents)} is given twice.")
                table[row], filled[row] = self._chances(entry.numbers[offset :: len(rows)], entry, name), True
        if default is not None:
            np.copyto(table, default, where=~filled[:, None])
        elif not filled.all():
            missing = self._row_name(int(filled.argmin()), parents)
            raise self._error(block.position, name, f"{missing} is missing.")
        table.flags.writeable = False
        return table.reshape(*shape, width)

    def _row(self, entry: Entry, name: str, parents: tuple[str, ...]) -> int:
        given = names(entry.given, len(parents))
        if len(given) != len(parents):
            problem = f"the row names {len(given)} states for {len(parents)} parents."
            raise self._error(entry.position, name, problem)
        row = 0
        for parent, state in zip(parents, given, strict=True):
            states = self._states[parent]
            number = states.find(state)
            if number is None:
                problem = f"its parent {parent!r} has no state {state!r}.{states.hint(state)}"
                raise self._error(entry.position, name, problem)
            row = row * len(states.known) + number
        return row

    def _row_name(self, row: int, parents: tuple[str, ...]) -> str:
        if not parents:
            return "the table"
        cell = zip(parents, map(int, np.unravel_index(row, self._shape(parents))), strict=True)
        return f"the row ({', '.join(spell(self._states[parent].known[state]) for parent, state in cell)})"

    def _chances(self, numbers: list[str], entry: Entry, name: str) -> list[float]:
        for number in numbers:
            if not (_NUMBER.fullmatch(number) and 0 <= float(number) <= 1 + _EXACT_ENOUGH):
                raise self._error(entry.position, name, f"{number[:40]!r} is not a probability from 0 to 1.")
        chances = [float(number) for number in numbers]
        total = fsum(chances)
        if abs(total - 1) <= _EXACT_ENOUGH:
            return chances
        decimals = max(len(number.partition(".")[2]) for number in numbers)
        rounding = 0.499 * len(numbers) * 10.0**-decimals
        if abs(total - 1) > min(max(rounding, _ALWAYS_ROUNDING), _NEVER_ROUNDING):
            problem = f"a row sums to {total:.6g}, not 1."
            if entry.kind == "table" and len(numbers) < len(entry.numbers):
                problem += " A table lists the first state's probability for every row, then the next's."
            raise self._error(entry.position, name, problem)
        return [chance / total for chance in chances]

    def _error(self, position: int, name: str, problem: str) -> DataError:
        return DataError(f"{self._blocks.place(position, name)}: {problem}")
