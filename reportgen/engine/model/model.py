"""One model of the config, bound to its rows and checked against them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.errors import InputError, Problem
from reportgen.core.families import ZeroPart
from reportgen.engine.families import FAMILIES, Family
from reportgen.engine.families.advice import families_for
from reportgen.engine.families.base import Violation
from reportgen.engine.families.ordinal import Ordinal
from reportgen.engine.model.censored import (
    FIX_FOR_ZEROS,
    censoring_violations,
    has_mixed_sets,
    lack_of_events,
)
from reportgen.engine.model.frequencies import expanded, source_rows
from reportgen.engine.model.kept_gaps import gap_problems
from reportgen.engine.model.orders import orders_of
from reportgen.engine.model.proportions import with_trials
from reportgen.engine.model.ranks import rank_problems
from reportgen.engine.model.row_order import canonical_order, tie_breakers
from reportgen.engine.model.subjects import Subjects, subject_column
from reportgen.engine.model.ties import Ties
from reportgen.inputs.attachments.ancestry import on_tree
from reportgen.inputs.attachments.newick import Tree
from reportgen.inputs.config import Config, ModelSpec
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import Design, FormulaError, Response, build_design
from reportgen.inputs.formula.orders import NO_ORDERS, Orders

PART_OF_KEY = {"formula": "m", "zero_inflation": "z", "hurdle": "z", "dispersion": "d"}


@dataclass(frozen=True)
class Model:
    """`frame` is in canonical order, and its unique index holds the source's row numbers, plus a
    fraction for the further units of a row under `frequencies`. `designs` is keyed "m" for the
    mean, and "z" and "d" where there is a zero or a dispersion formula."""

    name: str
    spec: ModelSpec
    frame: pd.DataFrame
    response: Response
    designs: Mapping[str, Design]
    dot_columns: Sequence[str]
    tree: Tree | None = None
    orders: Orders = NO_ORDERS
    derived: Mapping[str, str] = field(default_factory=dict)
    subject_column: pd.Series | None = None

    @cached_property
    def subjects(self) -> Subjects:
        """The rows, unless several of them follow one subject to its events."""
        column = self.subject_column
        return Subjects.of(
            self.designs["m"], None if column is None else column.loc[self.frame.index]
        )

    @cached_property
    def ties(self) -> Ties:
        sizes = np.broadcast_to(self.trials, len(self.frame))
        formulas = [*self.spec.formulas().values()]
        return Ties(self.frame, self.designs, formulas, self.derived, sizes, self.spec.held or ())

    @property
    def family(self) -> Family:
        if categories := self.response.categories:
            return Ordinal(str(self.spec.link), len(categories))
        family = FAMILIES[self.spec.family]
        return family.with_censoring() if self.response.censoring else family

    @property
    def is_survival(self) -> bool:
        """Whether its response is censored or its sets are matched, as in R's survival package."""
        return self.family.censored or self.family.spec.baseline

    @property
    def has_event_times(self) -> bool:
        """Whether a censored response is a time to an event, and not a measurement with a limit."""
        censoring = self.response.censoring
        if censoring is None or censoring.type == "left" or self.family.support != (0, np.inf):
            return False
        only_timed = self.family.spec.censoring == "must" or censoring.type in ("right", "counting")
        return only_timed or not censoring.exact.any() or bool(np.isinf(censoring.upper).any())

    @property
    def zero_part(self) -> ZeroPart | None:
        if self.spec.zero_inflation:
            return "inflation"
        return "hurdle" if self.spec.hurdle else "truncated" if self.spec.truncated else None

    @property
    def at_point_mass(self) -> Array:
        """The rows of a continuous response whose likelihood is a probability, not a density."""
        hurdle = (0.0,) if self.spec.hurdle and not self.family.counts else ()
        return np.isin(self.response.values, (*self.family.point_masses, *hurdle))

    @property
    def restricted(self) -> bool:
        """Whether it is fitted by REML."""
        smooth = any(design.smooths for design in self.designs.values())
        return self.spec.estimation == "reml" or (smooth and self.spec.estimation is None)

    @property
    def trials(self) -> Array:
        return np.ones(1) if self.response.trials is None else self.response.trials

    @property
    def source_rows(self) -> pd.Index:
        """Each row's number in the source. Under `frequencies` they repeat."""
        return source_rows(self.frame.index)

    @property
    def weights(self) -> Array:
        """What divides each row's variance: (n,), or (1,) if nothing does."""
        if self.spec.weights is None or self.family.has_trials:
            return np.ones(1)
        return np.asarray(self.frame[self.spec.weights], dtype=float)

    @property
    def weights_offset(self) -> Array:
        """What the weights add to the dispersion's predictor."""
        return (self.family.weight_power or 0) * np.log(self.weights)


def rows_of(spec: ModelSpec, dataset: Dataset) -> tuple[pd.DataFrame, list[str]]:
    """A model's frame, and the columns that a dot in its formulas stands for."""
    formulas = spec.formulas()
    used = {variable for formula in formulas.values() for variable in formula.variables}
    if any(formula.has_dot for formula in formulas.values()):
        used.update(set(dataset.dot_columns) - {spec.frequencies})
    main = formulas["formula"]
    predictors = used.union(filter(None, [spec.weights]))
    groupings = [columns for formula in formulas.values() for columns in formula.groupings]
    factors = {name for formula in formulas.values() for name in formula.factor_variables}
    frame, response = dataset.frame, main.response_variables
    if spec.frequencies:
        frame = expanded(frame, frame[spec.frequencies])
    elif spare := tie_breakers(frame, dataset.others):
        wider = frame.join(dataset.others[spare])
        frame = frame.loc[canonical_order(wider, response, predictors, groupings, factors).index]
    frame = canonical_order(frame, response, predictors, groupings, factors, spec.frequencies)
    apart = (*main.response_variables, spec.weights, spec.frequencies)
    return frame, [column for column in dataset.dot_columns if column not in apart]


def build_model(
    name: str, spec: ModelSpec, config: Config, dataset: Dataset, tree: Tree | None = None
) -> Model:
    """`tree` is the one that the spec names, for its phylo() terms."""
    if gaps := list(gap_problems(name, spec, config, dataset)):
        raise InputError(*gaps)
    frame, others = rows_of(spec, dataset)
    designs, problems, family = {}, [], FAMILIES[spec.family]
    orders = orders_of(config, dataset)
    for key, formula in spec.formulas().items():
        try:
            design = build_design(
                formula,
                frame,
                config.labels,
                others,
                ordered=family.ordered,
                baseline=family.spec.baseline,
                orders=orders,
            )
            designs[PART_OF_KEY[key]] = with_response_read(design, spec, frame)
        except FormulaError as error:
            problems.append(problem_of(error, config.place("models", name, key), dataset))
    if tree:
        designs = {part: _related(design, tree, dataset, frame) for part, design in designs.items()}
    if "m" in designs and (response := designs["m"].response):
        derived = config.data.derived if config.data else {}
        model = Model(name, spec, frame, response, designs, others, tree, orders, derived)
        if response.censoring and model.has_event_times and not spec.frequencies:
            subjects = subject_column(response.censoring, frame, dataset, config)
            model = replace(model, subject_column=subjects)
        unsuited = list(response_problems(model, config, dataset))
        problems += unsuited or _estimation_problems(model, config, dataset)
    for column in (column for column in spec.cluster_columns if frame[column].nunique() < 2):
        message = f"The cluster column '{column}' has one value only, so none can be left out."
        fix = "Name a column of independent units, or remove `cluster`."
        problems.append(Problem(message, config.place("models", name, "cluster"), fix))
    if problems:
        raise InputError(*problems)
    return model


def problem_of(error: FormulaError, place: str, dataset: Dataset) -> Problem:
    """`place` is the formula's, in the config."""
    if len(error.rows):
        place = f"{dataset.place(sorted(np.array(error.rows).tolist()))} ({place})"
    return Problem(error.message, place, error.fix)


def _related(design: Design, tree: Tree, dataset: Dataset, frame: pd.DataFrame) -> Design:
    rows = frame.index.to_numpy()
    terms = (on_tree(t, tree, dataset, rows) if t.kind == "phylo" else t for t in design.processes)
    return replace(design, processes=tuple(terms))


def with_response_read(design: Design, spec: ModelSpec, frame: pd.DataFrame) -> Design:
    """The design, with its response as the model's family understands it."""
    if design.response and spec.weights and FAMILIES[spec.family].has_trials:
        return replace(design, response=with_trials(design.response, frame[spec.weights]))
    return design


def response_problems(model: Model, config: Config, dataset: Dataset) -> Iterator[Problem]:
    """What keeps the family from describing the response."""
    response, spec, family = model.response, model.spec, model.family
    place = config.place("models", model.name, "family")
    if not family.has_trials and (response.trials is not None or _is_text(response)):
        kind = "successes and failures" if response.trials is not None else "two categories"
        yield Problem(
            f"The response '{response.name}' holds {kind}, which {spec.family} cannot describe.",
            place,
            "Use `family: binomial`.",
        )
        return
    for rows, what, fix in _violations(model):
        if rows.any():
            numbers, kind = model.frame.index[rows], "truncated " * bool(spec.truncated)
            first = response.values[rows][numbers.argmin()]
            yield Problem(
                f"The response '{response.name}' has {what} (the first is {first:g}), which the "
                f"{kind}{spec.family} family of model '{model.name}' cannot describe.",
                dataset.place(sorted(numbers)),
                fix,
            )
            return


def _estimation_problems(model: Model, config: Config, dataset: Dataset) -> Iterator[Problem]:
    response, spec, family = model.response, model.spec, model.family
    place = config.place("models", model.name, "family")
    if family.ordered:
        formula = spec.formulas()["formula"]
        yield from rank_problems(model.designs["m"], formula, config, dataset, place)
    if response.censoring and (lack := lack_of_events(response.censoring)):
        fix = "Check how the status is coded, and the filter."
        yield Problem(f"The response '{response.name}' has {lack}.", place, fix)
    if (
        family.spec.baseline
        and family.counts
        and not has_mixed_sets(model.designs["m"], response.values)
    ):
        fix = "Check that strata() names the matched sets, and the filter."
        yield Problem("No matched set has both a case and a control.", place, fix)
    if spec.hurdle and not family.counts:
        positive = response.values > 0
        if positive.sum() <= np.linalg.matrix_rank(model.designs["m"].matrix[positive]):
            yield Problem(
                f"The response '{response.name}' is positive in only {positive.sum():,} of its "
                "rows, too few to estimate the mean's coefficients and a dispersion.",
                place,
                "Remove terms, or model only whether it is positive, with `family: binomial`.",
            )
    if family.has_trials and model.trials.max() == 1 and (model.zero_part or family.simpler):
        yield Problem(
            "With one trial a row, neither extra zeros nor extra variation can be estimated.",
            place,
            "Use `family: binomial` with no zero part, and a random term for any clustering.",
        )


def _violations(model: Model) -> Iterator[Violation]:
    """The family's own, as the zero part changes them, with the families that would do instead."""
    y, family = model.response.values, model.family
    if model.response.censoring:
        yield from censoring_violations(model.response, family)
        for rows, what, fix in family.violations(y, model.trials):
            yield Violation(rows, what, fix or (FIX_FOR_ZEROS if np.all(y[rows] == 0) else ""))
        return
    for rows, what, fix in family.violations(y, model.trials):
        if model.spec.hurdle and not family.counts:
            rows = rows & (y != 0)
        measured = y.max() <= 1 and model.response.trials is None
        if rows.any() and (measured or not family.has_trials):
            fix = f"{fix} {families_for(y, model.response.name, family)}".strip()
        yield Violation(rows, what, fix)
    if model.spec.truncated:
        fix = "Remove `truncated`. To model the zeros apart, use `hurdle: ~ 1`."
        yield Violation(y == 0, "zeros", fix)


def _is_text(response: Response) -> bool:
    return response.event not in (None, "TRUE")
