"""Effects are judged over the units that the table shows, though the model names none."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import reportgen
from benchmarks.unit_designs import DEPENDENT, INDEPENDENT, by_site, numbered_plots, paired, panel
from benchmarks.unit_scenarios import repeated_measures
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import fit_model
from reportgen.inference.estimates import Estimates
from reportgen.inference.influence import missing_units
from reportgen.inputs.data.column_names import names_time, names_units
from tests.support import checked, estimated, results_of, study_of


def drawn(design, seed=0):
    return design.draw(np.random.default_rng(seed), design.real_effect)


def units_of(estimates, predictor=("t",)):
    return [(*m.columns, m.why) for m in missing_units(estimates) if predictor in m.predictors]


def robust_of(estimates, term="t"):
    robust = next(c.robust for c in estimates.coefficients if c.term == term)
    return robust.std_error, robust.df


def under(data, formula, **options):
    study = study_of(data, {"m": {"formula": formula, "family": "gaussian"}}, **options)
    return Estimates.of(study, fit_model(study.models["m"]), Workers(1))


def sites(**options):
    data = by_site(np.random.default_rng(0), 0, **options)
    return data.assign(x=np.random.default_rng(1).normal(size=len(data)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("panel", ("state", "slow")),
        ("panel_counts", ("state", "slow")),
        ("panel_omitted", ("g", "alike")),
        ("sites", ("site", "constant")),
        ("binary", ("g", "constant")),
        ("four", ("tank", "constant")),
        ("partly", ("g", "alike")),
        ("clinics", ("g", "constant")),
        ("years", ("year", "constant")),
        ("pairs", ("subject", "paired")),
        ("plots", ("t", "plot", "plots")),
        ("plots_two", ("t", "plot", "plots")),
        ("plots_in_blocks", ("t", "block", "plots")),
        ("step", ("month", "time")),
        ("map", ("lon", "lat", "map")),
    ],
)
def test_the_units_are_found(name, expected):
    design = DEPENDENT[name]
    assert units_of(estimated(drawn(design), design.formula, design.family))[0] == expected


def test_pairs_with_no_telling_name_are_found_but_only_as_a_guess():
    design = DEPENDENT["crossover"]
    estimates = estimated(drawn(design), design.formula, design.family)
    (found,) = estimates.intervals.jackknife.guesses[0].discoveries
    assert (*found.columns, found.why, units_of(estimates)) == ("g", "paired", [])


@pytest.mark.parametrize("name", ["number", "two_levels", "strong", "counts", "sorted"])
def test_recodings_and_columns_made_from_the_response_are_no_units(name):
    """Chance can make one of the unrelated codes look like units, but none of these."""
    design = INDEPENDENT[name]
    for seed in range(3):
        data = drawn(design, seed).drop(columns=["site", "year"], errors="ignore")
        data = data.drop(columns=data.filter(like="code").columns)
        assert units_of(estimated(data, design.formula, design.family)) == []


@pytest.mark.parametrize(
    ("data", "formula", "column"),
    [
        (sites(), "y ~ t + x", "g"),
        (panel(np.random.default_rng(0), 0), "y ~ t + state + factor(year)", "state"),
    ],
)
def test_found_units_give_what_naming_them_gives(data, formula, column):
    named = robust_of(estimated(data, formula, "gaussian", cluster=column))
    assert robust_of(under(data, formula)) == pytest.approx(named)
    assert robust_of(under(data, formula, design={"units": column})) == pytest.approx(named)


def test_each_effect_has_its_own_units():
    estimates, alone = under(sites(), "y ~ t + x"), under(sites().drop(columns="g"), "y ~ t + x")
    assert (robust_of(estimates)[1], units_of(estimates, ("x",))) == (19, [])
    assert robust_of(estimates, "x") == pytest.approx(robust_of(alone, "x"))


def test_the_config_overrules_the_search():
    assert units_of(under(sites(), "y ~ t", design={"units": "rows"})) == []
    data = sites().assign(half=lambda d: d.index // 6)
    assert units_of(under(data, "y ~ t", design={"units": "half"})) == [("half", "stated")]


def test_a_stated_time_needs_no_telling_name():
    data = drawn(DEPENDENT["step"]).rename(columns={"month": "k"})
    assert units_of(under(data, "y ~ t")) == []
    assert units_of(under(data, "y ~ t", design={"time": "k"})) == [("k", "time")]


@pytest.mark.parametrize("formula", ["y ~ t + g", "y ~ t / tank"])
def test_fixed_units_within_a_treatment_give_the_t_test_of_their_means(formula):
    data = sites(sizes=(6,) * 14).assign(t=lambda d: d.t.map({0: "a", 1: "b"}))
    data["tank"] = data.groupby("t").g.transform(
        lambda g: "k" + (g.rank(method="dense")).astype(str)
    )
    data = data.drop(columns="tank" if "g" in formula else "g")
    model = checked(data, formula, "gaussian", replicates=19, effects=["t"])
    means = data.groupby(["t", "g" if "g" in formula else "tank"]).y.mean()
    error = abs(means["b"].mean() - means["a"].mean()) / abs(
        stats.ttest_ind(means["b"], means["a"])[0]
    )
    # The jackknife's variance of each mean is 7 / 6 of the usual one, and it takes 13 / 14 of that.
    assert model.effects[0].robust.std_error == pytest.approx(error * np.sqrt(7 / 6 * 13 / 14))


@pytest.mark.parametrize(
    "name", ["staggered", "uneven", "partly", "clinics", "step", "split_plot", "pairs", "plots"]
)
@pytest.mark.parametrize("seed", range(2))
def test_the_way_that_the_table_is_written_changes_nothing(name, seed):
    design, rng = DEPENDENT[name], np.random.default_rng(seed)
    data = drawn(design, seed)
    other = data.sample(frac=1, random_state=seed).assign(y=lambda d: 10 * d.y + 3)
    for column in other.select_dtypes(exclude="number"):
        levels = other[column].unique()
        other[column] = other[column].map(dict(zip(levels, rng.permutation(levels), strict=True)))
    first, second = (under(each, design.formula) for each in (data, other.iloc[:, ::-1]))
    error, df = robust_of(first)
    assert units_of(second) == units_of(first)
    assert robust_of(second) == pytest.approx((10 * error, df), rel=1e-3)


def test_another_model_changes_nothing():
    models = {
        "m": {"formula": "y ~ t", "family": "gaussian"},
        "mixed": {"formula": "y ~ t + (1 | g)", "family": "gaussian"},
    }
    study = study_of(sites(), models)
    beside, mixed = (Estimates.of(study, fit_model(m), Workers(1)) for m in study.models.values())
    assert robust_of(beside) == pytest.approx(robust_of(under(sites(), "y ~ t")))
    assert units_of(mixed) == []


def test_faults_in_other_columns_are_no_error(tmp_path):
    data = sites().assign(dose=["1", "2,5", "<3", "#DIV/0!"] * 60, a=1, b=2)
    path = tmp_path / "data.csv"
    path.write_text(data.to_csv(index=False).replace(",a,b", ",a,a", 1))
    config = {"data": str(path), "models": {"m": {"formula": "y ~ t", "family": "gaussian"}}}
    report = reportgen.analyse(config | {"replicates": 19, "remedies": False})
    assert report.results.models["m"].missing_units[0].columns == ("g",)


def test_a_frames_index_can_hold_the_units():
    assert units_of(under(sites().set_index("g"), "y ~ t")) == [("g", "constant")]


def test_page_one_names_the_column_and_no_level(tmp_path):
    data = sites(name="patient").assign(patient=lambda d: "Canary " + d.patient)
    config = {"models": {"m": {"formula": "y ~ t", "family": "gaussian"}}, "replicates": 19}
    reportgen.analyse(config | {"remedies": False}, data=data).write(tmp_path, formats=["html"])
    page = " ".join(re.sub("<.*?>", "", (tmp_path / "report.html").read_text()).split())
    assert "The effect of t is judged over the 20 levels of patient, since it does not" in page
    assert "add (1 | patient) to the formula" in page
    assert not [path for path in tmp_path.rglob("*.*") if b"Canary" in path.read_bytes()]


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"units": ["rows", "g"]}, "rows are independent"),
        ({"units": "gg"}, "no column 'gg'"),
        ({"time": "g"}, "'g'"),
    ],
)
def test_a_wrong_design_gets_a_message(design, message):
    with pytest.raises(reportgen.InputError, match=message):
        under(sites(), "y ~ t", design=design)


@pytest.mark.parametrize(
    ("name", "is_unit", "is_time"),
    [
        ("Site", True, False),
        ("PatientID", True, False),
        ("school_code", True, False),
        ("subjectid", True, False),
        ("site_type", False, False),
        ("MPG.city", False, False),
        ("plants", False, False),
        ("brood3", False, False),
        ("visit_date", False, True),
        ("years_of_school", False, False),
    ],
)
def test_names(name, is_unit, is_time):
    assert (names_units(name), names_time(name)) == (is_unit, is_time)


def test_a_series_of_dates_is_cut_into_spans():
    data = drawn(DEPENDENT["step"]).rename(columns={"month": "when"})
    data["when"] = pd.date_range("2001-01-01", periods=len(data), freq="MS")
    assert units_of(under(data, "y ~ t")) == [("when", "time")]


def test_blanks_do_not_make_a_few_categories_into_many_units():
    rng = np.random.default_rng(0)
    t = rng.normal(size=900)
    y = t + rng.normal(size=900)
    vote = pd.Series(pd.qcut(y + rng.normal(size=900), 4, labels=list("ABCD"))).astype(object)
    assert (
        units_of(under({"t": t, "y": y, "vote": vote.mask(rng.random(900) < 0.1)}, "y ~ t")) == []
    )


def test_an_amount_of_time_is_no_time_and_another_outcome_no_unit():
    rng = np.random.default_rng(0)
    hours = np.round(rng.gamma(9, 5, 900))
    t = hours / 10 + rng.normal(size=900)
    y = t + np.sin(hours / 8) + rng.normal(size=900)
    data = {"t": t, "y": y, "hours": hours, "eggs": rng.poisson(np.exp(y / 3))}
    assert units_of(under(data, "y ~ t")) == []


def test_sites_that_one_predictor_reveals_serve_the_others():
    rng, g = np.random.default_rng(0), np.arange(300) // 10
    t, x = rng.normal(size=30)[g], rng.normal(size=30)[g] + rng.normal(size=300)
    y = rng.normal(size=30)[g] + rng.normal(size=300)
    assert units_of(under({"t": t, "x": x, "y": y}, "y ~ t + x"), ("x",)) == [("t", "alike")]


@pytest.mark.parametrize(
    "values", [np.linspace(0, 3, 90), np.round(np.linspace(0, 3, 600) ** 2, 1)]
)
def test_a_missing_curve_makes_no_units_of_the_predictors_values(values):
    y = np.abs(values - values.mean()) + np.random.default_rng(0).normal(0, 0.1, len(values))
    assert units_of(under({"t": values, "y": y}, "y ~ t")) == []


def test_a_few_trees_whose_slopes_differ_are_units_though_their_levels_differ_more():
    rng, (tree, t) = np.random.default_rng(0), np.divmod(np.arange(35), 7)
    y = 10 * rng.normal(size=5)[tree] + (tree - 2) * t + rng.normal(size=35)
    assert units_of(under({"tree": tree, "age": 100 * t, "y": y}, "y ~ age"), ("age",)) == [
        ("tree", "varies")
    ]


def growing_rats(count):
    rng, (rat, day) = np.random.default_rng(0), np.divmod(np.arange(count * 8), 8)
    slopes = 1 + rng.normal(0, 0.3, count)
    y = 30 * rng.normal(size=count)[rat] + slopes[rat] * day + rng.normal(0, 0.3, len(rat))
    return pd.DataFrame({"rat": rat, "day": day, "diet": np.where(rat % 2, "a", "b"), "y": y})


def test_a_slope_within_few_found_units_is_the_t_test_of_their_slopes():
    data = growing_rats(8)
    slopes = [np.polyfit(rows.day, rows.y, 1)[0] for _, rows in data.groupby("rat")]
    assert robust_of(under(data, "y ~ day"), "day") == pytest.approx((stats.sem(slopes), 7))


def test_an_interaction_has_the_units_of_a_predictor_that_is_constant_in_them():
    data = sites().assign(t=lambda d: d.t.map({0: "a", 1: "b"}))
    assert robust_of(under(data, "y ~ t * x"), "tb:x")[1] <= 19


def test_pairs_give_the_paired_t_test_and_its_conclusion():
    data = paired(np.random.default_rng(0), 2, sd=6).assign(t=lambda d: d.t.map({0: "a", 1: "b"}))
    before, after = (rows.y for _, rows in data.groupby("t"))
    theirs = stats.ttest_rel(after, before)
    assert theirs.pvalue < 0.05 < stats.ttest_ind(after, before).pvalue
    results = results_of(data, {"m": {"formula": "y ~ t", "family": "gaussian"}}, replicates=19)
    (answer,), (effect,) = results.answers, results.models["m"].effects
    assert (answer.robust.lower, answer.robust.upper) == pytest.approx(theirs.confidence_interval())
    assert answer.conclusion == effect.conclusion == "holds"


def test_a_factor_within_blocks_holds_as_a_whole():
    rng, (block, t) = np.random.default_rng(0), np.divmod(np.arange(30), 3)
    y = 20 * rng.normal(size=10)[block] + 2 * t + rng.normal(size=30)
    data = {"block": block, "t": np.array(list("abc"))[t], "y": y}
    (tally,) = checked(data, "y ~ t", "gaussian", replicates=19).conclusions
    assert (tally.conclusion, tally.test.model.p_value > 0.5) == ("holds", True)


def test_numbers_that_only_count_off_each_arms_rows_are_no_pairs():
    """One table in twenty has residuals that are alike by chance."""
    tables = [paired(np.random.default_rng(k), 1, count=12, sd=0, name="plant") for k in range(20)]
    assert sum(bool(units_of(under(each, "y ~ t"))) for each in tables) <= 3
    data = tables[0]
    data["y"] = data.groupby("t").y.transform(np.sort)
    assert units_of(under(data.rename(columns={"plant": "id"}), "y ~ t")) == []


def test_plots_that_are_numbered_anew_equal_plots_with_names_of_their_own():
    data = numbered_plots(np.random.default_rng(0), 0)
    named = data.assign(plot=[f"p{k}" for k in 2 * data["plot"] + data.t])
    assert robust_of(under(data, "y ~ t")) == pytest.approx(robust_of(under(named, "y ~ t")))


def test_the_replicates_of_a_factorial_are_no_plots():
    rep, cell = np.divmod(np.arange(24), 8)
    data = {"rep": rep + 1, "t": cell % 2, "u": cell // 2}
    data["y"] = np.random.default_rng(0).normal(size=24)
    assert units_of(under(data, "y ~ t + factor(u)")) == []


@pytest.mark.parametrize(
    ("predictor", "column", "reason"),
    [
        ("grazing", "site", "rests_on_one"),
        ("species", "species_id", "agree"),
        ("location", "site", "agree"),
    ],
)
def test_one_site_a_treatment_is_no_replication(predictor, column, reason):
    arm = np.repeat(["a", "b"], 15)
    y = 3 * (arm == "b") + np.random.default_rng(0).normal(size=30)
    data = {predictor: arm, column: np.char.upper(arm), "y": y}
    model = checked(data, f"y ~ {predictor}", "gaussian", replicates=19)
    assert model.effects[0].reason.code == reason


def test_a_curve_that_all_units_share_makes_no_units_of_their_ages():
    data = growing_rats(12).rename(columns={"day": "days"})
    data["y"] += 5 * np.abs(data.days - 3)
    assert {column for column, _ in units_of(under(data, "y ~ days"), ("days",))} == {"rat"}


def test_a_few_clumps_of_events_do_not_confirm_a_poisson_effect():
    t = np.repeat([0, 1], 6)
    clumped, even = (
        estimated({"t": t, "y": [0, 0, 0, 0, 1, 0, *y]}, "y ~ t").coefficients[1]
        for y in ([0, 0, 0, 24, 0, 0], [4, 3, 5, 4, 2, 6])
    )
    assert max(clumped.p_value, even.p_value, even.robust.p_value) < 0.05 < clumped.robust.p_value


def test_the_checks_use_a_map_that_the_table_has():
    data = drawn(DEPENDENT["map"])
    assert checked(data, "y ~ t", "gaussian", replicates=99).checks["spatial"].status == "flag"
    assert "spatial" not in checked(data[["t", "y"]], "y ~ t", "gaussian", replicates=19).checks


def test_a_remedy_adds_the_years_that_an_effect_is_judged_over():
    rng, (site, year) = np.random.default_rng(0), np.divmod(np.arange(120), 12)
    t = rng.normal(size=12)[year] + rng.normal(0, 0.1, 120)
    data = {"site": site, "year": 2000 + year, "t": t}
    data["y"] = 3 * rng.normal(size=12)[year] + rng.normal(size=120)
    model = checked(data, "y ~ t", "gaussian", replicates=39, remedies=True)
    assert "(1 | year)" in str(model.remedies[0].config)


def test_visits_with_variances_of_their_own_are_not_tested_for_spread():
    data = repeated_measures(np.random.default_rng(0))
    model = checked(data, "y ~ t * visit + us(visit + 0 | id)", "gaussian", replicates=19)
    tested = {r["factor"]: r["spread_p_value"] for r in model.checks["categorical"].tables[0].rows}
    assert tested["visit"] is None and tested["t"] is not None


def test_the_search_ends_though_a_time_is_offered_again():
    for night in range(2):
        rng = np.random.default_rng([3, night])
        x, z = rng.normal(12 + 1.3 * night, 3, 400), rng.normal(size=400)
        f = rng.integers(2, size=400)
        y = 0.1 * x + 0.2 * f + 0.1 * z + rng.normal(0, 0.2, 400)
        day = pd.Timestamp("2024-01-01") + pd.to_timedelta((10 * x).round(), unit="D")
        data = {"y": y, "x": x, "z": z, "f": np.array(["a", "b"])[f], "day": day}
        assert units_of(under(data, "y ~ x * z + f"), ("x",)) in ([], [("day", "time")])


def nations(shared):
    """Nine nations hold runs of the regions' numbers, and the predictor follows those numbers."""
    rng = np.random.default_rng(0)
    region = np.sort(rng.integers(10, 82, 360))
    nation = (region - 10) // 8
    t = region / 10 + rng.normal(0, 0.5, 360)
    y = shared * rng.normal(size=9)[nation] + rng.normal(size=360)
    labels = np.array(list("qcxafmzbk"))[nation]
    return pd.DataFrame({"t": t, "y": y, "label": labels, "number": region})


def test_overwhelming_evidence_needs_no_telling_name():
    data = nations(shared=1.5)
    plain, named = (
        estimated(d, "y ~ t", "gaussian") for d in (data, data.rename(columns={"label": "site"}))
    )
    assert units_of(plain) == [("label", "alike")]
    assert robust_of(plain) == pytest.approx(robust_of(named))
    assert units_of(estimated(nations(shared=0), "y ~ t", "gaussian")) == []


def test_a_score_that_follows_the_response_is_no_unit_in_a_large_table():
    data = INDEPENDENT["strong"].draw(np.random.default_rng(0), 1, rows=3000)
    assert (
        units_of(estimated(data[["t", "y", "score", "band5", "tenth"]], "y ~ t", "gaussian")) == []
    )


def test_the_term_for_an_effect_that_varies_includes_the_levels_that_the_model_lacks():
    rng = np.random.default_rng(0)
    pair, arm = np.repeat(np.arange(14), 20), np.tile(np.repeat([0, 1], 10), 14)
    y = 2 * rng.normal(size=(14, 2))[pair, arm] + rng.normal(size=280)
    data = pd.DataFrame({"y": y, "t": np.array(["a", "b"])[arm], "pair": pair})
    (units,) = missing_units(estimated(data, "y ~ t", "gaussian"))
    assert units.term == "(1 | pair) + (1 | pair:t)"


def test_an_amount_with_a_spike_at_zero_is_no_unit():
    rng = np.random.default_rng(0)
    t, noise = rng.normal(size=(2, 400))
    balance = np.maximum(np.round(3000 * (1 + t / 2 + noise)), 0)
    data = pd.DataFrame({"t": t, "y": t + noise - 2 * (balance == 0), "owed": balance})
    assert units_of(estimated(data, "y ~ t", "gaussian")) == []
