"""One model of a finished analysis, as the Python interface shows it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reportgen.analysis.summaries.new_frame import NewFrame
from reportgen.analysis.summaries.predict import Clusters, IntervalKind, prediction_table
from reportgen.analysis.summaries.rows import cluster_effects, fitted_rows
from reportgen.checks.replication.frozen_parameters import FrozenParameters
from reportgen.core.errors import InputError, Problem
from reportgen.core.parallel import Workers, one_blas_thread
from reportgen.core.results import ModelResult, Results, Verdict
from reportgen.core.results.charts import Figure, Table
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.inference.coefficients import gradients_by_term
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import Intervals
from reportgen.inputs.config.suggest import quote, suggest
from reportgen.report.render.tables import model_tables

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, repr=False, eq=False)
class ModelReport:
    """A model's tables, figures and predictions. Each table is a new DataFrame.

    Results hold plain data alone, so what needs the fit itself repeats it, once. That gives the
    same fit, at the cost of one of the many that the checks made.
    """

    name: str
    _results: Results
    _study: Study

    @property
    def verdict(self) -> Verdict:
        return self._result.verdict

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.table("coefficients")

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the coefficients, as their `std_error` has it. Those of the zero part and of the
        dispersion are named as in `zero~x`."""
        intervals, gradients = Intervals(self._fitted), gradients_by_term(self._fitted)
        known = [
            c for c in self._result.coefficients if c.std_error and (c.part, c.term) in gradients
        ]
        names = [c.term if c.part in ("mean", "threshold") else f"{c.part}~{c.term}" for c in known]
        with one_blas_thread():
            covariance = intervals.wald_covariance
        rows = np.reshape([gradients[c.part, c.term] for c in known], (-1, len(covariance)))
        return pd.DataFrame(rows @ covariance @ rows.T, names, names)

    @property
    def term_tests(self) -> pd.DataFrame:
        return self.table("term_tests")

    @property
    def marginal_means(self) -> pd.DataFrame:
        return self.table("marginal_means")

    @property
    def contrasts(self) -> pd.DataFrame:
        return self.table("contrasts")

    @property
    def rows(self) -> pd.DataFrame:
        """Each row's observed and fitted value and residual, in the source's order."""
        return fitted_rows(self._fitted, self._study.dataset.of(self.name).ids)

    @property
    def cluster_effects(self) -> pd.DataFrame:
        """Each cluster's effects. Levels are named only under `report.identifiers: show`."""
        return cluster_effects(self._fitted, self._study.config)

    @property
    def has_fit(self) -> bool:
        """False for a model that failed, or was fitted elsewhere and supplied as replicates."""
        if self.name in self._study.frozen:
            return self._result.replicates is not None
        return isinstance(self._study.models.get(self.name), Model) and bool(self._result.converged)

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return list(dict.fromkeys(table.id for table in self._tables() if table.rows))

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes."""
        return list(self._figures())

    def table(self, name: str) -> pd.DataFrame:
        """The rows of the file tables/MODEL-NAME.csv."""
        if (table := next((t for t in self._tables() if t.id == name), None)) is None:
            raise self._lacks("table", name, self.tables)
        frame = pd.DataFrame(list(table.rows))
        # A column with no value at all would otherwise hold None, where the others have NaN.
        return frame.astype({column: float for column in frame if frame[column].isna().all()})

    def figure(self, name: str) -> "matplotlib.figure.Figure":
        """The figure of the file figures/MODEL-NAME.svg, on ordinary Axes that may be changed."""
        from reportgen.report.render.drawing.editable import to_matplotlib  # slow to import

        if name not in (figures := self._figures()):
            raise self._lacks("figure", name, list(figures))
        return to_matplotlib(figures[name])

    def predict(
        self,
        new: pd.DataFrame,
        *,
        clusters: Clusters = "known",
        interval: IntervalKind = "confidence",
        horizon: float | None = None,
    ) -> pd.DataFrame:
        """The expected response in each of the `new` rows, with a 95% interval.

        Args:
            new: Has the model's predictors and offsets, and perhaps its groupings.
            clusters: With "known", a cluster that the fit has seen keeps its own effects, and any
                other is averaged over. "new" averages in every row, and "typical" sets the
                effects to zero. A frozen model knows no cluster.
            interval: "confidence" is for the mean, and "prediction" for one new observation.
            horizon: A model of event times needs it, and gives the risk of an event by then.

        Returns:
            `estimate`, `lower` and `upper`, on the index of `new`. For a mixed model, `cluster`
            says how each row was treated.

        Raises:
            InputError: A column is missing, or holds a level that the model has not seen.
        """
        data, frozen = self._study.config.data, self._study.frozen.get(self.name)
        source = frozen or self._estimates
        frame = NewFrame(new, self._study.dataset.of(self.name), data.derived if data else {})
        with one_blas_thread():
            return prediction_table(source, frame, clusters, interval, horizon).set_axis(new.index)

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.verdict}>"

    @property
    def _result(self) -> ModelResult:
        return self._results.models[self.name]

    @cached_property
    def _fitted(self) -> Fitted:
        if not self.has_fit:
            why = self._result.error or "It was fitted elsewhere."
            raise InputError(Problem(f"Model {quote(self.name)} has no fit here. {why}"))
        with one_blas_thread():
            if isinstance(model := self._study.models.get(self.name), Model):
                return fit_model(model)
            return FrozenParameters(self._study.frozen[self.name]).fitted()

    @cached_property
    def _estimates(self) -> Estimates:
        plain = Estimates(Intervals(self._fitted))
        with one_blas_thread():
            robust = plain.leads_with_robust
            return Estimates.of(self._study, self._fitted, Workers(1)) if robust else plain

    def _tables(self) -> Iterator[Table]:
        yield from model_tables(self._result)
        yield from self._result.frozen.tables if self._result.frozen else ()
        yield from self._result.risk.tables if self._result.risk else ()
        yield from (table for finding in self._result.checks.values() for table in finding.tables)

    def _figures(self) -> dict[str, Figure]:
        headlines = (
            headline for headline in self._results.headlines if headline.model == self.name
        )
        questions = (each for each in self._results.questions if each.model == self.name)
        owners = (
            self._result,
            *self._result.checks.values(),
            *headlines,
            *questions,
            self._result.risk,
        )
        figures: dict[str, Figure] = {}
        for figure in (figure for owner in owners if owner for figure in owner.figures):
            copies = sum(other.id == figure.id for other in figures.values())
            figures[figure.id + f"-{copies + 1}" * bool(copies)] = figure
        return figures

    def _lacks(self, kind: str, name: str, choices: list[str]) -> InputError:
        fix = suggest(str(name), choices, f"{kind}s") if choices else ""
        return InputError(
            Problem(f"Model {quote(self.name)} has no {kind} {quote(name)}.", fix=fix)
        )
