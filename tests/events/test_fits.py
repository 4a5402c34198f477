"""Censored and matched data against R's survival and coxme packages."""

import json
from pathlib import Path

import pandas as pd
import pytest

from reportgen.inference.coefficients import coefficients
from reportgen.inference.variances import variance_components
from tests.support import fit

REFERENCE = Path(__file__).parents[1] / "reference"
FITS = json.loads((REFERENCE / "events.json").read_text())
FRAILTIES = dict(list(pd.read_csv(REFERENCE / "frailties.csv").groupby("formula")))


def assert_same_coefficients(fitted, expected, tolerance):
    ours = {c.term: c for c in coefficients(fitted)}
    assert list(ours) == [c["term"] for c in expected]
    for theirs in expected:
        one, error = ours[theirs["term"]], theirs["std_error"]
        assert one.estimate == pytest.approx(theirs["estimate"], abs=tolerance * error)
        assert one.std_error == pytest.approx(error, rel=tolerance)


@pytest.mark.parametrize("expected", FITS, ids=lambda entry: entry["id"])
def test_fit_matches_survival(expected):
    fitted = fit(REFERENCE / expected["data"], **expected["model"])
    assert fitted.fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-5)
    assert_same_coefficients(fitted, expected["coefficients"], 1e-4)
    if "scale" in expected:
        assert fitted.row_parameters.phi.item() == pytest.approx(expected["scale"], rel=1e-5)


@pytest.mark.parametrize("formula", FRAILTIES)
def test_random_intercepts_splines_and_sets_with_several_cases(formula):
    expected = FRAILTIES[formula].to_dict("records")
    first = expected[0]
    fitted = fit(REFERENCE / "data" / first["file"], formula, first["family"])
    assert fitted.fit.log_likelihood == pytest.approx(first["log_likelihood"], abs=0.02)
    assert_same_coefficients(fitted, expected, 0.01)
    for component in variance_components(fitted):
        assert component.sd == pytest.approx(first["sd"], rel=0.01)
