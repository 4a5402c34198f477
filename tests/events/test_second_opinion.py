"""`verify`'s independent fits of censored and matched data, and `diagnose` for statsmodels' own."""

import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.duration.hazard_regression import PHReg

from reportgen.app.interop import statsmodels_analysis
from reportgen.app.verification.confirm import confirm_fits
from reportgen.core.errors import InputError
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.study import prepare
from reportgen.inference.coefficients import coefficients
from reportgen.inference.variances import constant_dispersion
from reportgen.inputs.data import load_config_with_columns, load_dataset
from tests.support import study_of

DATA = Path(__file__).parents[1] / "reference" / "data"
SPLIT = "Surv(start, stop, event) ~ age + transplant"
VETERANS = "Surv(time, status) ~ karno + offset(age / 100)"


@pytest.mark.parametrize(
    ("file", "formula", "family", "keys"),
    [
        ("transplants", f"{SPLIT} + strata(surgery)", "cox", {}),
        ("veteran", VETERANS, "cox", {}),
        ("infertility", "case ~ induced + offset(spontaneous) + strata(stratum)", "clogit", {}),
        ("transplants", SPLIT, "weibull", {}),
        ("veteran", VETERANS, "exponential", {}),
        ("veteran", VETERANS, "loglogistic", {"dispersion": "~ trt"}),
        ("veteran", VETERANS, "gamma", {}),
        ("germination", 'Surv(from, to, type = "interval2") ~ warm', "lognormal", {}),
        ("durables", 'Surv(durable, durable > 0, type = "left") ~ age', "gaussian", {}),
        ("veteran", "Surv(karno, status) ~ age", "gaussian", {"weights": "trt"}),
        ("veteran", "Surv(karno / 100, status) ~ age", "beta", {}),
        ("veteran", "Surv(karno, status) ~ age", "inverse_gaussian", {}),
    ],
)
def test_a_fit_is_confirmed_until_an_estimate_is_moved(file, formula, family, keys):
    study = study_of(DATA / f"{file}.csv", {"m": {"formula": formula, "family": family, **keys}})
    fitted = fit_model(study.models["m"])
    record = {
        "log_likelihood": fitted.fit.log_likelihood,
        "coefficients": [asdict(row) for row in coefficients(fitted)],
        "dispersion": constant_dispersion(fitted),
        "notes": [],
    }
    confirmation = confirm_fits(study, {"models": {"m": record}})["m"]
    assert confirmation.status == "confirmed"
    first = record["coefficients"][0]
    first["estimate"] += first["std_error"] / 2
    assert confirm_fits(study, {"models": {"m": record}})["m"].status == "differs"


@pytest.fixture
def restated(monkeypatch):
    """The model that `diagnose` would analyse, its estimates, and the warnings."""

    def fit_only(config, frame, **_):
        loaded = load_config_with_columns(config, frame=frame)
        (model,) = prepare(loaded, load_dataset(loaded, frame)).models.values()
        return model.spec, [row.estimate for row in coefficients(fit_model(model))]

    def run(result):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            spec, estimates = statsmodels_analysis.diagnose(result)
        return spec, estimates, " ".join(str(warning.message) for warning in caught)

    monkeypatch.setattr(statsmodels_analysis, "analyse", fit_only)
    return run


def test_phreg_keeps_its_formula_strata_offset_and_rows(restated):
    lung = pd.read_csv(DATA / "lung.csv").assign(
        dead=lambda d: d.status - 1, o=lambda d: d.age / 99
    )
    lung = lung.rename(columns={"ph.ecog": "ecog"})
    options = {"status": "dead", "strata": "sex", "offset": "o", "ties": "efron"}
    result = PHReg.from_formula("time ~ C(ecog) + np.log(age)", lung, **options).fit()
    spec, estimates, said = restated(result)
    assert spec.formula == "Surv(time, dead) ~ factor(ecog) + log(age) + offset(o) + strata(sex)"
    assert estimates == pytest.approx(result.params, abs=1e-5)
    assert not said


@pytest.mark.parametrize(("jitter", "shift"), [(1, 0), (0, 0.01), (0, 0)])
def test_conventions_are_named_only_where_they_matter(restated, jitter, shift):
    d = pd.read_csv(DATA / "transplants.csv")
    stop = d.stop + jitter * np.random.default_rng(0).uniform(0, 0.01, len(d))
    model = PHReg(stop, d[["age", "surgery"]], d.event, d.start + shift)
    _, estimates, said = restated(result := model.fit())
    assert ("Breslow" in said, "entry" in said) == (not jitter, not (jitter or shift))
    assert (estimates == pytest.approx(result.params, abs=1e-6)) == bool(jitter)


def test_phreg_keeps_its_clusters_and_refuses_other_codes(restated):
    d = pd.read_csv(DATA / "litters.csv")
    result = PHReg.from_formula("time ~ rx", d, status="status", ties="efron").fit(groups=d.litter)
    spec, _, said = restated(result)
    assert (spec.cluster, spec.intervals) == ("litter", "robust")
    assert "100 clusters" in said
    with pytest.raises(InputError, match="only 1 as an event"):
        restated(PHReg(d.time, d[["rx"]], d.status + 1).fit())


def test_conditional_logit(restated):
    d = pd.read_csv(DATA / "infertility.csv")
    model = ConditionalLogit.from_formula("case ~ 0 + induced + spontaneous", d, groups="stratum")
    spec, estimates, said = restated(result := model.fit())
    assert spec.formula.endswith("induced + spontaneous + strata(stratum)")
    assert estimates == pytest.approx(list(result.params), abs=1e-3)
    assert not said
