import numpy as np
import pandas as pd
import pytest

from tests.diagnostics.dependence import (
    autoregressive,
    counts,
    finding,
    least_squares_residuals,
    panel,
)

BY_SITE = {"time": "year", "by": "site"}
MIXED = "y ~ x + (1 | site)"


def series(rng, time, effect):
    x = rng.normal(size=len(time))
    return pd.DataFrame({"t": time, "x": x, "y": x + effect})


def temporal(data, options="t"):
    return finding(data, "y ~ x", "temporal", options, family="gaussian")


def test_autocorrelation_within_sites_with_gaps_is_flagged():
    found = finding(panel(np.random.default_rng(1), 0.5, ar=0.7), MIXED, "temporal", BY_SITE)
    assert found.status == "flag"
    assert (found.values.series, found.values.step) == (20, 1)
    assert found.values.direction == "positive"


def test_correct_mixed_models_are_seldom_flagged():
    panels = (panel(np.random.default_rng(seed), 0.5) for seed in range(20))
    statuses = [finding(data, MIXED, "temporal", BY_SITE, replicates=39).status for data in panels]
    assert statuses.count("flag") <= 3  # at a rate of 5%, more has a chance of 1 in 60


def test_correlogram_pairs_only_times_that_are_the_lag_apart():
    rng = np.random.default_rng(2)
    data = series(rng, np.sort(rng.choice(120, 90, replace=False)) * 5.0, rng.normal(size=90))
    residuals = pd.Series(least_squares_residuals(data), data.t)
    rows = temporal(data).tables[0].rows
    assert len(rows) == 14
    for row in rows:
        later = residuals.reindex(residuals.index + 5 * row["lag"]).to_numpy()
        a, b = residuals.to_numpy()[~np.isnan(later)], later[~np.isnan(later)]
        assert row["pairs"] == len(a)
        assert row["observed"] == pytest.approx(2 * a @ b / (a @ a + b @ b), abs=1e-6)


def test_monthly_dates_show_a_season():
    rng = np.random.default_rng(3)
    months = pd.date_range("2001-01-01", periods=180, freq="MS")
    found = temporal(series(rng, months, 3 * (months.month == 12) + rng.normal(size=180)))
    assert found.status == "flag"
    assert found.values.dates
    assert (found.values.tested, found.values.worst.lag) == ("one_lag", 12)


def test_irregular_times_show_a_slow_drift():
    rng = np.random.default_rng(4)
    time = rng.uniform(0, 100, 200)
    assert temporal(series(rng, time, np.sin(time / 2) + rng.normal(size=200))).status == "flag"


def test_alternation_is_negative():
    rng = np.random.default_rng(5)
    found = temporal(series(rng, np.arange(150), autoregressive(rng, (150,), -0.6)))
    assert (found.status, found.values.direction) == ("flag", "negative")


def test_repeated_times_show_a_shared_effect():
    found = finding(panel(np.random.default_rng(6), shared=0.4), "y ~ x", "temporal", "year")
    assert (found.status, found.values.tested) == ("flag", "same_time")


def test_repeated_times_show_lagged_dependence_beyond_a_random_effect():
    rng = np.random.default_rng(7)
    year = np.repeat(np.arange(60), 4)
    data = counts(rng, 0.6 * autoregressive(rng, (60,), 0.8)[year], year=year)
    found = finding(data, "y ~ x + (1 | year)", "temporal", "year")
    assert found.status == "flag"
    assert found.values.tested in ("lag_one", "persistent")


def test_rows_without_a_time_are_counted_and_order_does_not_matter():
    data = panel(np.random.default_rng(8)).astype({"year": float})
    data.loc[:6, "year"] = np.nan
    found = finding(data, "y ~ x", "temporal", BY_SITE)
    assert (found.values.rows, found.values.rows_left_out) == (len(data) - 7, 7)
    assert (
        finding(data.sample(frac=1, random_state=1), "y ~ x", "temporal", BY_SITE).values
        == found.values
    )


def test_times_that_the_model_fits_one_by_one_leave_nothing_to_test():
    found = finding(panel(np.random.default_rng(9)), "y ~ factor(year)", "temporal", "year")
    assert (found.status, found.reason.code) == ("not_applicable", "units_are_fitted")


@pytest.mark.parametrize("time", [2000.0, np.nan])
def test_one_time_is_an_error(time):
    data = panel(np.random.default_rng(9)).assign(year=time)
    assert finding(data, "y ~ x", "temporal", "year").status == "error"
