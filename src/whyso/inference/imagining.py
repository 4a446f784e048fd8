"""What would have happened to given rows: recover each row's noise, intervene, and apply it again."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from whyso.graphs.edges import spell
from whyso.graphs.graph import Graph
from whyso.inference.evaluation.evaluator import Evaluator
from whyso.inference.evaluation.particles import EDGE
from whyso.inference.identification.kernels import Factor
from whyso.inference.identification.plans import proxies_of
from whyso.inference.interventions import Change, decoded, encoded
from whyso.inference.queries.tree import Value
from whyso.inference.queries.vocabulary import category_value
from whyso.inference.reweighting import Doubles
from whyso.inference.sampling import one_reading
from whyso.runtime.errors import DataError, QueryError
from whyso.tables.names import listing

if TYPE_CHECKING:
    import pandas as pd

_CHUNK = 2**17
_TRIES = 4
"""Guesses at a row's gaps for each one kept."""
_FEWEST_TRIES = 2000
_PROBES = 2000
_NOTABLE_DOUBT = 0.07
"""How far two outcomes of the same row may differ, in standard deviations, before its spread is given."""


class Imagining:
    """Cases are arrays with a row for each node of the diagram."""

    def __init__(
        self, evaluator: Evaluator, graph: Graph, changes: Mapping[str, Change], rng: Generator
    ) -> None:
        diagram = one_reading(graph, changes)
        self._evaluator, self._diagram, self._rng = evaluator, diagram, rng
        self._changes = {diagram.number[name]: change for name, change in changes.items()}
        self._columns = [evaluator.columns[name] for name in diagram.names]
        self._moved = diagram.descendants(self._changes)
        self._inputs = [
            sorted(diagram.parents[n] | proxies_of(diagram, n)) for n in range(len(diagram.names))
        ]
        self._factors = [
            Factor(name, diagram.named(own)) for name, own in zip(diagram.names, self._inputs, strict=True)
        ]
        self._notes = {
            "Assumes rank-preserving noise: each row keeps its rank among rows with the same causes.": None
        }
        pushed = diagram.named(self._moved - self._changes.keys())
        for source, mark, target, _ in graph.edges:
            if mark in ("--", "o-o") and source in pushed and target in pushed:
                first, second = map(spell, diagram.named(diagram.numbers([source, target])))
                self._notes[f"Ranks are kept as if {first} -> {second}, which the graph leaves open."] = None
        for node in sorted(self._moved):
            clash = diagram.parents[node] & self._moved & proxies_of(diagram, node)
            if clash and not isinstance(self._changes.get(node), Value):
                raise QueryError(
                    f"Hidden causes keep the effect of {diagram.spelt(clash)} on {diagram.spelt([node])} "
                    "from being told from a row's own noise. Use ask, which gives averages or bounds."
                )

    def table(self, frame: "pd.DataFrame", draws: int | None) -> "pd.DataFrame":
        """`draws` possible rows for each, or else one that summarises them."""
        gaps = np.full(len(frame), np.nan)
        cases = np.array([encoded(c, frame[c.name]) if c.name in frame else gaps for c in self._columns])
        incomplete = set(np.flatnonzero(np.isnan(cases).any(axis=1)).tolist())
        shown = sorted(self._moved | incomplete)
        uncertain = self._uncertain(incomplete)
        is_certain = not uncertain
        count = draws or (1 if is_certain else min(max(2**21 // max(len(frame), 1), 200), 4000))
        parts: dict[str, list[Doubles]] = {}
        for outcomes in self._outcomes(cases, count):
            for node in shown:
                own = outcomes[node].reshape(-1, count)
                is_open = not draws and node in uncertain
                summary = (
                    self._summary(node, own)
                    if is_open
                    else {self._columns[node].name: own.ravel() if draws else own[:, 0]}
                )
                for name, values in summary.items():
                    parts.setdefault(name, []).append(values)
        result = frame.take(np.repeat(np.arange(len(frame)), draws or 1))
        known = self._evaluator.columns
        result = result.assign(
            **{
                name: decoded(known[name], np.concatenate(own)) if name in known else np.concatenate(own)
                for name, own in parts.items()
            }
        )
        if incomplete:
            names = self._diagram.named(incomplete)
            self._notes[
                f"Where {listing(names, 12)} had no value, one was drawn given the rest of the row."
            ] = None
        if not (draws or is_certain):
            self._notes[
                "Uncertain values are given as the mean or the likeliest label, beside their spread."
            ] = None
        result.attrs = {"notes": list(self._notes)}
        return result

    def _uncertain(self, incomplete: set[int]) -> set[int]:
        """The nodes whose outcome the evidence leaves open."""
        uncertain: set[int] = set()
        for node, inputs in enumerate(self._inputs):
            if isinstance(self._changes.get(node), Value):
                continue
            is_pushed = not self._diagram.parents[node].isdisjoint(self._moved)
            has_open_input = not (incomplete | uncertain).isdisjoint(inputs)
            if node in incomplete or (is_pushed and (has_open_input or self._hides_noise(node))):
                uncertain.add(node)
        return uncertain

    def _hides_noise(self, node: int) -> bool:
        """A label does not give its noise away, and nor does a small count or a value in a pile.

        The fitted rows decide, so that the result has the same columns whichever rows are asked about.
        """
        if self._columns[node].kind != "numeric":
            return True
        fits, factor, rng = self._evaluator.fits, self._factors[node], np.random.default_rng(0)
        mechanism, (parents, values, _) = fits.mechanism(factor), fits.cases(factor)
        own, other = rng.integers(len(values), size=(2, _PROBES))
        first, second = (
            mechanism.apply(parents[:, other], mechanism.recover(parents[:, own], values[own], rng))
            for _ in range(2)
        )
        return bool(np.std(first - second) > _NOTABLE_DOUBT * values.std())

    def _outcomes(self, cases: Doubles, count: int) -> Iterator[Doubles]:
        tries = max(_TRIES * count, _FEWEST_TRIES) if np.isnan(cases).any() else count
        step = max(_CHUNK // tries, 1)
        for start in range(0, cases.shape[1], step):
            chunk = cases[:, start : start + step]
            factual = np.repeat(chunk[:, :, None], count, axis=2)
            if len(rows := np.flatnonzero(np.isnan(chunk).any(axis=0))):
                factual[:, rows] = self._completed(chunk[:, rows], tries, count, start + rows)
            yield self._changed(factual.reshape(len(cases), -1), is_checked=not start)

    def _completed(self, cases: Doubles, tries: int, count: int, positions: Any) -> Doubles:
        """Guess the gaps in order, and keep guesses by how likely they make each value that was seen.

        Weighing only at the end would leave one guess with all the weight when a row has many gaps.
        """
        gaps, guesses = np.isnan(cases), np.repeat(cases, tries, axis=1)
        for node, inputs in enumerate(self._inputs):
            mechanism = self._evaluator.fits.mechanism(self._factors[node])
            missing = np.repeat(gaps[node], tries)
            telling = np.repeat(~gaps[node] & gaps[inputs].any(axis=0), tries)
            if missing.any():
                noise = self._rng.uniform(EDGE, 1 - EDGE, (mechanism.noise_width, missing.sum()))
                guesses[node, missing] = mechanism.apply(guesses[inputs][:, missing], noise)
            if telling.any():
                weights = np.ones(len(telling))
                weights[telling] = mechanism.likelihood(guesses[inputs][:, telling], guesses[node, telling])
                guesses = guesses[:, self._kept(weights.reshape(-1, tries), positions)]
        return guesses.reshape(len(cases), -1, tries)[:, :, self._rng.permutation(tries)[:count]]

    def _kept(self, weights: Doubles, positions: Any) -> Any:
        """Each row's guesses, repeated in proportion to their weights."""
        if len(impossible := np.flatnonzero(weights.max(axis=1) == 0)):
            raise DataError(
                f"Row {positions[impossible[0]] + 1} has probability zero under the model, or nearly."
            )
        weights = weights / weights.max(axis=1, keepdims=True)
        if (weights.sum(axis=1) < 5).any():
            self._notes[
                "Some rows are so unusual that few guesses at their gaps fit: their spread is too narrow."
            ] = None
        ladder = np.cumsum(weights / weights.sum(axis=1, keepdims=True))
        return np.searchsorted(
            ladder, (np.arange(weights.size) + self._rng.uniform(0.01, 0.99)) / weights.shape[1]
        )

    def _changed(self, factual: Doubles, *, is_checked: bool) -> Doubles:
        imagined = factual.copy()
        for node in sorted(self._moved):
            change, inputs = self._changes.get(node), self._inputs[node]
            if isinstance(change, Value):
                imagined[node] = change.code
                continue
            before = factual[inputs]
            after: Doubles = np.array(
                [(imagined if n in self._diagram.parents[node] else factual)[n] for n in inputs]
            ).reshape(before.shape)
            # A row whose causes stay as they were keeps its value exactly.
            if len(rows := np.flatnonzero((before != after).any(axis=0))):
                mechanism = self._evaluator.fits.mechanism(self._factors[node])
                noise = mechanism.recover(before[:, rows], factual[node, rows], self._rng)
                imagined[node, rows] = mechanism.apply(after[:, rows], noise)
                if is_checked and self._evaluator.rows:
                    probes = after[:, :: max(after.shape[1] // 512, 1)]
                    self._notes |= dict.fromkeys(
                        self._evaluator.support.of_factor(self._factors[node], probes).notes
                    )
            if change is not None:
                imagined[node] = change(imagined[node])
        return imagined

    def _summary(self, node: int, draws: Doubles) -> dict[str, Doubles]:
        column = self._columns[node]
        if column.kind == "numeric":
            low, high = np.quantile(draws, [0.05, 0.95], axis=1)
            mean = draws[:, 0] + (draws - draws[:, :1]).mean(axis=1)  # exact where all the draws agree
            return {column.name: mean, f"{column.name} 5%": low, f"{column.name} 95%": high}
        shares = np.array([(draws == code).mean(axis=1) for code in range(len(column.categories))])
        chances = {
            f"P({spell(column.name)}={category_value(column, code).label})": own
            for code, own in enumerate(shares)
        }
        return {column.name: shares.argmax(axis=0).astype(float), **chances}
