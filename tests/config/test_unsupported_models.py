"""A model that cannot be fitted is refused by its kind, wherever it is asked for."""

import pytest

from reportgen.core.errors import InputError
from reportgen.inputs.config import load_config
from reportgen.r.reading import config_from_r
from tests.support import DATA


@pytest.mark.parametrize(
    ("formula", "family", "kind"),
    [
        ("y ~ SSlogis(x, Asym, xmid, scal)", "gaussian", "nonlinear least squares"),
        ("y ~ x", "fine_gray", "competing events"),
        ("y ~ x", "nls", "nonlinear least squares"),
        ("y ~ x", "multinom(K = 2)", "multinomial"),
        ("y ~ x", "quantile", "quantile regression"),
        ("y ~ x", "GEE", "estimating equations"),
    ],
)
def test_in_a_config(formula, family, kind):
    with pytest.raises(InputError, match=f"does not support .*{kind}") as refused:
        load_config({"models": {"m": {"formula": formula, "family": family}}})
    assert "log1p" not in str(refused.value)


def test_a_column_may_have_such_a_name():
    assert load_config({"models": {"m": {"formula": "Surv ~ mice", "family": "binomial"}}}).models


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("summary(nls(count ~ a * exp(b * DOY), d))", "nonlinear least squares"),
        ("gam(count ~ mined, family = multinom(K = 2), data = d)", "multinomial"),
        ("s <- svydesign(~site, weights = ~DOY, data = d)\nsvyglm(count ~ mined, s)", "survey"),
        ("lmrob(count ~ mined, d)", "M-estimation"),
    ],
)
def test_in_pasted_r(script, kind):
    with pytest.raises(InputError, match=f"(?s)line 1.*does not support .*{kind}"):
        config_from_r(script, DATA / "salamanders.csv", ".")
