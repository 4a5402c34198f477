"""The check of proportional odds."""

import numpy as np
import pytest
from scipy import optimize, special

from tests.support import checked

THRESHOLDS = np.array([-1.2, 0.0, 1.2])


def ratings(slopes, rows=400):
    """`slopes` are those of the treatment at each threshold."""
    rng = np.random.default_rng(0)
    x, treated, g = rng.normal(size=rows), np.arange(rows) % 2, np.arange(rows) // 20
    edges = THRESHOLDS - 0.5 * x[:, None] - np.outer(treated, slopes)
    y = 1 + (rng.logistic(size=rows)[:, None] > edges).sum(axis=1)
    return {"y": y, "x": x, "treated": treated, "g": g}


@pytest.mark.parametrize("target", ["refit", "conditional", "unconditional"])
@pytest.mark.parametrize("formula", ["y ~ x + treated", "y ~ x + treated + (1 | g)"])
def test_an_effect_that_changes_is_found_and_named(formula, target):
    wrong, right = (
        checked(ratings(slopes), formula, "ordinal", replication=target, replicates=99)
        for slopes in ([-0.3, 0.5, 1.3], [0.5] * 3)
    )
    assert wrong.leading[0] == "proportional_odds"
    assert wrong.checks["proportional_odds"].values.worst.term == "treated"
    assert right.checks["proportional_odds"].status == "pass"


def test_it_approximates_the_fit_with_free_coefficients():
    data = ratings([0.3, 0.5, 0.8], 3000)
    model = checked(data, "y ~ x + treated", "ordinal", replicates=39)

    def deviance(p):
        edges = p[:3] - p[3] * data["x"][:, None] - np.outer(data["treated"], p[4:])
        masses = np.diff(special.expit(edges), prepend=0, append=1)
        return -2 * np.log(masses[np.arange(3000), data["y"] - 1].clip(1e-9)).sum()

    free = optimize.minimize(deviance, [*THRESHOLDS, 0.5, 0.5, 0.5, 0.5])
    values = model.checks["proportional_odds"].values
    assert values.worst.df == 2
    assert values.worst.statistic == pytest.approx(-2 * model.log_likelihood - free.fun, rel=0.05)
    assert [each.estimate for each in values.effects] == pytest.approx(free.x[4:], abs=0.02)


def test_other_families_do_not_list_it():
    model = checked(ratings([0.5] * 3), "y ~ x", "poisson", replicates=39)
    assert "proportional_odds" not in model.checks
