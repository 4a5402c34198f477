"""One conclusion for each predictor or term of interest, as page one states it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.analysis.conclusions.alternatives import Alternative, direction
from reportgen.analysis.conclusions.rule import Vote, is_clear, judge_whole
from reportgen.analysis.conclusions.wholes import whole_of
from reportgen.core.results import Coefficient, Conclusion, Effect, Note, Tally
from reportgen.engine.model import Model
from reportgen.inference.changes import Change, apart_from, is_curved, only_modifies, partners
from reportgen.inference.coefficients import PART_NAMES
from reportgen.inference.effects import Contrast
from reportgen.inference.estimates import Estimates
from reportgen.inference.hypotheses import Hypotheses
from reportgen.inputs.config import Config
from reportgen.inputs.formula import Term
from reportgen.inputs.formula.labels import variable_label

_STRONGEST_FIRST: tuple[Conclusion, ...] = "holds", "fragile", "none"
_PARTS = {name: part for part, name in PART_NAMES.items()}


def is_of_interest(columns: Sequence[str], config: Config) -> bool:
    return bool(columns) and (not config.focus or not set(columns).isdisjoint(config.focus))


def term_of(model: Model, coefficient: Coefficient) -> Term | None:
    design = model.designs.get(_PARTS.get(coefficient.part, ""))
    if design is None or coefficient.term not in design.names:
        return None
    column = design.names.index(coefficient.term)
    return next((term for term in design.terms if column in term.columns), None)


@dataclass(frozen=True)
class Tallies:
    """`changes` are those whose effects were worked out, and `voters` may overrule a conclusion."""

    config: Config
    estimates: Estimates
    changes: Sequence[Change]
    voters: Sequence[Alternative]
    unmended: bool

    @property
    def _model(self) -> Model:
        return self.estimates.fitted.model

    def standing_alone(
        self,
        coefficients: Sequence[Coefficient],
        shown: Mapping[Change, Effect],
        missing: Sequence[Change],
    ) -> list[Coefficient]:
        """The coefficients, with those marked for which no average effect speaks."""
        averaged = {change.column for change in shown}
        carriers = (self.estimates.carrier(c) for c in missing if c.column in averaged)
        uncovered = {carrier.term for carrier in carriers if carrier}
        return [
            replace(each, stands_alone=self._stands_alone(each, averaged, uncovered))
            for each in coefficients
        ]

    def _stands_alone(
        self, coefficient: Coefficient, averaged: set[str], uncovered: set[str]
    ) -> bool:
        term, columns = term_of(self._model, coefficient), coefficient.columns
        if coefficient.part not in ("mean", "zero") or term is None or coefficient.nuisance:
            return False
        if not {*columns, *term.variables}.isdisjoint(self._model.ties.held):
            return False
        nested, terms = self._model.ties.nested, self._model.ties.terms
        inner = [column for column in columns if column in nested]
        # With no term for the outer factor, the inner one's test would take in the outer's effect.
        if (
            any(all(t.variables != (outer,) for t in terms) for c in inner for outer in nested[c])
            and len(columns) == 1
        ):
            return False
        named = inner or [*columns, *term.variables]
        if not is_of_interest(named, self.config):
            return False
        if len(columns) > 1 or not is_of_interest(columns, self.config):
            return True
        if columns[0] in averaged:
            return coefficient.part == "mean" and coefficient.term in uncovered
        # Under an interaction, it is the effect where the other columns happen to be zero.
        references = self._model.ties.reference_dummies
        return not (partners(self._model, columns[0]) or columns[0] in references)

    def of(
        self, shown: Mapping[Change, Effect], coefficients: Sequence[Coefficient]
    ) -> Iterator[Tally]:
        members: dict[frozenset[str], list[Effect | Coefficient]] = defaultdict(list)
        for effect in shown.values():
            members[frozenset([effect.column])].append(effect)
        for coefficient in (each for each in coefficients if each.stands_alone):
            members[frozenset(coefficient.columns)].append(coefficient)
        tallies = [tally for each in members.values() if (tally := self._tally(each))]
        # Within a larger interaction that may be real, an interaction has no one size.
        larger = [{*each.columns} for each in tallies if each.conclusion != "none"]
        return (
            t for t in tallies if len(t.columns) == 1 or not any({*t.columns} < c for c in larger)
        )

    def _tally(self, members: Sequence[Effect | Coefficient]) -> Tally | None:
        tally = self._counted(members)
        if self._needs_joint_test(tally, members):
            return _unless_overturned(self._judged(tally), members)
        # A number that steps within each level has one association, though some levels are small.
        by_level = len(members) > 1 and apart_from(self._model, tally.columns[0])
        if by_level and tally.fragile and tally.partial == "interaction":
            whole = self._judged(tally)
            if whole and whole.conclusion == "holds":
                return whole
        tally = self._with_curve_test(tally, members) if tally.partial == "curve" else tally
        doubts = [each.reason for each in members if each.conclusion == "fragile" and each.reason]
        if doubts and all(doubt.code == "other_shape" for doubt in doubts):
            return replace(tally, conclusion="holds", reason=Note("other_shape", doubts[0].values))
        return tally

    def _counted(self, members: Sequence[Effect | Coefficient]) -> Tally:
        first, counts = members[0], Counter(each.conclusion for each in members)
        term = term_of(self._model, first) if isinstance(first, Coefficient) else None
        columns = (first.column,) if isinstance(first, Effect) else tuple(first.columns)
        if not is_of_interest(columns, self.config) and term and len(columns) == 1:
            columns = term.variables
        kind, label = self._named(columns, term)
        return Tally(
            label,
            columns,
            counts["holds"],
            counts["fragile"],
            counts["none"],
            partial=self._partial(columns),
            conclusion=next(each for each in _STRONGEST_FIRST if counts[each]),
            kind=kind,
        )

    def _needs_joint_test(self, tally: Tally, members: Sequence[Effect | Coefficient]) -> bool:
        """Wherever single contrasts depend on a reference level, or on what was dropped."""
        model, first = self._model, members[0]
        if isinstance(first, Effect):
            is_factor = model.ties.is_categorical(first.column)
            return is_factor and (len(members) > 1 or self._is_partly_compared(first.column))
        term = term_of(model, first)
        assert term is not None
        if tuple(tally.columns) != tuple(first.columns):  # a follower that `effects` names
            return False
        contained = any(
            {*first.columns} < {*model.ties.free(t.variables)} for t in model.ties.terms
        )
        aliased = Hypotheses(self.estimates.fitted, _PARTS[first.part]).are_aliased(term.columns)
        return len(members) > 1 or contained or aliased

    def _is_partly_compared(self, factor: str) -> bool:
        """Whether its several levels are compared over different rows, or not at all."""
        changes = [change for change in self.changes if change.column == factor]
        numbers = self._model.ties.numbers
        return len(changes) > 1 and any(c.windows or numbers.keys() & dict(c.held) for c in changes)

    def _with_curve_test(self, tally: Tally, members: Sequence[Effect | Coefficient]) -> Tally:
        """Of all its terms together, which decides where it is clear though neither step holds. A
        smooth has a test of its own."""
        smoothed = any(tally.columns[0] in d.smoothed for d in self._model.designs.values())
        whole = None if smoothed else whole_of(self.estimates, tally.columns, {})
        if whole is None or whole.test is None or whole.unbounded:
            return tally
        if tally.conclusion == "none" and is_clear(whole.test.to_confirm):
            return self._judged(tally) or tally
        if tally.conclusion == "fragile" and not _is_contradicted(members):
            judged = self._judged(tally)
            if judged and judged.conclusion == "holds":
                return judged
        return replace(tally, test=whole.test)

    def _judged(self, tally: Tally) -> Tally | None:
        contrasts = self._contrasts(self.estimates, tally.columns)
        if (whole := whole_of(self.estimates, tally.columns, contrasts)) is None:
            return None
        votes = [vote for voter in self.voters if (vote := self._vote(voter, tally, contrasts))]
        conclusion, reason = judge_whole(
            whole.test, votes, unbounded=whole.unbounded, unmended=self.unmended
        )
        return replace(tally, conclusion=conclusion, reason=reason, test=whole.test)

    def _contrasts(
        self, estimates: Estimates, columns: Sequence[str]
    ) -> dict[Change, Contrast | None]:
        """Of one factor: each level against the first, or nothing unless all share their rows."""
        every = estimates.contrasts(self.changes) or {}
        contrasts = {c: each for c, each in every.items() if [c.column] == list(columns)}
        factor = len(columns) == 1 and self._model.ties.is_categorical(columns[0])
        whole = factor and len(contrasts) == self._model.frame[columns[0]].nunique() - 1
        return contrasts if whole and not self._is_partly_compared(columns[0]) else {}

    def _vote(
        self, voter: Alternative, tally: Tally, contrasts: Mapping[Change, Contrast | None]
    ) -> Vote | None:
        if len(tally.columns) > 1 and not voter.has_scale_of(self._model):
            return None
        theirs = self._contrasts(voter.estimates, tally.columns)
        whole = whole_of(voter.estimates, tally.columns, theirs)
        if whole is None or (test := whole.test) is None:
            return None
        if not (clear := voter.finds_clear(test)) and whole.unbounded:
            return None
        patterns = [_pattern(each) for each in (contrasts, theirs)]
        alike = len(patterns[0]) == len(patterns[1]) > 1
        opposite = alike and direction(self._model, voter.model) * patterns[0] @ patterns[1] < 0
        return Vote(voter.name, int(clear) * (-1 if opposite else 1), voter.mended)

    def _partial(self, columns: Sequence[str]) -> Literal["curve", "interaction"] | None:
        """Why a predictor with no clear average effect may still matter."""
        if len(columns) > 1:
            return None
        if is_curved(self._model, columns[0]):
            return "curve"
        nested = self._model.ties.nested
        crossed = (
            c for c in partners(self._model, columns[0]) if columns[0] not in nested.get(c, ())
        )
        return "interaction" if any(crossed) else None

    def _named(
        self, columns: Sequence[str], term: Term | None
    ) -> tuple[Literal["predictor", "interaction", "within", "term"], str]:
        ties, labels = self._model.ties, self.config.labels

        def crossed(names: Sequence[str]) -> str:
            return " × ".join(labels.get(name, name) for name in names)

        if len(columns) == 1:
            outer = ties.nested.get(columns[0], ())
            if outer and term:
                return "within", f"{crossed(columns)} within {crossed(outer)}"
            return "predictor", crossed(columns)
        assert term is not None
        if len(term.nodes) == len(ties.multiplied(term.nodes[0])) == 1:
            return "term", f"the term {variable_label(term.nodes[0], labels)}"
        inner = [column for column in columns if self._has_margin({*columns} - {column})]
        outer = [column for column in columns if column not in inner]
        if not inner:
            return "term", f"the term {':'.join(labels.get(name, name) for name in columns)}"
        if outer and all(map(ties.is_categorical, outer)):
            return "within", f"{crossed(inner)} within {crossed(outer)}"
        return "interaction", crossed(columns)

    def _has_margin(self, columns: set[str]) -> bool:
        """Whether the model has their term, or a factor that takes it in, as sites do a region.
        Strata take in the terms of their own columns."""
        ties = self._model.ties
        present = [set(ties.free(term.variables)) for term in ties.terms]
        absorbed = (
            {outer} for i, outers in ties.nested.items() if {i} in present for outer in outers
        )
        in_strata = bool(columns) and all(only_modifies(self._model, c) for c in columns)
        return in_strata or columns in [*present, *absorbed]


def _is_contradicted(members: Sequence[Effect | Coefficient]) -> bool:
    """Whether a step is in doubt for a reason that no joint test can see."""
    reasons = {each.reason.code for each in members if each.reason}
    return not reasons.isdisjoint({"overturned", "biased", "smoothing", "unmended", "other_shape"})


def _unless_overturned(
    whole: Tally | None, members: Sequence[Effect | Coefficient]
) -> Tally | None:
    """A factor does not hold if a far better model overturns every contrast that would have."""
    if whole and whole.conclusion == "holds" and not whole.holds:
        for reason in (m.reason for m in members if m.reason and m.reason.code == "overturned"):
            values = {key: reason.values[key] for key in ("model", "gain")}
            return replace(whole, conclusion="fragile", reason=Note("overturned", values))
    return whole


def _pattern(contrasts: Mapping[Change, Contrast | None]) -> np.ndarray:
    """The levels' averages, about their own mean."""
    known = [each.means for each in contrasts.values() if each]
    if not known or len(known) < len(contrasts):
        return np.zeros(0)
    means = np.array([known[0][0], *(after for _, after in known)])
    return means - means.mean()
