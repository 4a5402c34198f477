"""How closely a fit must agree with a reference fit from R."""

import pytest

from reportgen.inference.coefficients import coefficients


def assert_coefficients_match(fitted, expected):
    ours = {(c.part, c.term): c for c in coefficients(fitted)}
    assert list(ours) == [(c["part"], c["term"]) for c in expected["coefficients"]]
    for theirs in expected["coefficients"]:
        found, error = ours[theirs["part"], theirs["term"]], theirs["std_error"]
        assert found.estimate == pytest.approx(theirs["estimate"], abs=0.05 * error)
        assert found.std_error == pytest.approx(error, rel=0.04)
