"""`--fail-on change` on event times, whose follow-up grows from night to night."""

import json
import shutil

import pytest

from benchmarks.frozen_events import FORMULA, PUBLISHED, cohort
from tests.render.samples import visible

FITTED = {"formula": FORMULA, "family": "cox"}


@pytest.mark.parametrize("model", [FITTED, PUBLISHED], ids=["fitted", "frozen"])
def test_recoding_rings_and_longer_follow_up_does_not(project, model):
    questions = {"questions": {"arm": {"effect": "arm"}}} if model is FITTED else {}
    project.configure({"m": model}, replicates=19, remedies=False, **questions)
    cohort(0, until=400).to_csv(project.data, index=False)
    project.run(formats=["html"])
    if model is PUBLISHED:
        assert "(Kaplan-Meier), where m predicts" in visible(project.files()["report.html"])
    project.verify()
    later, tonight = cohort(0, until=1200), project.folder / "tonight"

    def alarms(table, code):
        table.to_csv(project.data, index=False)
        shutil.rmtree(tonight, ignore_errors=True)
        project.run("--compare-to", project.out, "--fail-on=change", "-j1", out=tonight, code=code)
        return " ".join(
            a["text"] for a in json.loads((tonight / "alarms.json").read_bytes())["alarms"]
        )

    assert not alarms(later, 0)
    assert "the coding of the status" in alarms(later.assign(status=1 - later.status), 1)
    assert "is higher than it was, and no row" in alarms(later.assign(time=later.time / 365), 1)
