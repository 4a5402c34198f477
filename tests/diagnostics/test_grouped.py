import numpy as np
import pytest

from tests.diagnostics.dependence import binary, clustered, finding
from tests.support import checked


def grouped(data, formula="y ~ x", by="plot"):
    return finding(data, formula, "grouped", by, family="binomial")


@pytest.mark.parametrize(("formula", "sd"), [("y ~ x", 0), ("y ~ x + (1 | site)", 0.6)])
@pytest.mark.parametrize(("plots", "status"), [(0, "pass"), (1.5, "flag")])
def test_binary_overdispersion_shows_in_the_sums(formula, sd, plots, status):
    assert grouped(binary(np.random.default_rng(1), sd, plots), formula).status == status


def test_totals_that_are_too_even_are_flagged():
    data = binary(np.random.default_rng(2)).assign(y=np.tile([0, 1], 160))
    found = grouped(data)
    assert (found.status, found.values.direction) == ("flag", "low")


def test_dispersion_is_the_mean_squared_pearson_residual_of_the_totals():
    data = binary(np.random.default_rng(3), plots=1)
    totals, p = data.groupby("plot").y.sum(), data.y.mean()
    values = grouped(data, "y ~ 1", ["site", "plot"]).values
    expected = np.mean((totals - 8 * p) ** 2 / (8 * p * (1 - p)))
    assert values.dispersion.observed == pytest.approx(expected, rel=1e-6)
    assert values.zeros.observed == (totals == 0).sum()


def test_empty_groups_are_counted_and_listed():
    data = clustered(np.random.default_rng(4))
    data.loc[data.site < 2, "y"] = 0
    found = finding(data, "y ~ x", "grouped", "site")
    assert (found.status, found.values.zeros.observed) == ("flag", 2)
    assert {row["group"] for row in found.tables[0].rows[:2]} == {"row 1", "row 11"}


def test_groupings_that_can_show_nothing():
    data = binary(np.random.default_rng(5)).assign(row=np.arange(320), all="one")
    assert grouped(data, "y ~ factor(site)", "site").status == "not_applicable"
    assert grouped(data, by="row").status == "error"
    assert grouped(data, by="all").status == "error"


def test_a_grouping_that_the_model_has_takes_little_of_alpha():
    left_out, modelled = (
        checked(
            "salamanders.csv", f"count ~ mined {term}", replicates=19, checks={"grouped": "site"}
        )
        for term in ("", "+ (1 | site)")
    )
    assert modelled.checks["grouped"].weight < 0.03 < 0.1 < left_out.checks["grouped"].weight
