"""mgcv's REML fits. tests/reference/README.md explains the tolerances."""

import json
from pathlib import Path

import numpy as np
import pytest

from reportgen.inference.smooth_posterior import smooth_posterior
from tests.support import DATA, fit

REFERENCE = Path(__file__).parents[1] / "reference"
FITS = [
    entry
    for name in ("wider_smooths.json", "smooths.json")
    for entry in json.loads((REFERENCE / name).read_text())
]


@pytest.mark.parametrize("expected", FITS, ids=lambda entry: entry["id"])
def test_fit_matches(expected):
    name = Path(expected["data"]).name
    fitted = fit(
        DATA / name if (DATA / name).exists() else REFERENCE / "data" / name, **expected["model"]
    )
    link = fitted.predictors.m[0, np.argsort(fitted.model.frame.index)]
    gaps = (link - expected["link"]) / expected["link_std_error"]
    assert np.sqrt(np.mean(gaps**2)) < 0.02
    blocks = fitted.structure.random.smooths
    found = {block.term.name: smooth_posterior(fitted, block).effective_df for block in blocks}
    assert found == pytest.approx(expected["effective_df"], abs=0.7)
