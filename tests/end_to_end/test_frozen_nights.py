"""What a frozen model's report and `--fail-on change` say of a broken export."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special

from reportgen.analysis.risk.scores import recalibration
from tests.freezing.frozen_support import frozen_config
from tests.support import checked, results_of


def patients(seed, family="poisson", rows=400):
    rng = np.random.default_rng(seed)
    x, z, years = *rng.uniform(-1, 1, (2, rows)), rng.uniform(1, 2, rows)
    eta, ward = 1.5 * x + 0.6 * z, rng.choice(["east", "west"], rows)
    y = {
        "poisson": rng.poisson(np.exp(eta) * years),
        "binomial": rng.binomial(1, special.expit(2 * eta)),
        "gaussian": rng.normal(eta),
        "gamma": rng.gamma(3, np.exp(eta)),
        "ordinal": np.digitize(2 * eta + rng.logistic(size=rows), [-1, 1]) + 1,
    }[family]
    return pd.DataFrame({"y": y, "x": x, "z": z, "years": years, "ward": ward})


def mistyped(table, column, value, row=7):
    return table.assign(**{column: table[column].mask(table.index == row, value)})


@pytest.fixture
def watch(project):
    """Freezes a model, runs it on each night's table, and gives the last night's alarms."""

    def nights(*tables, family="poisson", formula="y ~ x + z + ward"):
        config = frozen_config(patients(0, family), {"formula": formula, "family": family})
        project.configure(config["models"], replicates=39)
        options = ["--out", project.out, "--compare-to", project.out, "--fail-on=change", "-j1"]
        for table in tables:
            table.to_csv(project.data, index=False)
            result = project.command("run", project.config, "--format=json", *options)
        alarms = json.loads((project.out / "alarms.json").read_bytes())["alarms"]
        assert result.exit_code == bool(alarms)
        return alarms

    return nights


@pytest.mark.parametrize("family", ["poisson", "binomial", "gaussian", "gamma", "ordinal"])
def test_a_shuffled_response_rings_and_no_predictor_is_blamed(watch, family):
    new = patients(2, family)
    alarms = watch(patients(1, family), new.assign(y=new.y.to_numpy()[::-1]), family=family)
    rung = {(alarm["kind"], alarm["subject"]) for alarm in alarms}
    assert {("unrelated", "y"), ("estimate", "calibration slope")} <= rung
    assert "swap" not in dict(rung)


def test_a_sorted_predictor_is_named_beside_the_response(watch):
    new = patients(2)
    alarms = watch(patients(1), new.assign(x=np.sort(new.x)), formula="y ~ x + ward")
    (text,) = (alarm["text"] for alarm in alarms if alarm["kind"] == "unrelated")
    assert "y goes with x far less than it did. Either that column or y may be out of order" in text


def test_lost_rows_lead_and_other_columns_are_not_blamed(watch):
    old, new = patients(1), patients(2)
    old = old.assign(z=old.z.mask(old.index % 10 == 0))
    for column, gaps, words in (
        ("x", new.ward == "west", "rows where ward is west"),
        ("z", new.x > 0.7, "changes the mix of x"),
    ):
        now = new.assign(z=new.z.mask(new.index % 10 == 0))
        first, *others = watch(old, old, now.assign(**{column: now[column].mask(gaps)}))
        assert (first["kind"], first["subject"]) == ("missing", column)
        assert words in first["text"]
        assert not {"range", "level", "swap"} & {alarm["kind"] for alarm in others}
        assert all("missing values in x and z" not in alarm["text"] for alarm in others)
    first, *others = watch(old, old, new.assign(ward=new.ward.mask(new.x > 0, "north")))
    assert "does not know the levels of ward" in first["text"]
    assert "range" not in {alarm["kind"] for alarm in others}


def test_a_few_gaps_that_took_a_columns_tail_are_told_first(watch):
    new = patients(2)
    first, second, *_ = watch(patients(1), new.assign(z=new.z.mask(new.z > 0.76)))
    assert (first["kind"], first["subject"]) == ("missing", "z")
    assert "among the rows that remain" in second["text"]


def test_a_real_shift_still_rings_beside_a_loss(watch):
    new = patients(2)
    alarms = watch(patients(1), new.assign(x=new.x / 3, z=new.z.mask(new.index % 3 == 0)))
    assert {("missing", "z"), ("range", "x")} <= {(a["kind"], a["subject"]) for a in alarms}


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_risks_that_round_to_one_are_scored_on_the_link_scale_or_not_at_all(link):
    new = patients(2, "binomial")
    new["x"] = 60 + 30 * new.x if link == "logit" else 7 + 2 * new.x
    given = {"link": link, "coefficients": {"(Intercept)": 0, "x": 1}}
    model = checked(new, "y ~ x", "binomial", given, replicates=39)
    assert model.checks["calibration"].decisive.observed == pytest.approx(new.y.mean())
    slope, area = model.risk.slope, model.risk.auc
    if link == "probit":
        assert (slope, area) == (None, None)
        return
    line = sm.Logit(new.y, sm.add_constant(new.x)).fit(disp=0)
    assert slope.value == pytest.approx(line.params["x"])
    pairs = np.subtract.outer(*(new.x[new.y == k].to_numpy() for k in (1, 0)))
    assert area.value == pytest.approx(np.mean(pairs > 0))
    assert (slope.expected, area.expected) == (None, None)


@pytest.mark.parametrize(("column", "value"), [("x", 8), ("x", 50), ("years", 5000)])
def test_one_mistyped_value_is_named_by_its_column_and_row(watch, column, value):
    nights = patients(1), mistyped(patients(2), column, value)
    alarms = watch(*nights, formula="y ~ x + z + offset(log(years))")
    assert any(f"Row 9 has an extreme value of {column}," in alarm["text"] for alarm in alarms)


def test_a_known_flag_for_coverage_does_not_excuse_another_column(watch):
    alarms = watch(mistyped(patients(1), "x", 8), mistyped(patients(2), "z", 20))
    assert any("extreme value of z" in alarm["text"] for alarm in alarms)


def test_a_wild_row_does_not_hide_a_drift_from_calibration():
    model = {"formula": "y ~ x + z", "family": "gamma"}
    new = mistyped(patients(2, "gamma"), "x", 9)
    config = frozen_config(patients(0, "gamma"), model)
    result = results_of(new.assign(y=2 * new.y), config["models"], 99).models["m"]
    calibration = result.checks["calibration"]
    assert (calibration.status, calibration.values.left_out) == ("flag", 1)
    assert calibration.values.ratio.observed == pytest.approx(2, rel=0.15)


def test_the_slopes_range_beside_a_far_row_is_that_of_plain_refits():
    new, rng = mistyped(patients(2, rows=1000), "x", 6), np.random.default_rng(0)
    given = {"coefficients": {"(Intercept)": 0.4, "x": 1.5}}
    eta = 0.4 + 1.5 * new.x.to_numpy()
    draws = rng.poisson(np.exp(eta), (200, len(eta))).astype(float)
    slopes = recalibration("log", np.tile(eta, (200, 1)), draws, np.ones_like(draws), slope=True)
    refit = sm.GLM(draws[0], sm.add_constant(eta), sm.families.Poisson()).fit()
    assert slopes[0] == pytest.approx(refit.params[1])
    expected = checked(new, "y ~ x", parts=given).risk.slope.expected
    assert expected == pytest.approx(np.quantile(slopes, [0.025, 0.975]), abs=0.003)
    assert checked(mistyped(new, "x", 50), "y ~ x", parts=given).risk.slope.expected is None


def test_names_that_slip_into_a_factor_are_in_no_file(watch, project):
    new = patients(2)
    new.loc[:29, "ward"] = [f"Patient{k // 2}" for k in range(30)]
    new.loc[30:34, "ward"] = "north"
    alarms = watch(patients(1), new, new.assign(y=new.y + 1))
    files = [path for path in project.out.rglob("*") if path.is_file()]
    assert not [path.name for path in files if b"Patient" in path.read_bytes()]
    frozen = json.loads((project.out / "results.json").read_bytes())["models"]["m"]["frozen"]
    assert {"row 2", "north"} <= {each["level"] for each in frozen["unseen_levels"]}
    assert alarms


@pytest.mark.parametrize(("rows", "groups"), [(4, 0), (9, 1), (15, 2), (100, 10)])
def test_a_group_of_predictions_has_five_rows(rows, groups):
    given = {"coefficients": {"(Intercept)": 0.4, "x": 1.5}}
    risk = checked(patients(1, rows=rows), "y ~ x", parts=given, replicates=39).risk
    tenths = next(table.rows for table in risk.tables if table.id == "tenths")
    assert len(tenths) >= groups
    assert all(row["rows"] >= 5 for row in tenths)
    assert sum(row["rows"] for row in tenths) == rows * bool(groups)


def test_the_total_of_one_row_is_not_that_persons_value():
    one, given = patients(1, "gaussian", rows=1), {"parameters": {"sd": 1}}
    given["coefficients"] = {"(Intercept)": 0.4, "x": 1.5}
    model = checked(one, "y ~ x", "gaussian", given, replicates=39)
    for total in model.frozen.observed, model.checks["calibration"].values.observed:
        assert 0 < abs(total / one.y[0] - 1) < 0.25


@pytest.mark.parametrize("family", ["lognormal", "gamma"])
def test_other_units_move_the_level_and_not_the_spread(family):
    table = patients(0, "gamma")
    config = frozen_config(table, {"formula": "y ~ x + z", "family": family})
    p_values = []
    for factor in 1, 100:
        model = results_of(table.assign(y=factor * table.y), config["models"], 39).models["m"]
        rows = model.checks["calibration"].tables[0].rows
        p_values += [row["p_value"] for row in rows if row["aspect"] == "parameter"]
    assert model.checks["calibration"].values.aspect == "level"
    assert min(p_values) > 0.5  # the spread is that of the very rows that it was fitted to


def test_a_lognormal_models_slope_is_that_of_the_logarithms():
    config = frozen_config(patients(0, "gamma"), {"formula": "y ~ x", "family": "lognormal"})
    table = mistyped(patients(1, "gamma"), "y", 98_765_432)
    slope = results_of(table, config["models"], 39).models["m"].risk.slope
    predicted = config["models"]["m"]["coefficients"]["x"] * table.x
    assert slope.value == pytest.approx(np.polyfit(predicted, np.log(table.y), 1)[0])
