"""The path from a flagged model to a better one: take the change that gains most, and go on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from reportgen.analysis.comparison.transformations import origin_of
from reportgen.analysis.remedies.budget import Budget
from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.fits import CandidateFits, FullFit, Ranking
from reportgen.analysis.remedies.moves import CurrentModel, Move, moves_for
from reportgen.analysis.remedies.moves.move import logging_offset, replacing
from reportgen.core.parallel import Workers
from reportgen.core.results.suggestions import ChangingEffect
from reportgen.engine.model.exposures import has_single_events, looks_unlogged
from reportgen.engine.model.update import Keys
from reportgen.inputs.formula import quote_name

# A change that answers a flag needs only the usual gain in AIC. Any other is the best of a score
# of guesses, and must gain what one of them would by chance in about one search of thirty.
_NOTABLE_GAIN, _CLEAR_GAIN = 2.0, 8.0
# A flag that outlasts a remedy is worth any gain, but only from a change that is aimed at it.
_DIRECT_ANSWERS = 2
# With many rows everything gains, so a guess must also gain this much a row.
_GAIN_PER_ROW = 0.001
# Beyond AIC's own 2, so that a flexible change does not win by imitating the right, plain one.
_RANKING_PENALTY = 2.0
_MOST_STEPS, _MOST_FURTHER_STEPS = 4, 2
# After the first step, a remedy may not grow so slow that its check takes more budgets.
_MOST_BUDGETS = 3
# Of those whose quick fits gain, how many may fail their full fit before a run ends.
_MOST_ATTEMPTS = 2
_MOST_ON_ALL_ROWS = 5
_SECONDS_PER_ROW = 2.5e-5


class Step(NamedTuple):
    move: Move
    fit: FullFit


class CandidateMove(NamedTuple):
    """What a quick fit showed of a move: its `gain`, and the parameters that it has `added`."""

    move: Move
    gain: float
    added: int

    @property
    def merit(self) -> float:
        """Rounded, so that two forms of one model are taken in the order that they were offered."""
        return round(self.gain - _RANKING_PENALTY * self.added, 1)


def offsets_logged(fits: CandidateFits) -> list[Step]:
    """An exposure without its logarithm distorts the whole fit, and so every finding. It is
    therefore settled first, by full fits, and competes with no other move."""
    model, current, steps = fits.start.model, fits.first, []
    for offset in model.designs["m"].offsets:
        move = logging_offset(offset.expression)
        fit = fits.after(move, current) if looks_unlogged(model, offset) else None
        # Person-time that an event ends fits best with no weight at all, so a gain says nothing.
        needed = -math.inf if has_single_events(model) else _NOTABLE_GAIN
        if fit and current.criterion - fit.criterion > needed:
            steps.append(Step(move, current := fit))
    return steps


def stratified(fits: CandidateFits, findings: Findings) -> list[Step]:
    """A baseline for each level of a factor whose hazards are not proportional. The factor then has
    no ratio, so the config must show that it is not asked about. Likelihoods with other strata do
    not compare, so this too competes with no other move."""
    model, current, steps = fits.start.model, fits.first, []
    if not (fits.study.config.focus and model.family.spec.baseline):
        return []
    for change in (each for each in findings.of_flags(ChangingEffect) if each.can_be_strata):
        term = next(t for t in model.designs["m"].terms if t.variables == change.columns)
        new = f"strata({quote_name(change.columns[0])})"
        move = replacing("strata", term.name, new, "proportional_hazards")
        if fit := fits.after(move, current):
            steps.append(Step(move, current := fit))
    return steps


@dataclass
class StepwiseSearch:
    """`tried` has every move that could be fitted, in order."""

    fits: CandidateFits
    budget: Budget
    workers: Workers
    tried: dict[Move, None] = field(default_factory=dict)

    def extended(self, path: Sequence[Step], findings: Findings) -> list[Step]:
        """Step on from the end of `path`, whose checks gave `findings`, while a step gains."""
        study, flagged = self.fits.study, set(findings.faults.values())
        if "dropout" in flagged:  # which may account for all the others
            flagged = set()
        steps, futile = list(path), set[Move]()
        for _ in range(_MOST_FURTHER_STEPS if path else _MOST_STEPS):
            current = steps[-1].fit if steps else self.fits.first
            origin = origin_of(study, current.fitted.model)
            model = CurrentModel(study.config, current.fitted, origin, self.fits.dataset)
            offered = dict.fromkeys(moves_for(model, findings))
            candidates = self._candidates(current, [move for move in offered if move not in futile])
            self.tried |= dict.fromkeys(candidate.move for candidate in candidates)
            # A change that gains nothing now seldom does once another fault is mended.
            futile |= {candidate.move for candidate in candidates if candidate.gain < _NOTABLE_GAIN}
            # A change that leaves an effect without an answer is the last resort.
            sound = [candidate for candidate in candidates if not candidate.move.extrapolates]
            step = self._best(current, sound, flagged, bool(path))
            if step and (curves := _curves_before(step.move, sound, steps)):
                step = self._best(current, curves, flagged, bool(path)) or step
            if step is None and (path or not steps):
                others = [candidate for candidate in candidates if candidate.move.extrapolates]
                step = self._best(current, others, flagged, bool(path))
            if step is None and not steps and self.fits.is_sampled:
                step = self._best_on_all_rows(candidates, flagged)
            if step is None:
                break
            steps.append(step)
            futile.add(step.move)
            # One gross fault trips many checks. Those that outlast a remedy are apt to be several.
            flagged = flagged - {*step.move.answers} if path else set()
        return self._pruned(steps) if len(steps) > len(path) else steps

    def _candidates(self, current: FullFit, moves: Sequence[Move]) -> list[CandidateMove]:
        changed = [current.keys, *(move.applied_to(current.keys) for move in moves)]
        rows = len(self.fits.sample.frame) + 500 * bool(current.fitted.structure.random)
        seconds = _SECONDS_PER_ROW * rows * len(changed)
        shared = self.fits, current
        before, *others = self.workers.map(_ranking, shared, changed, seconds=seconds, local=True)
        return [
            CandidateMove(
                move, before.criterion - after.criterion, after.parameters - before.parameters
            )
            for move, after in zip(moves, others, strict=True)
            if before and after
            if current is self.fits.first or self.budget.share(after.work) <= _MOST_BUDGETS
        ]

    def _best(
        self,
        current: FullFit,
        candidates: Sequence[CandidateMove],
        flagged: set[str],
        lasting: bool,
    ) -> Step | None:
        """`lasting` says that the flags are a remedy's own."""

        def needed(move: Move, rows: int) -> float:
            if flagged.intersection(move.answers[:_DIRECT_ANSWERS] if lasting else move.answers):
                return 0.0 if lasting else _NOTABLE_GAIN
            return max(_CLEAR_GAIN, _GAIN_PER_ROW * rows)

        sampled_rows, rows = len(self.fits.sample.frame), current.fitted.structure.rows
        enough = [
            candidate
            for candidate in candidates
            if candidate.gain > needed(candidate.move, sampled_rows)
        ]
        for move, *_ in sorted(enough, key=lambda candidate: -candidate.merit)[:_MOST_ATTEMPTS]:
            fit = self.fits.after(move, current)
            if fit and current.criterion - fit.criterion > needed(move, rows):
                return Step(move, fit)
        return None

    def _best_on_all_rows(
        self, candidates: Sequence[CandidateMove], flagged: set[str]
    ) -> Step | None:
        """All the rows can flag a fault that is too slight for a sample to show."""

        def directness(candidate: CandidateMove) -> tuple[int, float]:
            checks = candidate.move.answers
            return min(map(checks.index, flagged & {*checks})), -candidate.merit

        answers = sorted((c for c in candidates if flagged & {*c.move.answers}), key=directness)
        if not (moves := [candidate.move for candidate in answers[:_MOST_ON_ALL_ROWS]]):
            return None
        search = replace(self, fits=replace(self.fits, all_rows=True))
        first = search.fits.first
        return search._best(first, search._candidates(first, moves), flagged, lasting=False)

    def _pruned(self, steps: list[Step]) -> list[Step]:
        """Without the steps that later ones made needless, as a curve can a wider family."""
        last = steps[-1].fit
        whole = self.fits.ranking(last.keys, last) if len(steps) > 1 else None
        for index in reversed(range(len(steps) - 1)):
            if steps[index].move.kind in ("logged_offset", "strata"):  # neither is a guess
                continue
            moves = [step.move for step in (*steps[:index], *steps[index + 1 :])]
            keys = list(self._keys_along(moves))
            without = self.fits.ranking(keys[-1], last) if len(keys) == len(moves) else None
            if not (whole and without) or without.criterion - whole.criterion > _NOTABLE_GAIN:
                continue
            along = zip(moves, map(self.fits.fitted, keys), strict=True)
            shorter = [Step(move, fit) for move, fit in along if fit]
            if len(shorter) == len(moves):
                return self._pruned(shorter)
        return steps

    def _keys_along(self, moves: Sequence[Move]) -> Iterator[Keys]:
        """They stop at a move that needs an earlier one which is gone."""
        keys = self.fits.first.keys
        for move in moves:
            if not (changed := move.applied_to(keys)):
                return
            yield (keys := changed)


def _curves_before(
    move: Move, candidates: Sequence[CandidateMove], steps: Sequence[Step]
) -> list[CandidateMove]:
    """A random intercept on a predictor's own values takes up any wrong curve in it as if that were
    chance, and so passes the checks with the wrong effect. So a curve in it comes first."""

    def bends(other: Move) -> bool:
        return other.kind in ("curve", "larger_basis") and {*other.columns} == {*move.columns}

    if move.kind != "random_intercept" or any(bends(step.move) for step in steps):
        return []
    return [candidate for candidate in candidates if bends(candidate.move)]


def _ranking(shared: tuple[CandidateFits, FullFit], keys: Keys | None) -> Ranking | None:
    fits, near = shared
    return fits.ranking(keys, near) if keys else None
