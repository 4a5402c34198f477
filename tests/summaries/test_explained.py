"""R-squared and the ICC under weights, trials, frequencies and correlated terms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from tests.properties.designs import Analysis, draw


def result(analysis):
    return analysis.report().to_dict()["models"]["m"]


def test_weighted_r_squared_is_that_of_weighted_least_squares():
    frame = draw(1, families=["gaussian"], extras=False).frame
    frame["w"] = np.exp(frame.x + frame.e)
    model = {"formula": "y ~ x + f", "family": "gaussian", "weights": "w"}
    expected = smf.wls("y ~ x + f", frame, weights=frame.w).fit().rsquared
    assert result(Analysis(frame, model))["r_squared"]["marginal"] == pytest.approx(expected)


def test_trials_and_frequencies_give_what_one_row_for_each_trial_gives():
    frame = draw(2, families=["binomial"], random=["(1 | g)"], rows=48, extras=False).frame
    counted = pd.concat([frame.assign(k=frame.y, y=1), frame.assign(k=frame.n - frame.y, y=0)])
    model = {"formula": "y ~ x + f + (1 | g)", "family": "binomial", "quadrature": 1}
    single = result(Analysis(counted.iloc[np.repeat(np.arange(96), counted.k)], model))
    with_trials = Analysis(frame, model).rewritten("y ~", "cbind(y, n - y) ~")
    for other in map(result, (with_trials, Analysis(counted, model | {"frequencies": "k"}))):
        assert other["r_squared"] == pytest.approx(single["r_squared"], abs=1e-4)
        assert other["icc"] == pytest.approx(single["icc"], abs=1e-4)
    variance = single["variance_components"][0]["sd"] ** 2
    assert single["icc"] == pytest.approx(variance / (variance + np.pi**2 / 3))


def test_a_series_in_each_cluster_leaves_no_icc_and_no_conditional_r_squared():
    frame = draw(3, families=["gaussian"], random=["(1 | g)"], rows=60, extras=False).frame
    model = {"formula": "y ~ x + (1 | g) + ou(t | g)", "family": "gaussian"}
    explained = result(Analysis(frame.assign(t=frame.groupby("g").cumcount()), model))
    assert explained["icc"] is None
    assert explained["r_squared"]["conditional"] is None
    assert 0 < explained["r_squared"]["marginal"] < 1
