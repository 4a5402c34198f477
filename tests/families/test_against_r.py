"""glmmTMB's fits of the wider families. tests/reference/README.md gives the tolerances."""

import json
from pathlib import Path

import pytest

from reportgen.inference.shapes import shape_estimates
from reportgen.inference.variances import constant_dispersion, variance_components
from tests.agreement import assert_coefficients_match
from tests.support import fit

REFERENCE = Path(__file__).parents[1] / "reference"
FITS = json.loads((REFERENCE / "wider_families.json").read_text())


@pytest.mark.parametrize("expected", FITS, ids=lambda entry: entry["id"])
def test_fit_matches(expected):
    fitted = fit(REFERENCE / expected["data"], **expected["model"])
    assert fitted.fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.02)
    assert_coefficients_match(fitted, expected)
    shapes = [shape.value for shape in shape_estimates(fitted)]
    assert shapes == pytest.approx(list(expected.get("shape", {}).values()), rel=0.005)
    sds = {component.group: component.sd for component in variance_components(fitted)}
    assert sds == pytest.approx(expected.get("random_sd", {}), rel=0.01)
    dispersion = constant_dispersion(fitted)
    # For a gamma, glmmTMB's sigma is the coefficient of variation.
    sigma = dispersion["value"] ** (-0.5 if dispersion["name"] == "shape" else 1)
    assert sigma == pytest.approx(expected["sigma"], rel=0.005)
