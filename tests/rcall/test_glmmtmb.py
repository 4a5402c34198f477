"""The equivalent call in R. benchmarks/r_calls runs such code in R; these tests pin it."""

import pandas as pd
import pytest

from reportgen.engine.families import FAMILIES
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.study import prepare
from reportgen.inputs.config import load_config
from reportgen.inputs.data import load_dataset
from reportgen.r.glmmtmb_families import GLMMTMB_FAMILIES
from reportgen.r.printing.glmmtmb import glmmtmb_call, glmmtmb_data
from reportgen.r.printing.mgcv import mgcv_call
from tests.support import study_of

DATA = {
    "y": [0, 1, 4, 2, 3, 6],
    "seen": ["yes", "no", "no", "yes", "no", "yes"],
    "x": [1.0, 2.5, 3.0, 7.0, 4.0, 5.5],
    "my site": ["b", "Z", "b", "Z", "Z", "b"],
    "g": [1, 1, 2, 2, 3, 3],
}


def call(formula, family="poisson", **parts):
    study = study_of(DATA, {"m": {"formula": formula, "family": family, **parts}})
    return glmmtmb_call(study.models["m"], study)


@pytest.fixture
def from_file(tmp_path):
    def code(formula, columns, data=None, family="poisson", **saving):
        path = tmp_path / "counts.csv"
        pd.DataFrame(DATA | columns).to_csv(path, index=False, **saving)
        config = load_config(
            {
                "data": {"path": str(path), **(data or {})},
                "models": {"m": {"formula": formula, "family": family}},
            }
        )
        study = prepare(config, load_dataset(config))
        model = study.models["m"]
        return f"{glmmtmb_data(model, study)}\n{glmmtmb_call(model, study)}"

    return code


def test_a_whole_call():
    assert call("y~ns(x,2)+(1|g)", "nbinom2", hurdle="~seen", dispersion="~x").splitlines() == [
        "library(splines)",
        'rows <- na.omit(d[c("y", "x", "g", "seen")])',
        "rows <- within(rows, {",
        '  seen <- factor(seen, levels = c("no", "yes"))',
        "})",
        "stopifnot(nrow(na.omit(rows)) == 6)",
        "glmmTMB(",
        "  y ~ ns(x, 2) + (1 | g),",
        "  ziformula = ~ seen,",
        "  dispformula = ~ x,",
        '  family = truncated_nbinom2(link = "log"),',
        "  data = rows",
        ")",
    ]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ C(g) + I(x**2)", "y ~ factor(g) + I(x^2),"),
        ("y ~ (x || g)", "y ~ 1 + (1 | g) + (0 + x | g),"),
        ("y ~ (1 | g) - 1 + offset(x) + seen", "y ~ -1 + seen + offset(x) + (1 | g),"),
        ("y ~ (x > 2) * g", "y ~ (x > 2) * g,"),
        ("y ~ (1 | factor(g))", "group1 <- factor(g)"),
        ("y ~ (0 + `my site` | g)", "(0 + slope1 | g)"),
        ("y ~ interaction(seen, g > 1)", "interaction(seen, g > 1, drop = TRUE)"),
        ("y ~ I(x > 5 || x < 2)", "I(!(!(x > 5) & !(x < 2)))"),
        ("y ~ relevel(g, 2)", "relevel(factor(g), 2)"),
        ("y ~ as.numeric(seen)", 'seen <- factor(seen, levels = c("no", "yes"))'),
        ("y ~ ifelse(x > 3, seen, 'B')", 'by_code_point(ifelse(x > 3, as.character(seen), "B"))'),
        ("y ~ poly(x, Deg = 2, raw = T)", "poly(x, degree = 2, raw = TRUE)"),
        ("y ~ exp(x)", "base::exp(x)"),
        ("y ~ I(x > 2.5000000000000004)", "2.5000000000000004"),
        ("y ~ . - g", "y ~ (seen + x + `my site` + g) - g,"),
        ("y ~ `my site`", '`my site` <- factor(`my site`, levels = c("Z", "b"))'),
    ],
)
def test_terms_become_rs(formula, expected):
    assert expected in call(formula)


def test_two_categories_become_the_event():
    assert 'as.numeric(seen == "yes") ~ x,' in call("seen ~ x", "binomial")
    assert "as.numeric(y > 1) ~ x," in call("y > 1 ~ x", "binomial")


def test_an_empty_part_is_held_at_zero():
    code = call("x ~ y", "gaussian", dispersion="~ 0")
    assert "dispformula = ~ 1," in code
    assert "start = list(betadisp = 0),\n  map = list(betadisp = factor(NA))," in code


def test_a_bounded_link_starts_from_the_estimates():
    study = study_of(
        DATA, {"m": {"formula": "y ~ 0 + seen", "family": "poisson", "link": "identity"}}
    )
    model = study.models["m"]
    # The two groups' means are both 8/3.
    assert "start = list(beta = c(2.66666" in glmmtmb_call(model, study, fit_model(model))


def test_every_family_has_a_name_in_r():
    responses = {
        "binomial": "cbind(y, 9 - y)",
        "beta_binomial": "cbind(y, 9 - y)",
        "beta": "I(x/9)",
    }
    for name, family in FAMILIES.items():
        if not (family.ordered or family.spec.baseline or family.spec.censoring == "must"):
            y = "I(x/9)" if 1 in family.point_masses else responses.get(name, "g")
            text = call(f"{y} ~ seen", name)
            in_r = GLMMTMB_FAMILIES.get(name)
            assert f"family = {in_r.name}(" in text if in_r else text is None


def test_glmmtmb_has_no_binomial_hurdle():
    assert call("cbind(y, 9 - y) ~ x", "binomial", hurdle="~ 1") is None


def test_glmmtmb_needs_something_to_estimate():
    assert call("y ~ 0 + offset(log(x))") is None
    assert call("y ~ 0 + offset(log(x))", "nbinom2") is not None


def test_t_and_f_survive_rs_guess_of_their_type(from_file):
    code = from_file("ill ~ x", {"ill": list("TFFTFT")}, family="binomial")
    assert 'ill <- ifelse(as.logical(ill), "T", "F")' in code
    assert 'as.numeric(ill == "T") ~ x' in code


@pytest.mark.parametrize(
    ("cells", "data", "expected"),
    [
        (["1.1", "1.10"], {"types": {"v": "factor"}}, 'colClasses = c("v" = "character")'),
        (["1.1", "1.10"], {"types": {"v": "factor"}}, "stopifnot(is.character(v))"),
        (["010", "09"], {"types": {"v": "factor"}}, 'levels = c(9, 10), labels = c("09", "010")'),
        (["1", "2", "n/a"], {}, 'v[v %in% "n/a"] <- NA\n  v <- as.numeric(v)'),
        (["1", "2", "-99.0"], {"missing": [-99]}, "v[v %in% -99] <- NA"),
        (["1,200", "900"], {"thousands": ","}, 'as.numeric(gsub("[,]", "", v))'),
        (["Oak", "oak", "elm"], {"levels": {"v": ["oak", "elm"]}}, 'recoded(v, "Oak", "oak")'),
        (['a"b', "c\\d\u202e"], {}, r'c("a\"b", "c\\d\U0000202e")'),
        (
            ["13/01/2024 09:30", "14/01/2024"],
            {"types": {"v": "date"}},
            'days(v, c("%d/%m/%Y %H:%M", "%d/%m/%Y"))',
        ),
        (["1:30:00", "0:45:10"], {}, "v <- seconds(v) / 3600  # hours"),
        (
            ["2024-01-13 9:30pm UTC", "2024-01-14"],
            {"types": {"v": "date"}},
            'stop("R cannot read v',
        ),
    ],
)
def test_columns_are_read_as_they_were_here(from_file, cells, data, expected):
    assert expected in from_file("y ~ v", {"v": (cells * 3)[:6]}, data)


def test_the_file_is_read_with_its_own_marks(from_file):
    code = from_file("y ~ x + `my site`", {"v": ["é"] * 6}, sep=";", decimal=",", encoding="cp1252")
    assert code.startswith(
        'd <- read.csv("counts.csv", sep = ";", fileEncoding = "CP1252", check.names = FALSE,'
    )
    assert 'x <- as.numeric(sub(",", ".", x))' in code


def test_derived_columns_are_computed_again_after_the_filter(from_file):
    code = from_file("y ~ w", {}, {"derived": {"w": "scale(x)"}, "filter": "w < 1 || y == 0"})
    steps = [line.strip() for line in code.splitlines() if "w <" in line]
    assert steps == ["w <- c(scale(x))", "rows <- subset(rows, w < 1 | y == 0)", "w <- c(scale(x))"]
    assert "== 5)" in code


@pytest.mark.parametrize(
    ("formula", "data"),
    [
        ("y ~ (1 | who)", {}),
        ("y ~ as.numeric(who) + (1 | who)", {"levels": {"who": ["Cy", "Ann", "bob"]}}),
        ("y ~ (1 | relevel(who, 2))", {}),
        ("y ~ (1 | unit)", {"derived": {"unit": "interaction(who, g)"}}),
    ],
)
def test_a_groupings_levels_are_never_listed(from_file, formula, data):
    who = ["Ann", "ANN", "bob", "bob", "Cy", "Cy"]
    code = from_file(formula, {"who": who}, {"letter_case": "merge", **data})
    assert "tolower(" in code
    assert not any(name.lower() in code.lower() for name in who)


def test_each_model_has_its_own_columns_and_rows():
    models = {
        "main": {"formula": "y ~ x", "family": "poisson"},
        "some": {"formula": "y ~ seen", "family": "poisson", "filter": "g != 1"},
    }
    study = study_of(DATA, models)
    main, some = (glmmtmb_call(model, study) for model in study.models.values())
    assert main == call("y ~ x")
    assert 'rows <- subset(rows, g != 1)\nrows <- na.omit(rows[c("y", "seen")])' in some
    assert "== 4)" in some


def test_a_restricted_fit_is_restricted_in_r():
    assert "  REML = TRUE," in call("x ~ y + (1 | g)", "gaussian", estimation="reml").splitlines()
    assert "REML" not in call("x ~ y + (1 | g)", "gaussian")


@pytest.mark.parametrize("points", [1, 7])
def test_the_call_says_when_r_cannot_integrate_as_the_report_did(points):
    study = study_of(
        DATA, {"m": {"formula": "y ~ (1 | g)", "family": "poisson", "quadrature": points}}
    )
    model = study.models["m"]
    text = glmmtmb_call(model, study, fit_model(model))
    assert ("quadrature with 7 points" in text) == (points == 7)


RATINGS = {
    "y": [1 + n * n % 7 % 3 for n in range(36)],
    "x": [n * 7 % 36 / 9 for n in range(36)],
    "a": [n % 4 for n in range(36)],
    "b": [n // 12 for n in range(36)],
    "w": [1 + n % 2 for n in range(36)],
}


@pytest.mark.parametrize(
    ("terms", "link"),  # the names under which ordinal 2025.12.29 fits clm()'s cloglog
    [
        ("(1 | a)", "loglog"),
        ("(1 | a:b)", "loglog"),
        ("(1 | a) + (1 | b)", "cloglog"),
        ("(0 + x | a)", "cloglog"),
        ("(x | a)", "cloglog"),
    ],
)
def test_clmm_swaps_its_links_only_with_a_single_random_intercept(terms, link):
    model = {"formula": f"y ~ x + {terms}", "family": "ordinal", "link": "cloglog"}
    study = study_of(RATINGS, {"m": model})
    printed = glmmtmb_call(study.models["m"], study)
    assert f'link = "{link}"' in printed
    assert "a:b" not in printed  # which clmm() would take for a range of numbers


def test_no_gam_is_printed_for_tweedie_weights_which_mgcv_takes_as_frequencies():
    model = {"formula": "y ~ s(x, k = 4)", "family": "tweedie"}
    study = study_of(RATINGS, {"plain": model, "weighted": model | {"weights": "w"}})
    assert "tw(" in mgcv_call(study.models["plain"], study)
    assert mgcv_call(study.models["weighted"], study) is None


def test_a_smooth_by_an_ordered_factor_stays_a_difference_smooth():
    frame = RATINGS | {"f": pd.Categorical(["lo", "hi"] * 18, ["lo", "hi"], ordered=True)}
    study = study_of(frame, {"m": {"formula": "y ~ f + s(x, by = f, k = 4)", "family": "poisson"}})
    printed = mgcv_call(study.models["m"], study)
    assert "column1 <- ordered(f)" in printed and "by = column1" in printed
