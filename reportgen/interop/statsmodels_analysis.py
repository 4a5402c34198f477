"""A report on a model that the user has already fitted with statsmodels."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from reportgen.api import Report, analyse
from reportgen.arrays import Array
from reportgen.data import load_config_with_columns, load_dataset
from reportgen.errors import FitError, InputError
from reportgen.fitting import fit_model
from reportgen.fitting.fitted import Fitted
from reportgen.inference.variances import constant_dispersion
from reportgen.interop.foreign_fit import ForeignFit, read_fit, refusal
from reportgen.interop.foreign_table import Table, column_names, translated
from reportgen.model import Model
from reportgen.model.study import prepare
from reportgen.verification.likelihoods import quietly, tolerance

# An alpha that was estimated elsewhere and rounded loses about this much log-likelihood at most.
_ROUNDED_ALPHA = 0.05
_READING = {"letter_case": "keep"}  # as statsmodels did


def diagnose(
    result: Any,
    *,
    data: pd.DataFrame | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Report:
    """Check a fitted statsmodels OLS, GLM, binary or count model.

    `options` are a config's keys, such as `title`, `replicates` and `checks`. `data` has the
    model's rows, with further columns for checks to name. The model is fitted again here. Where
    that fit departs from yours, a warning and the report's notes say how. Raises InputError for a
    model that cannot be represented.
    """
    for key in options.keys() & {"models", "by"}:
        raise refusal(f"`{key}` does not apply to a fitted model.", "Use reportgen.analyse.")
    for key in ("checks", "labels"):
        if not isinstance(options.get(key, {}), Mapping):
            raise refusal(f"`{key}` must be a dict, as in a config.")
    with quietly():
        theirs = read_fit(result)
        table = Table(result.model, data)
        definition, model, originals = _restate(result.model, theirs, table)
        departures = list(_departures(result, theirs, _refit(model)))
    for departure in departures:
        warnings.warn(departure, stacklevel=2)
    origin = f"The model was given as a statsmodels {type(result.model).__name__} fit."
    notes = [origin, *(f"**{text}**" for text in departures), options.get("notes")]
    config = {
        **options,
        "data": _READING,
        "notes": "\n\n".join(str(note) for note in notes if note),
        "labels": {**table.labels, **options.get("labels", {})},
        "checks": _checks(originals, options.get("checks", {})),
        "models": {_model_name(theirs): definition},
    }
    return analyse(config, table.frame, jobs=jobs, scheduler=scheduler)


def _checks(originals: Mapping[str, list[str]], given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's checks, with the original predictors added to the columns that each looks at."""
    checks = dict(given)
    for name, columns in originals.items():
        options = {} if checks.get(name) in (None, True) else checks[name]
        if columns and isinstance(options, Mapping):
            named = options.get("columns", ())
            named = [named] if isinstance(named, str) else named
            checks[name] = {**options, "columns": list(dict.fromkeys([*columns, *named]))}
    return checks


def _model_name(theirs: ForeignFit) -> str:
    prefix = {None: "", "hurdle": "hurdle_", "zero_inflation": "zero_inflated_"}[theirs.zero_part]
    return prefix + theirs.family


def _restate(
    source: Any, theirs: ForeignFit, table: Table
) -> tuple[dict[str, str], Model, dict[str, list[str]]]:
    """The model in our terms: by its formula if that gives exactly the user's columns, and
    otherwise column by column, with the original predictors handed to the checks."""
    formula = getattr(source, "formula", None)
    formula = formula if isinstance(formula, str) else ""
    numbers, categories = table.predictors(formula)
    offsets = list(table.offsets(source))
    inflation = {}
    if theirs.zero_part == "zero_inflation":
        names = column_names(source.model_infl)
        names = (
            [f"inflate_{n}" for n in names] if source.model_infl.data.row_labels is None else names
        )
        inflation[theirs.zero_part] = f"~ {table.terms(source.exog_infl, names)}"

    def attempt(terms: str, fresh: bool = False) -> tuple[dict[str, str], Model]:
        right = " + ".join([terms, *offsets])
        definition = {
            "formula": f"{table.response(source, theirs, fresh)} ~ {right}",
            "family": theirs.family,
            "link": theirs.link,
            **({"hurdle": f"~ {terms}"} if theirs.zero_part == "hurdle" else inflation),
        }
        return definition, _bound(definition, table.frame)

    # The user's table is tried untouched first, so that `verify` can be given the same one.
    for retyped in ([], categories) if formula else ():
        table.keep_as_categories(retyped)
        with suppress(InputError):
            definition, model = attempt(translated(formula))
            if _same_rows(model, table) and _same_columns(model, source.exog):
                return definition, model, {}
    terms = table.terms(source.exog, column_names(source))
    definition, model = attempt(terms)
    if not _same_rows(model, table):
        definition, model = attempt(terms, fresh=True)
    return definition, model, {"trend": numbers, "categorical": categories}


def _bound(definition: dict[str, str], frame: pd.DataFrame) -> Model:
    config = load_config_with_columns(
        {"data": _READING, "models": {"model": definition}}, frame=frame
    )
    model = prepare(config, load_dataset(config, frame)).models["model"]
    assert isinstance(model, Model)
    return model


def _same_rows(model: Model, table: Table) -> bool:
    return np.array_equal(np.sort(model.frame.index), table.rows + 1)


def _same_columns(model: Model, exog: Array) -> bool:
    """Whether the columns are the same, in any order. Unused levels give theirs empty ones."""
    ours = model.designs["m"].matrix[np.argsort(model.frame.index)]
    unmatched = [column for column in ours.T if column.any()]
    for column in (column for column in exog.T if column.any()):
        margin = 1e-10 * abs(column).max()
        for index, candidate in enumerate(unmatched):
            if abs(candidate - column).max() <= margin:
                del unmatched[index]
                break
        else:
            return False
    return not unmatched


def _refit(model: Model) -> Fitted:
    try:
        return fit_model(model)
    except FitError as error:
        raise refusal(f"reportgen could not repeat this fit. {error}") from None


def _departures(result: Any, theirs: ForeignFit, fitted: Fitted) -> Iterator[str]:
    """Every way in which the report is not about the user's own numbers."""
    ours, yours, what = fitted.fit.log_likelihood, theirs.log_likelihood, "log-likelihood"
    if theirs.zero_part == "hurdle":
        yield (
            "The zero part differs from yours. statsmodels describes zeros by a censored count "
            "model, and this report by a logistic regression on the same terms (log-likelihood "
            f"{ours:.3f} here, {yours:.3f} in yours). The model for positive counts is the same."
        )
        ours, yours = _positive_log_likelihood(fitted), result.results_count.llf
        what = "log-likelihood of the positive counts"
    both = f"{what} {ours:.3f} here, {yours:.3f} in yours"
    gain, margin = ours - yours, tolerance(ours)
    if theirs.fixed_alpha is not None:
        yield _fixed_alpha(theirs.fixed_alpha, fitted, gain)
    elif gain < -margin:
        raise refusal(
            f"reportgen's fit of this model does not reproduce yours ({both}).",
            "Check that your fit converged, and that its fitted means are all possible.",
        )
    elif not gain <= margin:
        yield (
            "Your fit had not reached the maximum of the likelihood. This report describes the "
            f"same model at its maximum, so the estimates differ from yours ({both})."
        )
    if result.cov_type != "nonrobust":
        yield (
            f"Your fit has {result.cov_type} standard errors. This report's come from the "
            "likelihood, and its checks test assumptions that yours may not need."
        )


def _positive_log_likelihood(fitted: Fitted) -> float:
    logits, zero = fitted.predictors.z[0], fitted.model.response.values == 0
    return fitted.fit.log_likelihood + np.logaddexp(0, np.where(zero, -logits, logits)).sum()


def _fixed_alpha(alpha: float, fitted: Fitted, gain: float) -> str:
    size = (constant_dispersion(fitted) or {}).get("value")
    best = 1 / size if size else 0.0
    if not abs(gain) <= _ROUNDED_ALPHA:
        raise refusal(
            f"This GLM fixes the negative binomial's alpha at {alpha:.4g}. reportgen estimates "
            f"alpha, here as {best:.4g}, so its report would be about another model.",
            "Fit statsmodels' NegativeBinomial (smf.negativebinomial), which estimates alpha too.",
        )
    return f"Your fit fixes alpha at {alpha:.4g}. This report estimates it, as {best:.4g}."
