"""A finding quotes the statistic that fired, and claims only what holds for the model."""

import re
from pathlib import Path

import numpy as np
import pytest

from reportgen.checks.diagnostics import CHECKS
from reportgen.core.results.charts import Bars, Points
from reportgen.inputs.config import ReportSpec
from reportgen.report.render.document import Document
from reportgen.report.render.environment import environment_for
from reportgen.report.render.findings import check_wording
from reportgen.report.render.formatting import plain
from tests.diagnostics import dependence, score_faults
from tests.diagnostics.test_default_checks import FAULTS, design
from tests.support import results_of

NUMBER = r"−?[\d,]*\d(?:\.\d+)?(?: × 10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)?"
QUOTE = re.compile(
    rf"({NUMBER})(?: on \S+ degrees of freedom| [a-z ]+)?, "
    rf"where this model expects about ({NUMBER})"
    rf" \((?:95% of [a-z ]+: ({NUMBER})(?: to ({NUMBER}))?|(\d+) of \d+ [a-z ]+)\)"
)
REFERENCE = Path(__file__).parents[1] / "reference" / "data"
AS_TYPED = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")


def value(text):
    return float(text.replace(" × 10", "e").translate(AS_TYPED))


def says(results, check, block="finding"):
    context = {"results": results, "label": lambda name: name, "check_wording": check_wording}
    environment = environment_for(None)
    document = Document(environment, context, [], ReportSpec())
    page = environment.from_string("{{ check_wording('m', check)(block) }}")
    text = page.render(document.variables, check=check, block=block)
    return plain(re.sub("<[^>]*>", "", text)).replace("\u00a0", " ")


def analysed(data, formula, family="poisson", **options):
    return results_of(
        data, {"m": {"formula": formula, "family": family}}, 99, remedies=False, **options
    )


def faulty(folder):
    """Each fault in many rows and in few, where results lie near the threshold."""
    for _, draw, formula, family, checks in FAULTS:
        for rows, alpha in (300, 0.05), (60, 0.2):
            rng, frame = design(rows)
            data = frame.assign(y=draw(rng, frame, True))
            yield analysed(data, formula, family, checks=checks, alpha=alpha)
    for _, draw, formula, family, _ in score_faults.SCORE_FAULTS:
        yield analysed(draw(*score_faults.design(), 1), formula, family)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        tree, data = dependence.species_data(rng, signal=0.3 + 0.2 * seed)
        (folder / "tree.nwk").write_text(tree)
        data = data.assign(t=np.arange(180) // (1 + seed), u=rng.random(180) / 9)
        checks = {"temporal": "t", "spatial": {"x": "t", "y": "u"}, "grouped": "spp"}
        checks["statistic"] = ["max", "sd", {"above": 6}]
        checks["phylogenetic"] = {"species": "spp", "tree": str(folder / "tree.nwk")}
        yield analysed(data, "y ~ x", checks=checks, alpha=0.1)
    yield analysed("salamanders.csv", "count ~ mined + spp + (1 | site)")
    x = np.linspace(0, 12, 80)
    yield analysed({"x": x, "y": rng.poisson(np.exp(1 + np.sin(x)))}, "y ~ s(x, k = 4)")
    t = np.arange(300) % 2
    ranks = np.digitize(rng.logistic(size=300) * (1 + t), [-1.5, -0.5, 0.5, 1.5])
    yield analysed({"t": t, "y": ranks}, "y ~ t", "ordinal")
    yield analysed(REFERENCE / "veteran.csv", "Surv(time, status) ~ karno + celltype", "cox")
    yield analysed(REFERENCE / "lung.csv", "Surv(time, status) ~ sex", "exponential")


def assert_quotes_what_fired(results, check):
    finding, text = results.models["m"].checks[check], says(results, check)
    fired, quotes = finding.decisive, QUOTE.findall(text)
    assert (fired.as_extreme + 1) / 100 <= 1.5 * results.alpha + 0.01, text
    for observed, expected, lower, upper, as_extreme in quotes:
        assert observed != expected, text
        assert as_extreme or not value(lower) <= value(observed) <= value(upper or lower), text
    near = pytest.approx(fired.observed, rel=0.05, abs=0.05)
    assert any(value(quote[0]) == near for quote in quotes), text
    assert "ideal" not in text


def test_every_finding_that_stands_out_quotes_what_fired(tmp_path):
    seen = []
    for results in faulty(tmp_path):
        for check, finding in results.models["m"].checks.items():
            if finding.p_value and finding.p_value <= results.alpha:
                assert_quotes_what_fired(results, check)
                seen.append(check)
    assert len(seen) > 100
    assert set(seen) == set(CHECKS) - {"collinearity", "dropout", "calibration", "coverage"}


@pytest.fixture(scope="module")
def row_effects():
    """With an effect for each row, fitted residuals are far from uniform."""
    rng = np.random.default_rng(0)
    y = rng.poisson(np.exp(rng.normal(0.5, 1.3, 300)))
    return analysed({"y": y, "row": np.arange(300)}, "y ~ 1 + (1 | row)")


def test_expected_zeros_are_those_of_the_histogram(row_effects):
    finding = row_effects.models["m"].checks["zeros"]
    (bars,) = (each for each in finding.figures[0].panels[0].layers if isinstance(each, Bars))
    centre = np.average(bars.x, weights=bars.top)
    assert abs(finding.values.expected - centre) > 3
    assert value(QUOTE.search(says(row_effects, "zeros"))[2]) == pytest.approx(centre, abs=1)


def test_a_sound_mixed_model_follows_the_qq_diagonal(row_effects):
    layers = row_effects.models["m"].checks["uniformity"].figures[0].panels[0].layers
    (points,) = (each for each in layers if isinstance(each, Points))
    uniform = np.linspace(0, 1, len(points.y))
    assert np.abs(points.y - uniform).max() > 0.12
    assert np.abs(points.y - points.x).max() < 0.06


def test_only_a_fixed_variance_is_said_to_shrink_standard_errors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = np.exp(1 + 0.3 * x + rng.normal(size=300))
    gamma, poisson = (
        analysed({"x": x, "y": y.round(places)}, "y ~ x", family)
        for family, places in (("gamma", 9), ("poisson", 0))
    )
    assert gamma.models["m"].checks["dispersion"].p_value <= 0.05
    assert "too small" not in says(gamma, "dispersion", "suggests")
    assert "already use the Pearson scale" in says(gamma, "dispersion", "suggests")
    assert "likely to be too small" in says(poisson, "dispersion", "suggests")


@pytest.mark.parametrize("extra", [0, 0.25])
@pytest.mark.parametrize("unit", [0.01, 50])
def test_supplied_tweedie_replicates_get_the_zero_checks(tmp_path, extra, unit):
    rng = np.random.default_rng(0)
    drawn = unit * rng.gamma(2 * rng.poisson(1.5, (100, 200)))
    y = drawn[0] * (rng.random(200) >= extra)
    np.savetxt(tmp_path / "drawn.csv", drawn[1:].T, delimiter=",")
    model = {
        "response": "y",
        "replicates": str(tmp_path / "drawn.csv"),
        "replication": "unconditional",
    }
    results = results_of({"y": y}, {"m": model})
    zeros, zero_tail = (results.models["m"].checks[name] for name in ("zeros", "zero_tail"))
    assert zeros.values.observed == np.sum(y == 0)
    assert zeros.values.expected == pytest.approx(200 * np.exp(-1.5), abs=2)
    assert zeros.status == ("flag" if extra else "pass")
    assert (zero_tail.values.pattern == "zero_specific") == bool(extra)
    assert np.mean(drawn >= zero_tail.values.thresholds[0]) == pytest.approx(0.05, abs=0.01)
    assert "counts" not in says(results, "zero_tail")
