"""The cases, by name. The columns are those of the survey in files.py."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.r_calls.files import (
    SURVEY,
    File,
    coded,
    copied,
    csv,
    framed,
    labelled,
    marked,
    rds,
    saved,
    xlsx,
)
from reportgen.engine.families import FAMILIES
from reportgen.r.glmmtmb_families import GLMMTMB_FAMILIES
from reportgen.r.survreg_families import SURVREG_FAMILIES


@dataclass(frozen=True)
class Case:
    """`model` and `data` are further config keys; the family is Poisson unless `model` says.
    `read` is R code to make `d` in place of the printed line."""

    formula: str
    model: dict = field(default_factory=dict)
    data: dict = field(default_factory=dict)
    file: File = field(default_factory=csv)
    by: str | None = None
    read: str | None = None


REFERENCE = Path(__file__).parents[2] / "tests" / "reference" / "data"
BINOMIAL = {"family": "binomial"}
DATES = {"types": {"day": "date", "time": "date"}}
RESPONSES = {
    "binomial": "cbind(hits, 10 - hits)",
    "beta_binomial": "cbind(hits, 10 - hits)",
    "gaussian": "mass",
    "gamma": "mass",
    "beta": "share",
    "student_t": "I(mass / (1 + u))",
    "lognormal": "mass",
    "inverse_gaussian": "mass",
    "tweedie": "I(mass * sparse / 100)",
    "ordered_beta": "ifelse(hits < 2, 0, ifelse(hits > 7, 1, share))",
    "ordinal": "cut(hits, c(-1, 1, 3, 6, 10))",
}
PLOTS = coded("g", *(f"1.{number}" for number in range(1, 13)))
SPANS = pd.to_timedelta(SURVEY.big + 86_400 * (SURVEY.k - 1), "s")
PATIENTS = coded("g", *(f"P{number}" for number in range(12)))

TERMS = [
    *("(0 + exp(z / 2) | g)", "(0 + I(z * (site == 'a' | x > 0)) | g)"),
    *("site * x", "arm / site", "(x + z + arm)^2 - x:z", "0 + site:x", "arm + x %in% arm"),
    *("(1 | g) - 1 + site", "(1 | g) + x - 1", "((1 | g) + x) - 1", "-1 + (1 | g)", "(1 | g)"),
    *("offset(log(u)) - 1 + x", "offset(z) + x + offset(-log(u)) + (1 | g)", "x + I(2 * x) + z"),
    *("(z | g)", "(z || g)", "(0 + z | g) + x", "(1 | g / k)", "g + (1 | g:k)", "(1 | site:arm)"),
    *("(1 | factor(g))", "(1 | interaction(g, arm))", "(1 | C(g):cut(x, 2))", "(I(z > 0) || g)"),
    *("interaction(site, arm)", "interaction(g, g > 6)", "as.numeric(interaction(g, g > 6))"),
    *("as.numeric(site)", "as.integer(arm)", "as.numeric(factor(u))", "as.integer(big * 1e5) "),
    *("C(k)", "as.factor(k):x", "as.character(g)", "relevel(site, 'a')", "relevel(g, 3)"),
    *(
        "relevel(x > 0, TRUE)",
        "relevel(cut(x, c(-9, -8, 0, 1, 9)), 2)",
        "factor(site, labels = 4:1)",
    ),
    "factor(arm, levels = c('mid', 'none', 'low', 'High'))",
    *("cut(x, 3)", "cut(x, c(-Inf, -9, 0, Inf), right = F)", "cut(u, 0:2, c('b', 'A'))"),
    *("ifelse(x > 0, site, 'B')", "ifelse(x > 0, 'a', 'B')", "ifelse(x > 0, factor(g), 0)"),
    *("as.numeric(ifelse(x > 0, '7', '10'))", "I(site == ifelse(x > 0, 'a', arm)) + site + arm"),
    *("x > 0", "(x > 0) * z + (1 | g)", "I(x > 1 | z > 1 && k == 1)", "I(site %in% c('a', 'Z'))"),
    *("poly(x, 2)", "poly(Deg = 2, x = u, raw = T)", "ns(x, 3)", "splines::bs(x, df = 4)"),
    *(
        "ns(u, knots = 1, boundary.knots = c(0, 3))",
        "scale(x) + scale(u, FALSE)",
        "I(big * big / 1e9)",
    ),
    *("exp(x)", "exp(x) + (1 | g)", "I(exp(x)^0.5) + offset(exp(-u))", "log(u, 2) + sqrt(u)"),
    *("log1p(u) + log2(big) + log10(g) + expm1(z)", "abs(x) + sign(z) + floor(u) + ceiling(x)"),
    *("sin(pi * u) + cos(x) + tan(u / 2) + asin(u / 2) + tanh(z)", "qlogis(u / 2) + plogis(x)"),
    *("round(u, 1) + signif(u, 1)", "pmin(x, z, 1) + pmax(x, 0)", "I(g %% 5) + I(g %/% 5)"),
    "I(x > mean(x)) + I(z / sd(z) - median(z, na.rm = T)) + I((u - min(u)) / max(u) + 1 / sum(u))",
]
DATE_TERMS = [
    *("I(day - 19800)", "scale(time)", "poly(day, 2)", "ns(time, 2)", "I(time - day)"),
    *("I(day >= '2024-03-01')", "I(time > '2024-03-01T12:30')", "log(day - min(day) + 1)"),
    *("I(as.Date(time) - as.Date('2024-01-01'))", "factor(pmin(day, as.Date('2023-11-01')) < day)"),
    "relevel(ifelse(x > 0, min(day), as.Date('2024-01-01')), '2024-01-01')",
]
DATE_FORMATS = [
    *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%Y%m%d", "%Y-%m", "%d %b %Y", "%B %d, %Y"),
    *("%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S+05:30", "%m/%d/%Y %I:%M %p"),
    "%Y-%m-%d %H:%M:%S.500",
]

# These must also work where the user has made `d` with a bare read.csv().
COLUMNS = {
    **{
        f"response {no}/{yes}": Case("hit ~ x", BINOMIAL, file=csv(hit=coded("hit", no, yes)))
        for no, yes in [("F", "T"), ("false", "true"), ("no", "Yes"), ("alive", "Dead")]
    },
    "response spelt variously": Case(
        "hit ~ x", BINOMIAL, file=csv(hit=marked(coded("hit", "F", "T"), "t"))
    ),
    "response reversed": Case(
        "hit ~ x", BINOMIAL, {"levels": {"hit": ["T", "F"]}}, csv(hit=coded("hit", "F", "T"))
    ),
    "response computed": Case("site == 'a' | y > 4 ~ x", BINOMIAL),
    "T and F as levels": Case("y ~ hit", file=csv(hit=coded("hit", "F", "T"))),
    "logical": Case("y ~ hit", file=csv(hit=marked(coded("hit", "FALSE", "True"), "", "n/a"))),
    "logical from words": Case(
        "y ~ hit", data={"types": {"hit": "logical"}}, file=csv(hit=coded("hit", "no", "Yes"))
    ),
    "logical as a number": Case("y ~ I(2 * hit)", file=csv(hit=coded("hit", "false", "true"))),
    "numbers as levels": Case(
        "y ~ k", data={"types": {"k": "factor"}}, file=csv(k=coded("k", "2.0", "10", "100000"))
    ),
    "leading zeros": Case(
        "y ~ k + as.numeric(k):x",
        data={"types": {"k": "factor"}},
        file=csv(k=coded("k", "007", "010", "09")),
    ),
    "declared levels": Case("y ~ arm", data={"levels": {"arm": ["Mid", "low", "high"]}}),
    "merged case": Case(
        "y ~ arm", data={"letter_case": "merge"}, file=csv(arm=marked("arm", "LOW", " mid "))
    ),
    "merged groups": Case(
        "y ~ (1 | g)",
        data={"letter_case": "merge", "filter": "g != 'P3'"},
        file=csv(g=marked(PATIENTS, "p1", "p3", "P2.")),
    ),
    "positions of groups": Case("y ~ as.numeric(g) + (1 | g)", file=csv(g=PATIENTS)),
    "many levels": Case(
        "y ~ u", file=csv(u=[f"{'aB'[row % 2]}{row % 36}" for row in SURVEY.index])
    ),
    "escapes": Case(
        "y ~ site + I(site == 'a\"b'):x",
        file=csv(site=coded("site", 'a"b', "c\\d", "é\u202e", "two\nlines")),
    ),
    "missing codes": Case(
        "y ~ scale(x) + site + (1 | g)",
        file=csv(
            x=marked("x", "N/A", ".", "null"), site=SURVEY.site.mask(SURVEY.k + SURVEY.g == 5)
        ),
    ),
    "own missing codes": Case(
        "y ~ x + site", data={"missing": [-99, "Z"]}, file=csv(x=marked("x", "-99.0", "-99"))
    ),
    "missing codes of both kinds": Case(
        "y ~ x", data={"missing": [-99]}, file=csv(x=marked("x", "-99.0", "n/a"))
    ),
    "thousands": Case(
        "y ~ log(big)", data={"thousands": ","}, file=csv(big=SURVEY.big.map("{:,}".format))
    ),
    "other letter case": Case("Y ~ X + SITE"),
    "derived": Case(
        "y ~ w + band + (1 | block)",
        data={
            "derived": {
                "v": "scale(x)",
                "w": "v^2",
                "band": "cut(z, 3)",
                "block": "interaction(g, site == 'a')",
            }
        },
    ),
    "derived text": Case(
        "y ~ w + v", data={"derived": {"w": "ifelse(x > 0, site, 'C')", "v": "as.numeric(arm)"}}
    ),
    "derived and typed": Case(
        "w ~ v",
        BINOMIAL,
        {
            "derived": {"w": "ifelse(y > 3, 'Yes', 'no')", "v": "k * 5"},
            "levels": {"v": [10, 15, 5]},
        },
    ),
    "derived before gaps": Case(
        "y ~ w + z", data={"derived": {"w": "x > median(x)"}}, file=csv(z=marked("z", ""))
    ),
    "filter": Case(
        "y ~ site",
        data={"filter": "site != 'Z' & (z > -1 | k %in% 1:2)"},
        file=csv(z=marked("z", "NA")),
    ),
    "filter on derived": Case("y ~ w", data={"derived": {"w": "x - mean(x)"}, "filter": "w < 1"}),
    "filter out words": Case(
        "y ~ x", data={"filter": "ok"}, file=csv(x=marked("x", "lost"), ok=SURVEY.index % 7 > 0)
    ),
    "filter on a date": Case("y ~ x", data={"filter": "day < '2024-05-01'"}),
    "own filter": Case(
        "y ~ w + scale(z) + as.numeric(site)",
        {"filter": "site != 'Z' & w < 1"},
        {"derived": {"w": "scale(x)"}, "filter": "k > 1"},
        csv(z=marked("z", "")),
    ),
    "own filter on words": Case(
        "y ~ x", {"filter": "ok"}, file=csv(x=marked("x", "lost"), ok=SURVEY.index % 7 > 0)
    ),
    "own filter in a group": Case(
        "y ~ w", {"filter": "u > median(u)"}, {"derived": {"w": "cut(x, 3)"}}, by="arm"
    ),
    "by text": Case("y ~ w", data={"derived": {"w": "scale(x)"}}, by="arm"),
    "by number": Case("y ~ site", by="k"),
    "date": Case("y ~ day", data=DATES),
    "start with aliases": Case("y ~ 0 + u + I(2 * u) + arm + (z | g)", {"link": "sqrt"}),
    "start with a zero part": Case(
        "sparse ~ u", {"family": "nbinom1", "link": "identity", "hurdle": "~ x"}
    ),
    "duration": Case("y ~ span", file=csv(span=marked(SPANS, "", "NA"))),
    "duration as m:ss": Case(
        "y ~ offset(log(span))",
        data={"durations": {"span": "minutes"}},
        file=csv(span=[f"{g}:{10 * k}" for g, k in zip(SURVEY.g, SURVEY.k, strict=True)]),
    ),
    "time": Case("y ~ time", data=DATES),
}
FILES = {
    "1.1 and 1.10 as groups": Case("y ~ x + (1 | g)", file=csv(g=PLOTS)),
    "1.1 and 1.10 as levels": Case("y ~ factor(g)", file=csv(g=PLOTS)),
    "long codes": Case("y ~ (1 | g)", file=csv(g=SURVEY.g + 10**17)),
    "NA as a level": Case(
        "y ~ arm + x",
        data={"levels": {"arm": ["ZA", "NA", "BW"]}},
        file=csv(arm=coded("arm", "ZA", "NA", "BW"), x=marked("x", "NA")),
    ),
    "odd names": Case(
        "`n (all)` ~ `m²` + `a\\`b` + `if` + (`m²` || `my site`)",
        file=csv(
            **{
                "n (all)": SURVEY.y,
                "m²": SURVEY.z,
                "a`b": SURVEY.arm,
                "if": SURVEY.x,
                "my site": SURVEY.g,
            }
        ),
    ),
    "names that R has": Case(
        "y ~ poly(T, 2, raw = T) + pi + c + rows + d",
        file=csv(T=SURVEY.x, pi=SURVEY.z, c=SURVEY.arm, rows=SURVEY.u, d=SURVEY.k),
    ),
    "dot": Case(
        "y ~ . - g + (1 | g)",
        {"zero_inflation": "~ 1"},
        file=saved(
            "survey.csv",
            lambda f, path: f.assign(y=f["sparse"])[["y", "x", "site", "g"]].to_csv(path),
        ),
    ),
    "semicolons": Case(
        "y ~ x + site",
        file=csv(
            {"sep": ";", "decimal": ",", "encoding": "cp1252"},
            site=coded("site", "é", "e", "Z", "ß"),
        ),
    ),
    "grouped by points": Case(
        "y ~ log(big)",
        data={"thousands": "."},
        file=csv(
            {"sep": ";"}, big=(SURVEY.big // 100 * 100).map("{:,}".format).str.replace(",", ".")
        ),
    ),
    "tabs in UTF-16": Case("y ~ x + site", file=csv({"sep": "\t", "encoding": "utf-16"})),
    "byte-order mark": Case("y ~ x", file=csv({"encoding": "utf-8-sig"})),
    "spaces": Case("y ~ x + site", file=csv({"sep": " "})),
    "gzip": Case("y ~ x", file=csv(name="survey.csv.gz")),
    "zip": Case("y ~ x", file=csv(name="survey.csv.zip")),
    "title and footer": Case(
        "y ~ x", data={"footer_rows": 1}, file=framed("Survey\n\n", ",,,\n1,Total,,,,,,5\n,,,\n")
    ),
    "workbook": Case(
        "y ~ scale(time) + site + x",
        data=DATES,
        file=xlsx(x=marked("x", "NA"), time=marked("time", "n/a")),
    ),
    "parquet": Case(
        "y ~ arm + scale(time) + I(u == 0.1)",
        file=saved(
            "survey.parquet",
            pd.DataFrame.to_parquet,
            u=SURVEY.u.astype("f4"),
            arm=pd.Categorical(SURVEY.arm, ["mid", "low", "High"]),
        ),
    ),
    "totals": Case(
        "y ~ x",
        data={"totals": "drop"},
        file=framed("", f"\n,{SURVEY.y.sum()}" + ",1" * 11 + ",Total,,,\n"),
    ),
    "duration in a workbook": Case("y ~ span", file=xlsx(span=SPANS)),
    "duration in parquet": Case(
        "y ~ span", file=saved("survey.parquet", pd.DataFrame.to_parquet, span=SPANS)
    ),
    "difftime and addNA": Case(
        "y ~ a + b + site",
        data={"durations": {"b": "hours"}},
        file=rds(
            "d$a <- as.difftime(d$u, units = 'weeks'); "
            "d$b <- as.difftime(d$g, units = 'mins'); "
            "d$site <- addNA(factor(d$site, c('b', 'Z')))"
        ),
    ),
    "stata": Case(
        "y ~ k + scale(time) + (1 | g)",
        data={"filter": "g != 'P3'"},
        file=labelled(
            "dta", {"k": {1: "low", 2: "mid", 3: "high"}, "g": {n: f"P{n}" for n in range(1, 13)}}
        ),
    ),
    "spss": Case(
        "y ~ k + site",
        data={"missing": ["refused"]},
        file=labelled("sav", {"k": {1: "yes", 2: "no", 3: "refused"}}),
    ),
    "rds": Case(
        "y ~ arm + scale(day) + (1 | site)",
        file=rds("d$arm <- ordered(d$arm, c('mid', 'low', 'High')); d$day <- as.Date(d$day)"),
    ),
}


def _families() -> dict[str, Case]:
    cases = {}
    for name, family in FAMILIES.items():
        y = RESPONSES.get(name, "y")
        if not (name in GLMMTMB_FAMILIES or family.ordered):
            continue
        if family.spec.zero_parts == ("hurdle",):
            model = {"family": name, "hurdle": "~ arm"}
            cases[f"{name}, hurdle"] = Case(f"I({y} * (sparse > 0)) ~ poly(x, 2) + (1 | g)", model)
        if family.counts and GLMMTMB_FAMILIES[name].without_zeros:
            cases[f"{name}, truncated"] = Case(
                "y ~ x", {"family": name, "truncated": True, "filter": "y > 0"}
            )
        if family.spec.zero_parts == ("inflation",):
            cases[f"{name}, inflated"] = Case(f"{y} ~ x", {"family": name, "zero_inflation": "~ 1"})
        for link in family.links:
            model = {"family": name, "link": link}
            cases[f"{name} {link}"] = Case(f"{y} ~ u + arm", model)
            cases[f"{name} {link}, mixed"] = Case(f"{y} ~ u + (1 | g)", model)
        for part in ("~ arm", "~ 0", "~ 0 + offset(u)") if family.dispersion_name else ():
            cases[f"{name}, dispersion {part}"] = Case(
                f"{y} ~ x", {"family": name, "dispersion": part}
            )
        for key in ("zero_inflation", "hurdle") if family.counts and not family.has_trials else ():
            # glmmTMB takes minutes over each COM-Poisson fit that has a zero part.
            for part in ("~ arm + offset(z)", "~ 0") if name != "compois" else ():
                cases[f"{name}, {key} {part}"] = Case("sparse ~ x", {"family": name, key: part})
    return cases


RESTRICTED = {
    f"REML, {family}": Case(f"{y} ~ x + arm + (1 | g)", {"family": family, "estimation": "reml"})
    for family, y in {"gaussian": "mass", "poisson": "y", "nbinom2": "y", "gamma": "mass"}.items()
}
WEIGHTED = {
    "weights, gaussian": Case("mass ~ x + (1 | g)", {"family": "gaussian", "weights": "u"}),
    "weights, gamma": Case("mass ~ x", {"family": "gamma", "weights": "u", "dispersion": "~ z"}),
    "weights, Tweedie": Case("I(sparse * u) ~ x", {"family": "tweedie", "weights": "u"}),
    "weights, t": Case("mass ~ x", {"family": "student_t", "weights": "u"}),
    "weights, hurdle": Case(
        "I(sparse * u) ~ x", {"family": "gamma", "weights": "u", "hurdle": "~ 1"}
    ),
    "weights as trials": Case(
        "p ~ x", BINOMIAL | {"weights": "n"}, file=csv(n=12, p=(SURVEY.hits / 12).round(2))
    ),
    "ordinal words with frequencies": Case(
        "arm ~ x + offset(z / 4)",
        {"family": "ordinal", "frequencies": "k"},
        {"levels": {"arm": ["low", "mid", "High"]}},
    ),
    "ordinal numbers": Case("hits ~ x + (1 | g) + (1 | site)", {"family": "ordinal"}),
    "frequencies": Case("y ~ scale(x)", {"frequencies": "f"}, {"derived": {"f": "k - 1"}}),
}
SMOOTH_TERMS = [
    *("s(x)", "s(x, z, k = 12) + s(log(u), k = 5)", "arm + s(x, by = arm, k = 5)"),
    *("s(x, by = z, k = 5) - 1", "I(z > 0) + s(x, by = z > 0, k = 4)", "s(x) + s(day)"),
    *("s(x) + offset(log(u)) + offset(z / 9)", 's(x) + s(g, bs = "re") + (0 + z | g)'),
    *("s(x) + (1 | g:arm)", "s(x) + (z || g)", "s(x) + s(pmin(round(4 * u), 5))"),
    's(x) + s(u, bs = "cc", k = 6, knots = c(0, 2)) + s(u, by = z, bs = "cr", k = 4)',
]
IN_MGCV = [
    *("gaussian", "binomial", "gamma", "inverse_gaussian"),
    *("negative_binomial", "beta", "tweedie", "lognormal"),
]
SMOOTHS = {
    **{f"smooth, {terms}": Case(f"y ~ {terms}", data=DATES) for terms in SMOOTH_TERMS},
    **{
        f"smooth, {name}": Case(f"{RESPONSES.get(name, 'y')} ~ s(x)", {"family": name})
        for name in IN_MGCV
    },
    "smooth, weights": Case("mass ~ s(x)", {"family": "gaussian", "weights": "u"}),
    "smooth, frequencies": Case("y ~ s(x)", {"frequencies": "k"}),
    "smooth, backticks": Case(
        "`a y` ~ s(`a x`) + `a z`", file=csv(**{"a y": SURVEY.y, "a x": SURVEY.x, "a z": SURVEY.z})
    ),
}
SMOOTH_RESPONSES = RESPONSES | {"binomial": "I(hits / 10)"}
SMOOTHS |= {
    f"smooth, {name}, {key}": Case(
        f"{SMOOTH_RESPONSES.get(name, 'y')} ~ s(x) + arm",
        {"family": name, key: "n" if name == "binomial" and key == "weights" else "k"},
        file=csv(n=10),
    )
    for name in IN_MGCV
    for key in ("weights", "frequencies")
    if (
        name != "binomial"
        if key == "frequencies"
        else FAMILIES[name].weight_power or name == "binomial"
    )
}
SMOOTHS |= {
    f"smooth, {name} {link}, {estimation}": Case(
        f"{RESPONSES.get(name, 'y')} ~ s(u, k = 5) + (1 | g)",
        {"family": name, "link": link, "estimation": estimation},
    )
    for name in (*IN_MGCV, "poisson")
    for link in FAMILIES[name].links
    for estimation in ("reml", "ml")
}
SMOOTHS["smooth, ordered by"] = Case(
    "y ~ arm + s(x, by = arm, k = 5)", file=rds("d$arm <- ordered(d$arm, c('mid', 'low', 'High'))")
)
ORDINAL_TERMS = (
    "(0 + z | g)",
    "(z | g)",
    "(z || g)",
    "(1 | g) + (1 | site)",
    "(1 | g:arm)",
    "(1 | site / g)",
    "diag(z | g)",
    "us(z | g)",
    's(g, bs = "re")',
)
WEIGHTED |= {
    f"ordinal {link}, {terms}": Case(
        f"{RESPONSES['ordinal']} ~ u + {terms}", {"family": "ordinal", "link": link}
    )
    for link in ("cloglog", "probit")
    for terms in ORDINAL_TERMS
}
WEIGHTED |= {
    f"{key}, {name}, {estimation}": Case(
        f"{RESPONSES.get(name, 'y')} ~ scale(x) + (1 | g)",
        {"family": name, key: "k", "estimation": estimation},
    )
    for name, family in FAMILIES.items()
    for key in ("weights", "frequencies")
    for estimation in ("ml", "reml")
    if (name in GLMMTMB_FAMILIES and name != "compois") or (family.ordered and estimation == "ml")
    if key == "frequencies" or family.weight_power
}
STEPS = SURVEY.index // 12
MONTHS = pd.date_range("2020-01-31", periods=30, freq="ME")
WAVE = (SURVEY.y * (2 + np.sin(STEPS / 2 + SURVEY.g))).round()
IN_TIME = csv(
    t=STEPS,
    gappy=2 * (STEPS + STEPS // 4),
    month=MONTHS[STEPS + STEPS // 6],
    lon=170 + 5 * (SURVEY.g % 6),
    lat=40 + STEPS // 3,
    wave=WAVE,
    patch=(SURVEY.y * (2 + np.sin(STEPS // 3 + SURVEY.g % 6 / 2))).round(),
)
DEPENDENCE_TERMS = [
    *("ar1(t | g)", "ar1(factor(gappy) + 0 | g)", "ar1(gappy | g)", "ar1(month | g)"),
    *("ar1(factor(t, levels = 0:20) | g:arm)", "ou(day) + (1 | g)", "ou(numFactor(t / 2) + 0 | g)"),
    *("diag(z | g)", "cs(arm + 0 | g)", "us(z | g)"),
]
DEPENDENCE = {
    **{
        f"dependence, {terms}": Case(
            f"wave ~ x + {terms}", data={"types": {"day": "date", "month": "date"}}, file=IN_TIME
        )
        for terms in DEPENDENCE_TERMS
    },
    **{
        f"dependence, {terms}": Case(f"patch ~ x + {terms}", file=IN_TIME)
        for terms in ("spatial(lat, lon)", "spatial(t, k | arm)")
    },
    "dependence, matern": Case(
        'y ~ depth + spatial(east, north, covariance = "matern")',
        {"filter": "east < median(east)"},
        file=copied(Path(__file__).parents[2] / "examples" / "data" / "survey.csv"),
    ),
    "dependence, listed times with no rows": Case(
        "wave ~ x + ar1(gappy + 0 | g)",
        data={"levels": {"gappy": [f"t{step}" for step in range(0, 60, 2)]}},
        file=csv(gappy=[f"t{2 * (t + t // 4)}" for t in STEPS], wave=WAVE),
    ),
    "dependence, times in words": Case(
        "wave ~ x + ar1(week | g)", file=csv(week=[f"W{t + t // 4 + 1}" for t in STEPS], wave=WAVE)
    ),
    "dependence, gaussian": Case("wave ~ x + ar1(t | g)", {"family": "gaussian"}, file=IN_TIME),
    "dependence, in the zeros": Case("sparse ~ x + (1 | g)", {"hurdle": "~ (1 | g)"}),
    "dependence, in the dispersion": Case(
        "mass ~ x + (1 | g)", {"family": "gaussian", "dispersion": "~ (1 | g)", "quadrature": 1}
    ),
    "dependence, tree": Case(
        "y ~ mass + phylo(species)",
        {"tree": str(REFERENCE / "species.nwk")},
        file=copied(REFERENCE / "species.csv", REFERENCE / "species.nwk"),
    ),
}
START = (SURVEY.mass // 20 - 2).clip(lower=0) * 20
FOLLOWED = csv(
    t=SURVEY.mass.round(),
    died=marked(SURVEY.hit + 1, None),
    fate=SURVEY.hit.map({0: "alive", 1: "dead"}),
    start=START,
    end=(START + 60).mask((START > 0) & (SURVEY.index % 7 == 0)),
    code=np.where(SURVEY.hit == 0, 3, np.where(START > 0, SURVEY.k % 3, 3)),
    family=marked(PATIENTS, None),
)
COX_TERMS = (
    *("x + site", "0 + site", "1", "x + strata(site, arm)", "x + strata(site) + strata(k)"),
    *("x * strata(site)", "x:strata(site)", "arm * strata(site)", "arm:strata(k > 1) + x"),
    *("ns(x, 3) + offset(z / 5)", "x + cluster(family)", "x + survival::strata(g)"),
    *("x + (1 | g)", "x + (1 | g:arm) + strata(k)", "x + (1 | g / k)", "offset(z / 5) + (1 | g)"),
)
CENSORED = (
    *("Surv(t, died)", "Surv(t)", "Surv(event = fate == 'dead', time = t / 7)"),
    *("Surv(t, hit, type = 'left')", "Surv(start, end, type = 'interval2')"),
    "Surv(start, start + 60, code, type = 'interval')",
)
SURVIVAL = {
    f"survival, {family}, {formula} {keys or ''}": Case(
        formula, {"family": family, **keys}, file=FOLLOWED
    )
    for formula, family, keys in [
        *((f"Surv(t, died) ~ {terms}", "cox", {}) for terms in COX_TERMS),
        *(
            (f"{response} ~ x + arm", name, {})
            for response in CENSORED
            for name in SURVREG_FAMILIES
        ),
        ("Surv(start, t, hit) ~ x", "cox", {"cluster": "family"}),
        ("Surv(0, t, hit) ~ x", "cox", {"frequencies": "k"}),
        ("Surv(t, hit) ~ x + offset(z / 9)", "weibull", {"dispersion": "~ arm"}),
        ("Surv(t, hit) ~ x + cluster(g)", "lognormal", {"dispersion": "~ factor(k)"}),
        ("fate ~ x + arm + strata(g)", "conditional_logistic", {}),
        ("hit ~ x + x:arm + offset(z) + strata(g, k)", "conditional_logistic", {"cluster": "g"}),
    ]
}
CASES = {
    **SURVIVAL,
    **DEPENDENCE,
    **SMOOTHS,
    **_families(),
    **RESTRICTED,
    **WEIGHTED,
    **{f"y ~ {terms}": Case(f"y ~ {terms}") for terms in TERMS},
    **{f"y ~ {terms}": Case(f"y ~ {terms}", data=DATES) for terms in DATE_TERMS},
    **{
        f"dates as {form}": Case(
            "y ~ I(time - 19800)", data=DATES, file=csv(time=SURVEY.time.dt.strftime(form))
        )
        for form in DATE_FORMATS
    },
    **COLUMNS,
    **{
        f"{name}, bare read.csv": replace(case, read='d <- read.csv("survey.csv")')
        for name, case in COLUMNS.items()
    },
    **FILES,
}
