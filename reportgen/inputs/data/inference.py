"""Decides what each column is: numbers, a factor, a logical, dates or durations."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.config.suggest import quote
from reportgen.inputs.data import durations
from reportgen.inputs.data.column import Column, Values
from reportgen.inputs.data.convert import examples, to_dates, to_numbers
from reportgen.inputs.data.dates import looks_like_date
from reportgen.inputs.data.factors import LOGICAL_WORDS, is_code, to_factor, to_logical
from reportgen.inputs.data.numerals import format_number, looks_numeric, parse_number, plain_numbers
from reportgen.inputs.data.odd_cells import refuse_padded_codes, refuse_sheet_errors
from reportgen.inputs.data.table import TEXT, Cells, distinct, is_text, tidy

MISSING_CODES = ("", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NaN", "nan", "NULL", ".", "\\N")
# Among words these could be levels, such as sodium or a genotype.
MISSING_AMONG_NUMBERS = ("na", "Na", "null", "Null", "NAN", "N.A.", "n.a.")

_WITH_SYMBOL = re.compile(r"[-+(]?[$€£¥] ?-?[\d.,' ]+\)?|[-+]?[\d.,' ]+[-%$€£¥]|\([\d.,]+\)")
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?[^\W\d_]{1,5}|[-+]?[\d.,]+ ?°[CF]?")
_MOST_DOSES = 20
# A factor may have a few levels that are numbers, as in 0, 1-2, 3+.
_MANY_NUMBERS = 5
_DATE_SAMPLE = 200


def read_column(column: Column, cells: Cells, labels: Mapping[Any, str]) -> Cells:
    """float64, a Categorical, bool or datetime64. `labels` are the source's value labels."""
    if isinstance(cells, pd.Categorical):
        values = _without_missing(column, cells.codes, list(cells.categories), ("",))
        refuse_sheet_errors(column, values)
        if _declared(column) == "factor" or not (
            column.type or column.unit or _is_measured(column)
        ):
            return to_factor(column, values, ordered=True)
        return _from_values(column, values)
    if is_text(cells):
        return _from_text(column, cells, labels)
    if cells.dtype.kind == "m":
        cells = durations.from_timedeltas(column, cells)
    if cells.dtype.kind == "f":
        return _from_numbers(column, cells, labels)
    if cells.dtype.kind == "M":
        if _declared(column) in (None, "date"):
            return cells
        cells = np.strings.replace(np.datetime_as_string(cells, "auto"), "NaT", "")
    elif column.type in ("number", "integer"):
        return cells.astype(float)
    else:
        cells = np.where(cells, "TRUE", "FALSE")
    return _from_text(column, cells.astype(TEXT), {})


def _declared(column: Column) -> str | None:
    return "factor" if column.levels else column.type


def _is_measured(column: Column) -> bool:
    return column.need in ("number", "time")


def _missing_numbers(column: Column) -> list[float]:
    numbers = (parse_number(code, ".") for code in column.missing)
    return [number for number in numbers if number is not None]


def _without_missing(
    column: Column, codes: np.ndarray, texts: list[str], defaults: tuple[str, ...]
) -> Values:
    missing = (set(defaults) - set(column.levels or ())).union(column.missing).intersection(texts)
    # A code that is a number also matches -999.0.
    if numbers := _missing_numbers(column):
        mark = column.notation.decimal or "."
        missing |= {text for text in texts if parse_number(text, mark) in numbers}
    column.note("missing_codes", missing - {""})
    return Values.merged(codes, [None if text in missing else text for text in texts])


def _from_text(column: Column, cells: np.ndarray, labels: Mapping[Any, str]) -> Cells:
    if _declared(column) in (None, "number", "integer") and column.need != "label":
        numbers = _quick_numbers(column, cells)
        if numbers is not None:
            refuse_padded_codes(column, cells, numbers)
            return _from_numbers(column, numbers, labels)
    values = _without_missing(column, *distinct(cells), MISSING_CODES)
    refuse_sheet_errors(column, values)
    if labels and _declared(column) in (None, "factor"):
        order = sorted(range(len(values.texts)), key=values.texts.__getitem__)
        codes = np.append(np.argsort(order), -1)[values.codes]
        names = [tidy(labels.get(values.texts[i], values.texts[i])) for i in order]
        return to_factor(column, _without_missing(column, codes, names, ()), ordered=True)
    return _from_values(column, values)


def _quick_numbers(column: Column, cells: np.ndarray) -> np.ndarray | None:
    """None if the column needs a closer look."""
    missing = np.zeros(len(cells), bool)
    met = set()
    present = plain_numbers(cells, column.notation)
    if present is None:
        for code in (*MISSING_CODES, *column.missing):
            if (coded := cells == code).any():
                missing |= coded
                met.add(code)
        present = plain_numbers(cells[~missing], column.notation) if met else None
    if present is None:
        return None
    column.note("missing_codes", met - {""})
    if (present != np.floor(present)).any():
        column.note("decimal", column.notation.decimal or ".")
    numbers = np.full(len(cells), np.nan)
    numbers[~missing] = present
    return numbers


def _from_values(column: Column, values: Values) -> Cells:
    kind = _declared(column) or _infer(column, values)
    if kind == "factor":
        return to_factor(column, values)
    values = _without_missing(column, values.codes, values.texts, MISSING_AMONG_NUMBERS)
    if kind == "date":
        return to_dates(column, values)
    if kind != "logical":
        if _are_durations(column, values):
            return _from_numbers(column, durations.from_text(column, values), {})
        numbers = to_numbers(column, values)
        refuse_padded_codes(column, np.array([*values.texts, ""], TEXT)[values.codes], numbers)
        return _from_numbers(column, numbers, {})
    truth = to_logical(column, values)
    return truth if column.need == "number" else pd.array(truth, "boolean")


def _infer(column: Column, values: Values) -> str:
    words = [None if text in MISSING_AMONG_NUMBERS else text for text in values.texts]
    values = Values.merged(values.codes, words)
    texts = values.texts
    truths = [text for text in texts if text.casefold() in LOGICAL_WORDS]
    if texts and len(truths) == len(texts):
        return "logical"
    if _are_durations(column, values):
        grouping = column.need == "label" and not column.is_time
        fixed = column.need == "any" and durations.are_fixed_times(column)
        return "factor" if (grouping or fixed) and not column.unit else "number"
    numerals = [text for text in texts if looks_numeric(text)]
    sample = texts[:_DATE_SAMPLE]
    dated = 2 * sum(map(looks_like_date, sample)) > len(sample)
    if column.need == "label":
        if dated and column.is_time:
            return "date"
        plain = numerals and len(numerals) == len(texts) and _are_plain_labels(column, texts)
        return "number" if plain else "factor"
    if not texts or len(numerals) >= _MANY_NUMBERS or _mostly(values, numerals):
        return "number"
    if column.need == "number":
        return "date" if dated else "number"
    if column.need == "time":
        return "date"
    if _mostly(values, truths):
        return "logical"
    _refuse_units(column, values)
    if not dated:
        return "factor"
    if column.in_formula:
        raise column.error(
            f"holds dates such as {quote(texts[0])}, which a model can take in two ways.",
            f"Under `data`, add {column.setting('types', 'date')} for a trend over days, or "
            f"{column.setting('types', 'factor')} for one level a date.",
        )
    return "date"


def _are_durations(column: Column, values: Values) -> bool:
    timed = [text for text in values.texts if ":" in text and durations.looks_like_duration(text)]
    # Among ratios such as 1:20 and 1:80, some look like times.
    ratios = (text for text in values.texts if re.fullmatch(r"\d+:(\d|[6-9]\d|\d{3,})", text))
    return bool(timed) and (bool(column.unit) or (_mostly(values, timed) and not any(ratios)))


def _mostly(values: Values, texts: list[str]) -> bool:
    """Whether these texts are at least half of the cells, or most of the distinct values."""
    cells = 2 * values.where(texts).sum() >= (values.codes >= 0).sum()
    return bool(texts) and (cells or 2 * len(texts) > len(values.texts))


def _are_plain_labels(column: Column, texts: list[str]) -> bool:
    """Whether group labels lose nothing as numbers. 007 would, and so would 1.1 beside 1.10."""
    numbers = {parse_number(text, column.notation.decimal or ".") for text in texts}
    whole = all(re.fullmatch(r"-?\d+([.,]0)?", text) for text in texts)
    apart = None not in numbers and len(numbers) == len(texts)
    return not any(map(is_code, texts)) and (whole or apart)


def _refuse_units(column: Column, values: Values) -> None:
    """Measurements such as 12% or 3.5 kg would otherwise become a factor."""
    measured = [text for text in values.texts if _WITH_SYMBOL.fullmatch(text)]
    with_unit = [text for text in values.texts if _WITH_UNIT.fullmatch(text)]
    if len(with_unit) > _MOST_DOSES:
        measured += with_unit
    if _mostly(values, measured):
        raise column.error(
            f"holds numbers with a unit or symbol, such as {examples(measured[:2])}.",
            f"Save them as plain numbers. If they are categories, add "
            f"{column.setting('types', 'factor')} under `data`.",
            values.where(measured),
        )


def _from_numbers(column: Column, numbers: np.ndarray, labels: Mapping[Any, str]) -> Cells:
    named = [code for code, label in labels.items() if label in column.missing]
    coded = np.isin(numbers, [*_missing_numbers(column), *named])
    column.note("missing_codes", map(format_number, np.unique(numbers[coded])))
    for code in _missing_numbers(column):
        # An export from single precision writes -99.9 as -99.900002.
        if np.isfinite(code) and code % 1 and (near := np.isclose(numbers, code, 1e-7, 0)).any():
            coded |= near
            column.note("missing_codes", [format_number(code)])
    numbers = np.where(coded | (numbers == column.open_end), np.nan, numbers)
    if np.isinf(numbers).any():
        raise column.error(
            "holds an infinite value.",
            "Correct it, or leave its rows out with `filter` or `missing: [Inf, -Inf]` in `data`.",
            np.isinf(numbers),
        )
    kind = _declared(column)
    if kind is None and labels:
        kind = _labelled_kind(column, numbers, labels)
    if kind == "integer" and (fractional := numbers % 1 > 0).any():
        message = f"must hold whole numbers, but has {format_number(numbers[fractional][0])}."
        raise column.error(message, "Correct the file, or change its type to number.", fractional)
    if kind in (None, "number", "integer"):
        return numbers
    codes, uniques = pd.factorize(numbers, sort=True)
    if kind != "factor":
        return _from_values(column, Values(codes, [format_number(code) for code in uniques]))
    texts = [tidy(labels.get(code, "")) or format_number(code) for code in uniques]
    return to_factor(column, Values.merged(codes, texts), ordered=True)


def _labelled_kind(column: Column, numbers: np.ndarray, labels: Mapping[Any, str]) -> str | None:
    """Labels on only some values may mark the ends of a scale, or codes such as 99 for refused."""
    present = np.unique(numbers[~np.isnan(numbers)]).tolist()
    labelled = [code for code in present if code in labels]
    if not labelled:
        return None
    if len(labelled) == len(present) or column.need == "label":
        return None if _is_measured(column) else "factor"
    code = format_number(labelled[-1])
    raise column.error(
        f"has value labels on only some of its values, such as {quote(labels[labelled[-1]])} "
        f"for {code}.",
        f"Under `data`, add {column.setting('missing', f'[{code}]')} if that is a missing value, "
        f"or else {column.setting('types', 'number')} or {column.setting('types', 'factor')}.",
        np.isin(numbers, labelled),
    )
