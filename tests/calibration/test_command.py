import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from statsmodels.stats.proportion import proportion_confint

from reportgen.analysis.error_rates.faults import faults
from reportgen.analysis.error_rates.simulation import rate
from reportgen.app.cli import commands
from reportgen.checks.subject import subject_of
from reportgen.engine.fitting import fit_model
from tests.support import study_of

MODEL = {"formula": "y ~ x", "family": "poisson"}


def counts(rows):
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 1, rows)
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(1.5 + x))})


@pytest.mark.parametrize("events", [0, 7, 40])
def test_intervals_are_wilsons(events):
    found = rate(events, 40)
    expected = proportion_confint(events, 40, method="wilson")
    assert (found["lower"], found["upper"]) == pytest.approx(expected, abs=1e-6)


def test_faults_have_the_size_that_they_claim():
    study = study_of(counts(40_000), {"m": MODEL})
    fitted = fit_model(study.models["m"])
    subject = subject_of(study, fitted)
    largest = {fault.kind: fault for fault in faults(subject, fitted)}
    rng, mean = np.random.default_rng(0), subject.observed.mean[0]

    assert np.mean(largest["zeros"].draw(fitted, rng).values == 0) == pytest.approx(0.3, abs=0.01)
    wide = largest["overdispersion"].draw(fitted, rng).values[0]
    shifted = mean * wide.mean() / mean.mean()
    assert np.mean((wide - shifted) ** 2 / shifted) == pytest.approx(2, rel=0.03)
    curve = largest["curve"]
    assert np.sqrt(np.mean(curve.shift**2)) == pytest.approx(curve.size)
    assert np.corrcoef(curve.shift, fitted.model.frame.x)[0, 1] == pytest.approx(0, abs=1e-6)


def test_the_command_writes_rates_and_a_report(tmp_path):
    counts(80).to_csv(tmp_path / "counts.csv", index=False)
    config = tmp_path / "counts.yaml"
    config.write_text(json.dumps({"data": "counts.csv", "models": {"m": MODEL}}))
    options = "--datasets", "30", "--replicates", "39", "--format", "html", "--jobs", "1"
    result = CliRunner().invoke(
        commands, ["calibrate", str(config), "--out", str(tmp_path / "out"), *options]
    )
    assert result.exit_code == 0, result.output

    model = json.loads((tmp_path / "out/calibration.json").read_text())["models"]["m"]
    assert model["false_alarms"][0]["check"] == "verdict"
    assert model["false_alarms"][0]["rate"] <= 0.2
    at_largest = {row["fault"]: row["rate"] for row in model["power"]}
    assert at_largest.keys() == {"zeros", "overdispersion", "curve"}
    assert min(at_largest.values()) >= 0.7
    page = (tmp_path / "out/calibration.html").read_text(encoding="utf-8")
    assert "This design would detect" in page
