"""The printed call. `python -m benchmarks.r_calls survival` runs such code in R; these pin it."""

import pytest

from reportgen.r.printing.glmmtmb import glmmtmb_call
from reportgen.r.printing.mgcv import mgcv_call
from reportgen.r.printing.survival import survival_call, why_no_survival_call
from tests.support import study_of

DATA = {
    "a": [0, 1, 0, 2, 3, 1, 2, 0],
    "t": [5, 3, 8, 4, 9, 2, 7, 6],
    "end": [5, 4, 9, None, 9, 3, None, 8],
    "dead": [1, 0, 1, 1, 0, 1, 0, 1],
    "x": [1.0, 2.5, 3.0, 7.0, 4.0, 5.5, 0.5, 6.5],
    "g": ["Ann", "Ann", "Bo", "Bo", "Ann", "Bo", "Bo", "Ann"],
}


def printed(formula, family, **keys):
    study = study_of(DATA, {"m": {"formula": formula, "family": family, **keys}})
    model = study.models["m"]
    assert glmmtmb_call(model, study) is mgcv_call(model, study) is None
    return survival_call(model, study), why_no_survival_call(model)


@pytest.mark.parametrize(
    ("formula", "family", "keys", "expected"),
    [
        ("Surv(t, dead) ~ x + strata(g)", "cox", {}, "coxph( Surv(t, dead) ~ x + strata(g),"),
        ("Surv(a, t, dead) ~ x + cluster(g)", "cox", {}, "t, dead) ~ x, cluster = g,"),
        ("Surv(t, dead) ~ x + (1 | g)", "cox", {}, "coxme::coxme( Surv(t, dead) ~ x + (1 | g),"),
        ("dead ~ x + strata(g)", "clogit", {}, "clogit( dead ~ x + strata(g),"),
        ("Surv(t, dead, type = 'l') ~ x", "gaussian", {}, 'type = "left") ~ x, dist = "gaussian"'),
        ("Surv(a, end, type = 'interval2') ~ 1", "weibull", {}, "Surv(ifelse(a > 0, a, NA), end,"),
        ("Surv(a, end, type = 'interval2') ~ 1", "gaussian", {}, "stopifnot(nrow(rows) == 8)"),
        ("Surv(t) ~ x", "weibull", {"dispersion": "~ factor(dead)"}, "x + strata(factor(dead)),"),
    ],
)
def test_each_model_goes_to_its_function(formula, family, keys, expected):
    call, reason = printed(formula, family, **keys)
    assert reason is None
    assert expected in " ".join(call.split())
    assert "Ann" not in call


@pytest.mark.parametrize(
    ("formula", "family", "keys", "reason"),
    [
        ("Surv(t, dead) ~ x", "gamma", {}, "family"),
        ("Surv(t, dead) ~ x", "gaussian", {"link": "log"}, "link"),
        ("Surv(t, dead) ~ s(x, k = 4)", "lognormal", {}, "smooths"),
        ("Surv(t, dead) ~ x + (1 | g)", "weibull", {}, "random_terms"),
        ("Surv(t, dead) ~ (0 + x | g)", "cox", {}, "random_slopes"),
        ("Surv(t, dead) ~ 1", "gaussian", {"weights": "x"}, "weights"),
        ("Surv(a, t, dead) ~ x", "weibull", {}, "late_entry"),
        ("Surv(t, dead) ~ 1", "weibull", {"dispersion": "~ x"}, "dispersion"),
    ],
)
def test_no_call_where_r_would_fit_another_model(formula, family, keys, reason):
    assert printed(formula, family, **keys) == (None, reason)
