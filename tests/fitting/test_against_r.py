"""glmmTMB's fits. tests/reference/README.md explains the tolerances."""

import json
from pathlib import Path

import pytest

from reportgen.inference.coefficients import coefficients
from reportgen.inference.variances import variance_components
from tests.support import DATA, fit

REFERENCE = Path(__file__).parents[1] / "reference"
FITS = [
    entry for path in sorted(REFERENCE.glob("*fits.json")) for entry in json.loads(path.read_text())
]


@pytest.mark.parametrize("expected", FITS, ids=lambda entry: entry["id"])
def test_fit_matches(expected):
    name = Path(expected["data"]).name
    fitted = fit(
        DATA / name if (DATA / name).exists() else REFERENCE / "data" / name, **expected["model"]
    )
    assert fitted.structure.rows == expected["n"]
    assert fitted.structure.size == expected["parameters"]
    assert fitted.fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.005)
    ours = {(c.part, c.term): c for c in coefficients(fitted)}
    assert list(ours) == [(c["part"], c["term"]) for c in expected["coefficients"]]
    for theirs in expected["coefficients"]:
        found, error = ours[theirs["part"], theirs["term"]], theirs["std_error"]
        assert found.estimate == pytest.approx(theirs["estimate"], abs=0.02 * error)
        assert found.std_error == pytest.approx(error, rel=0.02)
    sds = {(c.group, c.term): c.sd for c in variance_components(fitted)}
    for group, terms in dict(expected["random_sd"]).items():
        for term, sd in terms.items():
            assert sds[group.removesuffix(".1"), term] == pytest.approx(sd, rel=0.01, abs=0.002)
