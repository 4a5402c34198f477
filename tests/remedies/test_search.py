"""The search finds the change that a fault needs, and what it prints can be pasted.

visits.csv has 1,500 rows of the 1987-88 US National Medical Expenditure Survey (Deb and Trivedi
1997), from R's AER package. underdispersed.csv is simulated.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml

from reportgen.analysis.pipeline import run
from reportgen.analysis.remedies.record import config_lines
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.core.results import to_plain
from tests.support import checked, results_of, study_of

HERE = Path(__file__).parent
VISITS = "visits ~ hospital + health + chronic + school"
ROWS = 240


def remedied(data, formula, family="poisson", parts=None, **options):
    return checked(data, formula, family, parts, replicates=99, remedies=True, **options)


def kinds(result):
    return [step.kind for step in result.remedies[0].steps]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_gross_overdispersion_leads_and_leaves_poisson_at_once():
    result = remedied(HERE / "visits.csv", VISITS)
    assert "trend" in result.leading
    assert (result.leading[0], kinds(result)[0]) == ("dispersion", "wider_family")


def test_gross_overdispersion_leads_with_no_search_too():
    result = checked(HERE / "visits.csv", VISITS, replicates=99)
    assert (result.leading[0], result.remedy_search, result.remedies) == ("dispersion", None, ())


def test_underdispersed_counts_with_no_zeros_get_com_poisson():
    remedy = remedied(HERE / "underdispersed.csv", "y ~ x + (1|g)").remedies[0]
    assert remedy.definition == {"formula": "y ~ x + (1|g)", "family": "compois"}
    assert remedy.verdict == "pass"


@pytest.mark.parametrize(
    ("data", "family", "kind"),
    [
        ("overdispersed.csv", "poisson", "wider_family"),
        ("humped.csv", "nbinom2", "curve"),
        ("zero_inflated.csv", "nbinom2", "zero_inflation"),
    ],
)
def test_the_lines_give_that_model_even_with_their_indentation_lost(data, family, kind):
    result = remedied(data, "y ~ x", family)
    remedy = result.remedies[0]
    assert (kinds(result), remedy.verdict) == ([kind], "pass")
    copied = "\n".join(line.strip() for line in remedy.config.splitlines())
    pasted = results_of(data, yaml.safe_load(copied)["models"], 99).models[remedy.name]
    assert (pasted.verdict, pasted.aic) == ("pass", pytest.approx(remedy.aic))
    assert remedy.steps[0].gain == pytest.approx(result.aic - pasted.aic)


def test_long_and_awkward_text_survives_in_the_lines():
    terms = " + ".join(f'`a "b": {k} # ü`' for k in range(20))
    definition = {"formula": f"y ~ {terms}", "filter": 'f != "x\\y"', "truncated": True}
    lines = config_lines("a: b", definition)
    assert yaml.safe_load(lines) == {"models": {"a: b": definition}}
    assert max(map(len, lines.splitlines())) <= 84


def test_a_gain_is_the_fall_in_an_independent_aic(rng):
    data = pd.DataFrame({"x": rng.normal(size=ROWS), "z": rng.normal(size=ROWS)})
    data["y"] = rng.poisson(np.exp(1 + 0.3 * data.x + 0.3 * data.x * data.z))
    result = remedied(data, "y ~ x + z")
    aics = [smf.poisson(f, data).fit(disp=0).aic for f in ("y ~ x + z", "y ~ x * z")]
    assert (result.leading[0], kinds(result)) == ("interaction", ["interaction"])
    assert result.remedies[0].steps[0].gain == pytest.approx(aics[0] - aics[1], abs=1e-4)


def test_an_unlogged_offset_is_logged(rng):
    x, t = rng.normal(size=ROWS), rng.uniform(0.3, 4, ROWS)
    data = {"x": x, "t": t, "y": rng.poisson(2 * t * np.exp(0.3 * x))}
    remedy = remedied(data, "y ~ x + offset(t)").remedies[0]
    assert remedy.definition["formula"] == "y ~ x + offset(log(t))"


def test_a_spline_is_made_freer_and_gets_no_polynomial(rng):
    x = rng.uniform(size=ROWS)
    data = {"x": x, "y": rng.normal(np.sin(18 * x), 0.7)}
    result = remedied(data, "y ~ ns(x, 4)", "gaussian")
    assert result.remedies[0].definition["formula"] == "y ~ ns(x, 8)"
    assert "curve" not in result.remedy_search.kinds


def test_a_dispersion_formula_is_extended(rng):
    x, z = rng.normal(size=(2, ROWS))
    data = {"x": x, "z": z, "y": rng.normal(x, np.exp(0.3 * x + 0.5 * z))}
    remedy = remedied(data, "y ~ x + z", "gaussian", {"dispersion": "~ x"}).remedies[0]
    assert remedy.definition["dispersion"] == "~ x + z"


def test_a_logged_response_stays_logged(rng):
    x = rng.normal(size=ROWS)
    data = {"x": x, "y": rng.gamma(1, np.exp(1 + 0.5 * x))}
    result = remedied(data, "log(y) ~ x", "gaussian")
    assert result.remedies
    assert all(remedy.definition["formula"].startswith("log(y) ~") for remedy in result.remedies)
    assert {"link", "family"}.isdisjoint(result.remedy_search.kinds)


def test_a_density_and_probabilities_have_no_gain_between_them():
    remedy = remedied("quine.csv", "Days ~ Eth + Age", "gaussian").remedies[0]
    assert remedy.definition["family"] in ("negative_binomial", "nbinom1")
    assert remedy.steps[0].gain is None


@pytest.mark.parametrize(("cuts", "family"), [([0.8], "binomial"), ([-2, -1.5, -1, 0], "ordinal")])
def test_outcomes_and_ratings_get_their_own_families(rng, cuts, family):
    x = rng.normal(size=ROWS)
    data = {"x": x, "y": np.digitize(x + rng.logistic(size=ROWS), cuts) + (len(cuts) > 1)}
    assert remedied(data, "y ~ x", "gaussian").remedies[0].definition["family"] == family


def test_a_random_slope_joins_its_grouping_and_can_undo_a_conclusion(rng):
    g, x = np.arange(ROWS) // 20, rng.normal(size=ROWS)
    slopes = 0.25 + np.linspace(-1, 1, 12)
    data = {"g": g, "x": x, "y": rng.normal(rng.normal(size=12)[g] + slopes[g] * x)}
    result = remedied(data, "y ~ x + (1 | g)", "gaussian")
    remedy = result.remedies[0]
    assert (remedy.definition["formula"], remedy.verdict) == ("y ~ x + (1 + x | g)", "pass")
    assert result.effects[0].lower > 0 > remedy.effects[0].lower
    assert result.effects[0].conclusion == "fragile"
    assert [other.model for other in result.effects[0].others] == [remedy.name]


def test_a_factor_of_many_levels_varies_by_cluster_with_one_variance(rng):
    g, f = np.arange(360) // 24, np.arange(360) % 6
    data = {"g": g, "f": f, "y": rng.normal(rng.normal(size=(15, 6))[g, f])}
    remedy = remedied(data, "y ~ factor(f) + (1 | g)", "gaussian").remedies[0]
    assert remedy.definition["formula"] == "y ~ factor(f) + (1 | g) + (1 | g:factor(f))"


def test_a_wider_family_that_a_curve_makes_needless_is_dropped(rng):
    x, z = rng.uniform(-2, 2, (2, ROWS))
    data = {"x": x, "z": z, "y": rng.poisson(np.exp(4 - 0.4 * x**2 - 0.4 * z**2))}
    result = remedied(data, "y ~ x + z")
    assert (kinds(result), result.leading[0]) == (["curve", "curve"], "trend")


def test_where_nothing_helps_there_is_no_remedy(rng):
    x, z = np.arange(600) % 2, rng.normal(size=600)
    latent = 0.6 * z + (1 + 1.5 * x) * rng.logistic(size=600)
    data = {"x": x, "z": z, "y": np.digitize(latent, [-1.5, -0.3, 0.6, 1.7]) + 1}
    result = remedied(data, "y ~ x + z", "ordinal")
    assert (result.verdict, result.remedy_search.tried > 0) == ("flag", True)
    assert all(remedy.verdict == "flag" for remedy in result.remedies)


def test_a_remedy_that_is_too_slow_to_check_has_no_verdict_and_sways_nothing(monkeypatch):
    monkeypatch.setattr("reportgen.analysis.remedies.budget._MOST_FOR_A_CHECK", 0)
    result = remedied("overdispersed.csv", "y ~ x")
    (remedy,) = result.remedies
    assert (remedy.verdict, remedy.replicates, remedy.effects) == (None, 0, ())
    assert not result.effects[0].others


def test_a_remedy_changes_no_verdict_and_is_not_recommended():
    models = {"m": {"formula": "y ~ x", "family": "poisson"}}
    plain, searched = (
        results_of("overdispersed.csv", models, 99, remedies=r) for r in (False, True)
    )
    assert searched.models["m"].remedies[0].verdict == "pass"
    assert (searched.verdict, list(searched.models)) == ("flag", ["m"])
    assert to_plain(searched.models["m"].checks) == to_plain(plain.models["m"].checks)
    assert searched.comparisons[0].recommendation.code == "none_passes"


def test_there_is_no_search_once_a_model_passes():
    models = {family: {"formula": "y ~ x", "family": family} for family in ("poisson", "nbinom2")}
    results = results_of("overdispersed.csv", models, 99, remedies=True)
    assert [(m.verdict, m.remedy_search) for m in results.models.values()] == [
        ("flag", None),
        ("pass", None),
    ]


def test_neither_the_workers_nor_the_order_of_rows_matter(rng, monkeypatch):
    monkeypatch.setattr("reportgen.core.approximations._REMEDY_SAMPLE_ROWS", 100)
    monkeypatch.setattr("reportgen.core.parallel.workers.WORTH_FORKING", 0)
    x = rng.normal(size=400)
    data = pd.DataFrame({"x": x, "y": rng.negative_binomial(1, 1 / (1 + np.exp(1 + x)))})
    found = []
    for frame, jobs in (data, 1), (data[::-1].reset_index(drop=True), 2):
        model = {"formula": "y ~ x", "family": "poisson"}
        with Workers(jobs) as workers:
            results = run(study_of(frame, {"m": model}, replicates=99), workers, Progress())
        found.append([(r.definition, r.aic, r.p_value) for r in results.models["m"].remedies])
    assert found[0] == found[1] != []


def test_a_fault_too_slight_for_the_sample_is_mended_on_all_the_rows(rng, monkeypatch):
    monkeypatch.setattr("reportgen.core.approximations._REMEDY_SAMPLE_ROWS", 60)
    g = np.arange(6000) % 40
    data = {"g": g, "x": rng.normal(size=6000)}
    data["y"] = rng.poisson(np.exp(0.3 * data["x"] + rng.normal(0, 0.15, 40)[g]))
    options = {"checks": {"grouped": "g"}}
    result = remedied(data, "y ~ x", **options)
    assert result.remedy_search.sampled and kinds(result) == ["random_intercept"]
    monkeypatch.setattr("reportgen.analysis.remedies.search._MOST_ON_ALL_ROWS", 0)
    assert not remedied(data, "y ~ x", **options).remedies


def test_labels_do_not_hide_an_interaction_among_many_pairs(rng):
    data = {name: rng.normal(size=300) for name in "abcdefgh"}
    data["y"] = rng.poisson(np.exp(1 + 0.4 * data["g"] * data["h"]))
    labels = {name: f"Predictor {name}" for name in "abcdefgh"}
    result = remedied(data, "y ~ " + " + ".join("abcdefgh"), labels=labels)
    assert result.remedies[0].steps[0].subject == "g:h"


def test_a_curve_comes_before_a_random_intercept_on_the_predictors_own_values(rng):
    x = np.repeat([0.05, 0.2, 0.4, 0.8, 1.5, 3, 6, 12], 15)
    data = {"x": x, "y": 2 * x / (3 + x) + rng.normal(0, 0.04, len(x))}
    result = remedied(data, "y ~ x + I(x^2)", "gaussian")
    assert "clustering" in result.leading and kinds(result)[0] == "curve"
