import json

import numpy as np
import pandas as pd
import pytest

from reportgen.analysis.planning import plan
from reportgen.inputs.config import load_config
from tests.render.samples import visible


def counts(seed, rows=150, slope=0.4, scale=1, curve=0, noise=0):
    rng = np.random.default_rng(seed)
    x, f = rng.normal(size=rows), np.arange(rows) % 3
    eta = 1 + slope * x + 0.5 * f + curve * (x**2 - 1) + rng.normal(-(noise**2) / 2, noise, rows)
    return pd.DataFrame({"y": rng.poisson(scale * np.exp(eta)), "x": x, "f": np.array([*"abc"])[f]})


def in_groups(seed, groups, rows=60):
    return pd.concat([counts([seed, k], rows).assign(g=f"g{k}") for k in groups], ignore_index=True)


@pytest.fixture
def job(project):
    """Runs one night into the folder that it compares with, and returns the kinds of alarm."""

    def configure(formula="y ~ x + f", **settings):
        model = {"formula": formula, "family": "poisson"}
        project.configure({"m": model}, **{"replicates": 39, "remedies": False, **settings})

    def night(table, code=None, formats=("json",)):
        table.to_csv(project.data, index=False)
        options = [f"--format={name}" for name in formats]
        options += ["--out", project.out, "--compare-to", project.out, "--fail-on=change", "-j1"]
        night.result = project.command("run", project.config, *options)
        file = project.out / "alarms.json"
        night.record = json.loads(file.read_bytes()) if file.exists() else {"alarms": []}
        kinds = {alarm["kind"] for alarm in night.record["alarms"]}
        assert night.result.exit_code == (int(bool(kinds)) if code is None else code)
        return kinds

    night.configure = configure
    configure()
    return night


def test_change_needs_something_to_compare_with(project):
    assert "needs --compare-to" in project.run("--fail-on=change", code=2).stderr


@pytest.mark.parametrize(
    ("edit", "kind", "words"),
    [
        (lambda t: t.assign(y=2 * t.y), "divisor", "overall level of y rose to"),
        (lambda t: t.assign(y=t.y.mask(t.index < 41)), "missing", "in 41 of 64 rows"),
        (lambda t: t[t.f != "a"], "level", "reference level of f, a, is gone"),
        (lambda t: t.replace({"c": "d"}), "level", "level d of f is new"),
        (lambda t: t.head(18), "rows", "fell from 64 to 18"),
    ],
)
def test_a_break_rings_on_its_first_night_and_its_mending_does_not(job, edit, kind, words):
    assert job(counts(0, 64)) == set()
    assert "baseline" in job.result.stdout
    assert kind in job(edit(counts(1, 64)))
    assert words in job.result.stderr
    assert job(counts(2, 64)) == set()
    assert bool(job.record["undone"]) == (kind != "missing")


def test_page_one_and_the_terminal_lead_with_the_change_and_the_folder_verifies(job, project):
    job.configure(labels={"y": "<b>Birds"})
    job(counts(0))
    job(counts(1, scale=2), formats=["html"])
    page, sentence = visible(project.files()["report.html"]), "overall level of <b>Birds rose"
    assert page.index(sentence) < page.index("95% CI")
    assert job.result.stdout.index(sentence) < job.result.stdout.index("95% CI")
    assert any(sentence in alarm["text"] for alarm in job.record["alarms"])
    project.verify()


def test_gaps_rows_rare_levels_and_columns_that_may_move_are_ordinary(job):
    job.configure(change={"ignore": ["x", "y"]})
    first, second = counts(0, 200), counts(1, 270, slope=0.4, scale=np.exp(0.8))
    first.loc[:1, "f"], second.loc[:2, "f"] = "A rare reference", "rare"
    job(first)
    assert job(second.assign(x=second.x + 2, y=second.y.mask(second.index % 12 == 5))) == set()


def test_one_bad_batch_shows_only_because_the_rows_are_known_to_be_shared(job, project):
    table = counts(0, 1500)
    grown = pd.concat([table, counts(1, 60, scale=1.6)])
    job(table)
    assert "estimate" in job(grown)
    assert job.record["compared"][0]["overlap"]["shared"] == 1500
    (project.out / "alarms.json").unlink()
    project.data.write_text(table.to_csv(index=False))
    project.run()
    (project.out / "run.json").unlink()
    assert "estimate" not in job(grown)


def test_a_growing_file_may_double_but_not_gain_an_empty_batch_or_lose_rows(job):
    job.configure(change={"rows": 1.05})
    table = counts(0, 800)
    job(table[:300])
    assert job(table) == set()
    assert job(pd.concat([table, counts(1, 30).assign(y=np.nan)])) == {"missing"}
    assert "30 of the 30 new rows" in job.result.stderr
    assert job(table[:720]) == {"rows"}


@pytest.mark.parametrize("formula", ["y ~ poly(x, 2) + f", "y ~ scale(x) * f", "y ~ s(x, k = 4)"])
def test_a_term_that_is_learnt_from_the_rows_is_compared_by_what_it_predicts(job, formula):
    job.configure(formula, change={"ignore": ["x", "y"]})
    job(counts(0, 400))
    narrow = counts(1, 900)
    assert job(narrow[narrow.x.between(-0.8, 1.2)]) == set()
    assert "estimate" in job(counts(2, 500, slope=-0.2))
    assert ("the slope of x" if "scale" in formula else "the effect of x from") in job.result.stdout


def test_a_known_flag_is_quiet_and_a_second_fault_is_not(job):
    job(counts(0, 400, noise=0.5))
    assert job(counts(1, 400, noise=0.5)) == set()
    assert "raise no alarm" in job.result.stdout
    job(counts(2, 400, noise=0.5, curve=-0.5))
    (flag,) = (alarm for alarm in job.record["alarms"] if alarm["kind"] == "flag")
    assert "trend" in flag["values"]["checks"]
    assert "dispersion" not in flag["values"]["checks"]


def test_a_new_formula_is_not_compared_and_a_failure_rings_once(job):
    job(counts(0))
    job.configure("y ~ I(2 * x + 9) + f")
    assert job(counts(0)) == set()
    assert "were not compared" in job.result.stdout
    assert "failed" in job(counts(1).assign(y=3))
    assert job(counts(3).assign(y=3), code=3) == set()
    assert "estimate" in job(counts(2, scale=3))


def test_groups_that_go_ring_unless_they_were_tiny_and_may_come_back(job, project):
    job.configure("y ~ x", by="g")
    job(pd.concat([in_groups(0, range(3)), counts(9, 6).assign(g="tiny")]))
    assert job(in_groups(1, range(3))) == set()
    assert job(in_groups(2, [0], rows=15), formats=["html"]) == {"group_gone", "rows"}
    assert "The group g2 is gone" in visible(project.files()["index.html"])
    assert job(in_groups(3, range(3))) == set()


def test_new_subjects_are_no_change_and_are_never_named(job, project):
    def table(seed, subjects):
        return counts(seed, 120).assign(id=[f"patient_{seed}_{k % subjects}" for k in range(120)])

    job.configure("y ~ x + f + (1 | id)", replication="conditional")
    job(table(0, 40))
    assert job(table(1, 40)) == set()
    assert job(table(2, 4)) == {"clusters"}
    assert not [path for path in project.out.rglob("*.json") if b"patient_" in path.read_bytes()]


def test_a_frozen_model_rings_when_a_known_miscalibration_grows(job, project):
    model = {
        "formula": "y ~ x",
        "family": "poisson",
        "coefficients": {"(Intercept)": 1.2, "x": 0.4},
    }
    project.configure({"m": model}, replicates=39)
    job(counts(0))
    assert project.results()["models"]["m"]["checks"]["calibration"]["status"] == "flag"
    # By chance these two nights' slopes differ as much as one pair in 4,000 does.
    job(counts(1))
    assert {alarm["subject"] for alarm in job.record["alarms"]} <= {"calibration slope"}
    job(counts(2, scale=2))
    assert "ratio of observed to expected" in {alarm["subject"] for alarm in job.record["alarms"]}


def test_a_frozen_model_rings_for_a_tenth_fewer_and_the_size_can_be_set(job, project):
    """The first fit's error is the same each night, so it hides no move."""
    model = {
        "formula": "y ~ x",
        "family": "poisson",
        "coefficients": {"(Intercept)": 1.6, "x": 0.4},
        "uncertainty": {"names": "(Intercept)", "covariance": [[0.04]]},
    }
    project.configure({"m": model}, replicates=19, alpha=0.1)
    job(counts(0, 3000))
    assert job(counts(1, 3000, scale=0.9)) == {"estimate"}
    assert "observed to expected moved" in job.result.stderr
    project.configure({"m": model}, replicates=19, alpha=0.1, change={"calibration": 0.3})
    assert job(counts(2, 3000, scale=1.1)) == set()


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda t: t.assign(x=12 * t.x), "g g1: The column x has left its earlier range"),
        (lambda t: t.replace({"a": "c", "c": "a"}), "g g1: The values a and c of f look swapped"),
        (lambda t: pd.concat([t, t[:30]]), "g g1: 30 of 130 rows repeat"),
    ],
)
def test_a_break_in_one_groups_values_names_the_group_and_column(job, edit, words):
    job.configure(by="g")
    job(in_groups(0, range(2), 100))
    table = in_groups(1, range(2), 100)
    job(pd.concat([table[:100], edit(table[100:])]))
    assert words in job.result.stderr
    assert {alarm["group"] for alarm in job.record["alarms"]} == {"g1"}


def test_a_response_under_new_names_rings(job, project):
    project.configure(
        {"m": {"formula": "y ~ x", "family": "binomial"}}, replicates=19, remedies=False
    )
    first, second = (counts(k).assign(y=lambda t: np.where(t.y > 4, "yes", "no")) for k in (0, 1))
    job(first)
    assert "level" in job(second.replace({"yes": "Y", "no": "N"}))
    assert "The level yes of y is gone" in job.result.stderr


def test_subjects_as_a_fixed_factor_are_neither_compared_nor_stored(job, project):
    job.configure("y ~ x + patient")
    table = counts(0).assign(patient=[f"name_{k % 12}" for k in range(150)])
    job(table)
    assert job(table[::-1]) == set()
    assert not [path for path in project.out.rglob("*.json") if b"name_" in path.read_bytes()]


def test_a_misspelt_column_to_ignore_is_refused(job, project):
    job.configure(change={"ignore": "ff"})
    job(counts(0), code=2)
    assert "'f'" in job.result.stderr


def test_the_flag_gate_shares_alpha_and_hears_a_fault_that_its_replicates_cannot_reach(project):
    model = {"m": {"formula": "y ~ x + f", "family": "poisson"}}
    project.configure(model, by="g", alpha=0.5, replicates=39, remedies=False)
    in_groups(0, range(5)).to_csv(project.data, index=False)
    result = project.command(
        "run", project.config, "-o", project.out, "--format=json", "--fail-on=flag"
    )
    groups = project.results()["groups"].values()
    p_values = [group["results"]["models"]["m"]["p_value"] for group in groups]
    assert [g["adjusted_verdict"] == "flag" for g in groups] == [p <= 0.1 for p in p_values]
    assert any(0.1 < p <= 0.5 for p in p_values)
    assert result.exit_code == (min(p_values) <= 0.1)

    project.configure(model, by="g", replicates=39, remedies=False)
    faulty = counts(1, noise=0.8).assign(g="faulty")
    pd.concat([in_groups(0, range(3)), faulty]).to_csv(project.data, index=False)
    complaint = project.run("--fail-on=flag", "-j1", code=1).stderr
    assert "for g faulty is flagged" in complaint
    assert "extrapolated" in complaint


def test_a_level_with_only_zeros_does_not_fail_the_fragile_gate(project):
    project.configure(
        {"m": {"formula": "y ~ f", "family": "poisson"}}, replicates=39, remedies=False
    )
    table = counts(0, slope=0, scale=0.3)
    for rows, conclusion in (2, "none"), (25, "holds"):
        zeros = pd.DataFrame({"y": 0, "f": ["z"] * rows})
        pd.concat([table[table.f == "a"], zeros]).to_csv(project.data, index=False)
        project.run("--fail-on=fragile", code=0)
        (answer,) = json.loads(project.files()["results.json"])["answers"]
        assert answer["conclusion"] == conclusion


def test_a_retry_keeps_the_alarm_and_the_baseline(job):
    broken = counts(1).assign(x=lambda t: -t.x)
    job(counts(0))
    kinds = job(broken)
    assert kinds
    assert job(broken) == job(broken.assign(stamp="later")) == kinds
    assert "same data" in job.result.stdout
    assert job(counts(2)) == set()


def test_a_baseline_that_is_lost_or_damaged_is_no_first_night(job, project):
    job(counts(0))
    (project.out / "run.json").write_text('{"generator": "rep')
    job(counts(1), code=2)
    (project.out / "results.json").unlink()
    job(counts(1), code=2)
    assert "lost its results.json" in job.result.stderr


def test_many_small_new_levels_ring_unless_the_factor_always_has_them(job):
    def with_strays(seed):
        table = counts(seed, 300)
        table.loc[285:, "f"] = [f"k{seed}_{k}" for k in range(15)]
        return table

    job.configure(replicates=19)
    job(counts(0, 300))
    assert "new_levels" in job(with_strays(1))
    assert job(with_strays(2)) == set()


def test_an_answer_that_moves_is_named_on_the_terminal(job):
    job.configure(questions={"trend": {"effect": "x", "per": 1}})
    job(counts(0))
    assert "answer" in job(counts(2, slope=0.1))
    assert "the answer to the question “trend”" in job.result.stderr


@pytest.mark.parametrize("names", [["Ada Lovelace", "Alan Turing"], ["zuleika"]])
def test_names_that_slip_into_the_groups_are_called_by_row(job, project, names):
    job.configure(by="g")
    table = in_groups(0, range(2)).assign(patient_name=[f"someone {'a' * k}" for k in range(120)])
    table.loc[[3, 70][: len(names)], "g"] = names
    if names[0].islower():  # known only from the column of patients
        table.loc[9, "patient_name"] = names[0]
    table["x"] = table.x.astype(object).mask(table.index == 3, "shifted")
    job(table, code=3)
    job(table, code=3, formats=["html"])
    files = project.files()
    assert b"row 5" in files["index.html"]
    for name in names:
        word = name.split()[-1].lower()
        assert not [k for k, text in files.items() if word.encode() in k.encode() + text.lower()]


@pytest.mark.parametrize("spelling", [str.title, lambda name: name.replace(" ", "")])
def test_a_patients_name_in_a_factor_is_hidden_however_many_rows_have_it(job, project, spelling):
    job.configure("y ~ x + f + (1 | patient)")
    people = [
        spelling(f"{first} okafor")
        for first in ["anna", "boris", "cara", "dev", "eli", "fay", "gus", "hal"]
    ]
    table = counts(0, 120).assign(patient=np.resize(people, 120))
    slipped = table.assign(f=table.f.mask(table.index % 8 == 0, table.patient))
    job(table)
    for night in slipped, table:
        job(night, formats=["html"])
        assert not [name for name, text in project.files().items() if b"okafor" in text.lower()]
    slipped.to_csv(project.data, index=False)
    refusal = project.command("freeze", project.config, "--out", project.out / "frozen.yaml")
    assert "look like people's names" in " ".join(refusal.stderr.split())


@pytest.mark.parametrize(("scale", "named"), [(1, False), (2, True)])
def test_a_far_row_is_named_beside_another_alarm_and_raises_none_itself(job, scale, named):
    job.configure("y ~ f + I(x > 0)")
    job(counts(2, slope=0))
    table = counts(3, slope=0, scale=scale)
    assert bool(job(table.assign(x=table.x.mask(table.index == 7, 13)))) == named
    assert ("Row 9 has a value of x far outside" in job.result.stderr) == named


@pytest.mark.parametrize(
    ("by", "shown", "settings"),
    [
        ("patient", True, {}),
        ("doctor", True, {}),
        ("ward", False, {}),
        ("ward", True, {"report": {"identifiers": "show"}}),
    ],
)
def test_groups_of_people_are_shown_only_where_the_config_asks(by, shown, settings):
    people = np.resize([f"{first}an Okafor" for first in "BDFHJLNR"], 160)
    table = counts(0, 160).assign(patient=people, **{by: people} if by != "patient" else {})
    table.loc[:15, "ward"] = "north"
    model = {"formula": "y ~ x", "family": "poisson"}
    groups = plan(load_config({"by": by, "models": {"m": model}, **settings}), table)
    assert ("Ban Okafor" in groups) == shown


def test_one_row_that_moves_an_estimate_rings_whatever_the_tail(job):
    table = counts(4, 330).assign(x=np.random.default_rng(4).lognormal(0, 1, 330))
    table["y"] = np.random.default_rng(5).poisson(np.exp(2 + 0.08 * table.x))
    job(table.head(300))
    assert "estimate" in job(table.assign(x=table.x.mask(table.index == 310, 4 * table.x.max())))
    assert "Row 312 has a value of x far outside" in " ".join(job.result.stderr.split())


@pytest.mark.parametrize(("by", "kind"), [(None, "level"), ("f", "group_gone")])
@pytest.mark.parametrize("in_runs", [False, True])
def test_a_level_that_stops_arriving_rings_unless_levels_come_in_runs(job, by, kind, in_runs):
    job.configure("y ~ x", by=by) if by else job.configure()
    old, new = counts(6, 240), counts(7, 90).query("f != 'b'")
    if in_runs:
        old = old.sort_values("f", key=lambda f: f == "b", kind="stable")
    job(old)
    assert job(pd.concat([old, new])) == (set() if in_runs else {kind})
    assert ("has stopped arriving" in " ".join(job.result.stderr.split())) != in_runs
