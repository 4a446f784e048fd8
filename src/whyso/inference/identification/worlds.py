"""The counterfactual graph: a copy of each variable for each world, merged wherever they must agree."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from whyso.graphs.walks import reach
from whyso.inference.identification.diagram import NONE, Diagram, Nodes
from whyso.inference.queries.tree import ANY, Comparison, Event, Potential, Term, Value, World
from whyso.runtime.errors import QueryError

Source = int | Value
"""Where a value comes from: a position in a list of copies or draws, or a constant."""


@dataclass(eq=False)
class Worlds:
    """A copy is a node and the sources of its parents. Copies of one node share its noise."""

    diagram: Diagram
    copies: list[tuple[int, tuple[Source, ...]]] = field(default_factory=list)
    known: dict[int, Value] = field(default_factory=dict)
    """The copies whose value a fact gives. Their children read the constant."""
    limits: dict[int, tuple[Comparison, ...]] = field(default_factory=dict)
    """What the facts say of the other copies."""
    sources: dict[Potential, Source] = field(default_factory=dict)
    """The copy, or the constant that it was set to, behind each variable of the query."""
    is_contradictory: bool = False

    def ancestors(self, copies: Collection[Source]) -> set[int]:
        return reach((copy for copy in copies if isinstance(copy, int)), self._inputs.__getitem__)

    def bearing_on(self, copies: Collection[Source]) -> set[int]:
        """The copies that are not independent of these, given the facts."""
        # A nested variable whose value nothing reads is a copy too, and must not tie others together.
        read = self.ancestors([*copies, *self.known, *self.limits])
        if not (self.known or self.limits):
            return read
        around = [list(inputs) for inputs in self._inputs]
        for copy in read:
            for source in self._inputs[copy]:
                around[source].append(copy)
        starts = (copy for copy in copies if isinstance(copy, int))
        return reach(starts, lambda copy: read.intersection(around[copy] + self._sharing_noise[copy]))

    def districts(self, copies: set[int]) -> list[list[int]]:
        """The copies, in groups that share no noise."""
        groups, left = [], set(copies)
        for copy in sorted(copies):
            if not self._sharing_noise[copy]:
                groups.append([copy])
            elif copy in left:
                group = reach([copy], lambda member: copies.intersection(self._sharing_noise[member]))
                groups.append(sorted(group))
                left -= group
        return groups

    def learn(self, source: Source, comparison: Comparison) -> None:
        if isinstance(source, Value):
            self.is_contradictory |= not satisfies(source, comparison)
        elif source in self.known:
            self.learn(self.known[source], comparison)
        elif comparison.relation == "=":
            self.known[source] = comparison.value
            for earlier in self.limits.pop(source, ()):
                self.learn(source, earlier)
        else:
            self.limits[source] = (*self.limits.get(source, ()), comparison)

    def supposing(self, facts: Iterable[tuple[Source, Comparison | None]]) -> "Worlds":
        """The same copies, with more known of them. None are merged anew."""
        result = replace(self, known=dict(self.known), limits=dict(self.limits))
        for source, comparison in facts:
            if comparison:
                result.learn(source, comparison)
        return result

    @cached_property
    def _inputs(self) -> list[list[int]]:
        return [[source for source in sources if type(source) is int] for _, sources in self.copies]

    @cached_property
    def _sharing_noise(self) -> list[list[int]]:
        of_node: dict[int, list[int]] = {}
        for copy, (node, _) in enumerate(self.copies):
            of_node.setdefault(node, []).append(copy)
        siblings = self.diagram.siblings
        if len(of_node) == len(self.copies) and not any(siblings):
            return [[]] * len(self.copies)
        return [
            [other for tied in (node, *siblings[node]) for other in of_node.get(tied, ()) if other != copy]
            for copy, (node, _) in enumerate(self.copies)
        ]


def unfold(
    diagram: Diagram, term: Term, facts: Sequence[Event], proxies: Mapping[int, Nodes] | None = None
) -> Worlds:
    """The copies that the term's variables descend from, on the supposition that `facts` hold.

    A node's `proxies` are further inputs, listed after its parents, that always keep their factual values.
    """
    number, parents, result = diagram.number, diagram.listed_parents, Worlds(diagram)
    variables = list(dict.fromkeys(p for e in (*term.wanted, *term.given) for p in e.variable.within()))
    worlds = list(dict.fromkeys([(), *(variable.settings for variable in variables)]))
    settings = [{number[name]: setting for name, setting in world} for world in worlds]
    needed = _needed(diagram, variables, worlds, proxies or {})
    place = {world: position for position, world in enumerate(worlds)}
    asked: dict[int, list[Potential]] = {}
    for variable in variables:
        asked.setdefault(number[variable.name], []).append(variable)
    facts_of: dict[Potential, list[Comparison]] = {}
    for fact in facts:
        facts_of.setdefault(fact.variable, []).extend([fact.comparison] if fact.comparison else [])

    values: list[dict[int, Source]] = [{} for _ in worlds]
    active = [(nodes, settings[w], values[w]) for w, nodes in enumerate(needed) if nodes]
    merged: dict[tuple[int, tuple[Source, ...]], int] = {}
    for node in sorted(NONE.union(*needed)):
        for nodes, own_settings, own in active:
            if node not in nodes:
                continue
            if (setting := own_settings.get(node)) is None:
                sources = tuple([own[parent] for parent in parents[node]])
                if proxies and node in proxies:
                    sources += tuple(values[0][proxy] for proxy in sorted(proxies[node]))
                own[node] = merged.setdefault((node, sources), len(merged))
            else:
                own[node] = (
                    values[place[setting.settings]][node] if isinstance(setting, Potential) else setting
                )
        if node in asked:
            for variable in asked[node]:
                result.sources[variable] = source = values[place[variable.settings]][node]
                for comparison in facts_of.get(variable, ()):
                    result.learn(source, comparison)
            for own in values:
                if (copy := own.get(node)) in result.known:
                    own[node] = result.known[copy]
    result.copies = list(merged)
    return result


def satisfies(value: Value, comparison: Comparison) -> bool:
    both = value, comparison.value
    is_order = comparison.relation not in ("=", "!=")
    if value != comparison.value and (ANY in both or (is_order and any(type(v.code) is str for v in both))):
        left, right = (side.label or "an unnamed value" for side in both)
        raise QueryError(f"There is no telling whether {left} {comparison.relation} {right}. Give numbers.")
    return bool(comparison.holds(value.code))


def _needed(
    diagram: Diagram, variables: Sequence[Potential], worlds: Sequence[World], proxies: Mapping[int, Nodes]
) -> list[Nodes]:
    """For each world, the nodes that its variables descend from. The factual world is the first."""

    def ancestors(world: World, extra: Nodes = NONE) -> Nodes:
        stops = diagram.numbers(name for name, _ in world)
        starts = extra | diagram.numbers(v.name for v in variables if v.settings == world)
        inputs = (
            (lambda node: diagram.parents[node] | proxies.get(node, NONE)) if proxies and not world else None
        )
        return frozenset(
            reach(starts, inputs or (lambda node: () if node in stops else diagram.parents[node]))
        )

    imagined = [ancestors(world) for world in worlds[1:]]
    read = NONE.union(*(proxies.get(node, NONE) for nodes in imagined for node in nodes)) if proxies else NONE
    return [ancestors((), read), *imagined]
