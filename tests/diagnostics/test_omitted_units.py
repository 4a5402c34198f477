"""The checks and the remedies use the units that the design states, or that the table shows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml

import reportgen
from benchmarks.unit_designs import by_site, independent, panel, series
from benchmarks.unit_scenarios import from_the_response, person_periods
from reportgen.core.limits import MAX_SPARE_COLUMNS
from reportgen.engine.fitting import fit_model
from reportgen.inference.unit_search.candidates import ties_are_groups
from reportgen.inference.unit_search.shortlist import Shortlist
from reportgen.monitoring.freezing import freeze
from tests.support import checked, study_of


def rng():
    return np.random.default_rng(0)


SITES, SERIES = by_site(rng(), 0, name="site"), series(rng(), 0, rho=0.7)
PANEL, FIXED = panel(rng(), 0), "y ~ t + state + factor(year)"
# Ten blocks, each with a treated plot and a control.
PLOTS = by_site(rng(), 0, sd=1.5)[["y"]]
PLOTS = PLOTS.assign(block=np.arange(240) // 24, t=np.arange(240) // 12 % 2)
PLOTS["block"] = "b" + PLOTS.block.astype(str)
MONTHS = pd.date_range("2010-01-01", periods=96, freq="MS")


def study_for(data, formula="y ~ t", family="gaussian", **options):
    return study_of(data, {"m": {"formula": formula, "family": family}}, **options)


def shortlisted(*model, **options):
    study = study_for(*model, **options)
    listed = Shortlist.of(fit_model(study.models["m"]), study.dataset.of("m"), study.config)
    times = [f"{listed.series.time} by {list(listed.series.by)}"] if listed.series else []
    return [*map(":".join, listed.groupings), *times]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ((SITES,), ["site"]),
        ((SITES, "y ~ t + (1 | site)"), []),
        ((by_site(rng(), 0, sizes=(2, 3, 4, 6, 8, 10, 14, 20, 28, 40)),), ["g"]),
        ((by_site(rng(), 0, sizes=(10,) * 6),), []),
        ((by_site(rng(), 0, sizes=(10,) * 6, name="tank"),), ["tank"]),
        ((PLOTS, "y ~ t + block"), ["block:t"]),
        ((PANEL, FIXED), ["year by ['state']"]),
        ((SERIES.assign(month=MONTHS),), ["month by []"]),
        ((SERIES.assign(t=np.arange(96) % 2),), []),
        ((SERIES.assign(month=201001 + SERIES.month // 12 * 100 + SERIES.month % 12),), []),
        ((independent(rng(), 1),), ["site", "code8", "code12"]),
        ((independent(rng(), 1, binary=True),), ["site", "code8", "code12"]),
        ((from_the_response(rng()),), ["site"]),
        ((person_periods(rng()), "y ~ t + period", "binomial"), []),
    ],
)
def test_the_shortlist(model, expected):
    assert shortlisted(*model) == expected


def test_the_config_adds_to_the_shortlist_and_strikes_from_it():
    coded = SITES.rename(columns={"site": "who"}).assign(t=rng().normal(size=240))
    coded["who"] = coded.who.factorize()[0]
    assert shortlisted(coded) == []
    assert shortlisted(coded, reading={"id": "who"}) == ["who"]
    assert shortlisted(SITES, design={"units": "rows"}) == []
    derived = {"derived": {"plot": "round(3 * y + t)"}}
    assert shortlisted(SITES.assign(t=3 * coded.t), reading=derived) == ["site"]


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        (lambda y: np.arange(240) % 8, ["Strip"]),
        (lambda y: np.arange(240) % 7, []),
        (lambda y: np.argsort(np.argsort(y)) // 24, []),
        (lambda y: np.argsort(np.argsort(y + np.tile([-0.5, 0.5], 120))) // 24, []),
    ],
)
def test_eight_repeated_labels_are_tried_whatever_their_name(codes, expected):
    y, t = rng().normal(size=(2, 240))
    assert shortlisted({"y": y, "t": t, "Strip": [f"S{k}" for k in codes(y)]}) == expected


def test_the_shortlist_does_not_follow_the_response():
    noise = PANEL.assign(y=rng().normal(size=len(PANEL)))
    assert shortlisted(noise, "y ~ t") == shortlisted(PANEL, "y ~ t") != []


@pytest.mark.parametrize(
    ("data", "formula", "check", "term"),
    [
        (SITES, "y ~ t", "clustering", "(1 | site)"),
        (PLOTS, "y ~ t + block", "clustering", "(1 | block:t)"),
        (SERIES, "y ~ month + t", "temporal", "ar1(month)"),
    ],
)
def test_the_remedy_adds_the_term_that_page_one_suggests(data, formula, check, term):
    result = checked(data, formula, "gaussian", replicates=199, remedies=True)
    assert check in result.leading
    assert result.missing_units[0].term == term
    (adopted,) = yaml.safe_load(result.remedies[0].config)["models"].values()
    assert adopted["formula"] == f"{formula} + {term}"
    refitted = fit_model(study_of(data, {"m": adopted}).models["m"])
    assert refitted.aic == pytest.approx(result.remedies[0].aic)


def test_the_design_feeds_the_checks_as_naming_them_would():
    checks = {"grouped": "state", "temporal": {"time": "year", "by": "state"}}
    stated, named = (
        checked(panel(rng(), 0, rho=0), "y ~ t", "gaussian", replicates=39, **options).checks
        for options in ({"design": {"units": "state", "time": "year"}}, {"checks": checks})
    )
    for check in checks:
        assert stated[check].values == named[check].values


def test_a_check_that_is_switched_off_stays_off():
    options = {"design": {"time": "month"}, "checks": {"temporal": False}}
    assert "temporal" not in checked(SERIES, "y ~ t", "gaussian", replicates=19, **options).checks


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("altitude", np.repeat([120, 135, 310, 480, 900], [2, 9, 4, 20, 5]), True),
        ("dose", np.repeat(np.arange(10), 6), True),
        ("age", rng().integers(20, 60, 400), False),
        ("year", rng().integers(2000, 2020, 400), True),
        ("rating", np.repeat([0.75, 0.76, 1.4, 2.9, 4.3], [1, 3, 1, 30, 114]), False),
    ],
)
def test_which_ties_are_groups(name, values, expected):
    assert ties_are_groups(name, values) is expected


def test_columns_that_were_not_searched_are_noted(tmp_path):
    spare = pd.DataFrame(np.zeros((20, MAX_SPARE_COLUMNS + 3), int)).add_prefix("c")
    SERIES[["t", "y"]][38:58].reset_index(drop=True).join(spare).to_csv(
        tmp_path / "wide.csv", index=False
    )
    notes = checked(tmp_path / "wide.csv", "y ~ t", "gaussian", replicates=19).notes
    assert [n.values for n in notes if n.code == "columns_not_searched"] == [{"columns": 3}]


def test_a_frozen_config_keeps_the_units():
    study = study_for(SITES, design={"units": "site"})
    assert yaml.safe_load(freeze(study.config, study).text)["design"] == {"units": ["site"]}


@pytest.mark.parametrize(
    ("options", "check"), [({}, "clustering"), ({"design": {"units": "site"}}, "grouped")]
)
def test_diagnose_sees_the_units(options, check):
    fit = smf.ols("y ~ t", SITES).fit()
    report = reportgen.diagnose(fit, jobs=1, replicates=39, remedies=False, **options)
    (result,) = report.results.models.values()
    assert check in result.leading
