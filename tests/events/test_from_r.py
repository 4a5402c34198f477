"""`init` on survival scripts and on tables of event times."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from reportgen.analysis.proposal import propose
from reportgen.core.errors import InputError
from reportgen.engine.fitting import fit_model
from reportgen.r.reading import config_from_r
from tests.support import study_of

REFERENCE = Path(__file__).parents[1] / "reference"
DATA = REFERENCE / "data"
IN_R = {
    (fit["model"]["formula"], fit["model"]["family"]): fit["log_likelihood"]
    for fit in json.loads((REFERENCE / "events.json").read_text())
}
TERMS = "age + sex + ph.ecog"
LUNG = f"Surv(time, status) ~ {TERMS}"
TOBIT = 'Surv(durable, durable > 0, type = "left") ~ age + quant'
MATCHED = "case ~ spontaneous + induced + strata(stratum)"
SEEDS = 'Surv(from, to, type = "interval2") ~ warm'
LOOKS = """library(survival); library(survminer)
km <- survfit(Surv(time, status) ~ sex, data = d)
ggsurvplot(km, risk.table = TRUE)
survdiff(Surv(time, status) ~ sex + strata(inst), data = d)
"""


def translated(script, file="lung"):
    config = yaml.safe_load(config_from_r(script, DATA / f"{file}.csv", ".").text)
    return config["data"], list(config["models"].values())[-1]


@pytest.mark.parametrize(
    ("script", "file", "formula", "family"),
    [
        (f"{LOOKS}plot(cox.zph(coxph({LUNG}, d, ties = 'efron')))", "lung", LUNG, "cox"),
        (f"s <- Surv(d$time, d$status)\ncoxph(s ~ {TERMS}, d)", "lung", LUNG, "cox"),
        (
            f"d$s <- with(d, Surv(time, status == 2))\nd$status <- 0\ncoxph(s ~ {TERMS}, d)",
            *("lung", LUNG, "cox"),
        ),
        (
            f"e <- d %>% mutate(y = Surv(time, status)) %>% select(-time)\nsurvreg(y ~ {TERMS}, e)",
            *("lung", LUNG, "weibull"),
        ),
        (f"m <- survreg({LUNG}, d)\nupdate(m, dist = 'exponential')", "lung", LUNG, "exponential"),
        (f"survreg({SEEDS}, d)", "germination", SEEDS, "weibull"),
        ("AER::tobit(durable ~ age + quant, data = d)", "durables", TOBIT, "gaussian"),
        (f"clogit({MATCHED}, d)", "infertility", MATCHED, "conditional_logistic"),
        (f"clogit({MATCHED}, d, method = 'efron')", "infertility", MATCHED, "conditional_logistic"),
    ],
)
def test_the_config_has_the_likelihood_that_r_gives(script, file, formula, family):
    data, model = translated(script, file)
    reading = {key: value for key, value in data.items() if key != "path"}
    fitted = fit_model(study_of(DATA / f"{file}.csv", {"m": model}, reading).models["m"])
    assert fitted.fit.log_likelihood == pytest.approx(IN_R[formula, family], abs=1e-5)


@pytest.mark.parametrize(
    ("call", "terms", "keys"),
    [
        ("coxph({} + cluster(inst), d)", " + cluster(inst)", {"intervals": "robust"}),
        ("coxph({}, d, cluster = inst)", " + cluster(inst)", {"intervals": "robust"}),
        ("coxph({}, d, id = inst)", " + cluster(inst)", {}),
        ("coxph({}, d, subset = age > 50)", "", {"filter": "age > 50"}),
        ("coxme({} + (1 | inst), d)", " + (1 | inst)", {}),
        ("survreg({} + strata(sex), d)", "", {"family": "weibull", "dispersion": "~ factor(sex)"}),
    ],
)
def test_arguments_become_keys(call, terms, keys):
    assert translated(call.format(LUNG))[1] == {"formula": LUNG + terms, "family": "cox", **keys}


@pytest.mark.parametrize(
    ("script", "named"),
    [
        (f"\ncoxph({LUNG}, d, ties = 'breslow')", "tied"),
        (f"\ncoxph({LUNG} + tt(age), d)", "tt()"),
        (f"\ncoxph({LUNG} + frailty(inst), d)", "frailty"),
        (f"\ncoxph({LUNG}, d, weights = sex)", "weights"),
        (f"\ncoxph({LUNG}, d, init = c(0, 1, 0), iter.max = 0)", "init"),
        (f"\ncoxph({LUNG} + (1 | inst), d)", "random terms"),
        (f"\ncoxme({LUNG} + (age | inst), d)", "intercepts"),
        (f"\nsurvreg({LUNG}, d, dist = 'logistic')", "logistic"),
        (f"\nsurvreg({LUNG}, d, scale = 1)", "scale"),
        (f"\ne <- survSplit({LUNG}, d, cut = 90)\ncoxph({LUNG}, e)", "survSplit"),
        (f"\nlm({LUNG}, d)", "Surv"),
        ("\nlm(time ~ age + cluster(inst), d)", "cluster"),
        ("\ncoxph(Surv(time, factor(status)) ~ age, d)", "several states"),
        ("\ncoxph(Surv(time, status) ~ age, d, subset = status == 1)", "R takes 2"),
        ("s <- Surv(d$time, d$status); d <- arrange(d, age)\ncoxph(s ~ age, d)", "rows of `s`"),
        ("s <- Surv(d$time, d$status)\ncoxph(s ~ age, subset(d, sex == 1))", "rows of `s`"),
    ],
)
def test_what_cannot_be_proved_stops_at_its_line(script, named):
    with pytest.raises(InputError) as caught:
        translated(script)
    (problem,) = caught.value.problems
    assert named in problem.message
    assert problem.place.endswith("line 2")


@pytest.mark.parametrize(
    ("file", "response", "formula"),
    [
        ("lung", None, "Surv(time, status) ~"),
        ("lung", "time", "Surv(time, status) ~"),
        ("lung", "Surv(time / 365, status == 2)", "Surv(time / 365, status == 2) ~"),
        ("lung", "age", "age ~"),
        ("transplants", None, "Surv(start, stop, event) ~"),
    ],
)
def test_no_time_or_status_is_a_predictor(file, response, formula):
    proposal = propose(DATA / f"{file}.csv", response)
    assert proposal.formula.startswith(formula)
    assert ("cox" in proposal.models) == formula.startswith("Surv")
    assert not proposal.doubt
    right = proposal.formula.partition("~")[2].split()
    assert not {"time", "status", "start", "stop", "event", "id)"} & {*right}


@pytest.mark.parametrize(
    ("name", "values", "status", "is_doubted"),
    [
        ("event", [0, 1], "event", False),
        ("CNSR", [0, 1], "CNSR == 0", False),
        ("vital_status", ["Alive", "Dead"], 'vital_status == "Dead"', False),
        ("cens", [0, 1], "cens", True),
        ("status", [0, 1, 2], "status == 2", True),
        ("status", ["single", "married"], None, None),
        ("smoking_status", [0, 1], None, None),
    ],
)
def test_how_a_status_is_taken(tmp_path, name, values, status, is_doubted):
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=60), "time": rng.exponential(size=60)}
    pd.DataFrame({**columns, name: rng.choice(values, 60)}).to_csv(tmp_path / "d.csv", index=False)
    proposal = propose(tmp_path / "d.csv")
    if status is None:
        assert "cox" not in proposal.models
    else:
        assert (proposal.formula, bool(proposal.doubt)) == (f"Surv(time, {status}) ~ x", is_doubted)
