"""Truth tables for the gates, as docs/monitoring.md states their rules."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from reportgen.checks.adjusted import adjusted_verdict
from reportgen.core.results import Coefficient, Finding, Interval, ModelResult, Note, Results
from reportgen.core.results.effects import Tally, WholeTest
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates import verdicts
from reportgen.monitoring.gates.alarms import Alarm
from reportgen.monitoring.gates.alarms import ChangeTest as Comparison
from reportgen.monitoring.gates.breaks import group_tests, model_tests, table_tests
from reportgen.monitoring.gates.change import SHARES_OF_ALPHA, _against_both, raised_alarms
from reportgen.monitoring.gates.estimates import Estimate, estimates_in
from reportgen.monitoring.gates.fingerprint import Overlap
from reportgen.monitoring.gates.moves import (
    is_large,
    is_redefined,
    move_tests,
    without_drifting_answers,
)
from reportgen.monitoring.gates.new_flags import Seen, new_flags
from reportgen.monitoring.gates.profile import Coding, ColumnSpread, Level, Repeats
from reportgen.monitoring.gates.ranges import Tonight, departure
from reportgen.monitoring.gates.repeats import duplication
from reportgen.monitoring.gates.snapshot import (
    ColumnState,
    DesignState,
    Evidence,
    GroupState,
    ModelState,
    Snapshot,
)
from reportgen.monitoring.gates.swaps import swap
from tests.gates.test_chance import flagged_by

LIMITS, ALPHA = ChangeSpec(), 0.05
FRESH = Overlap(100, 100)


@pytest.fixture
def gate():
    """Whether each of a gate's reasons fails, in a run of these models."""

    def fails(name, *models):
        results = Results("", "pass", ALPHA, None, dict(enumerate(models)), [], None)
        return [reason.fails for reason in verdicts.GATES[name](results, ALPHA)]

    return fails


def checked(p_value, check="trend"):
    flagged = p_value is None or p_value <= ALPHA
    finding = Finding("flag" if flagged else "pass", p_value, p_value, weight=1)
    return SimpleNamespace(
        n=100,
        verdict=finding.status,
        leading=[check] * flagged,
        checks={check: finding},
        replicates=SimpleNamespace(used=9999),
    )


@pytest.mark.parametrize(
    ("p_value", "check", "others", "fails"),
    [
        (0.06, "trend", 0, []),
        (0.05, "trend", 0, [True]),
        (0.05, "trend", 1, [False]),
        (0.011, "trend", 4, [False]),
        (0.01, "trend", 4, [True]),
        (None, "coverage", 40, [True]),
        (None, "dropout", 0, [False]),
    ],
)
def test_the_flag_gate_shares_alpha_among_verdicts(gate, p_value, check, others, fails):
    model = checked(p_value, check)
    assert gate("flag", model, *[checked(0.5)] * others) == fails
    assert (adjusted_verdict(model, ALPHA / (others + 1)) == "flag") == any(fails)


def concluded(conclusion, p_value, robust=1.0, intervals="model", rows=50, separation=1.0):
    coefficient = Coefficient("mean", "fb", "f: b", 1.0, 0.5, 0.0, 2.0, p_value)
    settings = {"columns": ["f"], "stands_alone": True, "robust": Interval(0.5, 0, 2, robust)}
    tally = {name: int(name == conclusion) for name in ("holds", "fragile", "none")}
    return SimpleNamespace(
        conclusions=[Tally("f", ["f"], **tally, partial=None, conclusion=conclusion)],
        effects=[],
        coefficients=[replace(coefficient, conclusion=conclusion, **settings)],
        leads_with_robust=intervals == "robust",
        landmarks=SimpleNamespace(
            counts={"f": {"a": 50, "b": rows}}, separation_p_value=separation
        ),
    )


@pytest.mark.parametrize(
    ("model", "others", "fails"),
    [
        (concluded("holds", 1e-9), 0, []),
        (concluded("none", 0.5), 0, []),
        (concluded("fragile", 0.04), 0, [True]),
        (concluded("fragile", 0.04), 1, [False]),
        (concluded("fragile", 0.011), 4, [False]),
        (concluded("fragile", 0.009), 4, [True]),
        (concluded("fragile", 0.2, robust=0.001), 0, [False]),
        (concluded("fragile", 0.2, robust=0.001, intervals="robust"), 0, [True]),
        (concluded("fragile", 0.2, robust=0.001, intervals="robust", rows=9), 0, [False]),
        (concluded("fragile", None, separation=0.3), 0, [False]),
        (concluded("fragile", None, separation=0.001), 0, [True]),
    ],
)
@pytest.mark.parametrize("beside", ["holds", "none"])
def test_the_fragile_gate_shares_alpha_among_all_effects(gate, model, others, beside, fails):
    assert gate("fragile", model, *[concluded(beside, 0.5)] * others) == fails


@pytest.mark.parametrize(
    ("whole", "joint_p_value", "contrast", "others", "fails"),
    [
        ("fragile", 0.03, "none", 0, [True]),
        ("fragile", 0.03, "none", 1, [False]),
        ("fragile", 0.3, "none", 0, [False]),
        ("holds", 0.001, "fragile", 0, []),
        ("none", 0.3, "fragile", 0, []),
    ],
)
def test_a_factor_that_is_judged_as_a_whole(gate, whole, joint_p_value, contrast, others, fails):
    model = concluded(contrast, 0.001)
    test = WholeTest(2, SimpleNamespace(p_value=joint_p_value), None)
    model.conclusions = [
        replace(model.conclusions[0], conclusion=whole, reason=Note("any"), test=test)
    ]
    assert gate("fragile", model, *[concluded("none", 0.5)] * others) == fails


@pytest.mark.parametrize(
    ("statuses", "fails"), [([], []), (["matches"], []), (["matches", "differs"], [True])]
)
def test_the_claims_gate(gate, statuses, fails):
    claims = [SimpleNamespace(claim="x", status=status) for status in statuses]
    assert gate("claims", SimpleNamespace(claims=claims)) == fails


@pytest.mark.parametrize("family", SHARES_OF_ALPHA)
@pytest.mark.parametrize(
    ("large", "of_its_share", "others", "fails"),
    [
        (True, 0.99, 0, True),
        (True, 1.01, 0, False),
        (False, 0, 0, False),
        (True, 0.3, 3, False),
        (True, 0.24, 3, True),
    ],
)
def test_a_change_is_large_and_beyond_its_share_of_alpha(
    family, large, of_its_share, others, fails
):
    assert sum(SHARES_OF_ALPHA.values()) == pytest.approx(1)
    test = Comparison(Alarm("rows"), large, of_its_share * SHARES_OF_ALPHA[family] * ALPHA, family)
    quiet = [Comparison(Alarm("type"), False, 1, family)] * others
    assert bool(raised_alarms([test, *quiet], ALPHA)) == fails


@pytest.mark.parametrize(
    ("family", "of_its_share", "fails"),
    [
        ("answers", 0.49, True),
        ("answers", 0.51, False),
        ("estimates", 0.49, True),
        ("estimates", 0.51, False),
    ],
)
def test_answers_take_half_of_the_estimates_share(family, of_its_share, fails):
    p_value = of_its_share * SHARES_OF_ALPHA["estimates"] * ALPHA
    tests = [
        Comparison(Alarm("rows"), True, p_value if each == family else 1, each)
        for each in ("answers", "estimates")
    ]
    assert bool(raised_alarms(tests, ALPHA)) == fails


@pytest.mark.parametrize(
    ("follows", "moved", "rings"),
    [(False, None, True), (True, None, False), (True, "m", True), (True, "other", False)],
)
def test_an_answer_that_may_follow_its_rows_needs_an_estimate_to_move(follows, moved, rings):
    answer = Alarm("answer", None, "m", "q", {"follows": follows})
    others = [Alarm("estimate", None, moved)] if moved else []
    assert (answer in without_drifting_answers([answer, *others])) == rings


def state(**changes):
    landmarks = DesignState()
    fields = {"definition": {"formula": "y ~ x"}, "response": "y", "rows": 100, "unscored": 0}
    fields |= {"failed": False, "flagged": False, "outcomes": [], "references": {}, "checks": {}}
    fields |= {"by_quadrature": False, "estimates": {}, "landmarks": landmarks, "fingerprint": None}
    return ModelState(**fields | changes)


def group(rows=1000, kind="number", missing=0, model=None, **column):
    return GroupState(rows, {"x": ColumnState(kind, missing, **column)}, {"m": model or state()})


def factor(reference="a", **counts):
    return group(
        sum(counts.values()), "factor", model=state(references={"x": reference}), counts=counts
    )


def divisible(divisor):
    return group(model=state(landmarks=DesignState(divisor=divisor)))


def kinds(tests):
    return {alarm.kind for alarm in raised_alarms(list(tests), ALPHA)}


@pytest.mark.parametrize(
    ("before", "now", "shared", "raised"),
    [
        (group(), group(560), 0, set()),
        (group(), group(550), 0, {"rows"}),
        (group(), group(1800), 0, {"rows"}),
        (group(), group(1800), 1000, set()),
        (group(10), group(5), 0, set()),
        (group(), group(missing=140), 0, set()),
        (group(), group(missing=160), 0, {"missing"}),
        (group(missing=500), group(), 0, set()),
        (group(), group(1030, missing=30), 1000, {"missing"}),
        (group(), group(kind="factor"), 0, {"type"}),
        (group(levels=100), group(levels=60), 0, set()),
        (group(levels=100), group(levels=50), 0, {"clusters"}),
        (factor(a=500, b=481, c=19), factor(a=500, b=500), 0, set()),
        (factor(a=500, b=470, c=30), factor(a=500, b=500), 0, {"level"}),
        (factor(a=500, b=500), factor(a=500, b=470, c=30), 0, {"level"}),
        (factor(a=500, b=500), factor(a=945, b=55), 0, set()),
        (factor(a=500, b=500), factor(a=955, b=45), 0, {"level"}),
        (factor(a=15, b=985), factor("b", b=1000), 0, {"level"}),
        (factor(a=2, b=998), factor("b", b=1000), 0, set()),
        (divisible(1), divisible(2), 0, {"divisor"}),
        (divisible(4), divisible(2), 0, set()),
    ],
)
def test_breaks_in_a_groups_rows_gaps_types_and_levels(before, now, shared, raised):
    overlap = Overlap(before.rows, now.rows, shared)
    assert kinds(group_tests(None, before, now, overlap, LIMITS)) == raised
    ignoring = kinds(group_tests(None, before, now, overlap, ChangeSpec(ignore=["x"])))
    assert ignoring == raised & {"rows", "divisor"}


@pytest.mark.parametrize(
    ("before", "now", "raised"),
    [
        ({"a": 500, "b": 50}, {"a": 500}, {"group_gone"}),
        ({"a": 500, "b": 4}, {"a": 500}, set()),
        ({"a": 500}, {"a": 500, "b": 50}, {"group_new"}),
        ({"a": 500, "b": 500}, {"a": 200, "b": 200}, {"rows"}),
    ],
)
def test_groups_that_go_and_come(before, now, raised):
    runs = (Snapshot({g: GroupState(n) for g, n in run.items()}, by="g") for run in (before, now))
    assert kinds(table_tests(*runs, False, LIMITS)) == raised


@pytest.mark.parametrize(
    ("now", "raised"),
    [
        (state(rows=90, unscored=10), set()),
        (state(rows=80, unscored=20), {"unscored"}),
        (state(rows=40), set()),
        (state(rows=40, definition={"filter": "x > 0"}), {"rows"}),
    ],
)
def test_rows_that_one_model_loses(now, raised):
    assert kinds(model_tests(None, "m", state(), now, FRESH, LIMITS)) == raised


@pytest.mark.parametrize(
    ("part", "move", "error", "large"),
    [
        ("mean", 0.49, 1, False),
        ("mean", -0.51, 1, True),
        ("spread", np.log(1.45), 0.01, False),
        ("spread", -np.log(1.55), 0.01, True),
        ("calibration", np.log(1.049), 0.001, False),
        ("calibration", np.log(1.051), 1, True),
        ("calibration", np.log(0.951), 0.001, False),
        ("calibration", np.log(0.949), 1, True),
    ],
)
def test_the_size_of_a_move(part, move, error, large):
    assert is_large(move, Estimate(part, "", 0, error), LIMITS) == large


@pytest.mark.parametrize(
    ("part", "move", "shared", "changes", "fails"),
    [
        ("mean", 3, 0, {}, False),
        ("mean", 5, 0, {}, True),
        ("mean", 1.5, 99, {}, True),
        ("mean", 5, 0, {"references": {"f": "b"}}, False),
        ("spread", 5, 0, {}, True),
        ("spread", 1.5, 99, {}, False),
        ("spread", 5, 0, {"flagged": True}, False),
    ],
)
def test_which_moves_fail(part, move, shared, changes, fails):
    landmarks = DesignState(terms={"mean": [["f"]]})
    before, now = (
        state(
            estimates={"b": Estimate(part, "b", at, 1, columns=["f"])},
            landmarks=landmarks,
            references={"f": "a"},
        )
        for at in (0, move)
    )
    tests = move_tests(
        None, "m", before, replace(now, **changes), Overlap(100, 100, shared), LIMITS
    )
    assert bool(kinds(tests)) == fails


@pytest.mark.parametrize(
    ("changes", "redefined"),
    [
        ({"definition": {"formula": "y ~ x", "intervals": "robust"}}, False),
        ({"definition": {"formula": "y ~ z"}}, True),
        ({"outcomes": ["no"]}, True),
    ],
)
def test_which_models_are_no_longer_compared(changes, redefined):
    assert is_redefined(state(), state(**changes)) == redefined


@pytest.mark.parametrize(("robust", "error"), [(None, 1), (0.5, 1), (2, 2)])
def test_an_estimate_has_the_larger_of_its_errors(robust, error):
    row = Coefficient("mean", "x", "x", 0, 1, -2, 2, 1, robust=robust and Interval(robust, 0, 0, 1))
    model = ModelResult({}, "y", "pass", 100, coefficients=[row])
    assert estimates_in(model)["mean x"].error == error


@pytest.mark.parametrize(
    ("check", "p_value", "strength", "seen", "new"),
    [
        ("trend", 1e-4, 6, Seen(0), True),
        ("trend", 0.03, 6, Seen(0), False),
        ("trend", 1e-4, 6, Seen(0, known=True), False),
        ("trend", 1e-4, 6, Seen(4), False),
        ("coverage", None, 0, Seen(0), True),
        ("coverage", None, 0, Seen(0, True, 0), False),
        ("coverage", None, 0, Seen(0, False, 2), False),
        ("dropout", None, None, Seen(0), False),
    ],
)
def test_which_flags_are_new(check, p_value, strength, seen, new):
    model = flagged_by({check: Finding("flag", p_value, p_value, weight=0.5)}, 9999)
    now = {} if strength is None else {check: Evidence(True, strength)}
    assert bool(list(new_flags(model, now, {check: seen}, 0.0125))) == new


@pytest.mark.parametrize(
    ("check", "symptom", "strength", "new"),
    [
        ("trend", False, 5, True),
        ("outliers", True, 5, False),
        ("outliers", True, 12, True),
        ("influence", True, 12, False),
    ],
)
def test_which_flags_are_new_beside_a_known_one(check, symptom, strength, new):
    finding = Finding("flag", 1e-4, 1e-4, weight=0.1, symptom=symptom)
    checks = dict.fromkeys(["dispersion", check], finding)
    model = flagged_by(checks, 9999)
    now, seen = dict.fromkeys(checks, Evidence(True, strength)), {"dispersion": Seen(9, True, 0)}
    assert list(new_flags(model, now, seen, 0.0125)) == [check] * new


@pytest.mark.parametrize(
    ("unlike_last", "unlike_quiet", "last_failed", "outcome"),
    [
        (True, True, False, (1, 0)),
        (True, False, False, (0, 1)),
        (False, True, False, (0, 0)),
        (False, True, True, (1, 0)),
    ],
)
def test_the_night_after_an_alarm(unlike_last, unlike_quiet, last_failed, outcome):
    alarm = Alarm("estimate", None, "m", "x")
    last = Snapshot({"": group(model=state(failed=last_failed))})
    new, undone = _against_both([alarm] * unlike_last, [alarm] * unlike_quiet, last, last)
    assert (len(new), len(undone)) == outcome


EVEN = ColumnSpread(10_000, 0, 100, (50, 50), False, [10, 50, 90], [1000, 5000, 9000], 0, 1, 1)
GRID = (np.arange(10_000) + 0.5) / 100


def with_first(rows, values):
    return np.concatenate(
        [np.broadcast_to(values, rows), np.random.default_rng(0).permutation(GRID)[rows:]]
    )


@pytest.mark.parametrize(
    ("values", "how"),
    [
        (GRID, None),
        (with_first(190, 101 + GRID[:190]), None),
        (with_first(210, 101 + GRID[:210]), "outside"),
        (with_first(10, 160), "outside"),
        (with_first(20, -1), "outside"),
        (with_first(1, 400), None),
        (with_first(1, 1000), "outside"),
        (with_first(150, 0), None),
        (with_first(250, 0), "zeros"),
        (with_first(150, 33.3), None),
        (with_first(250, 33.3), "heap"),
        (100 * (GRID / 100) ** 1.4, None),
        (100 * (GRID / 100) ** 1.7, "shift"),
        (GRID[:9200], None),
        (GRID[:9050], "shift"),
    ],
)
def test_the_signs_that_a_column_has_left_its_range(values, how):
    sign = departure(EVEN, Tonight(values, len(values)), LIMITS, drifts=False)
    assert (sign.values["how"] if sign and sign.p_value < 0.004 else None) == how


def test_the_chance_of_rows_beyond_the_range_is_never_below_that_of_their_ranks():
    before = ColumnSpread(100, 0, 1, (0.5, 0.5), False)
    for count, effect in (5, 1), (10, 1), (10, 5):
        values = np.append(np.linspace(0.1, 0.9, 100 - count), np.full(count, 1 + 1e-6))
        sign = departure(before, Tonight(values, 100, effect), LIMITS, drifts=False)
        exact = stats.hypergeom.cdf(0, 200 // effect, count // effect, 100 // effect)
        assert 2 * exact <= sign.p_value <= 20 * exact
        assert departure(before, Tonight(values, 100, effect), LIMITS, drifts=True) is None


@pytest.mark.parametrize(
    ("upper", "value", "rings"), [(100, 2000, True), (100, 400, False), (5000, 200_000, False)]
)
def test_one_far_value_rings_only_beyond_a_light_tail(upper, value, rings):
    before, values = replace(EVEN, upper=upper), with_first(1, value)
    sign = departure(before, Tonight(values, len(values)), LIMITS, drifts=False)
    assert (sign.p_value < 0.001) == rings


def coded(rows, ranks=(0.5, 0.5), error=0.003):
    return Coding(
        sum(rows), {k: Level(n, r, error) for k, n, r in zip("ab", rows, ranks, strict=True)}
    )


@pytest.mark.parametrize(
    ("before", "now", "swapped"),
    [
        (coded((7000, 3000)), coded((3000, 7000)), True),
        (coded((7000, 3000)), coded((5000, 5000)), False),
        (coded((7, 3)), coded((3, 7)), False),
        (coded((51_000, 49_000)), coded((49_000, 51_000)), False),
        (coded((500, 500), (0.4, 0.6)), coded((500, 500), (0.6, 0.4)), True),
        (coded((500, 500), (0.4, 0.6)), coded((500, 500), (0.5, 0.5)), False),
        (coded((500, 500), (0.4, 0.6), 0.1), coded((500, 500), (0.6, 0.4), 0.1), False),
        (Coding(900, {}, 0.3, 0.03), Coding(900, {}, -0.3, 0.03), True),
        (Coding(900, {}, 0.3, 0.03), Coding(900, {}, 0.0, 0.03), False),
    ],
)
def test_a_swap_is_a_mirror_image_that_is_large_and_clear(before, now, swapped):
    sign = swap(before, now, 1)
    assert bool(sign and sign.p_value < 0.004) == swapped


def repeats(adjacent=0, recurring=0, **copies):
    counts = {key.removeprefix("x"): rows for key, rows in copies.items()}
    return Repeats(sum(int(k) * rows for k, rows in counts.items()), counts, adjacent, recurring)


@pytest.mark.parametrize(
    ("before", "now", "how"),
    [
        (repeats(x1=1000), repeats(x1=970, x2=15), None),
        (repeats(x1=1000), repeats(x1=940, x2=30), "copies"),
        (repeats(x1=8000, x2=1000), repeats(x1=7400, x2=1300), None),
        (repeats(x1=600, x2=200), repeats(x1=700, x2=400, x3=100, x4=50), None),
        (repeats(x49=6, x51=6), repeats(x50=12), "all"),
        (repeats(x48=6, x52=6), repeats(x46=6, x54=6), None),
        (repeats(x49=6, x51=6), repeats(0, 90, x49=6, x51=6), "stretch"),
        (repeats(0, 80, x49=6, x51=6), repeats(0, 90, x49=6, x51=6), None),
        (repeats(50, x49=6, x51=6), repeats(200, x49=6, x51=6), "adjacent"),
        (repeats(50, x49=6, x51=6), repeats(588, x49=6, x51=6), None),
        (repeats(0, x49=6, x51=6), repeats(50, x49=6, x51=6), None),
    ],
)
def test_the_signs_of_duplicated_rows(before, now, how):
    sign = duplication(before, now, LIMITS.levels * now.rows, 1, 0)
    assert (sign.values["how"] if sign and sign.p_value < 0.0025 else None) == how
