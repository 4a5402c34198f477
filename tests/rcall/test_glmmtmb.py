"""The equivalent call in R."""

import pytest

from reportgen.rcall.glmmtmb import glmmtmb_call
from tests.support import study_of

DATA = {
    "y": [0, 1, 4, 2],
    "seen": ["yes", "no", "no", "yes"],
    "x": [1.0, 2.5, 3.0, 7.0],
    "my site": ["b", "Z", "b", "Z"],
    "g": [1, 1, 2, 2],
}


def call(formula, family="poisson", **parts):
    study = study_of(DATA, {"m": {"formula": formula, "family": family, **parts}})
    return glmmtmb_call(study.config.models["m"], study.dataset)


def test_a_whole_call():
    assert call("y~ns(x,2)+(1|g)", "nbinom2", hurdle="~seen", dispersion="~x").splitlines() == [
        "library(splines)",
        "glmmTMB(",
        "  y ~ ns(x, 2) + (1 | g),",
        "  ziformula = ~ seen,",
        "  dispformula = ~ x,",
        '  family = truncated_nbinom2(link = "log"),',
        "  data = d",
        ")",
    ]


@pytest.mark.parametrize(
    ("formula", "family", "expected"),
    [
        ("y ~ C(g) + I(x**2)", "poisson", "y ~ factor(g) + I(x^2),"),
        ("y ~ (x || g)", "poisson", "y ~ (1 | g) + (0 + x | g),"),
        ("y ~ I(x > 5 || x < 2)", "poisson", "I(!(!(x > 5) & !(x < 2)))"),
        ("y ~ relevel(seen, 'yes')", "poisson", 'relevel(factor(seen), "yes")'),
        ("y ~ . - g", "poisson", "y ~ (seen + x + `my site` + g) - g,"),
        ("y ~ `my site`", "poisson", 'd$`my site` <- factor(d$`my site`, levels = c("Z", "b"))'),
        ("seen ~ x", "binomial", 'as.numeric(seen == "yes") ~ x,'),
        ("y > 1 ~ x", "binomial", "as.numeric(y > 1) ~ x,"),
        ("x ~ y", "gamma", 'Gamma(link = "log")'),
    ],
)
def test_spellings_become_rs(formula, family, expected):
    assert expected in call(formula, family)


def test_glmmtmb_has_no_binomial_hurdle():
    assert call("cbind(y, 5 - y) ~ x", "binomial", hurdle="~ 1") is None
