"""The descriptive table and the flow of rows, against pandas."""

import lxml.html
import numpy as np
import pandas as pd
import pytest

from reportgen.core.errors import InputError
from reportgen.core.results import to_plain
from reportgen.inputs.config.spec import ReportSpec
from reportgen.report.render.report import render_html
from tests.support import results_of, study_of

MODEL = {"formula": "y ~ arm + age", "family": "gaussian"}


def described(data, model=MODEL, **options):
    return results_of(data, {"m": model}, replicates=19, **options)


def entry(results, column, level=None):
    return next(c for c in results.description.columns if (c.column, c.level) == (column, level))


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(50, 10, (90, 2)), columns=["age", "y"])
    data["arm"], data["sex"] = ["a", "b"] * 45, rng.choice(["f", "m"], 90)
    data["name"], data["keep"] = [f"Person {k}" for k in range(90)], np.arange(90) >= 10
    data.loc[20:25, "age"], data.loc[30:32, "sex"] = np.nan, None
    return data


def test_the_table_and_the_flow_agree_with_pandas(trial):
    spec, labels = {"by": "arm", "columns": ["age", "sex"]}, {"arm": {"a": "placebo"}}
    results = described(trial, describe=spec, reading={"filter": "keep"}, level_labels=labels)
    kept = trial[trial.keep]
    ages, age = kept.groupby("arm").age, entry(results, "age")
    assert [s.mean for s in age.summaries] == pytest.approx([kept.age.mean(), *ages.mean()])
    assert [s.sd for s in age.summaries[1:]] == pytest.approx(ages.std().tolist())
    assert [s.missing for s in age.summaries] == [6, 3, 3]
    assert age.standardised_difference == pytest.approx(
        ages.mean().diff().b / ages.var().mean() ** 0.5
    )
    assert not {q for s in age.summaries for q in s.quartiles} & set(kept.age)
    men = pd.crosstab(kept.arm, kept.sex, normalize="index").m
    expected = men.diff().b / (men * (1 - men)).mean() ** 0.5
    assert entry(results, "sex", "m").standardised_difference == pytest.approx(expected)
    assert [(s.rows, s.remaining) for s in results.description.flow] == [(10, 80), (6, 74), (0, 74)]
    text = lxml.html.fromstring(render_html(results, ReportSpec(), None)).text_content()
    assert "b less placebo" in text
    assert "Dropped with no value for age" in text
    without = described(trial, reading={"filter": "keep"})
    assert results.models["m"].p_value == without.models["m"].p_value
    assert to_plain(results.models["m"].coefficients) == to_plain(without.models["m"].coefficients)


def test_frequencies_give_the_table_of_the_rows_that_they_stand_for():
    rng = np.random.default_rng(2)
    data = pd.DataFrame(
        {"arm": ["a", "b"] * 8, "age": np.arange(16) // 2, "y": rng.normal(size=16)}
    )
    data["n"] = rng.integers(5, 9, 16)
    counted = described(data, MODEL | {"frequencies": "n"}, describe={"by": "arm"})
    listed = described(
        data.loc[data.index.repeat(data.n)], describe={"by": "arm"}, design={"units": "rows"}
    )
    assert counted.description.groups[0].n == data.n.sum()
    assert entry(counted, "age") == entry(listed, "age")
    assert [c.column for c in counted.description.columns] == ["age", "y"]


def test_what_is_constant_in_a_subject_counts_each_subject_once():
    rng = np.random.default_rng(3)
    people = pd.DataFrame({"who": range(12), "arm": ["a", "b"] * 6, "age": rng.normal(50, 9, 12)})
    data = people.loc[people.index.repeat(np.arange(12) + 2)].assign(y=rng.normal(size=90))
    results = described(data, MODEL | {"formula": "y ~ arm + age + (1 | who)"}, describe=True)
    assert (results.description.unit, results.description.groups[0].units) == ("who", 12)
    assert entry(results, "age").summaries[0].mean == pytest.approx(people.age.mean())
    assert entry(results, "y").summaries[0].known == 90
    html = render_html(results, ReportSpec(), None)
    assert "repeated measures of 12 levels of who" in html
    assert "No median is given for fewer than 20 subjects" in html


def test_quartiles_are_exact_in_a_group_of_twenty_and_absent_in_a_smaller():
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"arm": np.repeat(list("abc"), [20, 41, 19]), "y": rng.normal(size=80)})
    data["age"] = rng.integers(18, 90, 80)
    quartiles = [
        s.quartiles for s in entry(described(data, describe={"by": "arm"}), "age").summaries
    ]
    expected = data.groupby("arm").age.quantile([0.25, 0.5, 0.75])
    assert quartiles[1:] == [expected.a.tolist(), expected.b.tolist(), ()]


@pytest.mark.parametrize(("clinics", "terms"), [(4, "arm + age"), (6, "age")])
def test_clinics_are_not_subjects_and_the_control_comes_first(clinics, terms):
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.normal(50, 10, (120, 2)), columns=["age", "y"])
    data["arm"] = ["drug", "placebo"] * 60
    data["clinic"] = np.repeat(list("abcdefghij")[:clinics], 120 // clinics)
    model = MODEL | {"formula": f"y ~ {terms} + clinic"}
    options = {
        "design": {"units": "clinic"},
        "reading": {"levels": {"clinic": [*data.clinic.unique()]}},
    }
    results = described(
        data, model, describe={"by": "arm", "columns": ["clinic", "age"]}, **options
    )
    assert results.description.unit is None
    assert [s.count * clinics for s in entry(results, "clinic", "a").summaries] == [120, 60, 60]
    ages = data.groupby("arm").age
    expected = (ages.mean().drug - ages.mean().placebo) / ages.var().mean() ** 0.5
    assert entry(results, "age").standardised_difference == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sizes", "identifiers", "withheld"),
    [
        ([5, 6, 9], "hide", [False, False, False]),
        ([1, 9, 6], "hide", [True, False, True]),
        ([3, 4, 9], "hide", [True, True, False]),
        ([1, 9, 6], "show", [False, False, False]),
    ],
)
def test_a_small_group_cannot_be_read_or_worked_out(sizes, identifiers, withheld):
    data = {"g": np.repeat(list("abc"), sizes), "y": np.sin(np.arange(sum(sizes)))}
    options = {"describe": {"by": "g"}, "report": {"identifiers": identifiers}}
    results = described(data, MODEL | {"formula": "y ~ 1"}, **options)
    assert [s.mean is None for s in entry(results, "y").summaries] == [False, *withheld]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"columns": "name"}, "could identify subjects"),
        ({"by": "age"}, "takes up to 12"),
        ({"columns": "agee"}, "no column"),
    ],
)
def test_what_cannot_be_described_is_refused(trial, spec, message):
    with pytest.raises(InputError, match=message):
        study_of(trial, {"m": MODEL}, describe=spec)


@pytest.mark.parametrize(
    ("grouping", "terms", "is_subject"),
    [
        ("comm", "arm", False),
        ("comm", "arm + age", False),
        ("comm", "arm + week + age", False),
        ("comm", "arm + week", True),
        ("patient", "arm + age", True),
    ],
)
def test_rows_are_repeated_measures_only_on_evidence(grouping, terms, is_subject):
    rng, codes = np.random.default_rng(6), np.arange(60) // 5
    columns = {"arm": np.where(codes % 2, "a", "b"), "age": rng.normal(50, 9, 60), grouping: codes}
    data = pd.DataFrame(columns).assign(y=rng.normal(size=60))
    if "week" in terms:
        data["week"] = np.arange(60) % 5
    model = MODEL | {"formula": f"y ~ {terms} + (1 | {grouping})"}
    results = described(data, model, describe=True)
    assert entry(results, "arm", "a").summaries[0].count == (6 if is_subject else 30)
    assert results.description.cluster == (None if is_subject else grouping)
