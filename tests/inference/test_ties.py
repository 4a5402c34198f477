"""Which columns are found to follow others, and which are left alone."""

import numpy as np
import pandas as pd
import pytest

from tests.support import study_of


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(7), 150
    columns = {
        "x": rng.uniform(18, 80, n).round(1),
        "w": rng.uniform(1.5, 2, n).round(2),
        "t": np.arange(n) + 1.0,
        "dose": np.resize([1.0, 2, 4, 8, 16], n),
        "a": rng.integers(2, size=n) * 1.0,
        "b": rng.integers(2, size=n) * 1.0,
        "f": rng.choice(list("pqr"), n),
        "site": np.arange(n) // 10,
    }
    return pd.DataFrame(columns | {"y": rng.normal(size=n)})


def sources(table, made, derived=None):
    model = {"formula": "y ~ made + x + w + t + dose + a + b + f", "family": "gaussian"}
    frame = table if derived else table.assign(made=made)
    reading = {"derived": derived} if derived else None
    followers = study_of(frame, {"m": model}, reading).models["m"].ties.followers
    return {column: set(each.sources) for column, each in followers.items()}


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (lambda d: (d.x - d.x.mean()) ** 2 / 100, "x"),
        (lambda d: d.x**3, "x"),
        (lambda d: np.log(d.x).round(3), "x"),
        (lambda d: (d.x**2).astype(np.float32), "x"),
        (lambda d: np.log10(d.dose).round(4), "dose"),
        (lambda d: 1 / d.x, "x"),
        (lambda d: np.maximum(d.x - 50, 0), "x"),
        (lambda d: np.maximum(d.x - 30, 0) ** 3 - 2 * np.maximum(d.x - 55, 0) ** 3, "x"),
        (lambda d: (d.x - 50) * (d.w - 1.7), "x w"),
        (lambda d: (d.x / d.w**2).round(2), "x w"),
        (lambda d: d.a * d.b, "a b"),
        (lambda d: (d.x**2 * d.w).round(1), "x w"),
        (lambda d: d.x / d.w, "x w"),
        (lambda d: np.sqrt(d.dose), "dose"),
        (lambda d: np.log(d.x) ** 2, "x"),
        (lambda d: np.log10(d.dose + 0.5).round(3), "dose"),
        (lambda d: d.x * (d.f == "q"), "x f"),
    ],
)
def test_a_stored_function_follows_its_sources(table, made, expected):
    assert sources(table, made) == {"made": set(expected.split())}


@pytest.mark.parametrize(
    "made",
    [
        lambda d: d.x + np.random.default_rng(0).normal(0, 0.1, len(d)),
        lambda d: d.x**2 * np.random.default_rng(0).lognormal(0, 0.02, len(d)),
        lambda d: 12 * d.x,
        lambda d: 1.0 * (d.t > 90),
        lambda d: d.t % 12,
        lambda d: d.t % 100,
        lambda d: d.t // 12,
        lambda d: np.sin(d.t / 8),
        lambda d: np.random.default_rng(0).normal(size=15).round(2)[d.site],
        lambda d: np.cumsum(np.random.default_rng(0).normal(1, 0.3, len(d))),
        lambda d: (2 * d.a - 1) * (2 * d.b - 1) * 7,
        lambda d: 1.0 * (d.t % 53 == 0),
        lambda d: np.cumsum((d.t > 110) * np.random.default_rng(0).exponential(size=len(d))),
    ],
)
def test_any_other_column_is_a_predictor_of_its_own(table, made):
    renamed = table.rename(columns={"a": "first", "b": "second"}).assign(made=made(table))
    model = {"formula": "y ~ made + x + w + t + dose + first + second + f", "family": "gaussian"}
    assert not study_of(renamed, {"m": model}).models["m"].ties.followers


@pytest.mark.parametrize(
    ("derived", "expected"),
    [
        ({"made": "sqrt(x) * log(w) / dose"}, {"made": {"x", "w", "dose"}}),
        ({"centred": "x - mean(x)", "made": "exp(centred / 20)"}, {"made": {"x"}}),
        ({"made": "x * site"}, {}),
        ({"made": "t > 90"}, {}),
        ({"made": "(t - 1) %% 12 + 1"}, {}),
    ],
)
def test_a_derived_column_follows_if_all_its_sources_are_predictors(table, derived, expected):
    assert sources(table, None, derived) == expected


def test_a_product_with_a_term_of_the_formula_follows_its_column(table):
    frame = table.assign(made=table.a * np.log(table.x))
    model = {"formula": "y ~ log(x) + a + made", "family": "gaussian"}
    (follower,) = study_of(frame, {"m": model}).models["m"].ties.followers.values()
    assert (follower.column, set(follower.sources)) == ("made", {"a", "x"})


def test_a_rescaled_square_of_round_numbers_is_the_follower(table):
    frame = table.assign(water=np.resize([10, 20, 30, 40], len(table))).eval("m2 = water**2 / 100")
    model = {"formula": "y ~ water + m2", "family": "gaussian"}
    assert list(study_of(frame, {"m": model}).models["m"].ties.followers) == ["m2"]
