"""A frozen model on rows that it has not seen."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from benchmarks.frozen import DESIGNS, Run, tally
from reportgen.checks.replication.frozen_parameters import FrozenParameters
from tests.freezing.frozen_support import bound, frozen_config
from tests.support import results_of

POISSON = {"formula": "y ~ x + z + f", "family": "poisson"}


def drawn(seed, rows=600, shift=0.0, slopes=(0.5, 0.5)):
    rng = np.random.default_rng(seed)
    (x, z), f = rng.uniform(-1.5, 1.5, (2, rows)), rng.choice(list("abc"), rows)
    y = rng.poisson(np.exp(0.5 + shift + slopes[0] * x + slopes[1] * z))
    return pd.DataFrame({"y": y, "x": x, "z": z, "f": f})


def checked(first, new, model=POISSON):
    return results_of(new, frozen_config(first, model)["models"], 99).models["m"]


@pytest.mark.parametrize(
    ("drift", "aspect", "direction"),
    [
        ({"shift": 0.35}, "level", "high"),
        ({"slopes": (0.25, 0.25), "shift": 0.13}, "slope", "low"),
        ({"slopes": (0.25, 0.7)}, "term", None),
    ],
)
def test_drift_flags_the_model_and_is_named(drift, aspect, direction):
    model = checked(drawn(1), drawn(2, **drift))
    assert (model.verdict, model.leading[0]) == ("flag", "calibration")
    values = model.checks["calibration"].values
    assert values.aspect == aspect
    assert direction in (None, values.direction)


def test_a_change_in_a_gaussians_spread_is_seen():
    rng = np.random.default_rng(3)
    first, new = (drawn(k).assign(y=rng.normal(0, sd, 600)) for k, sd in ((1, 1), (2, 1.4)))
    values = checked(first, new, POISSON | {"family": "gaussian"}).checks["calibration"].values
    assert (values.name, values.direction, values.ratio) == ("sd", "high", None)


def test_the_first_fits_error_is_allowed_for():
    """With 19 times as many new rows, exact values alarm nearly always."""
    assert DESIGNS["large"].rows == (100, 1900)
    counts = [tally(Run("large", 39, 1, drifted=4), index) for index in range(12)]
    assert sum(each["unchanged"] for each in counts) <= 2
    assert sum(each["exact"] for each in counts) >= 3


def test_draws_have_the_stored_covariance(table):
    config = frozen_config(table, {"formula": "ill ~ x + t", "family": "binomial"})
    frozen = bound(config, table)
    engine = FrozenParameters(frozen)
    draws = engine.of(engine.drawn([np.random.default_rng(k) for k in range(3000)]))
    matrix = frozen.model.designs["m"].matrix
    variances = np.vecdot(matrix @ frozen.stored.uncertainty.matrix, matrix)
    np.testing.assert_allclose(engine.structure.predictors(draws).m.var(0), variances, rtol=0.1)


def test_unseen_levels_are_listed_and_never_scored():
    new = drawn(2, 100)
    new.loc[[4, 7], "f"], new.loc[[4, 7], "y"] = "d", 1000
    new.loc[50:, "x"] += 3
    model = checked(drawn(1), new)
    assert [vars(each) for each in model.frozen.unseen_levels] == [
        {"column": "f", "level": "row 5", "rows": 2}
    ]
    assert (model.n, model.dropped[0].rows) == (98, [5, 8])
    assert model.frozen.observed == new["y"].sum() - 2000
    (outside,) = model.frozen.out_of_range
    assert (outside.upper, (new["x"] > 1.6).sum()) == (1.6, 46)
    assert (outside.column, outside.below, outside.above, outside.notable) == ("x", 0, 46, True)


def test_a_cell_that_was_empty_is_not_scored_as_if_its_term_were_zero():
    first, new = (drawn(k, 200).assign(high=lambda d: d["z"] > 0) for k in (1, 2))
    model = {"formula": "y ~ f * high", "family": "poisson"}
    found = checked(first[~((first["f"] == "c") & first["high"])], new, model)
    (unseen,) = found.frozen.unseen_levels
    assert (unseen.column, unseen.rows) == ("fc:highTRUE", ((new["f"] == "c") & new["high"]).sum())


def test_a_night_with_no_event_and_one_cluster_is_still_checked(table):
    config = frozen_config(table, {"formula": "ill ~ x + (1 | site)", "family": "binomial"})
    new = table[:40].assign(ill="no", site="P900")
    model = results_of(new, config["models"], 99).models["m"]
    assert (model.event, model.frozen.observed, model.leading[0]) == ("yes", 0, "calibration")
    assert model.risk.auc is None
    fixed = config["models"]["m"]["coefficients"]
    sd = config["models"]["m"]["variances"]["site"]["(Intercept)"] ** 0.5
    effects = sd * special.ndtri((np.arange(2000) + 0.5) / 2000)[:, None]
    risks = special.expit(fixed["(Intercept)"] + fixed["x"] * new["x"].to_numpy() + effects)
    assert model.frozen.expected == pytest.approx(risks.mean(axis=0).sum(), rel=1e-4)


def test_a_random_slope_keeps_its_variance_where_its_variable_is_constant(table):
    keys = {
        "coefficients": {"(Intercept)": 0},
        "variances": {"site": {"(Intercept)": 0.3, "x": 0.2}},
        "correlations": {"site": {"x, (Intercept)": -0.5}},
    }
    model = {"formula": "count ~ 1 + (x | site)", "family": "poisson", **keys}
    found = results_of(table.assign(x=2.0), {"m": model}, 19).models["m"]
    variance = 0.3 + 4 * 0.2 - 2 * 2 * 0.5 * np.sqrt(0.3 * 0.2)
    assert found.frozen.expected == pytest.approx(len(table) * np.exp(variance / 2))


def test_expected_counts_alone_make_a_model():
    new = drawn(1, 50).assign(expected=2.0)
    model = checked(new, new, {"formula": "y ~ 0 + offset(log(expected))", "family": "poisson"})
    assert model.frozen.observed_over_expected == pytest.approx(new["y"].mean() / 2)
