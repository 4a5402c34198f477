"""The checks and remedies of censored and matched models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import event_scenarios as designs
from reportgen.analysis.error_rates import simulate_error_rates
from reportgen.checks.diagnostics.proportional_hazards import direction_of
from reportgen.checks.subject import subject_of
from reportgen.checks.verdict import run_checks
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.engine.fitting import fit_model
from tests.support import checked, results_of, study_of

VETERAN = Path(__file__).parents[1] / "reference" / "data" / "veteran.csv"
RIGHT = "Surv(time, status) ~ x + z + arm"
TOBIT, MATCHED = 'Surv(y, seen, type = "left") ~ x + z', "case ~ x + z + strata(set)"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def findings(data, formula, family, replicates=99, **options):
    models = {"m": {"formula": formula, "family": family}}
    study = study_of(data, models, replicates=replicates, **options)
    return run_checks(subject_of(study, fit_model(study.models["m"])), Workers(1)).findings()


def flagged(checks):
    return {name for name, finding in checks.items() if finding.status == "flag"}


def timed(rng, log_hazard, shape=1.0):
    time, limit = (rng.exponential(np.exp(-log_hazard))) ** (1 / shape), 3 * rng.random(400)
    return {"time": np.minimum(time, limit), "status": time <= limit}


def test_changing_effects_and_influence_match_survival():
    """coxph with karno:strata(period) after survSplit at 60 days, and its score residuals."""
    checks = findings(VETERAN, "Surv(time, status) ~ trt + karno + celltype + age", "cox")
    values = checks["proportional_hazards"].values
    worst = values.worst
    assert checks["proportional_hazards"].status == "flag"
    assert (worst.term, worst.direction, values.split) == ("karno", "fades", 60)
    assert (worst.early, worst.late) == pytest.approx((-0.046405, -0.006542), abs=2e-4)
    assert np.ptp(worst.late_interval) / 3.92 == pytest.approx(0.00916, rel=0.01)
    assert checks["influence"].values.worst.shift == pytest.approx(1.118406, rel=1e-5)
    assert np.isnan(
        [checks[name].values.worst.observed for name in ("outliers", "influence")]
    ).all()
    assert not {"uniformity", "dispersion", "zeros", "spread", "survival_curve"} & {*checks}


@pytest.mark.parametrize(("terms", "offered"), [("celltype", False), ("celltype + trt", True)])
def test_the_only_predictor_is_not_offered_as_strata(terms, offered):
    checks = findings(VETERAN, f"Surv(time, status) ~ {terms}", "cox", 39)
    values = checks["proportional_hazards"].values
    assert values.can_be_strata == offered


def test_a_time_ratio_that_changes_is_given_at_two_quantiles(rng):
    arm = np.arange(2000) % 2
    data = {"time": rng.weibull(1 + arm), "arm": arm}
    values = findings(data, "Surv(time) ~ arm", "weibull", 39)["proportional_hazards"].values
    truth = -np.log(-np.log1p(-np.array(values.shares))) / 2
    assert (values.worst.early, values.worst.late) == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize(
    ("early", "late", "direction"),
    [
        (1, 0.5, "fades"),
        (-1, -0.5, "fades"),
        (0.5, 1, "grows"),
        (1, -0.5, "reverses"),
        (-1, 0.5, "reverses"),
        (1, -0.1, "reverses"),
        (-0.1, 1, "reverses"),
        (1, 0, "fades"),
    ],
)
def test_an_effect_reverses_if_its_ratios_lie_either_side_of_one(early, late, direction):
    assert direction_of(early, late) == direction


@pytest.mark.parametrize("family", ["cox", "weibull"])
@pytest.mark.parametrize("fault", ["trend", "interaction", "grouped", None])
def test_each_fault_of_event_times_trips_its_check(rng, family, fault):
    (x, z), arm, g = rng.normal(size=(2, 400)), np.arange(400) % 2, np.arange(400) // 16
    missing = {"trend": 0.4 * z**2, "interaction": x * arm, "grouped": rng.normal(0, 0.7, 25)[g]}
    data = {"x": x, "z": z, "arm": arm, "g": g} | timed(rng, x / 2 + missing.get(fault, 0))
    found = flagged(findings(data, RIGHT, family, checks={"grouped": "g"}))
    assert fault in found if fault else not found


def test_a_wrong_family_shows_in_the_survival_curve(rng):
    data = timed(rng, np.zeros(400), shape=2)
    finding = findings(data, "Surv(time, status) ~ 1", "exponential")["survival_curve"]
    assert finding.status == "flag"
    curve = stats.ecdf(stats.CensoredData.right_censored(data["time"], ~data["status"])).sf
    assert finding.values.observed == pytest.approx(curve.evaluate(finding.values.at))


def test_what_is_constant_within_matched_sets_is_not_tested(rng):
    data = designs.matched(rng, 5, 1)
    data |= {"age": 1.0 * data["set"], "town": data["set"] % 3}
    options = {"trend": ["age"], "categorical": ["town"]}
    checks = findings(data, MATCHED, "conditional_logistic", checks=options)
    rows = {row["covariate"]: row["p_value"] for row in checks["trend"].tables[0].rows}
    assert rows["age"] is None and rows["x"] > 0
    assert checks["categorical"].reason.code == "levels_are_fitted"


def test_no_finding_gives_a_censored_value_as_seen(rng):
    data = designs.detected(rng, limit=0.6)
    checks = findings(data, TOBIT, "gaussian", checks={"statistic": "max"})
    assert all(np.isnan(third.observed) for third in checks["trend"].values.thirds)
    for row in checks["influence"].tables[0].rows:
        assert np.isnan(row["observed"]) != data["seen"][row["row"] - 1]
    assert checks["statistic"].status == "not_applicable"


def test_cox_checks_depend_on_neither_the_clock_nor_the_order_of_rows(rng):
    data = pd.DataFrame(designs.times(rng))
    other = data.assign(time=365 * data.time**2).sample(frac=1, random_state=1)
    first, second = (findings(rows, RIGHT, "cox", 39) for rows in (data, other))
    assert [f.p_value for f in first.values()] == [f.p_value for f in second.values()]


@pytest.mark.parametrize("target", ["conditional", "unconditional"])
def test_replicates_that_are_not_refitted_find_crossing_hazards_too(rng, target):
    data = designs.crossing(rng, 3, 0.2) | {"g": np.arange(150) // 10}
    checks = findings(data, f"{RIGHT} + (1 | g)", "cox", 39, replication=target)
    assert "proportional_hazards" in flagged(checks)


@pytest.mark.parametrize(("asked", "stratified"), [(["x"], True), (["arm"], False), ([], False)])
def test_only_a_factor_that_is_not_asked_about_becomes_strata(rng, asked, stratified):
    data = designs.crossing(rng, 3, 0.2)
    result = checked(data, RIGHT, "cox", replicates=39, remedies=True, effects=asked)
    steps = [step for remedy in result.remedies[-1:] for step in remedy.steps]
    strata = [(step.subject, step.gain) for step in steps if step.kind == "strata"]
    assert strata == [("strata(arm)", None)] * stratified
    assert all(remedy.definition["family"] == "cox" for remedy in result.remedies)


def test_a_remedy_finds_the_family_and_adds_no_term_in_the_time(rng):
    data = timed(rng, (x := rng.normal(size=400)) / 2, shape=2) | {"x": x}
    options = {"remedies": True, "checks": {"trend": ["time", "days"]}}
    data["days"] = 365 * data["time"]
    result = checked(data, "Surv(time, status) ~ x", "exponential", replicates=39, **options)
    assert [step.subject for step in result.remedies[0].steps] == ["weibull"]
    assert [row["covariate"] for row in result.checks["trend"].tables[0].rows] == ["(fitted)", "x"]


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_a_random_intercept_is_tested_against_replicates(rng, family):
    formulas = {"plain": RIGHT, "mixed": f"{RIGHT} + (1 | g)"}
    models = {name: {"formula": formula, "family": family} for name, formula in formulas.items()}
    results = results_of(designs.times(rng, cluster_sd=0.8), models, 39)
    (tests,) = (t for t in results.comparisons[0].tables if "method" in t.rows[0])
    (row,) = tests.rows
    assert (row["method"], row["failed"], row["p_value"]) == ("bootstrap", 0, 1 / 40)


@pytest.mark.parametrize("name", ["cox_ties", "tobit_20", "matched_pairs", "person_time_20"])
def test_calibrate_draws_data_sets_that_can_be_analysed(rng, name):
    design = designs.EVENT_SCENARIOS[name]
    models = {"m": {"formula": design.formula, "family": design.family}}
    study = study_of(design.draw(rng), models, replicates=19)
    rates = simulate_error_rates(study, 3, Workers(1), Progress()).models["m"]
    assert (rates.false_alarms[0]["datasets"], rates.false_alarms[0]["failed"]) == (3, 0)
    assert {row["fault"] for row in rates.power} == {"curve"}


def test_a_remedy_that_has_no_hazard_ratio_is_compared_by_its_time_ratio(rng):
    data = designs.times(rng, "lognormal", rows=400)
    models = {"m": {"formula": "Surv(time, status) ~ x + arm", "family": "weibull"}}
    (best, *_) = results_of(data, models, replicates=99, remedies=True).models["m"].remedies
    assert [each.scale for each in best.bearings].count("time_ratio") == 2
    assert "not_compared" not in {each.kind for each in best.bearings}
