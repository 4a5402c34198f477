"""The rule that gives one effect its conclusion, with the reason.

holds    agree {mended}: both intervals and all the alternative models show one sign. Over units
         that the model lacks, the robust interval can be clear `alone`.
none     unclear: none of them shows an effect.
fragile  rests_on_one {kind, grouping, level}: without that unit there is no estimate.
         carried {kind, grouping, level, without}: one unit makes most of the robust variance.
         missing_units {kind, grouping, count}: it is not clear over units that the model lacks.
         few_units {kind, grouping, count}, few_carry {kind, grouping, df} and robust_wider {ratio}:
         only the model's interval is clear. The last also has {kind, grouping, level} where one
         unit holds the effect back, and so makes most of the robust variance.
         smoothing: it is clear only if the penalty of a smooth beside it is right.
         robust_only: only the robust interval is clear.
         rivals_differ {unclear, opposite, mended} and rivals_only {models, mended}.
         overturned {model, gain, estimate, lower, upper}: a flagged model that fits far better
         erases or reverses it.
         other_shape {models, mended}: these show the association, but along another curve.
         biased {bias}: the refits' own error is enough to account for it.
         unmended: the mean is flagged, and with what the flag points to it has no one size.
         separated_units {kind, grouping, count}: its likelihood bound fails over those units.
         unbounded {partly}: it has no finite estimate, and no bound was found.
         robust_test, and no_robust_test: a joint test is clear under the model alone.
         robust_test_of_part: so too, where the robust test leaves out what rests on one unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.core.results import Conclusion, Interval, Note
from reportgen.core.results.effects import JointTest, WholeTest
from reportgen.inference.estimates import Estimates, Quantity
from reportgen.inference.jackknife import LeaveOneOut
from reportgen.inference.units import FEW_UNITS

# One unit carries an effect if it makes this share of the jackknife's variance, and leaving it
# out takes away this share of the estimate.
_SHARE_OF_VARIANCE, _SHARE_OF_ESTIMATE = 0.5, 0.2
_FEW_DF = 4
_LEVEL = 0.05

UNBOUNDED: tuple[Conclusion, Note] = "fragile", Note("unbounded")


@dataclass(frozen=True)
class Vote:
    """The same effect in a passing model, or in this one with its mean `mended`. `sign` is zero
    where it is not clear there. With `other_shape`, that model bends the predictor's effect, and
    its curve is clear as a whole. A flagged model votes only to give its `objection`."""

    model: str
    sign: int
    mended: bool = False
    other_shape: bool = False
    objection: Note | None = None


def sign_of(interval: Interval | None) -> int:
    return 0 if interval is None else int(interval.lower > 0) - int(interval.upper < 0)


def judge(
    estimates: Estimates,
    quantity: Quantity,
    votes: Sequence[Vote],
    bias: float = 0.0,
    unmended: bool = False,
) -> tuple[Conclusion, Note]:
    """`bias` is the refits' error in the quantity. `unmended` says that the mean is flagged, and
    no alternative model mends it. A `without` is on the quantity's scale."""
    interval = quantity.to_confirm
    sign, robust = sign_of(interval), sign_of(quantity.robust)
    if not sign:
        return _if_unclear(bool(robust), votes)
    if not robust:
        return "fragile", quantity.doubt or _why_not_robust(estimates, quantity)
    biased = interval.lower <= bias <= interval.upper or bias * sign > abs(quantity.estimate)
    if biased and all(vote.sign == sign for vote in votes):
        return "fragile", Note("biased", {"bias": bias / quantity.model.std_error})
    return _if_clear(sign, votes, unmended, alone=not sign_of(quantity.model))


def is_clear(test: JointTest | None) -> bool:
    return test is not None and test.p_value < _LEVEL


def judge_whole(
    test: WholeTest | None, votes: Sequence[Vote], *, unbounded: bool, unmended: bool
) -> tuple[Conclusion, Note]:
    """The same rule for a joint test, which leaves out any part that is `unbounded`. A vote's
    sign is 1 where it is clear and runs the same clustering."""
    if test is None:
        return UNBOUNDED
    if unbounded and not (is_clear(test.to_confirm) and is_clear(test.robust)):
        return "fragile", Note("unbounded", {"partly": True})
    if not is_clear(test.to_confirm):
        return _if_unclear(is_clear(test.robust), votes)
    if not is_clear(test.robust):
        if test.robust_df:
            return "fragile", Note("robust_test_of_part")
        return "fragile", Note("robust_test" if test.robust else "no_robust_test")
    return _if_clear(1, votes, unmended, alone=not is_clear(test.model))


def _if_unclear(robust: bool, votes: Sequence[Vote]) -> tuple[Conclusion, Note]:
    if clear := [vote for vote in votes if vote.sign or vote.other_shape]:
        return "fragile", Note("rivals_only", _named("models", clear))
    return ("fragile", Note("robust_only")) if robust else ("none", Note("unclear"))


def _if_clear(
    sign: int, votes: Sequence[Vote], unmended: bool, *, alone: bool
) -> tuple[Conclusion, Note]:
    if objection := next((vote.objection for vote in votes if vote.objection), None):
        return "fragile", objection
    if others := [vote for vote in votes if vote.sign != sign]:
        if all(vote.other_shape for vote in others):
            return "fragile", Note("other_shape", _named("models", others))
        opposite = [vote.model for vote in others if vote.sign and not vote.mended]
        unclear = _named("unclear", [vote for vote in others if not vote.sign or vote.mended])
        return "fragile", Note("rivals_differ", unclear | {"opposite": opposite})
    if unmended:
        return "fragile", Note("unmended")
    mended = any(vote.mended for vote in votes)
    return "holds", Note("agree", {"mended": mended} | ({"alone": True} if alone else {}))


def _named(key: str, votes: Sequence[Vote]) -> dict[str, Any]:
    models = [vote.model for vote in votes if not vote.mended]
    return {key: models, "mended": len(models) < len(votes)}


def _why_not_robust(estimates: Estimates, quantity: Quantity) -> Note:
    robust, linearised = estimates.intervals.jackknife, quantity.linearised
    assert robust is not None
    clustering = robust.for_quantity(linearised).leading(linearised)
    if quantity.robust is None:
        return Note("rests_on_one", _unit(estimates, clustering, clustering.essential(linearised)))
    if estimates.intervals.clear_but_for_smoothing(quantity.estimate, linearised):
        return Note("smoothing")
    if clustering.trials:
        return Note("robust_wider", {"ratio": quantity.robust.width / quantity.model.width})
    units, count = _unit(estimates, clustering, None), clustering.units.level_count
    if clustering not in robust.modelled.clusterings:
        return Note("missing_units", units | {"count": count})
    if count < FEW_UNITS:
        return Note("few_units", units | {"count": count})
    if (df := quantity.robust.df or np.inf) < min(_FEW_DF, (count - 1) / 2):
        return Note("few_carry", units | {"df": df})
    shifts = clustering.changes(linearised)
    worst = int(np.argmax(np.abs(shifts).astype(np.float32)))
    dominant = shifts[worst] ** 2 > _SHARE_OF_VARIANCE * (shifts @ shifts)
    share = -shifts[worst] / quantity.estimate
    wider = {"ratio": quantity.robust.width / quantity.model.width}
    if not dominant or clustering.in_sets or abs(share) <= _SHARE_OF_ESTIMATE:
        return Note("robust_wider", wider)
    unit = _unit(estimates, clustering, worst)
    if share < 0:
        return Note("robust_wider", wider | unit)
    return Note("carried", unit | {"without": quantity.estimate + float(shifts[worst])})


def _unit(estimates: Estimates, clustering: LeaveOneOut, unit: int | None) -> dict[str, Any]:
    units, level = clustering.units, None
    if unit is not None and not clustering.in_sets:
        rows = estimates.fitted.model.source_rows
        level = units.labels[unit] if units.labels else f"row {rows[units.codes == unit][0]}"
    return {"kind": units.kind, "grouping": units.name, "level": level}
