"""Real outputs hold to `reportgen schema --results`, and damaged ones do not."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

import reportgen
from reportgen.app.cli import commands
from reportgen.checks.diagnostics import CHECKS
from reportgen.report.output.migrations import as_stored
from tests.diagnostics.dependence import species_data


def closed(schema):
    """With no room for keys that the schema does not name."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    return schema | {"additionalProperties": False} if "properties" in schema else schema


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(CliRunner().invoke(commands, ["schema", "--results"]).output)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(closed(schema))


def written(config, data):
    results = reportgen.analyse(config, data=data, jobs=1).results
    assert as_stored(results).results.verdict == results.verdict  # a later run can read it
    return json.loads(json.dumps(results.to_dict()))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    rng = np.random.default_rng(0)
    tree, data = species_data(rng, sd=0.7)
    (path := tmp_path_factory.mktemp("tree") / "tree.nwk").write_text(tree)
    data = data.assign(t=np.arange(180) % 45, u=rng.random(180), f=list("ab") * 90, none=0)
    data.loc[3, "x"] = np.nan
    formulas = {"mixed": "y ~ x + f + (1 | spp)", "plain": "y ~ x", "failed": "none ~ x"}
    checks = {"temporal": "t", "spatial": {"x": "t", "y": "u"}, "grouped": "t", "statistic": "max"}
    config = {
        "models": {name: {"formula": f, "family": "poisson"} for name, f in formulas.items()},
        "checks": checks | {"phylogenetic": {"species": "spp", "tree": str(path)}},
        "replicates": 39,
    }
    config["models"]["ordinal"] = {"formula": "pmin(y, 3) ~ x + s(u, k = 4)", "family": "ordinal"}
    data = data.assign(n=rng.poisson(15, 180), visit=data.groupby("spp").cumcount())
    data.loc[(data.visit > 0) & (data.u < 0.3), "n"] = np.nan
    formula = "n ~ visit + t + offset(u) + (1 | spp)"
    config["models"]["visits"] = {"formula": formula, "family": "negative_binomial"}
    config["models"]["years"] = {"formula": "u ~ n", "family": "gaussian", "cluster": "spp"}
    config["models"]["times"] = {"formula": "Surv(u, y > 0) ~ f", "family": "weibull"}
    return written(config | {"remedies": False}, data)


def test_every_check_holds_to_the_schema(validator, results):
    statuses = {name: each["status"] for name, each in results["models"]["mixed"]["checks"].items()}
    models = results["models"].values()
    ran = {n for m in models for n, each in m["checks"].items() if not each["reason"]}
    assert ran == set(CHECKS) - {"calibration", "coverage"}
    assert set(statuses.values()) <= {"pass", "minor", "flag"}
    validator.validate(results)


def test_grouped_results_hold_to_the_schema(validator):
    y = np.random.default_rng(0).poisson(3, 60).astype(float)
    y[-1] = -1
    config = {"models": {"m": {"formula": "y ~ 1", "family": "poisson"}}, "replicates": 19}
    found = written(config | {"by": "g"}, pd.DataFrame({"y": y, "g": list("ab") * 30}))
    assert [group["results"] is None for group in found["groups"].values()] == [False, True]
    validator.validate(found)
    del found["groups"]["a"]["results"]["alpha"]
    assert not validator.is_valid(found)


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.update(verdict="fine"),
        lambda model: model["coefficients"][0].pop("estimate"),
        lambda model: model["checks"]["zeros"]["values"].update(observed="many"),
        lambda model: model["checks"]["zeros"]["values"].update(unknown=1),
        lambda model: model["checks"]["trend"]["values"]["thirds"][0].pop("from"),
        lambda model: model["checks"].update(trend=model["checks"]["spread"]),
    ],
)
def test_a_damaged_output_is_refused(validator, results, damage):
    damaged = copy.deepcopy(results)
    damage(damaged["models"]["mixed"])
    assert not validator.is_valid(damaged)


def test_records_are_described_by_their_docstrings_and_never_by_a_signature(validator):
    descriptions = {
        name: record.get("description", "") for name, record in validator.schema["$defs"].items()
    }
    assert "`detectable`" in descriptions["Effect"]
    assert not [name for name, text in descriptions.items() if text.startswith(f"{name}(")]
