"""What is worked out only on request: each row's effect, the dose-response curve and distributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from whyso.inference.answer import Answer
from whyso.inference.effects.adjusting import Individual
from whyso.inference.effects.analysis import Analysis
from whyso.inference.effects.contrasts import Contrast
from whyso.inference.effects.overlap import supported_individual
from whyso.inference.effects.routing import Route
from whyso.inference.interventions import as_frame, encoded
from whyso.inference.queries.tree import Value, spell_number
from whyso.runtime.errors import DataError, OptionError
from whyso.runtime.running import Run, one_blas_thread
from whyso.tables.table import Column

if TYPE_CHECKING:
    import pandas as pd

    from whyso.dependence.result import TestResult
    from whyso.inference.effects.distributions import Distributions
    from whyso.kernels.embedding import Embedding

_DOSES = 11


@dataclass(frozen=True, eq=False)
class Details:
    analysis: Analysis
    contrast: Contrast
    average: Answer
    index: Any
    """Of the input, if it was a pandas frame."""

    def individual(self, rows: Any = None) -> "pd.DataFrame":
        import pandas as pd

        study, route = self.analysis.study, self._adjusted
        columns = [study.columns[name] for name in (route.strategy.covariates if route else ())]
        index = pd.RangeIndex(len(study.reweighting.groups)) if self.index is None else self.index
        if rows is not None:
            frame = as_frame(rows, study.columns)
            if lacking := [column.name for column in columns if column.name not in frame]:
                raise DataError(f"The new rows lack the covariate {lacking[0]!r}.")
            columns, index = [own.with_values(encoded(own, frame[own.name])) for own in columns], frame.index
        if not (route and columns and len(index)):
            value, (low, high) = self.average.value, self.average.interval
            return pd.DataFrame(
                {"effect": np.nan if value is None else value, "low": low, "high": high}, index
            )
        found = self._conditional(route, columns)
        lows, highs = found.interval(self.average.level)
        table = pd.DataFrame({"effect": found.values, "low": lows, "high": highs}, index)
        is_chance = np.isin(self.analysis.router.cases(route)[1].values, (0, 1)).all()
        return table.clip(-1 / self.contrast.span, 1 / self.contrast.span) if is_chance else table

    def curve(self) -> "pd.DataFrame | None":
        import pandas as pd

        contrast, level = self.contrast, self.average.level
        column = self.analysis.sample.column(contrast.treatment)
        if column.kind != "numeric":
            return None
        if route := self._adjusted:
            with one_blas_thread():
                curve = self.analysis.router.dose_response(route).curve()
            if (outcome := self.analysis.router.cases(route)[1]).is_flipped:
                curve = curve._replace(values=1 - curve.values, replicates=1 - curve.replicates)
            ends = np.array([curve.values, *curve.interval(level), *curve.band(level)])
            if np.isin(outcome.values, (0, 1)).all():
                ends = ends.clip(0, 1)
            doses = curve.doses
        elif self.analysis.strategy.name in ("front door", "formula"):
            least, most = np.quantile(column.values, [0.025, 0.975]).tolist()
            doses = np.linspace(least, most, _DOSES)
            ends = np.array([self._at(dose) for dose in doses.tolist()]).T
        else:
            return None
        names = ("value", "low", "high", "band_low", "band_high")
        return pd.DataFrame({"dose": doses, **dict(zip(names, ends, strict=True))})

    def embeddings(self) -> dict[Any, "Embedding"]:
        contrast, (fit, took) = self.contrast, self._distributions
        categories = self.analysis.study.columns[contrast.treatment].categories
        arms = (contrast.start.code, contrast.end.code)
        return {categories[arm]: fit.under(arm, took=took).embedding(contrast.outcome) for arm in arms}

    def quantiles(self, shares: Sequence[float]) -> "pd.DataFrame":
        import pandas as pd

        (fit, took), rows = self._distributions, []
        with one_blas_thread():
            sides = [fit.under(end.code, took=took) for end in (self.contrast.start, self.contrast.end)]
            for share in shares:
                start, end = (side.quantile(share) for side in sides)
                change = end.combined("-", start)
                rows.append(
                    (share, start.value, end.value, change.value, *change.interval(self.average.level))
                )
        return pd.DataFrame(rows, columns=["quantile", "from", "to", "effect", "low", "high"])

    def test(self) -> "TestResult":
        fit, took = self._distributions
        if took is not None:
            raise OptionError('The test of equal distributions is for population="all".')
        with one_blas_thread():
            return fit.test((self.contrast.start.code, self.contrast.end.code))

    @cached_property
    def _adjusted(self) -> Route | None:
        return self.analysis.route(self.contrast) if self.analysis.strategy.name == "adjustment" else None

    @cached_property
    def _distributions(self) -> tuple["Distributions", int | None]:
        from whyso.inference.effects.distributions import Distributions

        route, sample = self._adjusted, self.analysis.sample
        if route is None or sample.column(route.treatment).kind == "numeric":
            raise OptionError("Distributions need adjustment, and a binary or categorical treatment.")
        if sample.column(self.contrast.outcome).kind == "binary" or self.contrast.event is not None:
            raise OptionError("The outcome is an event, so its chance is its whole distribution.")
        if self.average.value is None:
            raise DataError("Without overlap, the rows do not show the outcome under each treatment.")
        fit = self.analysis.router.adjustment(route)
        return sample.once((Distributions,), lambda run: Distributions.fit(fit, run)), route.took

    def _conditional(self, route: Route, columns: Sequence[Column]) -> Individual:
        router, start, end = self.analysis.router, self.contrast.start.code, self.contrast.end.code
        with Run(router.study.jobs) as run:
            if router.study.columns[route.treatment].kind == "numeric":
                values, errors = router.dose_response(route).individual(end, start, run, columns)
            else:
                values, errors = supported_individual(router.adjustment(route), end, start, columns)
        return Individual(
            values * router.cases(route)[1].sign / self.contrast.span, errors / self.contrast.span
        )

    def _at(self, dose: float) -> tuple[float, ...]:
        """The value, its interval, and Bonferroni's band."""
        text = self.contrast.term(self.contrast.setting(Value(dose, spell_number(dose))))
        found = self.analysis.ask(text)
        value, (low, high) = found.value or 0.0, found.interval
        tail = (1 - found.level) / 2
        stretch = ndtri(tail / _DOSES) / ndtri(tail)
        return value, low, high, value + stretch * (low - value), value + stretch * (high - value)
