"""`report.models`, and the files of `report.rows`."""

import io

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special

import reportgen
from tests.support import DATA

QUICK = {"replicates": 19, "remedies": False}


def analysed(frame, model, **options):
    return reportgen.analyse({"models": {"m": model}, **QUICK, **options}, frame, jobs=1)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.uniform(1, 4, 120), "kind": list("abc") * 40})
    data["hours"] = rng.uniform(1, 3, 120)
    return data.assign(y=rng.poisson(data.hours * data.x))


@pytest.fixture(scope="module")
def plain(counts):
    model = {"formula": "y ~ logged + centred + kind + offset(log(hours))", "family": "poisson"}
    derived = {"logged": "log(x)", "centred": "hours - mean(hours)"}
    return analysed(counts, model, data={"derived": derived}).models["m"]


@pytest.fixture(scope="module")
def sleep():
    data = pd.read_csv(DATA / "sleepstudy.csv").sample(frac=1, random_state=1)
    data["Subject"] = "=person " + data.Subject.astype(str)
    model = {"formula": "Reaction ~ Days + (Days | Subject)", "family": "gaussian"}
    return data, analysed(data, model | {"estimation": "reml"}, report={"rows": True})


def test_predictions_and_rows_match_statsmodels(counts, plain):
    data = counts.assign(centred=counts.hours - counts.hours.mean())
    formula, family = "y ~ np.log(x) + centred + kind", sm.families.Poisson()
    twin = smf.glm(formula, data, family=family, exposure=data.hours).fit()
    new = data.iloc[[7, 3, 3]].drop(columns="y")
    theirs = twin.get_prediction(new, exposure=new.hours)
    ours = plain.predict(new)
    assert list(ours.index) == [7, 3, 3]
    expected = np.column_stack([theirs.predicted_mean, theirs.conf_int()])
    assert ours.to_numpy() == pytest.approx(expected, rel=1e-5)
    rows = plain.rows
    assert rows.row.tolist() == list(range(1, 121))
    assert rows.link.to_numpy() == pytest.approx(np.log(twin.fittedvalues), abs=1e-6)
    assert rows.residual.to_numpy() == pytest.approx(twin.resid_response, abs=1e-5)
    assert plain.coefficients.estimate.sum() == pytest.approx(twin.params.sum(), abs=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.assign(kind="z"), "has not seen 'z' in 'kind'"),
        (lambda new: new.drop(columns="hours"), "needs a column 'hours'"),
        (lambda new: new.assign(hours="long"), "'hours' must hold finite numbers"),
        (lambda new: new.assign(hours=0), r"log\(hours\) is missing or not finite"),
        (lambda new: new.drop(columns="centred"), "can depend on the other rows"),
        (lambda new: new.to_numpy(), "not a table"),
    ],
)
def test_wrong_new_rows_are_named(counts, plain, change, message):
    with pytest.raises(reportgen.InputError, match=message):
        plain.predict(change(counts.head(2).assign(centred=0)))


def test_a_gap_gives_no_prediction_in_its_own_row_alone(counts, plain):
    new = counts.head(3).assign(centred=0, kind=["a", None, " B"])
    assert plain.predict(new).estimate.isna().tolist() == [False, True, False]


def test_known_clusters_follow_hendersons_equations(sleep):
    data, report = sleep
    model, result = report.models["m"], report.results.models["m"]
    intercept, slope = result.variance_components
    shared = slope.correlations["(Intercept)"] * intercept.sd * slope.sd
    prior = np.linalg.inv([[intercept.sd**2, shared], [shared, slope.sd**2]])
    x = np.column_stack([np.ones(180), data.Days])
    z = (pd.get_dummies(data.Subject).to_numpy()[:, :, None] * x[:, None]).reshape(180, -1)
    both, noise = np.hstack([x, z]), result.dispersion["value"] ** 2
    precision = both.T @ both / noise
    precision[2:, 2:] += np.kron(np.eye(18), prior)
    covariance = np.linalg.inv(precision)
    expected = both @ covariance @ both.T @ data.Reaction / noise
    found = model.predict(data)
    assert found.estimate.to_numpy() == pytest.approx(expected)
    assert model.rows.fitted.to_numpy() == pytest.approx(expected)
    errors = np.sqrt(np.vecdot(both @ covariance, both))
    # t on hundreds of degrees of freedom is a little over the normal's quantile.
    assert ((found.upper - found.estimate) / errors).between(1.959, 1.98).all()
    conditional = np.sqrt(np.diag(np.linalg.inv(precision[2:, 2:])))
    assert model.cluster_effects.std_error.unique() == pytest.approx(conditional[:2], rel=1e-6)


def test_a_new_cluster_is_averaged_over():
    data = pd.read_csv(DATA / "cbpp.csv")
    formula = "cbind(incidence, size - incidence) ~ 1 + (1 | herd)"
    report = analysed(data, {"formula": formula, "family": "binomial"})
    model, sd = report.models["m"], report.results.models["m"].variance_components[0].sd
    new, middle = pd.DataFrame({"herd": [1, 99]}), model.coefficients.estimate[0]
    found = model.predict(new)
    average = special.expit(middle + sd * special.ndtri(np.arange(0.5, 9999) / 9999)).mean()
    assert found.cluster.tolist() == ["known", "new"]
    assert found.estimate.tolist() == pytest.approx([model.rows.fitted[0], average], rel=1e-3)
    assert model.predict(new, clusters="new").estimate[0] == pytest.approx(found.estimate[1])
    typical = model.predict(new, clusters="typical").estimate
    assert typical.tolist() == pytest.approx([special.expit(middle)] * 2)
    assert model.rows.observed.tolist() == pytest.approx(data.incidence / data["size"])


def test_the_files_of_rows_name_nobody_unless_asked(sleep, tmp_path):
    data, report = sleep
    tables = report.write(tmp_path / "hidden", formats="json", jobs=1) / "tables"
    rows = pd.read_csv(tables / "m-rows.csv")
    assert list(rows)[:5] == ["row", "observed", "fitted", "link", "residual"]
    assert rows.observed.tolist() == data.Reaction.tolist()
    assert "person" not in (tables / "m-cluster_effects.csv").read_text()
    model = {"formula": "Reaction ~ Days + (1 | Subject)", "family": "gaussian"}
    shown = analysed(data, model, report={"rows": True, "identifiers": "show"})
    tables = shown.write(tmp_path / "shown", formats="json", jobs=1) / "tables"
    assert "'=person 308" in pd.read_csv(tables / "m-cluster_effects.csv").level.tolist()


def test_figures_have_axes_that_can_be_changed(plain):
    assert {"effects", "qq"} <= set(plain.figures)
    figure = plain.figure("effects")
    assert isinstance(figure, matplotlib.figure.Figure)
    assert [axes.get_xlabel() for axes in figure.axes] == ["logged", "hours", "kind"]
    plain.figure("qq").savefig(io.BytesIO(), format="svg")
    with pytest.raises(reportgen.InputError, match="Did you mean 'effects'"):
        plain.figure("efects")


def test_groups_have_models_of_their_own(counts):
    report = analysed(counts, {"formula": "y ~ x", "family": "poisson"}, by="kind")
    assert report.models["b", "m"].rows.observed.tolist() == counts.y[counts.kind == "b"].tolist()
