"""glmmTMB's fits with dependence in time, space and trees, and with random zero parts."""

import json
from pathlib import Path

import pytest

from tests.agreement import assert_coefficients_match
from tests.support import DATA, fit

REFERENCE = Path(__file__).parents[1] / "reference"
FITS = json.loads((REFERENCE / "wider_terms.json").read_text())


def located(name):
    return DATA / Path(name).name if (DATA / Path(name).name).exists() else REFERENCE / name


@pytest.mark.parametrize("expected", FITS, ids=lambda entry: entry["id"])
def test_fit_matches(expected):
    model = {key: str(located(v)) if key == "tree" else v for key, v in expected["model"].items()}
    fitted = fit(located(expected["data"]), **model)
    assert fitted.fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.02)
    assert_coefficients_match(fitted, expected)
