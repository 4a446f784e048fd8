"""Exact sums of products of probability tables."""

from collections.abc import Sequence
from math import inf, log, prod
from string import ascii_letters

import numpy as np
from numpy.typing import NDArray

from whyso.inference.discrete.elimination import Plan, plan_elimination
from whyso.runtime.errors import LimitError

Table = NDArray[np.float64]
Factor = tuple[Table, tuple[int, ...]]
# Mantissas, and the power of two of each.
WideTable = tuple[Table, NDArray[np.int64]]

MAX_CELLS = 2**27

# Up to here one einsum over all of a step's tables beats taking them in pairs.
_FEW_CELLS = 512
_FEW_TABLES = 16
_WORTH_MATMUL = 128
# Underflow loses terms below 1e-308, which cannot show in a result above this.
_SAFELY_LARGE = 1e-200
_POWER_OF_ZERO = -(2**40)


def contract(factors: Sequence[Factor], keep: Sequence[int] = ()) -> tuple[Table, float]:
    """The product of the factors, summed over every label not in `keep`, with axes in the order of `keep`.

    Returns `(array, log_scale)`, standing for `array * exp(log_scale)`. The array may be a view of a factor.
    Raises LimitError, before any arithmetic, if a step would span more than MAX_CELLS cells.
    """
    if not factors:
        return np.ones(()), 0.0
    plan, sizes, shape = _plan([(table.shape, labels) for table, labels in factors], keep)
    if plan.largest > MAX_CELLS:
        raise LimitError(
            f"An exact answer needs a table of {plan.largest:,} cells or more, and the limit is "
            f"{MAX_CELLS:,}. Ask about fewer variables at once, or use a diagram with fewer arrows."
        )
    tables = [table.squeeze() for table, _ in factors]
    result = _run(plan, tables, sizes)
    if _SAFELY_LARGE < abs(result).max() < inf:
        return np.asarray(result).reshape(shape), 0.0
    result, log_scale = _run_wide(plan, tables, sizes)
    return np.asarray(result).reshape(shape), log_scale


def largest_table(
    shapes_and_labels: Sequence[tuple[tuple[int, ...], tuple[int, ...]]], keep: Sequence[int] = ()
) -> int:
    """The cells that the largest step of `contract` spans, which it compares with MAX_CELLS.

    Above 2**48 this is a lower bound.
    """
    return _plan(shapes_and_labels, keep)[0].largest


def _plan(
    shapes_and_labels: Sequence[tuple[tuple[int, ...], tuple[int, ...]]], keep: Sequence[int]
) -> tuple[Plan, dict[str, int], list[int]]:
    """The plan, the size of each of its variables, and the shape of the result."""
    variables: dict[int, str] = {}
    sizes: dict[str, int] = {}
    scopes = []
    for shape, labels in shapes_and_labels:
        scope = ""
        for axis, label in enumerate(labels):
            if label not in variables:
                count = len(sizes)
                if shape[axis] == 1:
                    # Axes of one cell are dropped, since any number of them can meet in a step.
                    variables[label] = ""
                    continue
                variables[label] = variable = ascii_letters[count] if count < 52 else chr(128 + count)
                sizes[variable] = shape[axis]
            scope += variables[label]
        scopes.append(scope)
    kept = [variables[label] for label in keep]
    plan = plan_elimination(scopes, sizes, "".join(kept), MAX_CELLS)
    return plan, sizes, [sizes.get(variable, 1) for variable in kept]


def _run(plan: Plan, inputs: list[Table], sizes: dict[str, int]) -> Table:
    scopes, tables = plan.scopes, dict(enumerate(inputs))
    for result, (used, joint, cells) in enumerate(plan.steps, len(inputs)):
        if len(used) == 1 or (cells <= _FEW_CELLS and len(used) <= _FEW_TABLES):
            equation = f"{','.join([scopes[table] for table in used])}->{scopes[result]}"
            if not equation.isascii():
                equation = _in_letters(equation, joint)
            tables[result] = np.einsum(equation, *map(tables.pop, used))
        else:
            operands = [(tables.pop(table), scopes[table]) for table in used]
            tables[result] = _in_pairs(operands, scopes[result], sizes)
    return tables[result]


def _in_letters(equation: str, variables: str) -> str:
    return equation.translate(str.maketrans(variables, ascii_letters[: len(variables)]))


def _einsum(operands: Sequence[tuple[Table, str]], wanted: str) -> Table:
    scopes = [scope for _, scope in operands]
    equation = _in_letters(f"{','.join(scopes)}->{wanted}", _union(*scopes))
    result: Table = np.einsum(equation, *[table for table, _ in operands])
    return result


def _union(*scopes: str) -> str:
    return "".join(dict.fromkeys("".join(scopes)))


def _in_pairs(operands: list[tuple[Table, str]], wanted: str, sizes: dict[str, int]) -> Table:
    """Multiply the smaller tables together, then sum while multiplying by the largest."""
    (small, small_scope), *middle, (large, large_scope) = sorted(operands, key=lambda pair: pair[0].size)
    for table, scope in middle:
        joint = _union(scope, small_scope)
        small, small_scope = _einsum([(small, small_scope), (table, scope)], joint), joint

    shared = [variable for variable in _union(large_scope) if variable in small_scope]
    stacked = "".join([variable for variable in shared if variable in wanted])
    inner = "".join([variable for variable in shared if variable not in wanted])
    rows = "".join([variable for variable in wanted if variable not in large_scope])
    columns = "".join([v for v in _union(large_scope) if v in wanted and v not in small_scope])
    height, depth, width = (prod(map(sizes.__getitem__, part)) for part in (rows, inner, columns))
    if height * depth * width < _WORTH_MATMUL:
        return _einsum([(small, small_scope), (large, large_scope)], wanted)
    left = _einsum([(small, small_scope)], stacked + rows + inner).reshape(-1, height, depth)
    right = _einsum([(large, large_scope)], stacked + inner + columns).reshape(-1, depth, width)
    with np.errstate(all="ignore"):  # Overflow is caught at the end, and the work redone in wide numbers.
        product = left @ right
    scope = stacked + rows + columns
    return _einsum([(product.reshape([sizes[variable] for variable in scope]), scope)], wanted)


def _run_wide(plan: Plan, inputs: list[Table], sizes: dict[str, int]) -> tuple[Table, float]:
    """The same steps with an exponent for every cell.

    One scale a table is too few: evidence can drive a state below 1e-308 of its rival and then bring it back.
    """
    scopes = [_union(scope) for scope in plan.scopes]
    tables = {
        number: _widen(_einsum([(table, plan.scopes[number])], scopes[number]), np.zeros((), np.int64))
        for number, table in enumerate(inputs)
    }
    for result, (used, joint, _) in enumerate(plan.steps, len(inputs)):
        axes = _union(scopes[result], joint)
        mantissa, power = np.ones(()), np.zeros((), np.int64)
        for table in used:
            scope = scopes[table]
            order = [scope.index(variable) for variable in axes if variable in scope]
            shape = [sizes[variable] if variable in scope else 1 for variable in axes]
            factor, shift = tables.pop(table)
            mantissa, power = _widen(
                mantissa * factor.transpose(order).reshape(shape),
                power + shift.transpose(order).reshape(shape),
            )
        summed = tuple(range(len(scopes[result]), len(axes)))
        top = power.max(axis=summed, keepdims=True)
        tables[result] = _widen(_shifted(mantissa, power - top).sum(axis=summed), top.squeeze(summed))
    mantissa, power = tables[result]
    highest = int(power.max())
    return _shifted(mantissa, power - highest), highest * log(2) if mantissa.any() else 0.0


def _widen(values: Table, power: NDArray[np.int64]) -> WideTable:
    mantissa, extra = np.frexp(values)
    return mantissa, np.where(mantissa == 0, _POWER_OF_ZERO, power + extra)


def _shifted(mantissa: Table, power: NDArray[np.int64]) -> Table:
    shifted: Table = np.ldexp(mantissa, np.maximum(power, -2000).astype(np.int32))
    return shifted
