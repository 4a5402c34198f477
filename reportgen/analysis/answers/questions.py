"""Each question with the model that answers it, and its conclusion as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from reportgen.analysis.answers.answering import Answering
from reportgen.analysis.answers.choice import Choice, choose_questions
from reportgen.analysis.answers.event_words import censored_response, event_times
from reportgen.analysis.answers.measures import (
    CONDITIONAL_ODDS,
    Measure,
    is_on_link,
    outcome_in,
    usual_measure,
)
from reportgen.analysis.answers.planner import Planner
from reportgen.analysis.answers.plans import Plan, named
from reportgen.analysis.answers.quantities import Measured, contrasts_of, measured
from reportgen.analysis.answers.solving import Solution
from reportgen.analysis.answers.turns import turn_note
from reportgen.analysis.conclusions.judgement import Judgement, averaged_over
from reportgen.analysis.conclusions.rule import Vote, judge_whole
from reportgen.analysis.conclusions.wholes import joint_test
from reportgen.core.results import Conclusion, Note, RobustUnits, Tally
from reportgen.core.results.answers import Answer, Named, Question
from reportgen.core.results.effects import WholeTest
from reportgen.engine.model import Model
from reportgen.inference.changes import has_rates, is_curved, partners
from reportgen.inference.effects import MOST_EFFECTS
from reportgen.inference.estimates import Estimates
from reportgen.inference.joint_tests import with_baselines
from reportgen.inference.new_rows import RELATIVE, OverTime
from reportgen.inference.profiled_effects import profile_test
from reportgen.inference.steps import is_straight
from reportgen.inference.turns import turn_of
from reportgen.inputs.config import Config, QuestionSpec
from reportgen.inputs.config.fields import SpecError

_INDEPENDENT = 1e-4  # what the other gradients must leave of one, as a share of its length
_STRONGEST_FIRST: tuple[Conclusion, ...] = "holds", "fragile", "none"

Answered = tuple[Question, Sequence[Answer]]


@dataclass(frozen=True)
class Respondent:
    """One fitted model, with its conclusions on its terms."""

    judgement: Judgement
    tallies: Sequence[Tally]
    planner: Planner
    doubted: bool = False

    @classmethod
    def of(
        cls,
        judgement: Judgement,
        tallies: Sequence[Tally],
        doubted: bool = False,
        over_time: Mapping[str, Note] | None = None,
    ) -> "Respondent":
        planner = Planner(judgement.model, judgement.config, over_time or {})
        return cls(judgement, tallies, planner, doubted)

    def stated(self, name: str, spec: QuestionSpec) -> Answered:
        """Raises SpecError if this model cannot answer."""
        plan = self._through_its_turn(self.planner.plan(name, spec), stated=True)
        if self.judgement.estimates.conditional:
            plan = _in_odds(plan)
        return self._answered(
            Answering(self.judgement, plan, doubted=self.doubted), self._tally_for(plan)
        )

    def chosen(self) -> Iterator[Answered]:
        config = self.judgement.config
        for choice in choose_questions(self.judgement.model, config, self.tallies):
            if choice.spec in config.questions.values():
                continue
            name = choice.name + "_effect" * (choice.name in config.questions)
            if plan := self._plan_of(choice):
                answering = Answering(
                    self.judgement, replace(plan, name=name), stated=False, doubted=self.doubted
                )
                question, answers = self._answered(answering, choice.tally)
                yield replace(question, leads=choice.leads, detail_of=choice.detail_of), answers
            elif choice.tally in self.tallies and choice.tally:
                yield replace(self._of_term(name, choice.tally), leads=choice.leads), ()

    def _plan_of(self, choice: Choice) -> Plan | None:
        with suppress(SpecError):
            plan = choice.spec and self.planner.plan(
                choice.name, choice.spec, stated=False, as_detail=choice.detail_of is not None
            )
            if plan and len(plan.comparisons) <= MOST_EFFECTS:
                plan = self._through_its_turn(plan, stated=False)
                conditional = choice.conditional or self.judgement.estimates.conditional
                return _in_odds(plan) if conditional else plan
        return None

    def _through_its_turn(self, plan: Plan, *, stated: bool) -> Plan:
        """Steps between fixed quantiles can jump over a peak, and so show nothing."""
        is_one_curve = plan.kind == "curve" and not (plan.spec.within or plan.spec.across)
        if is_one_curve and (turn := turn_of(self.judgement.estimates, plan.changes[0])):
            return self.planner.plan(plan.name, plan.spec, stated=stated, knots=turn.knots)
        return plan

    def _tally_for(self, plan: Plan) -> Tally | None:
        """The conclusion on a term, if the question asks just what that term's test does."""
        spec = plan.spec
        if spec.solve or spec.at or spec.within or spec.from_ or plan.kind == "contrast":
            return None
        if spec.across and not is_on_link(plan.measures[0], self.judgement.model):
            return None
        columns = {column for _, column in spec.columns}
        return next((tally for tally in self.tallies if {*tally.columns} == columns), None)

    def _unclear_term(self, spec: QuestionSpec, answers: Sequence[Answer]) -> Tally | None:
        """That comparisons have no estimate is no sign of a difference. If none of the rest shows
        one, the tests of the terms decide. This is the lowest term, where all are unclear."""
        if any(each.conclusion != "none" and each.estimate is not None for each in answers):
            return None
        needed = {spec.column, spec.across} - {None}
        terms = [tally for tally in self.tallies if needed <= {*tally.columns}]
        if spec.solve or not all(tally.test and tally.conclusion == "none" for tally in terms):
            return None
        return min(terms, key=lambda tally: len(tally.columns), default=None)

    def _of_term(self, name: str, tally: Tally) -> Question:
        model, config = self.judgement.model, self.judgement.config
        return Question(
            name,
            model.name,
            "term",
            Named(":".join(tally.columns), tally.label),
            _response(self.judgement),
            outcome_in(self.judgement.estimates, config),
            tally.conclusion,
            tally.reason or Note("as_coefficients"),
            test=tally.test,
            leads_with_robust=self.judgement.estimates.leads_with_robust,
            event_times=event_times(model, config),
        )

    def _in_doubt_of_shape(
        self, plan: Plan, answers: list[Answer], turn: Note | None
    ) -> list[Answer]:
        """One size for every step does not hold where the association has another shape, even if
        the steps along that curve average the same."""
        step, columns = plan.comparisons[0].step, (plan.spec.column,)
        if step is None or step.kind == "between" or plan.spec.across:
            return answers
        reasons = [t.reason for t in self.tallies if tuple(t.columns) == columns and t.reason]
        if turn and not is_curved(self.judgement.model, plan.spec.column):
            name, mended = turn.values["model"], turn.values["mended"]
            reasons.append(
                Note("other_shape", {"models": [] if mended else [name], "mended": mended})
            )
        doubt = next((reason for reason in reasons if reason.code == "other_shape"), None)
        return [
            replace(each, conclusion="fragile", reason=doubt)
            if doubt and each.conclusion == "holds"
            else each
            for each in answers
        ]

    def _is_owed_to_the_scale(self, answering: Answering, answers: Sequence[Answer]) -> bool:
        """Groups that share one odds ratio still differ in their risk differences, if their risks
        differ. So a clear answer off the link's scale needs no interaction in the model."""
        plan, columns = answering.plan, {answering.plan.spec.column, answering.plan.spec.across}
        off_link = {
            each.name for each in plan.measures if not is_on_link(each, self.judgement.model)
        }
        terms = [tally for tally in self.tallies if columns <= {*tally.columns}]
        is_shown = any(each.scale in off_link and each.conclusion != "none" for each in answers)
        return is_shown and bool(terms) and all(tally.conclusion == "none" for tally in terms)

    def _answered(self, answering: Answering, tally: Tally | None) -> Answered:
        plan, model, config = answering.plan, answering.model, self.judgement.config
        spec, turn = plan.spec, turn_note(answering)
        answers = self._in_doubt_of_shape(plan, answering.answers(), turn)
        first = plan.measures[0].predicted
        is_beyond_the_term = isinstance(first, OverTime) and first.apart
        if is_beyond_the_term or (plan.kind == "levels" and self.planner.lone_levels(spec.column)):
            tally = None  # the term's test asks something else
        conclusion, reason, test = _as_a_whole(answering, answers, tally)
        if reason.code == "unbounded" and (unclear := self._unclear_term(spec, answers)):
            conclusion, reason, test = "none", Note("unclear"), unclear.test
            answers = [replace(answer, conclusion="none") for answer in answers]
        notes = [*plan.notes, *answering.extrapolation, *[Note("cramped")] * answering.is_cramped]
        notes += filter(None, [turn])
        notes += [Note("only_on_this_scale")] * self._is_owed_to_the_scale(answering, answers)
        if any(isinstance(s, Solution) and s.count > 1 for s in answering.solutions.values()):
            notes.append(Note("several_solutions"))
        units, units_found = _units(answering)
        question = Question(
            plan.name,
            model.name,
            plan.kind,
            named(config, spec.column),
            _response(self.judgement),
            outcome_in(self.judgement.estimates, config),
            conclusion,
            reason,
            stated=answering.stated,
            scales=list(dict.fromkeys(answer.scale for answer in answers)),
            conditional=first in RELATIVE,
            within=named(config, spec.within) if spec.within else None,
            across=named(config, spec.across) if spec.across else None,
            held=plan.held,
            averaged_over=[
                named(config, column) for column in averaged_over(model, plan.changes[0])
            ],
            varies=_varies(answering),
            exposure=[named(config, column) for column in _exposure_columns(model)],
            target=spec.response,
            adjust=spec.adjust,
            test=test,
            leads_with_robust=answering.leads_with_robust,
            units=units,
            units_found=units_found,
            notes=notes,
            event_times=event_times(model, config, plan),
        )
        return question, answers


def unanswered(config: Config, name: str, model: str, why: str) -> Answered:
    predictor, reason = (
        named(config, config.questions[name].column),
        Note("unanswered", {"why": why}),
    )
    return Question(
        name, model, "unanswered", predictor, Named("", ""), "mean", "none", reason, stated=True
    ), ()


def _in_odds(plan: Plan) -> Plan:
    """With conditional odds ratios alone. A margin on another scale says nothing of those."""
    spec, notes = (
        plan.spec,
        [*plan.notes, *[Note("only_odds")] * bool({*plan.spec.scale} - {"odds_ratio"})],
    )
    if plan.measures[0].name != "odds_ratio":
        spec = spec.model_copy(update={"margin": None, "better": None})
    return replace(plan, spec=spec, measures=[CONDITIONAL_ODDS], notes=notes)


def _response(judgement: Judgement) -> Named:
    """For a logged response, the column itself, since the averages are of that."""
    if (response := judgement.model.response).censoring:
        return censored_response(judgement.model, judgement.config)
    is_logged = usual_measure(judgement.model).base is not None
    return named(judgement.config, response.variables[0] if is_logged else response.name)


def _varies(answering: Answering) -> bool:
    model, plan = answering.model, answering.plan
    if (step := plan.comparisons[0].step) is None or step.kind == "between":
        return False
    on_link = is_on_link(_overall_measure(answering), model)
    return not (on_link and is_straight(model, plan.spec.column, step))


def _exposure_columns(model: Model) -> Sequence[str]:
    offsets = model.designs["m"].offsets if has_rates(model) else ()
    return model.ties.free(column for offset in offsets for column in offset.variables)


def _overall_measure(answering: Answering) -> Measure:
    """An ordinal response moves as a whole by its common odds ratio, or its average rank."""
    if answering.model.response.categories and CONDITIONAL_ODDS in answering.plan.measures:
        return CONDITIONAL_ODDS
    by_rank = answering.model.response.categories or answering.plan.kind == "solve"
    return usual_measure(answering.model) if by_rank else answering.plan.measures[0]


def _as_a_whole(
    answering: Answering, answers: Sequence[Answer], tally: Tally | None
) -> tuple[Conclusion, Note, WholeTest | None]:
    """Several answers are judged by a joint test, which no reference level can change. One answer
    that is all of its term speaks for itself."""
    plan, model = answering.plan, answering.model
    measure, items = _overall_measure(answering), [(each, None) for each in plan.comparisons]
    scale = "value" if plan.kind == "solve" else measure.name
    answers = [each for each in answers if each.scale == scale and not each.category]
    is_all = len(answers) == 1 and answers[0].estimate is not None
    if tally and tally.reason and not (is_all and tally.test and tally.test.df == 1):
        return tally.conclusion, tally.reason, tally.test
    answers = answers or list(answering.on(measure, items))
    assumed_alike = plan.spec.within and plan.spec.within not in partners(model, plan.spec.column)
    is_one_curve = plan.kind == "curve" and not plan.spec.across
    if len(answers) > 1 and not (plan.kind == "solve" or assumed_alike or is_one_curve):
        family = answering.family(answering.estimates, measure, items)
        if test := _tested(answering.estimates, family):
            votes = list(_votes(answering, measure, family))
            unbounded = any(answer.reason.code == "unbounded" for answer in answers)
            unmended = any(map(answering.judgement.is_unmended, plan.changes))
            return *judge_whole(test, votes, unbounded=unbounded, unmended=unmended), test
    ranks = ("fragile", "holds", "none") if plan.kind == "solve" else _STRONGEST_FIRST
    first = min(answers, key=lambda answer: ranks.index(answer.conclusion))
    has_its_test = tally and (is_one_curve or tally.reason)
    return first.conclusion, first.reason, tally.test if tally and has_its_test else None


def _tested(estimates: Estimates, family: Sequence[Measured | None]) -> WholeTest | None:
    """Of as many of them as are independent, which all the pairs of some levels are not."""
    known = [each.quantity for each in family if each]
    if known and all(quantity.linearised.baseline for quantity in known):
        values = np.array([quantity.estimate for quantity in known])
        test = with_baselines(estimates.intervals, values, [each.linearised for each in known])
        return replace(test, of_averages=True, of_part=len(known) < len(family))
    if not known or not all(each.has_gradient for each in family if each):
        return None
    gradients = np.array([quantity.gradient for quantity in known])
    units = gradients / np.linalg.norm(gradients, axis=1, keepdims=True)
    triangle, order = linalg.qr(units.T, mode="r", pivoting=True)
    kept = np.sort(order[: np.count_nonzero(np.abs(np.diag(triangle)) > _INDEPENDENT)])
    values = np.array([quantity.estimate for quantity in known])
    test = joint_test(estimates, values[kept], gradients[kept])
    functions = [each.function for each in family if each and each.function]
    if len(functions) == len(known):
        errors = estimates.intervals.wald_errors(gradients[kept])
        test = profile_test(estimates.fitted, [functions[k] for k in kept], errors, test)
    return replace(test, of_averages=True, of_part=len(known) < len(family))


def _votes(
    answering: Answering, measure: Measure, family: Sequence[Measured | None]
) -> Iterator[Vote]:
    items = [(comparison, None) for comparison in answering.plan.comparisons]
    for theirs in answering.alternatives(measure, items):
        other = theirs.alternative
        if other.has_say and (test := _tested(other.estimates, theirs.family)) and not test.of_part:
            pairs = zip(family, theirs.family, strict=True)
            agreement = sum(a.quantity.estimate * b.quantity.estimate for a, b in pairs if a and b)
            sign = -1 if theirs.alike and agreement < 0 else 1
            yield Vote(other.name, sign * other.finds_clear(test), other.mended)


def _units(answering: Answering) -> tuple[RobustUnits | None, bool]:
    """Those of its first answer that has an estimate, and whether the model lacks them."""
    estimates, comparisons = answering.estimates, answering.plan.comparisons
    measure, robust = _overall_measure(answering), estimates.intervals.jackknife
    contrasts = contrasts_of(estimates, comparisons, measure.predicted)
    settled = [each for each in comparisons if all(map(contrasts.get, each.changes))]
    if robust is None or not settled or not (first := measured(estimates, settled[:1], measure)[0]):
        return None, False
    linearised = first.quantity.linearised
    clustering = robust.for_quantity(linearised).leading(linearised)
    units = clustering.units
    described = RobustUnits(units.kind, units.name, units.count, len(clustering.shifts))
    return described, clustering not in robust.modelled.clusterings
