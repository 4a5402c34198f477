"""Frozen models of event times, limits and matched sets, on new rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from benchmarks.frozen_events import FORMULA, PUBLISHED, cohort
from reportgen.checks.replication.frozen_times import observed_risk
from reportgen.core.errors import InputError
from reportgen.inference.concordance import concordance, concordance_influence
from tests.freezing.frozen_support import bound, frozen_config
from tests.support import results_of

DATA = Path(__file__).parents[1] / "reference" / "data"
COX = {"formula": FORMULA, "family": "cox"}


def scored(model, table):
    return results_of(table, {"m": model}, 39).models["m"]


def test_a_published_score_has_its_textbook_measures():
    table = cohort(1)
    model = scored(PUBLISHED, table)
    linear, risk = 0.06 * table.x - 0.5 * (table.arm == "b") - 3, model.risk
    assert model.verdict == "pass"
    assert risk.expected_risk == pytest.approx(
        np.mean(1 - PUBLISHED["baseline_survival"] ** np.exp(linear))
    )
    curve = SurvfuncRight(table.time, table.status)
    last = np.flatnonzero(curve.surv_times <= 365)[-1]
    assert risk.observed_risk == pytest.approx(1 - curve.surv_prob[last])
    influence = observed_risk(table.time.to_numpy(), table.status.to_numpy() > 0, 365).influence
    assert np.linalg.norm(influence) == pytest.approx(curve.surv_prob_se[last])
    cut = PHReg(table.time, linear, table.status * (table.time <= 365), ties="efron").fit()
    assert risk.slope.value == pytest.approx(cut.params[0], abs=1e-4)


def test_the_influence_on_concordance_is_that_of_every_pair():
    rng = np.random.default_rng(0)
    risks, entry, strata = rng.integers((6, 4, 2), size=(40, 3)).T
    times, events = entry + rng.integers(1, 5, 40), rng.random(40) < 0.6
    t, e = times[:, None], events[:, None]
    pairs = e & (strata[:, None] == strata) & (entry < t) & ((t < times) | ((t == times) & ~events))
    share = concordance(risks, times, events, strata, entry)
    gaps = pairs * ((1 + np.sign(risks[:, None] - risks)) / 2 - share) / pairs.sum()
    influence = concordance_influence(risks, times, events, strata, entry)
    assert influence == pytest.approx(gaps.sum(axis=0) + gaps.sum(axis=1))


def test_the_baseline_is_at_round_times_and_the_event_is_named():
    lung = pd.read_csv(DATA / "lung.csv")
    lung["time"] += np.random.default_rng(0).random(len(lung))  # no ties, so Breslow's is Efron's
    model = COX | {"formula": "Surv(time, status) ~ age + sex + strata(sex)"}
    keys = frozen_config(lung, model)["models"]["m"]
    assert keys["formula"].startswith("Surv(time, status == 2)")
    assert all(time % 10 == 0 for time in keys["baseline_times"])
    risks = np.exp(keys["coefficients"]["age"] * lung.age - keys["baseline_predictor"])
    for sex, rows in lung.groupby("sex"):
        deaths = rows.time[(rows.status == 2) & (rows.time <= keys["horizon"])]
        hazard = sum(1 / risks[rows.index[rows.time >= time]].sum() for time in deaths)
        assert keys["baseline_survival"][str(sex)][-1] == pytest.approx(np.exp(-hazard), abs=1e-4)
    unseen = bound({"models": {"m": keys}}, lung.assign(sex=lung.sex.mask(lung.index < 9, 3)))
    assert [len(entry.rows) for entry in unseen.unscored] == [9]


@pytest.mark.parametrize("family", ["cox", "weibull"])
@pytest.mark.parametrize(
    ("table", "found"),
    [
        (cohort(2), None),
        (cohort(2, until=300), None),
        (cohort(2, ratio=2), ("level", "high")),
        (cohort(2, slope=0), ("slope", "low")),
        (cohort(2).eval("time = time / 365"), ("level", "high")),
        (cohort(2).assign(status=0), ("level", "low")),
    ],
)
def test_drift_is_flagged_and_shorter_follow_up_is_not(family, table, found):
    model = scored(frozen_config(cohort(1), COX | {"family": family})["models"]["m"], table)
    values = model.checks["calibration"].values
    assert model.verdict == ("flag" if found else "pass")
    assert found in (None, (values.aspect, values.direction))


@pytest.mark.parametrize(
    ("file", "formula", "family"),
    [
        ("infertility", "case ~ spontaneous + induced + strata(stratum)", "clogit"),
        ("transplants", "Surv(start, stop, event) ~ age + surgery", "cox"),
        ("veteran", "Surv(time, status) ~ s(karno, k = 4) + celltype", "loglogistic"),
        ("germination", 'Surv(from, to, type = "interval2") ~ warm', "weibull"),
        ("durables", 'Surv(durable, durable > 0, type = "left") ~ age', "gaussian"),
    ],
)
def test_a_model_passes_on_its_own_rows_with_a_slope_of_one(file, formula, family):
    table = pd.read_csv(DATA / f"{file}.csv")
    keys = frozen_config(table, {"formula": formula, "family": family})["models"]["m"]
    model = scored(keys, table)
    assert model.verdict == "pass"
    assert model.risk.slope.value == pytest.approx(1, abs=0.1 if "s(" in formula else 1e-3)
    assert ("horizon" in keys) == (file == "veteran")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"baseline_survival": 95}, "between 0 and 1"),
        ({"horizon": None}, "needs a `horizon`"),
        ({"baseline_survival": {}}, "without its baseline"),
        ({"formula": f"{FORMULA} + strata(x > 50)"}, "for each stratum"),
        ({"formula": "Surv(0, time, status) ~ x + arm"}, "Surv(time, status)"),
        ({"formula": f"{FORMULA} + (1 | arm)", "variances": {"arm": 1}}, "random terms"),
    ],
)
def test_a_score_that_is_typed_wrongly_is_refused(keys, words):
    with pytest.raises(InputError) as caught:
        bound({"models": {"m": PUBLISHED | keys}}, cohort(1))
    assert words in str(caught.value)
