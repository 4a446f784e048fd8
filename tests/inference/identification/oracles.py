"""Slow and obvious counterparts: formulas and plans by plain loops, and ID and IDC as published."""

from itertools import combinations, product
from math import prod

import networkx as nx
import numpy as np

from whyso.inference.identification.expressions import Arithmetic, Probability, Product, Sum, Symbol
from whyso.inference.queries.parsing import parse
from whyso.inference.queries.tree import Value
from whyso.inference.queries.vocabulary import Symbols

KINDS = ("interventional", "conditional", "joint", "treated", "counterfactual", "nested")


def read(graph, text):
    return parse(text, Symbols(graph.nodes))


def random_query(rng, graph, kind):
    """Treatments tend to come before outcomes, since the other way round there is no effect."""
    order = list(graph.topological_order())
    y = order.pop(-1 if rng.random() < 0.6 else rng.integers(len(order)))
    x, a, b = (str(name) for name in rng.permutation(order)[:3])

    def at(name):
        return f"{name}={rng.integers(2)}"

    def test():
        return rng.choice(["=0", "=1", "=1", "=0", ">0", "!=1"])

    def imagined(name):
        others = rng.permutation([other for other in (x, a, b) if other != name])[: rng.integers(3)]
        return f"{name}[{', '.join(map(at, others))}]{test()}"

    def asked(variable, given=""):
        return f"E({variable}{given})" if rng.random() < 0.4 else f"P({variable}{test()}{given})"

    either = rng.random() < 0.5
    match kind:
        case "interventional":
            return asked(y, f" | do({at(x)})")
        case "conditional":
            return asked(y, f" | do({at(x)}), {a}{test()}" + f", {rng.choice([b, y])}{test()}" * either)
        case "joint":
            return f"P({y}{test()}{f', {b}{test()}' * either} | do({at(x)}, {at(a)}))"
        case "treated":
            return asked(f"{y}[{at(x)}]", f" | {x}{test()}" + f", {a}{test()}" * either)
        case "counterfactual":
            events = ", ".join(imagined(rng.choice([x, a, b, y])) for _ in range(rng.integers(1, 3)))
            return asked(f"{y}[{at(x)}]", f" | {events}") if either else f"P({imagined(y)}, {events})"
    return asked(f"{y}[{at(x)}, {a}={a}[{x}={rng.integers(2)}]]", f" | {b}{test()}" * either)


def chance(table, names, allowed):
    """The table's total over the cells at which each (name, states) allows."""
    left = {}
    for name, states in allowed:
        axis = names.index(name)
        kept = left.get(name, range(table.shape[axis]))
        table = table.take([place for place, state in enumerate(kept) if state in states], axis)
        left[name] = [state for state in kept if state in states]
    return table.sum()


def evaluate(formula, model, free=(), arbitrary=0):
    """`free` gives the values of bare names. Whatever may take any value takes `arbitrary`."""
    tables, states, seen = {}, model.states, {}

    def allowed(symbols, at):
        return tuple(
            (name, (at[name, primes],) if not test else tuple(filter(test.holds, range(states[name]))))
            for name, primes, test in symbols
        )

    def total(source, cells):
        if source not in tables:
            world = tuple(sorted((name, Value(state, "")) for name, (state,) in source))
            tables[source] = model.joint(world), model.graph.nodes, ()
        table, names, inputs = tables[source]
        if (source, cells) not in seen:
            unnamed = [(name, (arbitrary,)) for name in inputs if name not in dict(cells)]
            seen[source, cells] = chance(table, names, [*cells, *unnamed])
        return seen[source, cells]

    def value(expression, at):
        match expression:
            case Probability(wanted, given, do, is_expectation, stage):
                source, given = stage or allowed(do, at), allowed(given, at)
                if is_expectation:
                    name = wanted[0].name
                    above = sum(k * total(source, ((name, (k,)), *given)) for k in range(states[name]))
                else:
                    above = total(source, allowed(wanted, at) + given)
                # A condition that an experiment rules out comes with a weight of zero.
                return above / total(source, given) if above else 0.0
            case Sum(over, body):
                ranges = {symbol[:2]: range(states[symbol.name]) for symbol in over}
                assert at.keys().isdisjoint(ranges), "a sum hides another variable"
                for name, primes, test in over:
                    ranges[name, primes] = [k for k in ranges[name, primes] if not test or test.holds(k)]
                cells = product(*ranges.values())
                return sum(value(body, at | dict(zip(ranges, cell, strict=True))) for cell in cells)
            case Product(factors):
                return prod(value(factor, at) for factor in factors)
            case Arithmetic(sign, left, right):
                a, b = value(left, at), value(right, at)
                return a + b if sign == "+" else a - b if sign == "-" else a * b if sign == "*" else a / b
            case Symbol(name, primes):
                return at[name, primes]
        return expression.code

    for head, body in formula.definitions:
        names = [symbol.name for symbol in head.wanted + head.given]
        table = np.zeros([states[name] for name in names])
        for cell in np.ndindex(table.shape):
            table[cell] = value(body, {(name, 0): k for name, k in zip(names, cell, strict=True)})
        tables[head.stage] = table, names, [symbol.name for symbol in head.given]
    at = {(name, 0): state for name, state in dict(free).items()}
    return value(formula.body, at | {symbol[:2]: arbitrary for symbol in formula.arbitrary})


def follow(plan, model):
    """The value of a Plan on the model's observed distribution."""
    states, tables, seen = model.states, {None: (model.joint(), model.graph.nodes)}, {}

    def conditional(factor, state, given):
        if factor.stage not in tables:
            names = factor.stage.inputs + factor.stage.names
            table = np.zeros([states[name] for name in names])
            for cell in np.ndindex(table.shape):
                at = dict(zip(names, cell, strict=True))
                table[cell] = prod(
                    conditional(own, at[own.name], tuple(map(at.get, own.given)))
                    for own in factor.stage.factors
                )
            tables[factor.stage] = table, names
        if (key := (factor, state, given)) not in seen:
            cells = [(name, [k]) for name, k in zip(factor.given, given, strict=True)]
            above = chance(*tables[factor.stage], [*cells, (factor.name, [state])])
            seen[key] = above / chance(*tables[factor.stage], cells)
        return seen[key]

    def totals(plan):
        above = below = 0.0
        ranges = [
            [int(draw.known.code)]
            if draw.known
            else [k for k in range(states[draw.factor.name]) if all(test.holds(k) for test in draw.limits)]
            for draw in plan.draws
        ]
        for cell in product(*ranges):

            def at(source, cell=cell):
                return int(source.code) if isinstance(source, Value) else cell[source]

            weight = prod(
                conditional(draw.factor, k, tuple(map(at, draw.sources)))
                for draw, k in zip(plan.draws, cell, strict=True)
            )
            above += weight * prod(test.holds(at(s)) if test else at(s) for s, test in plan.wanted)
            below += weight
        return above, below

    above, below = totals(plan)
    return above / (totals(plan.over)[1] if plan.over else below)


def separated(graph, x, y, given, into=(), out_of=()):
    """By networkx, with a node for each hidden cause."""
    arrows = [(a, b) for a, mark, b, _ in graph.edges if mark == "->"]
    arrows += [((a, b), end) for a, mark, b, _ in graph.edges if mark == "<->" for end in (a, b)]
    dag = nx.DiGraph([(a, b) for a, b in arrows if b not in into and a not in out_of])
    dag.add_nodes_from(graph.nodes)
    return nx.is_d_separator(dag, set(x), set(y), set(given))


def published_verdict(graph, y, x, z):
    """IDC and ID of Shpitser and Pearl, line by line, without their formulas."""
    for moved in sorted(z):
        if separated(graph, y, {moved}, (x | z) - {moved}, into=x, out_of={moved}):
            return published_verdict(graph, y, x | {moved}, z - {moved})

    def ancestors(nodes, v, cut=()):
        dag = nx.DiGraph([(a, b) for a, m, b, _ in graph.edges if m == "->" and {a, b} <= v and b not in cut])
        dag.add_nodes_from(v)
        return nodes.union(*(nx.ancestors(dag, node) for node in nodes))

    def components(v):
        ties = nx.Graph([(a, b) for a, mark, b, _ in graph.edges if mark == "<->" and {a, b} <= v])
        ties.add_nodes_from(v)
        return list(nx.connected_components(ties))

    def identified(y, x, v):
        if not x:
            return True
        if v != (above := ancestors(y, v)):
            return identified(y, x & above, above)
        if w := v - x - ancestors(y, v, cut=x):
            return identified(y, x | w, v)
        if len(parts := components(v - x)) > 1:
            return all(identified(part, v - part, v) for part in parts)
        if components(v) == [v]:
            return False
        around = next(part for part in components(v) if parts[0] <= part)
        return around == parts[0] or identified(y, x & around, around)

    return identified(set(y | z), set(x), set(graph.nodes))


def subsets(items):
    return [frozenset(own) for size in range(len(items) + 1) for own in combinations(sorted(items), size)]
