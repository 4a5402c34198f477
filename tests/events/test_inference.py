"""Ratios, robust intervals, counts and comparisons. The numbers are from R's survival package, and
the jackknife's from its refits without each unit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportgen.analysis.comparison import line_up, plan_ratio_tests
from reportgen.analysis.events import events_of
from reportgen.analysis.fit_summary import summarise_fit
from reportgen.analysis.outline import outline_of
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.study import without_identifiers
from reportgen.engine.model.update import keys_of
from reportgen.inference.concordance import compared_rows
from reportgen.inference.estimates import Estimates
from tests.support import checked, estimated, fit, results_of, study_of

DATA = Path(__file__).parents[1] / "reference" / "data"
LUNG = DATA / "lung.csv", "Surv(time, status) ~ age + sex + ph.ecog"
VETERAN = DATA / "veteran.csv", "Surv(time, status) ~ trt + karno + strata(celltype)"
HEART = DATA / "transplants.csv", "Surv(start, stop, event) ~ age + surgery + transplant"
MATCHED = DATA / "infertility.csv", "case ~ spontaneous + induced + strata(stratum)"


def summary_of(data, formula, family="cox", **keys):
    study = study_of(data, {"m": {"formula": formula, "family": family, **keys}})
    return summarise_fit(study, Estimates.of(study, fit_model(study.models["m"]), Workers(1)))


def trial(seed=0, rows=120):
    rng = np.random.default_rng(seed)
    arm, times = np.arange(rows) % 2, rng.exponential(size=(2, rows))
    return pd.DataFrame({"arm": arm, "time": times.min(axis=0), "dead": times.argmin(axis=0)})


@pytest.mark.parametrize(
    ("model", "family", "units", "errors", "concordance", "bic", "events"),
    [
        (LUNG, "cox", "row", [0.010595, 0.17331, 0.13175], 0.6371355, 1473.76, 164),
        (VETERAN, "cox", "row", [0.19713, 0.0062796], 0.6995203, 644.8652, 128),
        (HEART, "cox", "subject", [0.015189, 0.35418, 0.32394], 0.5998008, 598.4765, 75),
        (MATCHED, "conditional_logistic", "cluster", [0.43733, 0.41789], 0.7757576, 137.2422, 83),
    ],
)
def test_a_partial_likelihood(model, family, units, errors, concordance, bic, events):
    summary = summary_of(*model, family)
    assert [each.kind for each in summary.robust_units] == [units]
    assert not summary.missing_units
    assert [c.robust.std_error for c in summary.coefficients] == pytest.approx(errors, rel=0.05)
    for each in summary.coefficients:
        assert each.ratio_kind == ("hazard" if family == "cox" else "odds")
        assert each.upper - each.estimate == pytest.approx(1.959964 * each.std_error)
    assert summary.events.concordance == pytest.approx(concordance, abs=1e-6)
    assert (summary.bic, summary.events.count) == (pytest.approx(bic, abs=0.01), events)


def test_a_named_cluster_leads_with_the_robust_interval():
    estimates = estimated(DATA / "litters.csv", "Surv(time, status) ~ rx + cluster(litter)", "cox")
    assert estimates.leads_with_robust
    assert estimates.coefficients[0].robust.std_error == pytest.approx(0.2790959, rel=1e-3)


def test_weibull_has_time_ratios_and_hazard_ratios():
    summary = summary_of(*LUNG, "weibull")
    slopes = summary.coefficients[1:]
    assert {each.ratio_kind for each in slopes} == {"time"}
    ratios = [np.exp(each.log_hazard_ratio.estimate) for each in slopes]
    assert ratios == pytest.approx([1.0102772, 0.5777548, 1.5913010], rel=1e-5)
    assert [c.log_hazard_ratio.interval.p_value for c in slopes] == [c.p_value for c in slopes]
    assert summary.events.concordance == pytest.approx(0.637085, abs=1e-6)
    assert summary.events.event_if == "status == 2"
    assert not any(c.log_hazard_ratio for c in estimated(*LUNG, "loglogistic").coefficients)


def test_concordance_counts_the_pairs_that_a_loop_does():
    rng = np.random.default_rng(1)
    risks, entry, span, strata, events = rng.integers([[6], [4], [5], [3], [2]], size=(5, 80))
    times, events = entry + span + 1.0, events.astype(bool)
    counts = compared_rows(risks * 0.1, times, events, strata, entry.astype(float))
    for row, ours in zip(np.flatnonzero(events), counts.T, strict=True):
        later = (times > times[row]) | ((times == times[row]) & ~events)
        others = risks[later & (strata == strata[row]) & (entry < times[row])]
        assert list(ours) == [sum(others < risks[row]), sum(others == risks[row]), len(others)]


def test_what_is_counted():
    heart, matched = events_of(fit(*HEART, "cox")), events_of(fit(*MATCHED, "conditional_logistic"))
    frame = pd.read_csv(HEART[0])
    assert (heart.subjects, heart.late_entry) == (103, False)
    assert heart.person_time == pytest.approx((frame.stop - frame.start).sum())
    assert (matched.strata, matched.informative_strata) == (83, 83)
    tobit = fit(
        DATA / "durables.csv", 'Surv(durable, durable > 0, type = "left") ~ age', "gaussian"
    )
    assert (events_of(tobit).kind, events_of(tobit).left_censored) == ("limits", 13)


@pytest.mark.parametrize(
    ("family", "side"), [("cox", -1), ("weibull", 1), ("conditional_logistic", -1)]
)
@pytest.mark.parametrize(("events", "is_clear"), [(3, False), (12, True)])
def test_an_arm_with_no_events_gets_a_bound(family, side, events, is_clear):
    """All are followed for about as long, so under no effect each event is a toss of a coin."""
    frame = pd.DataFrame({"arm": np.arange(400) % 2, "pair": np.arange(400) // 2})
    frame["dead"] = ((frame.arm == 0) & (frame.pair < events)) * 1
    frame["time"] = np.where(frame.dead, (frame.pair + 1) / (events + 1), 1)
    formula = "dead ~ arm + strata(pair)" if "logistic" in family else "Surv(time, dead) ~ arm"
    summary = summary_of(frame, formula, family)
    arm = summary.coefficients[-1]
    assert (arm.interval_method, [arm.lower, arm.upper][side > 0]) == ("bound", side * np.inf)
    assert arm.p_value == pytest.approx(2 * 0.5**events, rel=0.2)
    assert (arm.robust.p_value < 0.05) == is_clear


@pytest.mark.parametrize(
    ("terms", "rows", "codes"),
    [
        ("arm + strata(site)", 120, []),
        ("arm + size + strata(site)", 120, ["absorbed"]),
        ("arm + I(2 * arm)", 120, ["aliased"]),
        ("arm + factor(site)", 40, ["few_events"]),
    ],
)
def test_notes(terms, rows, codes):
    frame = trial(rows=rows).assign(site=np.arange(rows) % 3, size=lambda d: d.site**2)
    assert [note.code for note in summary_of(frame, f"Surv(time, dead) ~ {terms}").notes] == codes


def recurrences(subjects=60):
    rng, rows = np.random.default_rng(2), []
    for subject in range(subjects):
        stops = [*np.sort(rng.uniform(0, 1, rng.poisson(rng.gamma(1, 2)))), 1]
        for start, stop in zip([0, *stops], stops, strict=False):
            rows.append((subject, subject % 2, start, stop, int(stop < 1)))
    return pd.DataFrame(rows, columns=["who", "arm", "start", "stop", "ill"])


def test_recurrent_events_are_judged_over_subjects_that_nothing_names():
    frame, formula = recurrences(), "Surv(start, stop, ill) ~ arm"
    plain, named = summary_of(frame, formula), summary_of(frame, formula, cluster="who")
    assert [(each.columns, each.why) for each in plain.missing_units] == [(("who",), "recurrent")]
    errors = [each.coefficients[0].robust.std_error for each in (plain, named)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-4)
    assert errors[0] > 1.3 * plain.coefficients[0].std_error
    assert [n.code for n in summary_of(frame.drop(columns="who"), formula).notes] == [
        "subjects_unknown"
    ]


def test_a_column_that_tells_how_follow_up_ended_is_no_unit():
    frame = trial(rows=400)
    frame["time"] = np.ceil(frame.time * 12 * (1 + 2 * frame.arm))
    frame["last_seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(30 * frame.time, "D")
    frame["fu"] = "m" + frame.time.astype(str)
    frame["outcome"] = [f"{a}{d}{k % 5}" for k, (a, d) in enumerate(frame[["arm", "dead"]].values)]
    assert not summary_of(frame, "Surv(time, dead) ~ arm").missing_units


def test_a_grouping_that_got_the_treatment_is_found():
    frame = trial(rows=240).assign(tank=np.arange(240) % 12)
    (units,) = summary_of(frame, "Surv(time, dead) ~ arm").missing_units
    assert (units.columns, units.why) == (("tank",), "constant")


def test_which_likelihoods_are_compared():
    models = {
        name: {"formula": f"{left} ~ {terms}", "family": family}
        for name, left, terms, family in [
            ("cox", "Surv(time, status)", "trt", "cox"),
            ("wider", "Surv(time, status == 1)", "trt + karno", "cox"),
            ("stratified", "Surv(time, status)", "trt + karno + age + strata(celltype)", "cox"),
            ("exponential", "Surv(time, status)", "trt", "exponential"),
            ("weibull", "Surv(time, status)", "trt", "weibull"),
            ("lognormal", "Surv(time, status)", "trt", "lognormal"),
            ("logged", "Surv(log(time), status)", "trt", "gaussian"),
            ("other_event", "Surv(time, prior > 0)", "trt + karno", "weibull"),
            ("as_if_seen", "time", "trt", "lognormal"),
        ]
    }
    study = study_of(VETERAN[0], models)
    lineups = line_up(study, {name: fit_model(model) for name, model in study.models.items()})
    parametric = ["exponential", "weibull", "lognormal", "logged"]
    expected = [["cox", "wider"], ["stratified"], parametric, ["other_event"], ["as_if_seen"]]
    assert [lineup.names for lineup in lineups] == expected
    assert [note.code for note in lineups[0].notes] == ["other_baselines"]
    assert lineups[2].aic("logged") == pytest.approx(lineups[2].aic("lognormal"))
    tests = [test.key for lineup in lineups for test in plan_ratio_tests(lineup.shared_fits)]
    assert tests == ["'cox' within 'wider'", "'exponential' within 'weibull'"]


@pytest.mark.parametrize(
    ("family", "terms", "cause"),
    [
        ("cox", {"sex": {"ratio": "0.5759"}, "ph.ecog": {"ratio": "1.5887"}}, "breslow"),
        ("weibull", {"sex": {"ratio": "0.578"}, "ph.ecog": {"ratio": "1.591"}}, "hazard_ratios"),
    ],
)
def test_a_papers_numbers(family, terms, cause):
    claims = {"n": "227", "events": "164", "terms": terms}
    result = checked(*LUNG, family, {"claims": claims}, replicates=19)
    assert [claim.status for claim in result.claims] == ["matches"] * 2 + ["differs"] * 2
    assert [change.code for each in result.audit.causes for change in each.changes] == [cause]


def test_a_status_whose_name_says_the_opposite_gets_a_warning():
    frame = trial().rename(columns={"dead": "censored"})
    for status, warns in ("censored", True), ("censored == 0", False):
        study = study_of(frame, {"m": {"formula": f"Surv(time, {status}) ~ arm", "family": "cox"}})
        assert [n.code for n in outline_of(study, "m").notes] == ["status_reversed"] * warns


@pytest.mark.parametrize(("family", "is_rounded"), [("weibull", True), ("cox", False)])
def test_a_time_that_a_fit_would_give_back_is_rounded(family, is_rounded):
    frame = trial().assign(patient=range(120), grade=["rare", *["usual"] * 119])
    frame.loc[0, ["time", "dead"]] = 0.01234, 1
    study = study_of(frame, {"m": {"formula": "Surv(time, dead) ~ grade", "family": family}})
    times = without_identifiers(study).models["m"].frame.time
    assert (times.min() > 0, 0.01234 not in {*times}) == (True, is_rounded)


def test_the_description_has_no_mean_of_censored_times_and_names_no_set():
    frame = trial().assign(dead=lambda d: d.dead + 1, twins=[f"Smith{k // 2}" for k in range(120)])
    model = {"formula": "Surv(time, dead) ~ arm + strata(twins)", "family": "cox"}
    results = results_of(frame, {"m": model}, 19, describe={"by": "arm"})
    assert [(c.column, c.level) for c in results.description.columns] == [
        ("dead", "1"),
        ("dead", "2"),
    ]
    assert "Smith" not in str(results.to_dict())


def test_a_smooth_of_the_matching_variable_has_no_estimate():
    summary = summary_of(MATCHED[0], "case ~ induced + s(stratum) + strata(stratum)", "clogit")
    assert [smooth.p_value for smooth in summary.smooths] == [None]
    assert "absorbed" in [note.code for note in summary.notes]


def test_subjects_who_enter_at_whole_ages_are_not_joined():
    rng = np.random.default_rng(3)
    frame = trial(rows=300).assign(entry=rng.integers(60, 80, 300), time=rng.integers(1, 20, 300))
    summary = summary_of(frame, "Surv(entry, entry + time, dead) ~ arm")
    assert ([each.kind for each in summary.robust_units], summary.notes) == (["row"], [])


@pytest.mark.parametrize("order", [("cox", "weibull"), ("weibull", "cox")])
def test_one_model_leads_where_none_can_be_ranked(order):
    models = {family: {"formula": "Surv(time, dead) ~ arm", "family": family} for family in order}
    results = results_of(trial(), models, 19)
    passing = [name for name in order if results.models[name].verdict == "pass"]
    assert [headline.model for headline in results.headlines] == [(passing or order)[0]]


@pytest.mark.parametrize(
    ("keys", "kept"),
    [({}, None), ({"cluster": "arm"}, None), ({"cluster": "arm", "intervals": "model"}, "model")],
)
def test_a_refit_keeps_the_leading_interval_only_where_it_was_chosen(keys, kept):
    study = study_of(trial(), {"m": {"formula": "Surv(time, dead) ~ 1", "family": "cox", **keys}})
    assert keys_of(study.models["m"]).get("intervals") == kept
