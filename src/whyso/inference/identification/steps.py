"""The reasoning behind a verdict, by the lines of Shpitser and Pearl's ID, IDC, ID* and IDC*."""

from collections.abc import Iterator

from whyso.graphs.edges import spell
from whyso.inference.identification.diagram import NONE, Diagram, Nodes
from whyso.inference.identification.formulas import adjusted_for, effect_in
from whyso.inference.identification.kernels import hedge_of, narrowing
from whyso.inference.identification.plans import IMPOSSIBLE, Clash, Experiments, experiments_for
from whyso.inference.queries.tree import Term

_MERGING = "ID* line 4: copy each variable for each world, and merge the copies whose causes agree."


def steps_for(diagram: Diagram, term: Term, *, with_experiments: bool = False) -> Iterator[str]:
    experiments, is_counterfactual = experiments_for(diagram, term), len(term.worlds) > 1
    if isinstance(experiments, Clash):
        yield _MERGING
        yield (
            f"ID* line 8: the district {_set(diagram, experiments.district)} sees "
            f"{diagram.spelt([experiments.node])} at two values, so it fails."
        )
    elif experiments.wanted == IMPOSSIBLE.wanted:
        yield "ID* lines 2 and 5: the events contradict each other or what is set."
    elif not experiments.parts:
        yield "ID* lines 1 and 3: what is asked was set, or is among the conditions."
    elif not term.treatments:
        yield "Nothing is set, so the observations answer it as it stands."
    elif (effect := effect_in(diagram, term)) and (z := adjusted_for(diagram, effect)) is not None:
        x, y, held = diagram.spelt(effect.x), diagram.spelt(effect.y), z | effect.given
        is_open = f"is open given {diagram.spelt(held)}" if held else "is open"
        yield f"Adjustment criterion: no path between {x} and {y} {is_open}, other than the causal ones."
        yield f"Rule 2: so, for {y}, setting {x} is the same as seeing it."
        if z and z.isdisjoint(diagram.descendants(effect.x)):
            yield f"Rule 3: setting {x} leaves {diagram.spelt(z)} as it was."
    else:
        yield from [_MERGING] * is_counterfactual
        yield from _conditions(term, experiments, "IDC* line" if is_counterfactual else "IDC line")
        yield from _districts(diagram, experiments, is_counterfactual, with_experiments)


def _conditions(term: Term, experiments: Experiments, label: str) -> Iterator[str]:
    moving, dividing = (4, 5) if "*" in label else (1, 2)
    worlds, parts = (experiments.over or experiments)[:2]
    copies = {copy for part in parts for copy in part.copies.values()}
    kept = [event for event in term.given if worlds.sources[event.variable] in copies]
    if moved := ", ".join(dict.fromkeys(spell(e.variable.name) for e in term.given if e not in kept)):
        yield f"{label} {moving}: seeing {moved} is the same here as setting it (rule 2)."
    if kept:
        yield f"{label} {dividing}: divide the joint probability by that of the remaining conditions."


def _districts(
    diagram: Diagram, experiments: Experiments, is_counterfactual: bool, with_experiments: bool
) -> Iterator[str]:
    districts = [frozenset(part.copies) for part in experiments.parts]
    if not is_counterfactual:
        yield f"ID lines 2 and 3: only {diagram.spelt(NONE.union(*districts))} can bear on the answer."
    if len(districts) > 1:
        listed = ", ".join(_set(diagram, district) for district in districts)
        yield f"{'ID* line 6' if is_counterfactual else 'ID line 4'}: split into the districts {listed}."
    if is_counterfactual:
        yield "ID* line 9: each district sees its causes at one value, so it is an experiment on them."
    rounds = {district: narrowing(diagram, district) for district in districts}
    if direct := [_set(diagram, nodes) for nodes in districts if rounds[nodes][0].tied == nodes]:
        yield f"ID line 6: read {', '.join(direct)} from the observed conditionals."
    for district in districts:
        own = _set(diagram, district)
        for tied, leading in rounds[district]:
            if tied != leading:
                yield (
                    f"ID lines 7 and 2: for {own}, take the district {_set(diagram, tied)} and sum out "
                    f"{diagram.spelt(tied - leading)}."
                )
            elif tied == district and len(rounds[district]) > 1:
                yield f"ID line 6: in what is left, {own} is a district of its own."
        if hedge := hedge_of(district, rounds[district]):
            ending = "so it takes an experiment" if with_experiments else "so it fails"
            yield f"ID line 5: {_set(diagram, hedge.around)} is a hedge for {own}, {ending}."


def _set(diagram: Diagram, nodes: Nodes) -> str:
    return f"{{{diagram.spelt(nodes)}}}"
