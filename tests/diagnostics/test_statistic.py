import numpy as np
import pytest

from tests.diagnostics.dependence import clustered, finding

SUMMARIES = ["max", "min", "mean", "median", "sd", "variance", {"quantile": 0.9}, {"above": 4}]


def statistic(data, summaries, formula="y ~ x", **settings):
    return finding(data, formula, "statistic", summaries, **settings)


@pytest.mark.parametrize("replication", ["refit", "conditional"])
def test_summaries_are_the_usual_ones_and_a_correct_model_passes(replication):
    data = clustered(np.random.default_rng(1))
    found, y = statistic(data, SUMMARIES, replication=replication), data.y
    expected = [
        y.max(),
        y.min(),
        y.mean(),
        y.median(),
        y.std(),
        y.var(),
        y.quantile(0.9),
        sum(y > 4),
    ]
    assert [row["observed"] for row in found.tables[0].rows] == pytest.approx(expected)
    assert found.status == "pass"


def test_centring_finds_what_new_clusters_would_hide():
    data = clustered(np.random.default_rng(2), sd=0.8, size=1.5)
    mixed = "y ~ x + (1 | site)"
    assert statistic(data, "sd", mixed).status == "flag"
    assert statistic(data, "sd", mixed, replication="unconditional").status == "pass"


def test_tiny_units_lose_nothing():
    data = clustered(np.random.default_rng(3))
    data.loc[0, "y"] = 40
    assert statistic(data.assign(y=data.y * 1e-12), "max", family="gaussian").status == "flag"


def test_a_function_gets_its_own_copy_in_the_order_of_the_source():
    data, seen = clustered(np.random.default_rng(4)), []

    def first(y):
        seen.append(y.copy())
        y[:] = 0
        return seen[-1][0]

    rows = statistic(data, [first, "max"]).tables[0].rows
    assert np.array_equal(seen[0], data.y)
    assert [(r["label"], r["observed"]) for r in rows] == [
        ("first", data.y[0]),
        ("Maximum", data.y.max()),
    ]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y: 1 / 0, "raised ZeroDivisionError"),
        (lambda y: "3", "type str"),
        (lambda y: y, "type ndarray"),
        (lambda y: np.nan, "returned nan"),
    ],
)
def test_a_broken_function_is_an_error_of_this_check(function, message):
    found = statistic(clustered(np.random.default_rng(5)), function)
    assert found.status == "error"
    assert message in found.reason.values["message"]
