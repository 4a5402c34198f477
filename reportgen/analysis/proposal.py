"""What `init` proposes for a table: a model, a question and the units, each with its reason."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.analysis.planning import plan
from reportgen.core.errors import InputError, Problem
from reportgen.inputs.config import load_config
from reportgen.inputs.config.suggest import listing, quote, suggest
from reportgen.inputs.data.column_names import names_calendar, names_time
from reportgen.inputs.data.first_terms import FirstTerms, in_formula
from reportgen.inputs.data.follow_up import SurvProposal, follow_up_columns, follow_up_of
from reportgen.inputs.data.roles import (
    Columns,
    Roles,
    can_respond,
    fault_of,
    is_count,
    is_writable,
    likely_responses,
    names_events,
    roles_beside,
)
from reportgen.inputs.data.starter import Starter
from reportgen.inputs.data.table import match_name
from reportgen.inputs.formula import FormulaError, parse_formula

_MOST_QUESTIONS = 3
_MOST_CODES = 6
_LEAST_MEASUREMENT = 10  # whole numbers that never fall below this are likelier grams than counts
_STATUS = {"status", "event", "cens", "censor", "censored"}
_STAND_IN = "The response, {}, is a stand-in that `reportgen init` chose."
# For each type of Surv(): the family, and what it takes the response to be.
_CENSORED = {
    "right": ("cox", "a time to an event"),
    "counting": ("cox", "a period of follow-up that may end in an event"),
    "left": ("gaussian", "a measurement with a lower limit. If it is skewed, try lognormal"),
    **dict.fromkeys(("interval", "interval2"), ("weibull", "a time that lies in an interval")),
}


@dataclass(frozen=True)
class Proposal:
    """`doubt` says that the response is only a stand-in. `keys` are the config's other keys."""

    starter: Starter
    formula: str
    data: Mapping[str, Any]
    models: Mapping[str, Mapping[str, Any]]
    keys: Mapping[str, Any]
    doubt: str
    remarks: Sequence[str]

    def config_text(self, folder: Path) -> str:
        """The config, to be saved in `folder`."""
        return self.starter.config_text(
            folder,
            "A starter config, from the columns' names and values. Edit it to suit your study.",
            self.data,
            self.models,
            [*filter(None, [self.doubt]), *self.remarks],
            "Write a * b for an effect of a that differs with b, and + (1 | COLUMN) for groups.",
            self.keys,
        )


def propose(path: str | Path, response: str | None = None) -> Proposal:
    starter = Starter.of(path)
    if response and re.match(r"\s*(survival::)?Surv\s*\(", response):
        return _of_censored(starter, _stated_surv(starter, response))
    response = response and _stated(starter, response)
    if follow_up := follow_up_of(starter.columns, response):
        return _of_censored(starter, follow_up)
    response, origin, doubt = (response, "", "") if response else _likeliest(starter)
    roles = roles_beside(response, _without_follow_up(starter, keep=[response]))
    values = starter.columns[response]
    terms = FirstTerms.choose(values, roles.free)
    data: dict[str, Any] = {}
    if (
        values.dtype.kind == "f"
        and values.nunique() == 2
        and not values.dropna().isin([0, 1]).all()
    ):
        data["types"] = {response: "factor"}
    exposure = roles.exposure
    if (
        exposure
        and exposure.kind in ("trials", "amount")
        and (starter.columns[exposure.column] == 0).any()
    ):
        data["filter"] = f"{in_formula(exposure.column)} > 0"
    formula = _formula(roles, terms)
    families, kind = _families(values.dropna(), roles)
    weights = (
        {"frequencies": exposure.column} if exposure and exposure.kind == "frequencies" else {}
    )
    models = {family: {"formula": formula, "family": family, **weights} for family in families}
    questions = _answerable(_questions(terms), starter, data, models[families[0]])
    keys = {
        "questions": questions,
        "design": terms.units and {"units": terms.units},
        # The report says so too, in case the config is run unread.
        "notes": doubt and _STAND_IN.format(response),
    }
    remarks = [
        f"{origin}{response} is taken as {kind}.",
        *_on_the_response(roles, starter),
        *_on_the_terms(terms),
        *_on_the_questions(questions, terms),
        *_left_out(starter, roles, terms),
    ]
    stated = {key: value for key, value in keys.items() if value}
    return Proposal(starter, formula, data, models, stated, doubt, remarks)


def _of_censored(starter: Starter, follow_up: SurvProposal) -> Proposal:
    response, surv = follow_up.response, parse_formula(f"{follow_up.response} ~ 1").surv
    assert surv is not None
    free = {n: c for n, c in _without_follow_up(starter).items() if n not in follow_up.columns}
    # What changes as a period starts may follow from that time, and still be a predictor.
    for name in follow_up.columns[surv.type == "counting" and bool(surv.time.columns) :]:
        free = {**free, name: starter.columns[name]}
        free = dict(roles_beside(name, free, censored=True).free)
    times = [name for node in surv.times for name in node.columns] or follow_up.columns
    known = pd.concat([starter.columns[name] for name in times], axis=1).ffill(axis=1).iloc[:, -1]
    terms = FirstTerms.choose(known, free)
    # A subject's periods are no repeated measurements, so they need no intercept of their own.
    periods = terms.random if surv.type == "counting" else []
    written = terms.written[: len(terms.written) - len(periods)]
    formula = f"{response} ~ {' + '.join(written) or 1}"
    family, kind = _CENSORED[surv.type]
    model = {"formula": formula, "family": family}
    doubt = follow_up.doubt and (
        f"{follow_up.doubt} So {response} only stands in. Name the response with "
        "`reportgen init DATA --response 'Surv(TIME, STATUS == EVENT)'`."
    )
    questions = _answerable(_questions(terms), starter, {}, model)
    keys = {
        "questions": questions,
        "design": terms.units and {"units": terms.units},
        "notes": doubt and _STAND_IN.format(response),
    }
    event = f" The event is {follow_up.meaning}, and other rows are censored."
    grouped = [f"Rows are taken to be periods within {listing(terms.units)}."]
    remarks = [
        f"{response} is taken as {kind}.{event * bool(follow_up.meaning)}",
        *(grouped if periods else _on_the_terms(terms)),
        *_on_the_questions(questions, terms),
        *_left_out(starter, Roles("the response", None, [], free), terms, follow_up.columns),
    ]
    stated = {key: value for key, value in keys.items() if value}
    return Proposal(starter, formula, {}, {family: model}, stated, doubt, remarks)


def _without_follow_up(starter: Starter, keep: Sequence[str] = ()) -> Columns:
    apart = {*follow_up_columns(starter.columns)} - {*keep}
    return {name: column for name, column in starter.columns.items() if name not in apart}


def _stated_surv(starter: Starter, text: str) -> SurvProposal:
    try:
        formula = parse_formula(f"{text} ~ 1")
    except FormulaError as error:
        raise InputError(Problem(error.message, "--response", error.fix)) from None
    if not (formula.surv and formula.variables):
        raise InputError(Problem("This is no response.", "--response", "Write Surv(time, status)."))
    columns = tuple(_column(starter, name) for name in formula.variables)
    _plan(starter, {}, {"formula": formula.text, "family": _CENSORED[formula.surv.type][0]}, {})
    return SurvProposal(text.strip(), columns, "")


def _column(starter: Starter, name: str) -> str:
    names = [*starter.columns, *starter.unread]
    if (column := match_name(name, names)) is None:
        message = f"There is no column {quote(name)}."
        raise starter.table.source.error(message, suggest(name, names, "columns"))
    if column in starter.unread:
        raise starter.unread[column]
    return column


def _stated(starter: Starter, name: str) -> str:
    response, error = _column(starter, name), starter.table.source.error
    column = starter.columns[response]
    if not is_writable(response):
        raise error(f"A formula cannot hold the name {quote(response)}.", "Rename the column.")
    if column.nunique() < 2:
        raise error(f"{quote(response)} does not vary, so there is nothing to explain.")
    if not can_respond(column) or column.dtype.kind == "M":
        raise error(
            f"{quote(response)} holds neither numbers nor two levels.",
            "For ordered categories, write a config with `family: ordinal` and their order under "
            "`data.levels`. Otherwise name another column.",
        )
    return response


def _likeliest(starter: Starter) -> tuple[str, str, str]:
    """The response, and either how the table shows it or that it does not."""
    candidates, is_known = likely_responses(starter.columns)
    if not candidates:
        problems = [problem for error in starter.unread.values() for problem in error.problems]
        refusal = starter.table.source.error(
            "No column could be a response: none holds varying numbers or two levels.",
            "Check that the file is a table with a header row.",
        )
        raise InputError(*refusal.problems, *problems)
    first, *others = candidates
    if is_known:
        return first, f"Only {first} looks like a response. To name another, use --response. ", ""
    rivals = f" It could as well be {listing(others, 8).replace(' and ', ' or ')}." * bool(others)
    doubt = f"The table does not show which column is the response, so {first} only stands in."
    return first, "", f"{doubt}{rivals} Name it with `reportgen init DATA --response COLUMN`."


def _formula(roles: Roles, terms: FirstTerms) -> str:
    response, written = in_formula(roles.response), terms.written
    if exposure := roles.exposure:
        column = in_formula(exposure.column)
        if exposure.kind == "trials":
            response = f"cbind({response}, {column} - {response})"
        elif exposure.kind == "failures":
            response = f"cbind({response}, {column})"
        elif exposure.is_offset:
            written.append(
                f"offset({column})" if exposure.kind == "log" else f"offset(log({column}))"
            )
    return f"{response} ~ {' + '.join(written) or 1}"


def _families(values: pd.Series, roles: Roles) -> tuple[list[str], str]:
    """With what they take the response to be."""
    if (exposure := roles.exposure) and exposure.kind in ("trials", "failures"):
        counted = f"a number of successes, with {exposure.column} as the {exposure.kind}"
        return ["binomial", "beta_binomial"], counted
    if values.nunique() == 2:
        return ["binomial"], "one of two outcomes"
    if is_count(values) and (
        roles.exposure or names_events(roles.response) or values.min() < _LEAST_MEASUREMENT
    ):
        return ["poisson", "negative_binomial"], "a count. For a measurement, use family: gaussian"
    return ["gaussian"], "a measurement"


def _questions(terms: FirstTerms) -> dict[str, dict[str, str]]:
    if terms.crossed:
        treatment, period = terms.crossed
        return {treatment: {"effect": treatment, "across": period}}
    return {name: {"effect": name} for name in terms.of_interest[:_MOST_QUESTIONS]}


def _answerable(
    questions: Mapping[str, Any],
    starter: Starter,
    data: Mapping[str, Any],
    model: Mapping[str, Any],
) -> Mapping[str, Any]:
    """None at all, if they would stop the run. The report then asks what the formula asks."""
    try:
        _plan(starter, data, model, questions)
    except InputError:
        return {}
    return questions


def _plan(
    starter: Starter,
    data: Mapping[str, Any],
    model: Mapping[str, Any],
    questions: Mapping[str, Any],
) -> None:
    """Raises whatever would stop the run."""
    file = {"path": str(starter.path), "sheet": starter.table.reading.get("sheet")}
    settings = {"data": {**file, **data}, "models": {"first": model}, "questions": questions}
    plan(load_config({**settings, "design": {"units": "rows"}}))


def _on_the_response(roles: Roles, starter: Starter) -> Iterator[str]:
    if (exposure := roles.exposure) and exposure.is_offset:
        kind = "the logarithm of an exposure" if exposure.kind == "log" else "an exposure"
        yield (
            f"{exposure.column} looks like {kind}, so it is an offset and the models are of rates. "
            f"Remove it if {roles.response} need not grow in proportion."
        )
    elif exposure and exposure.kind == "frequencies":
        yield f"Each row is taken to stand for as many as {exposure.column} says."
    statuses = [name for name in starter.columns if name.casefold() in _STATUS]
    if statuses and any(names_time(name) and not names_calendar(name) for name in starter.columns):
        yield f"If {statuses[0]} marks censored times, these models are wrong: they ignore that."


def _on_the_terms(terms: FirstTerms) -> Iterator[str]:
    if terms.random:
        yield (
            f"Rows seem to be grouped by {listing(terms.random)}, so each group gets a random "
            f"intercept, and the levels of {listing(terms.units)} are the independent units."
        )
    else:
        yield "No column is plainly the units. The run seeks them unless `design` names them."
    if terms.units[1:] or (terms.units and terms.blocks):
        yield (
            "A code is taken to mean one group throughout. If the codes of b start again within "
            "each a, write (1 | a:b), and correct `design.units`."
        )
    if terms.blocks:
        yield f"With few levels, a grouping is a fixed factor: {listing(terms.blocks)}."
    numbers = (name for name in terms.fixed if name not in terms.coded)
    if few := [
        name
        for name in numbers
        if is_count(column := terms.columns[name]) and 2 < column.nunique() <= _MOST_CODES
    ]:
        yield f"Fitted as a straight line: {listing(few)}. For codes of levels, write factor()."


def _on_the_questions(questions: Mapping[str, Any], terms: FirstTerms) -> Iterator[str]:
    if not questions:
        yield "No question is proposed, so the report asks what the formula asks."
    elif terms.crossed:
        treatment, period = terms.crossed
        yield f"The proposed question is how the effect of {treatment} changed with {period}."
    else:
        yield f"Under `questions`, it proposes to ask about {listing(questions)}."
    if questions and (others := [n for n in terms.fixed if n not in (*questions, *terms.crossed)]):
        yield f"The model adjusts for {listing(others)}. Remove any that is itself an outcome."


def _left_out(
    starter: Starter, roles: Roles, terms: FirstTerms, used: Sequence[str] = ()
) -> Iterator[str]:
    """`used` are the columns of a Surv() response."""
    timed = dict.fromkeys(
        follow_up_columns(starter.columns), "named like a follow-up time or status"
    )
    exposure = roles.exposure.column if roles.exposure else None
    by_reason = {"cannot be read as it stands": list(starter.unread)} if starter.unread else {}
    for name, column in starter.columns.items():
        if name not in (roles.response, *used, exposure, *terms.fixed, *terms.random):
            restated = roles.response if used or name in roles.restating else exposure
            reason = timed.get(name) or terms.left_out.get(name) or fault_of(name, column)
            by_reason.setdefault(reason or f"seems to restate {restated}", []).append(name)
    for reason, names in by_reason.items():
        printable = (name if name.isprintable() else repr(name) for name in names)
        yield f"Left out {listing(printable, 50)}: {reason}."
