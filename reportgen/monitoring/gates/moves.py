"""Whether a model's estimates moved by more than chance, given the rows that two runs share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from statistics import median

from reportgen.core.results.comparable_estimates import TermMix
from reportgen.inference.intervals import two_sided_p
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates.alarms import Alarm, ChangeTest
from reportgen.monitoring.gates.estimates import (
    CALIBRATION,
    LEAST_MOVES,
    LEVEL,
    LOGGED,
    Estimate,
    coefficient_key,
)
from reportgen.monitoring.gates.fingerprint import Overlap
from reportgen.monitoring.gates.refit import Refit
from reportgen.monitoring.gates.rows import ModelRows
from reportgen.monitoring.gates.snapshot import Coding, ModelState

# Under any other change to its definition, a model still estimates the same things.
_DEFINING = {"formula", "family", "link", "zero_inflation", "hurdle", "dispersion", "truncated"}
_DEFINING |= {"weights", "frequencies", "estimation", "quadrature", "coefficients"}
_DEFINING |= {"baseline_survival", "baseline_predictor"}
# Rows at the two ends of a window have three times the average weight in a trend over time.
_END_LEVERAGE = 3
# For the estimates that have no robust error, since misfit can make their own too small.
_LEAST_RATIO = 1.5
_SEVERAL_ERRORS = 3
_CLEAR = 1.96  # standard errors from zero
_REMNANT = 0.25  # of an estimate that is wiped out
_NEGLIGIBLE_SHARE = 0.02  # of the weight in the overall level
_INTERCEPT = coefficient_key("mean", "(Intercept)")
_NOISE = 1e-9


def is_redefined(before: ModelState, now: ModelState) -> bool:
    return before.outcomes != now.outcomes or any(
        (before.definition.get(key) or None) != (now.definition.get(key) or None)
        for key in _DEFINING
    )


def move_tests(
    group: str | None,
    name: str,
    before: ModelState,
    now: ModelState,
    overlap: Overlap,
    limits: ChangeSpec,
    rows: ModelRows | None = None,
    *,
    swayed: bool = False,
) -> Iterator[ChangeTest]:
    """The estimates may be `swayed` by a few rows that lie far outside the earlier range."""
    if before.by_quadrature != now.by_quadrature:
        if before.landmarks is None:
            return  # too little is known of that fit to tell a move from Laplace's bias
        overlap = replace(overlap, shared=0)
    link = now.definition.get("link")
    if rows and rows.refit:
        yield from _answer_tests(group, name, before, now, overlap, limits, rows)
    for old, new in _pairs(before, now, rows.refit if rows else None):
        apart = replace(overlap, shared=0) if new.part == "spread" else overlap
        move = new.value - old.value
        wiped_out = swayed and is_wiped_out(old, new)
        if swayed and new.part != "spread" and abs(move) >= _SEVERAL_ERRORS * old.error:
            # Such a row widens the robust error by as much as it moves the estimate.
            steady = old.error * math.sqrt(before.rows / now.rows)
            old, new = replace(old, df=None), replace(new, error=min(new.error, steady), df=None)
        shown = math.exp if new.part in LOGGED else float
        values = {
            "part": new.part,
            "before": shown(old.value),
            "now": shown(new.value),
            "response": now.response,
            "link": link,
            "ratio": math.exp(move) if link == "log" and abs(move) < 700 else None,
        }
        p_value = 0.0 if wiped_out else _p_value(old, new, apart)
        alarm = Alarm("estimate", group, name, new.label, values)
        overall = new.part in (LEVEL, CALIBRATION, "gap")
        large = wiped_out or is_large(move, new, limits)
        yield ChangeTest(alarm, large, p_value, "levels" if overall else "estimates")


def is_wiped_out(old: Estimate, new: Estimate) -> bool:
    """A clear estimate is all but gone, in a fit that now hangs on very few rows. No test of the
    move can show that: an estimate of three standard errors has only three to lose."""
    was, widening = old.widening or 1, new.widening or 1
    if new.part in (LEVEL, "spread") or abs(old.value) <= _CLEAR * old.error / was:
        return False
    return new.value / old.value < _REMNANT and widening >= _SEVERAL_ERRORS * was


def _answer_tests(
    group: str | None,
    name: str,
    before: ModelState,
    now: ModelState,
    overlap: Overlap,
    limits: ChangeSpec,
    rows: ModelRows,
) -> Iterator[ChangeTest]:
    """An answer that depends on the mix of rows may `follow` a column that is free to move."""
    assert rows.refit is not None
    terms = now.landmarks.terms.values() if now.landmarks else ()
    predictors = {column for part in terms for term in part for column in term}
    drifts = not predictors.isdisjoint([*limits.ignore, *rows.times])
    for key, answer in now.answers.items():
        if (earlier := before.answers.get(key)) is None:
            continue
        mix = rows.refit.mix_error(answer)
        old, new = earlier.estimate, answer.estimate
        old = old if old.widening else old.widened(new.widening or 1)
        old = replace(old, error=math.hypot(old.error, mix * math.sqrt(now.rows / before.rows)))
        new = replace(new, error=math.hypot(new.error, mix))
        values = {
            "label": answer.label,
            "scale": answer.scale,
            "before": earlier.value,
            "now": answer.value,
            "follows": drifts and mix > _NOISE * new.error,
        }
        alarm = Alarm("answer", group, name, answer.question, values)
        large = is_large(new.value - old.value, new, limits)
        yield ChangeTest(alarm, large, _p_value(old, new, overlap), "answers")


def without_drifting_answers(alarms: Sequence[Alarm]) -> list[Alarm]:
    """One that may only follow its rows counts where an estimate of its model moved too."""
    moved = {(alarm.group, alarm.model) for alarm in alarms if alarm.kind == "estimate"}
    return [a for a in alarms if not a.values.get("follows") or (a.group, a.model) in moved]


def _p_value(old: Estimate, new: Estimate, overlap: Overlap) -> float:
    move, (variance, df) = new.value - old.value, variance_of_move(old, new, overlap)
    return two_sided_p(move / math.sqrt(variance), df) if variance else float(not move)


def is_large(move: float, new: Estimate, limits: ChangeSpec) -> bool:
    if new.part == CALIBRATION:
        return not 1 - limits.calibration <= math.exp(min(move, 700)) <= 1 + limits.calibration
    least = math.log(_LEAST_RATIO) if new.part == "spread" else LEAST_MOVES.get(new.part, 0)
    return abs(move) > max(limits.estimates * new.error, least)


def changed_references(before: ModelState, now: ModelState) -> list[str]:
    """The factors that have no reference level in common, under any coding of the two runs."""
    return _recoded(*_closest_codings(before, now))


def _recoded(old: Coding | ModelState, new: Coding | ModelState) -> list[str]:
    return [c for c, level in new.references.items() if old.references.get(c, level) != level]


def _closest_codings(before: ModelState, now: ModelState) -> tuple[Coding, Coding]:
    """Those that are shown come first, since a stray level is the reference of neither."""
    return min(product(before.codings, now.codings), key=lambda pair: len(_recoded(*pair)))


def lost_questions(before: ModelState, now: ModelState) -> list[str]:
    """Those that the earlier run answered, and of which no answer can be set beside it."""
    matched = {answer.question for key, answer in before.answers.items() if key in now.answers}
    return sorted({answer.question for answer in before.answers.values()} - matched)


def _pairs(
    before: ModelState, now: ModelState, refit: Refit | None
) -> Iterator[tuple[Estimate, Estimate]]:
    """The estimates that mean the same in both runs. The level stands for the intercept, which
    depends on where each predictor has its zero."""
    if now.landmarks is None:
        return
    earlier, later = _closest_codings(before, now)
    level = _level(before, now, refit)
    unsettled = {*_recoded(earlier, later), *now.landmarks.learnt}
    # An interaction ties its main effects, and every term ties the intercept, to its own coding.
    tied = {
        part: [set(term) for term in terms if _involves(term, unsettled)]
        for part, terms in now.landmarks.terms.items()
    }
    for key, new in later.estimates.items():
        if (old := earlier.estimates.get(key)) is None or key == LEVEL:
            continue
        if (level and key == _INTERCEPT) or (old.straight and new.straight):
            continue
        terms = tied.get("mean" if new.part == "threshold" else new.part, ())
        if any(term.issuperset(new.columns) for term in terms):
            continue
        if new.part != "spread" or not (before.flagged or now.flagged):
            yield old if old.widening else old.widened(new.widening or 1), new
    if level:
        yield level


def _involves(term: Sequence[str], unsettled: set[str]) -> bool:
    """A reference level is listed under its column, or under a call such as `cut(x, 3)`."""
    calls = (name for name in unsettled if "(" in name)
    return not unsettled.isdisjoint(term) or any(c in call for call in calls for c in term)


def _level(
    before: ModelState, now: ModelState, refit: Refit | None
) -> tuple[Estimate, Estimate] | None:
    """This run's level is carried to the earlier run's mix of predictors, so new values of them,
    which the model explains, neither count as a move nor hide one."""
    assert now.landmarks is not None
    if (new := now.estimates.get(LEVEL)) is None:
        return None
    recoded = _recoded(before, now)
    if before.landmarks is None:
        old = None if recoded else _level_from_coefficients(before, now)
        return (old, new) if old else None
    old, mixes = before.estimates.get(LEVEL), _earlier_mixes(before, now)
    if old is None or refit is None or mixes is None:
        return None
    was, centre, gaps = before.landmarks.centre, now.landmarks.centre, {}
    for factor in recoded:
        references = before.references[factor], now.references[factor]
        columns = {column for term in now.landmarks.terms.get("mean", ()) for column in term}
        # Columns are told by their names, which another predictor's must not resemble.
        alike = any(column != factor and column.startswith(factor) for column in columns)
        if alike or (moved := _recentred(was, centre, factor, *references)) is None:
            return None
        was = moved
    for term in {**was, **centre}:
        gap, key = was.get(term, 0) - centre.get(term, 0), coefficient_key("mean", term)
        if not recoded and key not in now.estimates and (slope := before.estimates.get(key)):
            # Only the earlier fit knows this column, as of a level that is gone.
            error = math.hypot(old.error, gap * slope.error)
            old = replace(old, value=old.value - gap * slope.value, error=error)
        elif abs(gap) > _NOISE:
            gaps[term] = gap
    if (carried := refit.rise(gaps, now.landmarks.mixes, mixes)) is None:
        return None
    error = math.hypot(new.error, carried[1] * (new.widening or 1))
    return old, replace(new, value=new.value + carried[0], error=error)


def _recentred(
    was: Mapping[str, float], centre: Mapping[str, float], factor: str, old: str, new: str
) -> dict[str, float] | None:
    """The earlier centre in the columns that a `new` reference gives. The `old` one has what the
    other levels leave of each margin. If it is gone, it must have had next to no weight."""
    terms = {tuple(term.split(":")): at for term, at in was.items()}
    levels = {name for term in terms for name in term if name.startswith(factor)}
    remainders: dict[tuple[str, ...], float] = {}
    for term, at in terms.items():
        if not levels.isdisjoint(term):
            margin = tuple(name for name in term if name not in levels) or ("(Intercept)",)
            if margin not in terms:
                return None
            of_old = tuple(factor + old if name in levels else name for name in term)
            remainders[of_old] = remainders.get(of_old, terms[margin]) - at
    if (share := remainders.get((factor + old,))) is None:
        return None
    if factor + old in centre:
        terms |= remainders
    elif share > _NEGLIGIBLE_SHARE:
        return None
    return {":".join(term): at for term, at in terms.items() if factor + new not in term}


def _earlier_mixes(before: ModelState, now: ModelState) -> Sequence[TermMix] | None:
    """A report with no mixes still has each learnt column's mean, which serves for a line."""
    assert before.landmarks and now.landmarks
    learnt = before.landmarks.learnt
    terms = [term for term in now.landmarks.terms.get("mean", ()) if learnt.keys() & term]
    if before.landmarks.mixes or not terms:
        mixes = before.landmarks.mixes
    elif all(coefficient_key("per_unit", ":".join(term)) in now.estimates for term in terms):
        mixes = [TermMix({column: [learnt[column][0]]}, [1.0]) for (column,) in terms]
    else:
        return None
    columns = [{frozenset(mix.values) for mix in run} for run in (mixes, now.landmarks.mixes)]
    return mixes if columns[0] == columns[1] else None


def _level_from_coefficients(before: ModelState, now: ModelState) -> Estimate | None:
    """For a report that has no level of its own. The error is this run's, in the ratio of the
    coefficients' errors."""
    assert now.landmarks is not None
    named = {coefficient_key("mean", term): at for term, at in now.landmarks.centre.items()}
    # An aliased column has a coefficient in neither run.
    centre = {key: at for key, at in named.items() if key in {*before.estimates, *now.estimates}}
    if (
        now.landmarks.learnt
        or _INTERCEPT not in centre
        or not centre.keys() <= before.estimates.keys() & now.estimates.keys()
    ):
        return None
    level = now.estimates[LEVEL]
    pairs = [(at, before.estimates[key], now.estimates[key]) for key, at in centre.items()]
    ratio = median(old.error * (new.widening or 1) / new.error for _, old, new in pairs)
    value = sum(at * old.value for at, old, _ in pairs)
    return replace(level, value=value, error=level.error * max(ratio, 1))


def variance_of_move(old: Estimate, new: Estimate, overlap: Overlap) -> tuple[float, float]:
    """The variance of the difference between two estimates, and its degrees of freedom."""
    apart = old.error**2 + new.error**2
    if not overlap.shared:
        noise = sum(fit.error**4 / fit.df for fit in (old, new) if fit.df)
        return apart, apart**2 / noise if noise else math.inf
    unshared = 1 - overlap.shared / math.sqrt(overlap.before * overlap.now)
    smaller, larger = (old, new) if overlap.before <= overlap.now else (new, old)
    if overlap.shared < min(overlap.before, overlap.now) or new.part == "step":
        unshared *= _END_LEVERAGE  # as have a spline's, whose knots move as well
    variance = (old.error - new.error) ** 2 + 2 * unshared * old.error * new.error
    # Hausman's (1978) variance is the larger where the added rows tell unusually much.
    variance = max(variance, smaller.error**2 - larger.error**2)
    return min(variance, apart), min(old.df or math.inf, new.df or math.inf)
