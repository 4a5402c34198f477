"""`weights` and `frequencies`: the fits, what is simulated, and what is refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from reportgen.app.verification.confirm import confirm_fits
from reportgen.checks.replication.sources import Refit
from reportgen.core.errors import InputError
from reportgen.core.results.records import to_plain
from reportgen.inference.coefficients import coefficients
from reportgen.report.render.row_account import rows_sentence
from tests.support import checked, fit, results_of, study_of


def averages(rows=150):
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=rows), rng.integers(1, 20, rows).astype(float)
    return pd.DataFrame({"x": x, "w": w, "y": rng.gamma(4 * w, np.exp(1 + 0.1 * x) / (4 * w))})


def tallies():
    rng = np.random.default_rng(1)
    x, g = rng.integers(0, 4, 300), rng.integers(0, 8, 300)
    y = rng.poisson(np.exp(0.2 * x + rng.normal(0, 0.4, 8)[g]))
    units = pd.DataFrame({"x": x, "g": g, "y": y})
    return units, units.value_counts().rename("f").reset_index()


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
def test_weighted_fits_are_those_of_statsmodels(family):
    data = averages()
    kind = getattr(sm.families, family.title())(sm.families.links.Log())
    theirs = sm.GLM(data.y, sm.add_constant(data.x), kind, var_weights=data.w).fit(tol=1e-12)
    ours = list(coefficients(fit(data, "y ~ x", family, link="log", weights="w")))
    assert [c.estimate for c in ours] == pytest.approx(theirs.params.tolist(), rel=1e-5)
    assert [c.std_error for c in ours] == pytest.approx(theirs.bse.tolist(), rel=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "gamma", "inverse_gaussian", "tweedie"])
def test_replicates_have_their_variance_divided(family):
    fitted = fit(averages(), "y ~ 1", family, weights="w")
    y = Refit(fitted, 400, 1).draw(np.arange(1, 401), 1, new_clusters=True)[0].values
    slope = stats.linregress(np.log(fitted.model.weights), np.log(y.var(axis=0))).slope
    assert slope == pytest.approx(-1, abs=0.03)


def test_the_unit_of_the_weights_does_not_matter():
    data = averages().assign(big=lambda d: d.w * 1e7, g=np.arange(150) % 10)
    one, other = (fit(data, "y ~ x + (1 | g)", "gamma", weights=w) for w in ("w", "big"))
    assert one.fit.log_likelihood == pytest.approx(other.fit.log_likelihood, abs=1e-5)


def test_weights_that_say_nothing_of_the_variance_are_flagged():
    data = averages().assign(wrong=np.random.default_rng(2).lognormal(size=150))
    right, wrong = (checked(data, "y ~ x", "gamma", {"weights": w}) for w in ("w", "wrong"))
    assert right.checks["spread"].status == "pass"
    assert "weights" in [note.code for note in right.notes]
    assert wrong.checks["spread"].status == "flag"
    assert wrong.checks["spread"].values.worst.covariate == "wrong"


def test_statsmodels_confirms_weighted_fits():
    rng = np.random.default_rng(1)
    data = averages().assign(some=lambda d: rng.gamma(rng.poisson(d.w / 4)) / d.w)
    plain = ("gaussian", "gamma", "inverse_gaussian", "student_t")
    models = {each: {"formula": "y ~ x", "family": each, "weights": "w"} for each in plain}
    models["tweedie"] = {"formula": "some ~ x", "family": "tweedie", "weights": "w"}
    models["hurdle"] = models["tweedie"] | {"family": "gamma", "hurdle": "~ 1"}
    found = confirm_fits(study_of(data, models), results_of(data, models, 39).to_dict())
    statuses = {name: each.status for name, each in found.items()}
    assert statuses == dict.fromkeys(models, "confirmed") | {"student_t": "skipped"}


def test_rounded_proportions_are_their_counts():
    rng = np.random.default_rng(3)
    trials = np.append(0, rng.integers(3, 30, 39))
    hits = rng.binomial(trials, 0.4)
    shares = np.round(hits / np.maximum(trials, 1), 2)
    data = {"p": shares, "hits": hits, "n": trials, "x": rng.normal(size=40)}
    results = results_of(data, {"m": {"formula": "p ~ x", "family": "binomial", "weights": "n"}})
    counted = fit(data, "cbind(hits, n - hits) ~ x", "binomial", filter="n > 0")
    assert results.models["m"].log_likelihood == pytest.approx(counted.fit.log_likelihood)
    sentence = rows_sentence(results)
    assert "1 where n is zero" in sentence and "share p of the trials in n" in sentence


def test_frequencies_give_the_results_of_the_expanded_table():
    units, table = tallies()
    formulas = {"a": "y ~ scale(x)", "b": "y ~ scale(x) + (1 | g)"}
    models = {name: {"formula": each, "family": "poisson"} for name, each in formulas.items()}
    whole = results_of(units, models, 99)
    short = results_of(table, {k: m | {"frequencies": "f"} for k, m in models.items()}, 99)
    for name in models:
        ours, theirs = short.models[name], whole.models[name]
        assert (ours.n, ours.source_rows) == (300, len(table))
        assert (ours.bic, ours.coefficients) == (theirs.bic, theirs.coefficients)
        assert [c.p_value for c in ours.checks.values()] == [
            c.p_value for c in theirs.checks.values()
        ]
    assert to_plain(short.comparisons) == to_plain(whole.comparisons)


def test_outputs_name_each_source_row_once():
    table = tallies()[1]
    table.loc[4, ["y", "f"]], table.loc[6, "f"] = (19, 3), 0
    model = checked(table, "y ~ x", parts={"frequencies": "f"})
    rows = [row["row"] for row in model.checks["outliers"].tables[0].rows]
    assert rows[0] == 5 and len(set(rows)) == len(rows) and max(rows) <= len(table)
    assert [(d.reason.code, d.rows) for d in model.dropped] == [("zero_frequency", [7])]


def test_models_with_other_frequencies_are_not_compared():
    plain = {"formula": "y ~ x", "family": "poisson"}
    models = {"a": plain | {"frequencies": "f"}, "b": plain | {"frequencies": "f"}, "c": plain}
    comparison = results_of(tallies()[1], models, 39).comparisons[0]
    assert comparison.models == ["a", "b"]
    assert "other_frequencies" in [note.code for note in comparison.notes]


def test_a_dot_leaves_out_the_weights():
    assert fit(averages(), "y ~ .", "gamma", weights="w").model.designs["m"].names[1:] == ("x",)


@pytest.mark.parametrize(
    ("response", "family", "keys", "message"),
    [
        ("k", "poisson", {"weights": "n"}, "Sampling weights"),
        ("p", "beta", {"weights": "n"}, "no meaning in the beta family"),
        ("k", "poisson", {"frequencies": "p"}, "Sampling weights"),
        ("k", "poisson", {"frequencies": "huge"}, "limit is 1,000,000"),
        ("k", "gaussian", {"weights": "x"}, "negative"),
        ("k", "gaussian", {"weights": "n", "frequencies": "n"}, "both"),
        ("b", "binomial", {"weights": "n"}, "Use `frequencies`"),
        ("b", "binomial", {"weights": "p"}, "Sampling weights"),
        ("k", "binomial", {"weights": "n"}, "must be a proportion"),
        ("p", "binomial", {"weights": "n"}, "not a whole number of successes"),
        ("cbind(k, n)", "binomial", {"weights": "n"}, "already gives the trials"),
    ],
)
def test_refusals(response, family, keys, message):
    data = {"k": [1, 2, 0, 3], "n": [3, 4, 5, 4], "b": [0, 1, 1, 0], "x": [-1, 2, 3, 1]}
    data |= {"p": [0.1, 0.41, 0.5, 0.9], "huge": [1e12, 2e12, 3e12, 4e12]}
    with pytest.raises(InputError, match=message):
        study_of(data, {"m": {"formula": f"{response} ~ x", "family": family, **keys}})
