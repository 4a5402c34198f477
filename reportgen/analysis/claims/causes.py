"""The usual reasons for a number to differ, each as a change to the analysis.

reference {levels}: other reference levels, by column.
reversed {column}: a number with two values, coded the other way round, as are its products.
other_event {event}: the response's other outcome.
other_sign {part}: one part's coefficients with the opposite sign.
hazard_ratios: those of a model of times, in the place of its time ratios.
breslow: Breslow's rule for tied events, in the place of Efron's.
estimation {estimation}, quadrature {points}, family {family}: another fit.
intervals {method}, aicc: another way to report the same fit.
undropped: n counts rows that the fit leaves out.
"""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product

import pandas as pd

from reportgen.analysis.claims.conventions import OTHER_METHODS, Conventions, by_key
from reportgen.analysis.claims.matching import Reanalysis, SourceStatement
from reportgen.core.parallel import Workers
from reportgen.core.results import Note, Part
from reportgen.engine.families.advice import alternatives_to
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.fitting.estimate import estimate
from reportgen.engine.fitting.integration import rules_for
from reportgen.engine.fitting.partial.cox import CoxLikelihood
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.engine.model.update import Update, update_model
from reportgen.inference.changes import partners
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import Intervals
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import factor_codes

_MOST_REFERENCES = 24
_SPREADS = {"std_error", "lower", "upper", "p_value"}


@dataclass(frozen=True)
class AnalysisChange:
    """`apply` may raise FitError or InputError. `forms` is how many sets of numbers it offers.
    `counts` is how many other numbers of rows would have suited it or its like."""

    note: Note
    apply: Callable[[], Reanalysis]
    forms: int = 1
    counts: float = 1


@dataclass(frozen=True)
class Refitter:
    study: Study
    workers: Workers

    def __call__(
        self,
        analysis: Reanalysis,
        dataset: Dataset | None = None,
        other_event: bool = False,
        **keys: object,
    ) -> Reanalysis:
        """With other rows or model `keys`, and otherwise by the same integrator."""
        assert analysis.fit is not None
        dataset = dataset or analysis.dataset
        update = Update.setting(**{"quadrature": analysis.fit.fitted.structure.points, **keys})
        model = update_model(self.study, analysis.model, update, dataset=dataset)
        other_event = other_event or analysis.other_event
        fitted = fit_model(_of_other_event(model) if other_event else model)
        fitted = _by_breslow(fitted) if analysis.breslow else fitted
        fit = Conventions.of(
            fitted, partial(Estimates.of, self.study, fitted, self.workers, search=False)
        )
        return replace(analysis, model=model, dataset=dataset, fit=fit, other_event=other_event)


def _by_breslow(fitted: Fitted) -> Fitted:
    likelihood = fitted.structure.likelihood
    assert isinstance(likelihood, CoxLikelihood)
    structure = replace(fitted.structure, likelihood=replace(likelihood, efron=False))
    return Fitted(fitted.model, structure, estimate(structure, fitted.responses, fitted.fit))


def _with_hazard_ratios(analysis: Reanalysis) -> Reanalysis:
    """Only the report's and Wald's intervals are known on that scale."""
    assert analysis.fit is not None
    ratios = [
        replace(
            c,
            estimate=r.estimate,
            std_error=r.std_error,
            lower=r.interval.lower,
            upper=r.interval.upper,
            ratio_kind="hazard",
        )
        for c in Estimates(Intervals(analysis.fit.fitted)).coefficients
        if (r := c.log_hazard_ratio)
    ]
    fit = replace(analysis.fit, coefficients=by_key(ratios), _known={})
    return replace(analysis, fit=fit, methods=("reported", "wald"))


def _of_other_event(model: Model) -> Model:
    response = replace(model.response, values=model.trials - model.response.values)
    designs = {**model.designs, "m": replace(model.designs["m"], response=response)}
    return replace(model, response=response, designs=designs)


def recodings(
    analysis: Reanalysis, differing: Sequence[SourceStatement], refit: Refitter
) -> Iterator[AnalysisChange]:
    """These give the same fit, with other coefficients."""
    model, terms = analysis.model, [s.term for s in differing if s.term]
    if not terms:
        return
    for levels in islice(_reference_choices(analysis, differing), _MOST_REFERENCES):
        note = Note("reference", {"levels": levels})
        yield AnalysisChange(note, partial(_with_references, analysis, levels, refit))
    ties = model.ties
    named = ties.free(v.column for t in terms for v in t.variables if v.column and not v.levels)
    every = ties.free(v.column for t in terms for v in t.variables if v.column)
    plain = {column for design in model.designs.values() for column in design.numerics}
    crossed = (other for column in every for other in partners(model, column) if other in plain)
    for column in dict.fromkeys([*named, *crossed]):
        values = analysis.dataset.frame[column]
        if values.dtype.kind == "f" and values.nunique() == 2 and ties.can_move([column]):
            note = Note("reversed", {"column": column})
            yield AnalysisChange(note, partial(_with_swapped, analysis, column, refit))
    if model.family.has_trials and not model.zero_part and not analysis.other_event:
        note = Note("other_event", {"event": model.response.event})
        yield AnalysisChange(note, partial(refit, analysis, other_event=True))
    if (
        analysis.fit
        and any(c.ratio_kind == "time" for c in analysis.fit.coefficients.values())
        and model.family.spec.proportional_hazards
    ):
        yield AnalysisChange(Note("hazard_ratios"), partial(_with_hazard_ratios, analysis))
    parts: Iterator[Part] = (term.part for term in terms)
    for part in dict.fromkeys(parts):
        has_two_signs = part in ("zero", "dispersion") or (part == "mean" and model.family.ordered)
        if has_two_signs and part not in analysis.negated:
            negated = partial(replace, analysis, negated=(*analysis.negated, part))
            yield AnalysisChange(Note("other_sign", {"part": part}), negated)


def _reference_choices(
    analysis: Reanalysis, differing: Sequence[SourceStatement]
) -> Iterator[dict[str, str]]:
    """The likeliest first: levels that the source's table leaves out, and then the last level of
    every factor, which is the default of SAS and SPSS."""
    variables = [v for s in differing if s.term for v in s.term.variables if v.levels]
    frame, designs = analysis.model.frame, analysis.model.designs.values()
    columns = dict.fromkeys(
        name for design in designs for name in design.reference_levels if name in frame
    )
    others = {c: factor_codes(frame[c])[1][1:] for c in columns if c not in analysis.references}
    claimed = {(v.column, v.level) for v in variables}
    unlisted = {
        column: [level for level in others[column] if (column, level) not in claimed]
        for column in dict.fromkeys(v.column for v in variables if v.level == v.levels[0])
        if column in others
    }
    joint = islice(product(*unlisted.values()), _MOST_REFERENCES)
    choices = [dict(zip(unlisted, levels, strict=True)) for levels in joint]
    singles = [(column, level) for column, levels in others.items() for level in levels]
    named = {v.column for v in variables}
    singles.sort(key=lambda pair: (pair[0] not in named, pair in claimed, len(others[pair[0]])))
    last = {column: levels[-1] for column, levels in others.items()}
    choices += [dict([pair]) for pair in singles[: _MOST_REFERENCES // 2]]
    choices += [last, *(dict([pair]) for pair in singles[_MOST_REFERENCES // 2 :])]
    return map(dict, dict.fromkeys(tuple(choice.items()) for choice in choices if choice))


def _with_references(
    analysis: Reanalysis, levels: Mapping[str, str], refit: Refitter
) -> Reanalysis:
    columns = {}
    for column, level in levels.items():
        codes, names = factor_codes(analysis.dataset.frame[column])
        order = list(dict.fromkeys([level, *names]))
        columns[column] = pd.Categorical.from_codes(codes, pd.Index(names)).set_categories(order)
    changed = refit(analysis, with_columns(analysis, columns))
    return replace(changed, references={**analysis.references, **levels})


def _with_swapped(analysis: Reanalysis, column: str, refit: Refitter) -> Reanalysis:
    values = analysis.dataset.frame[column]
    swapped = with_columns(analysis, {column: values.min() + values.max() - values})
    frame = analysis.model.ties.completed(swapped.frame, [column])
    return with_origins_moved(analysis, replace(swapped, frame=frame), [column], refit)


def with_origins_moved(
    analysis: Reanalysis, dataset: Dataset, columns: Sequence[str], refit: Refitter
) -> Reanalysis:
    return replace(refit(analysis, dataset), shifted=(*analysis.shifted, *columns))


def with_columns(analysis: Reanalysis, columns: Mapping[str, object]) -> Dataset:
    return replace(analysis.dataset, frame=analysis.dataset.frame.assign(**columns))


def other_fits(analysis: Reanalysis, refit: Refitter) -> Iterator[AnalysisChange]:
    assert analysis.fit is not None
    model, structure = analysis.model, analysis.fit.fitted.structure
    if structure.random or "d" in model.designs:
        other = "ml" if model.restricted else "reml"
        note = Note("estimation", {"estimation": other})
        yield AnalysisChange(note, partial(refit, analysis, estimation=other))
    if model.family.spec.baseline and model.family.censored and not analysis.breslow:
        yield AnalysisChange(Note("breslow"), partial(refit, replace(analysis, breslow=True)))
    rules = rules_for(structure)
    if points := 1 if structure.points > 1 else rules[-1].points if rules else None:
        note = Note("quadrature", {"points": points})
        yield AnalysisChange(note, partial(refit, analysis, quadrature=points))
    if model.family.counts and (family := alternatives_to(model.family).other_variance):
        yield AnalysisChange(
            Note("family", {"family": family}), partial(refit, analysis, family=family)
        )


def other_reports(
    analysis: Reanalysis, differing: Sequence[SourceStatement], near: Container[SourceStatement]
) -> Iterator[AnalysisChange]:
    """These need no new fit. The statements that are `near` differ slightly at most."""
    assert analysis.fit is not None
    quantities = {statement.quantity for statement in differing}
    # A profile or a jackknife is slow, and cannot mend an interval round the wrong estimate.
    moved = {(s.part, s.typed) for s in differing if s.quantity not in _SPREADS and s not in near}
    spreads = {s.quantity for s in differing if (s.part, s.typed) not in moved} & _SPREADS
    for kind, methods in OTHER_METHODS.items():
        useful = spreads - {"std_error"} if kind == "profile" else spreads
        possible = kind != "quasi" or analysis.fit.has_quasi
        if useful and possible and methods[0] not in analysis.methods:
            added = partial(replace, analysis, methods=(*analysis.methods, *methods))
            yield AnalysisChange(Note("intervals", {"method": kind}), added, forms=len(methods))
    if "aic" in quantities:
        yield AnalysisChange(Note("aicc"), partial(replace, analysis, corrected=True))
    if "n" in quantities and analysis.dataset.summary.dropped:
        yield AnalysisChange(
            Note("undropped"), partial(replace, analysis, undropped=True), counts=2
        )
