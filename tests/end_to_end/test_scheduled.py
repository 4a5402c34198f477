import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.analysis import pipeline

EXAMPLES = Path(__file__).parents[2] / "examples"


def changes(folder):
    return json.loads((folder / "changes.json").read_bytes())


def test_a_folder_can_be_compared_with_itself_from_the_first_night(project):
    project.configure(["nb"])
    project.run("--compare-to", project.out)
    assert "changes.json" not in project.files()
    project.run("--compare-to", project.out)
    assert not changes(project.out)["data_changed"]
    assert "history_estimates" not in changes(project.out)["tables"]
    project.verify()


def test_changes_in_data_config_estimates_and_verdicts_are_shown(project):
    folders = [project.folder / day / "report" for day in ("monday", "tuesday")]
    for seed, folder in enumerate(folders):
        project.configure({"m": {"formula": "y ~ x", "family": "nbinom2"}}, seed=seed)
        project.run(out=folder)
    pd.read_csv(project.data).head(150).to_csv(project.data, index=False)
    project.configure({"m": {"formula": "y ~ x", "family": "poisson"}})
    project.run(*(f"--compare-to={folder}" for folder in folders), formats=["html"])

    found = changes(project.out)
    tables = found["tables"]
    assert (found["since"], found["verdict_before"], found["verdict"]) == (
        "tuesday",
        "pass",
        "flag",
    )
    assert [row["run"] for row in tables["history_runs"]] == ["monday", "tuesday", "this run"]
    assert {"column": None, "summary": "rows_used", "before": 200, "now": 150} in tables[
        "history_data"
    ]
    assert "models.m.family" in [row["setting"] for row in tables["history_settings"]]
    assert ("dispersion", "pass", "flag") in [
        (row["check"], row["before"], row["now"]) for row in tables["history_verdicts"]
    ]
    old, new = (
        project.results(out)["models"]["m"]["coefficients"][1] for out in (folders[1], None)
    )
    (slope,) = (row for row in tables["history_estimates"] if row["term"] == "x")
    assert slope["shift"] == pytest.approx((new["estimate"] - old["estimate"]) / old["std_error"])
    assert "figures/history_trend.svg" in project.files()
    assert b"the source data have changed" in project.files()["report.html"]


def test_one_failing_group_does_not_stop_the_rest(project):
    project.add_regions()
    project.configure(["poisson"], by="region")
    assert "region West" in project.run(formats=["html"], code=3).stderr
    groups = project.results()["groups"]
    verdicts = {name: group["verdict"] for name, group in groups.items()}
    assert verdicts == {"North": "flag", "South/East": "flag", "West": "error"}
    files = project.files()
    links = re.findall(r'href="(groups/[^"]+)"', files["index.html"].decode())
    assert len(links) == 2
    assert set(links) <= set(files)
    assert "line 202" in files["index.html"].decode()
    assert "confirms 2 of 2" in project.verify()
    project.edit_first_count(77)
    assert "region South/East: models.poisson" in project.verify(code=1)


def test_a_crash_in_one_group_is_that_groups_error(project, monkeypatch):
    run = pipeline.run

    def crash_in_north(study, *means):
        if study.dataset.summary.reading["group"]["value"] == "North":
            raise ZeroDivisionError
        return run(study, *means)

    monkeypatch.setattr(pipeline, "run", crash_in_north)
    project.add_regions()
    project.configure(["nb"], by="region", title="Counts")
    assert "ZeroDivisionError" in project.run("--jobs=1", code=3).stderr
    groups = project.results()["groups"]
    assert groups["North"]["verdict"] == "error"
    assert groups["South/East"]["results"]["title"] == "Counts (region: South/East)"


def test_a_group_has_the_results_of_its_rows_alone_for_any_jobs(project):
    project.add_regions()
    project.configure(["nb"], by="region")
    serial, spread = (reportgen.analyse(project.config, jobs=jobs).to_dict() for jobs in (1, 2))
    assert serial == spread
    project.configure(["nb"], data={"path": "counts.csv", "filter": 'region == "North"'})
    alone = reportgen.analyse(project.config).to_dict()
    assert serial["groups"]["North"]["results"]["models"] == alone["models"]


def test_groups_are_compared_by_name_and_a_vanished_one_leaves_no_files(project):
    project.add_regions()
    project.configure(["nb"], by="region")
    project.run(code=3)
    project.run(
        '--set=data.filter=region == "North"', "--compare-to", project.out, formats=["html"]
    )
    assert [path.name for path in (project.out / "groups").iterdir()] == ["north"]
    assert changes(project.out / "groups/north")["config_changed"]
    assert b"South/East and West" in project.files()["index.html"]
    project.configure(["nb"], data={"path": "counts.csv", "filter": 'region == "North"'})
    assert "split by region" in project.run("--compare-to", project.out, code=2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script")
def test_the_nightly_script_compares_with_earlier_days_and_is_silent(project):
    reports = project.folder / "my reports"
    project.configure(["nb"])
    for day in ("2020-01-02", "2020-01-01"):
        project.run(out=reports / day)
    command = [EXAMPLES / "nightly.sh", project.config, reports, "--format=json"]
    environment = os.environ | {"REPORTGEN": str(Path(sys.executable).with_name("reportgen"))}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
    runs = changes(max(reports.iterdir()))["tables"]["history_runs"]
    assert [row["run"] for row in runs] == ["2020-01-01", "2020-01-02", "this run"]
