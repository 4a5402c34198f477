"""A report on a model that the user has already fitted with statsmodels."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.app.api import Report, analyse
from reportgen.app.interop.as_fitted import bound_model, reading_options
from reportgen.app.interop.departures import departures
from reportgen.app.interop.foreign_errors import as_code, kept_errors, user_errors_table
from reportgen.app.interop.foreign_fit import ForeignFit, refusal
from reportgen.app.interop.foreign_mixed import random_terms
from reportgen.app.interop.foreign_models import read_fit
from reportgen.app.interop.foreign_table import SourceTable, column_names, translated
from reportgen.app.interop.foreign_terms import ForeignTerm, guesses
from reportgen.app.interop.kept_terms import (
    SAME_COLUMN,
    RightSide,
    equivalents,
    right_side,
    same_span,
)
from reportgen.app.verification.likelihoods import quietly
from reportgen.core.arrays import Array
from reportgen.core.errors import FitError, InputError
from reportgen.engine.families import FAMILIES
from reportgen.engine.fitting import fit_model
from reportgen.engine.fitting.fitted import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model.identifiers import subject_factors
from reportgen.inputs.config.suggest import listing
from reportgen.inputs.data import load_config_with_columns, load_dataset
from reportgen.inputs.data.plan import Plan


def diagnose(
    result: Any,
    *,
    data: pd.DataFrame | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Report:
    """Check a fitted statsmodels linear, mixed, generalised linear, ordinal, count, Cox or
    conditional logistic model.

    The model is fitted again here. Where that fit departs from yours, a warning and the report's
    notes say how.

    Args:
        result: What the model's `fit` returned.
        data: The model's rows, with further columns for checks to name.
        jobs: How many processes to use. By default, one for each core.
        scheduler: The address of a Dask scheduler to use in their place.
        **options: A config's keys, such as `title`, `replicates` and `checks`.

    Raises:
        InputError: The model cannot be represented.
    """
    for key in options.keys() & {"models", "by"}:
        raise refusal(f"`{key}` does not apply to a fitted model.", "Use reportgen.analyse.")
    for key in ("checks", "labels"):
        if not isinstance(options.get(key, {}), Mapping):
            raise refusal(f"`{key}` must be a dict, as in a config.")
    with quietly():
        theirs = read_fit(result)
        table = SourceTable(result.model, data)
        definition, model, theirs, originals = _restate(result, theirs, table)
        differences = list(departures(result, theirs, _refit(model)))
        errors = kept_errors(result, theirs, table)
    checks = _checks(originals, options.get("checks", {}))
    if errors:
        differences.append(errors.statement)
        definition |= errors.keys
        if errors.time and not checks.get("temporal"):
            checks["temporal"] = {"time": errors.time}
    for difference in differences:
        warnings.warn(difference, stacklevel=2)
    origin = f"The model was given as a statsmodels {type(result.model).__name__} fit."
    config = {
        **options,
        "data": reading_options(table.frame, table.rows[theirs.counted]),
        "labels": {**table.labels, **options.get("labels", {})},
        "checks": checks,
        "models": {_model_name(theirs): definition},
    }
    notes = [origin, *theirs.remarks, *_real_values(config, table.frame)]
    notes += [f"**{text}**" for text in differences]
    if errors:
        loaded = load_config_with_columns(config, frame=table.frame)
        subjects = subject_factors(loaded, load_dataset(loaded, table.frame))
        notes.append(user_errors_table(result, subjects))
    notes.append(options.get("notes", ""))
    config["notes"] = "\n\n".join(str(note) for note in notes if note)
    return analyse(config, table.frame, jobs=jobs, scheduler=scheduler)


def _real_values(config: dict[str, Any], frame: pd.DataFrame) -> list[str]:
    """Keeps only the columns in use under `not_missing`, and says what they hold."""
    if not (suspected := config["data"].pop("not_missing", None)):
        return []
    used = Plan(load_config_with_columns(config, frame=frame)).measured_columns(())
    if real := {name: codes for name, codes in suspected.items() if name in used}:
        config["data"]["not_missing"] = real
    return [
        f"Column {as_code(name)} holds {listing(codes)}, which looks like a code for a missing "
        "value. It is taken as real. If it is not, make it NaN and fit again."
        for name, codes in real.items()
    ]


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
    return ("truncated_" if theirs.truncated else prefix) + theirs.family


def _restate(
    result: Any, theirs: ForeignFit, table: SourceTable
) -> tuple[dict[str, Any], Model, ForeignFit, dict[str, list[str]]]:
    """The model in our terms: by its formula if that gives exactly the user's columns, and
    otherwise term by term. Where a term is lost, the original predictors go to the checks."""
    source = result.model
    formula = getattr(source, "formula", None)
    formula = formula if isinstance(formula, str) else ""
    numbers, categories = table.predictors(formula)
    added = list(table.offsets(source, theirs))
    if theirs.strata is not None:
        added.append(f"strata({table.grouping('stratum', theirs.strata)})")
    settings: dict[str, Any] = {"truncated": True} if theirs.truncated else {}
    if hasattr(source, "exog_re"):
        added += random_terms(result, table)
        settings["estimation"] = "reml" if theirs.reml else "ml"
    for key, values in ("weights", theirs.weights), ("frequencies", theirs.frequencies):
        if values is not None:
            settings[key] = table.numbers_column(key, values)
    if settings.get("weights", "") == settings.get("frequencies"):
        raise refusal("The var_weights and the freq_weights are the same.", "Refit with one.")
    exog, names = source.exog, column_names(source)
    # The thresholds or the baseline hold the intercept.
    if theirs.categories or FAMILIES[theirs.family].spec.baseline:
        exog, names = np.column_stack([np.ones(len(exog)), exog]), ["Intercept", *names]
    inflation, zeros = {}, RightSide("")
    if theirs.zero_part == "zero_inflation":
        zero_names = column_names(source.model_infl)
        zero_names = (
            [f"inflate_{n}" for n in zero_names]
            if source.model_infl.data.row_labels is None
            else zero_names
        )
        zeros = right_side(table, source.exog_infl, zero_names)
        inflation[theirs.zero_part] = f"~ {zeros.text}"

    written = _written_response(source, theirs, table) if formula else None

    def attempt(side: RightSide, fresh: bool = False) -> tuple[dict[str, Any], Model]:
        terms, held = side.text, list(dict.fromkeys([*side.held, *zeros.held]))
        response = written if written and not fresh else table.response(source, theirs, fresh)
        right = " + ".join([terms, *added])
        definition = {
            "formula": f"{response} ~ {right}",
            "family": theirs.family,
            "link": theirs.link,
            **({"hurdle": f"~ {terms}"} if theirs.zero_part == "hurdle" else inflation),
            **settings,
            **({"held": held} if held else {}),
        }
        if theirs.truncated and len(source.endog) < len(source.data.endog):
            definition["filter"] = f"{response} > 0"
        return definition, bound_model(definition, table.frame, rows)

    rows = table.rows[theirs.counted]
    # The user's table is tried untouched first, so that `verify` can be given the same one.
    for retyped in ([], categories) if formula else ():
        table.keep_as_categories(retyped)
        with suppress(InputError):
            definition, model = attempt(RightSide(translated(formula)))
            if _same_rows(model, rows) and _same_columns(model, exog[theirs.counted]):
                return definition, model, _as_restated(theirs, zeros.lost), {}

    def by_terms(kept: Mapping[str, str] | None) -> tuple[dict[str, Any], Model, RightSide]:
        side = right_side(table, exog, names, kept)
        definition, model = attempt(side)
        if not _same_rows(model, rows):
            definition, model = attempt(side, fresh=True)
        return definition, model, side

    exact, originals = exog[theirs.counted], {"trend": numbers, "categorical": categories}
    if kept := equivalents(table, exact, names, rows) if formula else None:
        with suppress(InputError):
            definition, model, side = by_terms(kept)
            if _same_rows(model, rows) and same_span(_columns(model), exact):
                if not _same_columns(model, exact):
                    theirs = _recoded(theirs, _columns(model), exact)
                theirs = _as_restated(theirs, [*side.lost, *zeros.lost])
                is_whole = side.text == " + ".join(kept.values())
                return definition, model, theirs, {} if is_whole else originals
    definition, model, side = by_terms({} if formula else None)
    return definition, model, _as_restated(theirs, [*side.lost, *zeros.lost]), originals


def _written_response(source: Any, theirs: ForeignFit, table: SourceTable) -> str | None:
    """A response such as np.log(y), in our language, if that gives the user's very values."""
    code = source.endog_names
    is_plain = not theirs.categories and theirs.exposure is None and theirs.failures is None
    is_plain = is_plain and theirs.events is None
    if not is_plain or not isinstance(code, str) or code in table.frame:
        return None
    for guess in guesses(ForeignTerm((code,), ()), table.frame):
        with suppress(InputError):
            definition = {"formula": f"{guess} ~ 1", "family": "gaussian"}
            model = bound_model(definition, table.frame, table.rows)
            values = pd.Series(model.response.values, model.source_rows).reindex(table.rows + 1)
            if np.allclose(values, theirs.response, rtol=1e-12, atol=1e-12):
                return guess
    return None


def _recoded(theirs: ForeignFit, ours: Array, exog: Array) -> ForeignFit:
    """A restricted likelihood depends on the volume that the columns enclose."""
    remark = (
        "Your terms were rewritten as others that span the same columns, such as treatment "
        "contrasts for any other kind. The fit is the same, but some coefficients are not yours."
    )
    likelihood = theirs.log_likelihood
    if theirs.reml:
        likelihood += np.linalg.slogdet(np.linalg.lstsq(ours, exog)[0]).logabsdet
    return replace(theirs, log_likelihood=likelihood, remarks=[*theirs.remarks, remark])


def _as_restated(theirs: ForeignFit, lost: Sequence[str]) -> ForeignFit:
    if not lost:
        return theirs
    remark = (
        f"No equivalent was found for {', '.join(map(as_code, dict.fromkeys(lost)))}, so the "
        "model has your own columns in its place. Their coefficients are yours, but what they "
        "would be at other values of your variables is not known."
    )
    return replace(theirs, remarks=[*theirs.remarks, remark])


def _columns(model: Model) -> Array:
    matrix = model.designs["m"].matrix[np.unique(model.source_rows, return_index=True)[1]]
    return np.column_stack([np.ones(len(matrix)), matrix]) if model.family.spec.baseline else matrix


def _same_rows(model: Model, rows: Array) -> bool:
    return np.array_equal(np.unique(model.source_rows), rows + 1)


def _same_columns(model: Model, exog: Array) -> bool:
    """Whether the columns are the same, in any order. Unused levels give theirs empty ones."""
    unmatched = [column for column in _columns(model).T if column.any()]
    for column in (column for column in exog.T if column.any()):
        margin = SAME_COLUMN * abs(column).max()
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
