"""No check's p-value depends on how a model and its table are written."""

import numpy as np
import pandas as pd
import pytest

import reportgen


def table(family):
    rng, rows = np.random.default_rng(4), 120
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows).round(1),
            "z": rng.integers(1, 6, rows) * 1.0,
            "f": rng.choice(list("abc"), rows),
            "b": rng.choice(list("uv"), rows),
            "g": np.repeat([f"g{k}" for k in range(12)], 10),
        }
    )
    levels, slopes = np.repeat(rng.normal(0, 0.7, (2, 12)), 10, axis=1)
    eta = 0.5 + levels + (0.3 + slopes) * frame.x + 0.4 * (frame.f == "b")
    responses = {
        "gaussian": eta + rng.normal(size=rows),
        "poisson": rng.poisson(np.exp(eta / 2)),
        "binomial": 1 * (rng.logistic(size=rows) < eta - 0.5),
        "ordinal": np.digitize(eta + rng.logistic(size=rows), [-0.5, 0.5, 1.5]),
        "tweedie": rng.gamma(2.0 * rng.poisson(np.exp(eta / 4))),
    }
    return frame.assign(y=responses[family])


def result(frame, formula, family):
    models = {"m": {"formula": formula, "family": family}}
    config = {"models": models, "replicates": 39, "remedies": False}
    return reportgen.analyse(config, frame, jobs=1).to_dict()["models"]["m"]


def p_values(model):
    return {name: (check["status"], check["p_value"]) for name, check in model["checks"].items()}


@pytest.mark.parametrize(
    ("family", "formula", "reordered"),
    [
        ("gaussian", "y ~ x * f + z", "y ~ z + f * x"),
        ("binomial", "y ~ f * b", "y ~ b * f"),
        ("ordinal", "y ~ x * f + z", "y ~ z + f * x"),
        ("poisson", "y ~ x + f + (1 | g)", "y ~ (1 | g) + f + x"),
        ("gaussian", "y ~ x + f + (x | g)", "y ~ f + x + (x | g)"),
    ],
)
def test_names_levels_units_order_and_dummies_change_no_p_value(family, formula, reordered):
    frame = table(family)
    expected = p_values(result(frame, formula, family))
    recoded = frame.assign(
        f=frame.f.map({"a": "r", "b": "q", "c": "p"}),
        b=frame.b.map({"u": "t", "v": "s"}),
        g=frame.g.map({f"g{k}": f"k{7 * k % 12}" for k in range(12)}),
        x=3e4 + 1e4 * frame.x,
        z=frame.z / 1e4,
    )
    assert p_values(result(recoded.sample(frac=1, random_state=0), reordered, family)) == expected
    dummies = frame.assign(is_a=1 * (frame.f == "a"), is_c=1 * (frame.f == "c"))
    assert p_values(result(dummies, formula.replace("f", "(is_a + is_c)"), family)) == expected


def test_a_stored_square_or_product_is_checked_as_its_term_is():
    frame = table("gaussian")
    stored = frame.assign(x2=frame.x**2, xz=frame.x * frame.z)
    inline = result(frame, "y ~ x + z + I(x^2) + f", "gaussian")
    assert p_values(result(stored, "y ~ x + z + x2 + f", "gaussian")) == p_values(inline)
    # A stored product changes the rows' order, and so the draws, but not what is tested.
    inline, product = (
        result(stored, formula, "gaussian")["checks"]
        for formula in ("y ~ x * z + f", "y ~ x + z + xz + f")
    )
    for check in ("trend", "spread", "interaction", "robust_variance"):
        assert len(product[check]["tables"][check]) == len(inline[check]["tables"][check])
    assert product["collinearity"]["values"]["interactions"] == ["xz"]


def test_the_sandwich_ratio_of_a_factor_is_that_of_its_worst_contrast():
    frame = table("gaussian")
    frame["y"] *= np.where(frame.f == "c", 3, 1)
    tables = result(frame, "y ~ f", "gaussian")["checks"]["robust_variance"]["tables"]
    (row,) = tables["robust_variance"]
    squares = ((frame.y - frame.y.groupby(frame.f).transform("mean")) ** 2).groupby(frame.f)
    contrasts = np.array([[-1, 1, 0], [-1, 0, 1]])
    robust = contrasts @ np.diag(squares.mean() / squares.size()) @ contrasts.T
    model = contrasts @ np.diag(squares.sum().sum() / len(frame) / squares.size()) @ contrasts.T
    assert row["ratio"] == pytest.approx(np.linalg.eigvals(np.linalg.solve(model, robust)).max())


@pytest.mark.parametrize("formula", ["y ~ x + f", "y ~ s(x, k = 5) + f"])
def test_a_tweedie_has_the_same_intervals_in_any_unit(formula):
    frame = table("tweedie")
    kilograms, milligrams = (
        result(frame.assign(y=unit * frame.y), formula, "tweedie")["coefficients"][-1]
        for unit in (1, 1e6)
    )
    assert kilograms["df"] > 50
    for key in ("estimate", "std_error", "df", "lower", "upper", "p_value"):
        assert milligrams[key] == pytest.approx(kilograms[key], rel=5e-3)
    assert milligrams["robust"] == pytest.approx(kilograms["robust"], rel=5e-3)
