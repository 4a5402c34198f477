"""glmmTMB's fits with dependence in time, space and trees, and with random zero parts."""

import json
from pathlib import Path

import pytest

from reportgen.inference.coefficients import coefficients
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
    ours = {(c.part, c.term): c for c in coefficients(fitted)}
    assert list(ours) == [(c["part"], c["term"]) for c in expected["coefficients"]]
    for theirs in expected["coefficients"]:
        found, error = ours[theirs["part"], theirs["term"]], theirs["std_error"]
        assert found.estimate == pytest.approx(theirs["estimate"], abs=0.05 * error)
        assert found.std_error == pytest.approx(error, rel=0.04)
