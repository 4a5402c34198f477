"""Set each stated number beside the one that an analysis gives."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from reportgen.analysis.claims.conventions import Conventions
from reportgen.analysis.claims.criteria import criteria, event_counts, row_counts
from reportgen.analysis.claims.terms import ClaimedTerm
from reportgen.core.results import Coefficient, Interval, Part
from reportgen.engine.model import Model
from reportgen.inputs.config.claims_spec import FIT_QUANTITIES, ClaimsSpec
from reportgen.inputs.config.stated import Stated, read_stated
from reportgen.inputs.data import Dataset

# No program finds a maximum exactly, so a number this near the edge of its last digit may be
# rounded either way. In standard errors, or in log-likelihood. R interpolates its profiles.
_TOLERANCE, _PROFILE_TOLERANCE = 1e-4, 1e-3
SLIGHT = 0.02  # what two programs can differ by
# The numbers that one method makes together.
_GROUPS = (("std_error",), ("lower", "upper"), ("p_value",))


@dataclass(frozen=True)
class SourceStatement:
    """One stated number. `typed` is its coefficient's name as written, and `term` what that
    means, or None if the model has nothing of the kind."""

    quantity: str
    text: str
    part: Part | None = None
    typed: str | None = None
    term: ClaimedTerm | None = field(default=None, compare=False)

    @property
    def stated(self) -> Stated:
        return read_stated(self.text, whole=self.quantity in ("n", "events"))

    @property
    def name(self) -> str:
        part = None if self.part == "mean" else self.part
        return " ".join(filter(None, [part, self.typed, self.quantity]))


@dataclass(frozen=True)
class Computed:
    """The number that an analysis gives for a stated one. `unit` is how far it moves with a change
    of one standard error. `ours` is the report's number, where this one is by another `method`."""

    value: float
    unit: float
    method: str = "reported"
    is_ratio: bool = False
    ours: float | None = None

    def miss(self, statement: SourceStatement) -> float:
        """In standard errors, beyond the stated number's rounding."""
        distance = statement.stated.distance(self.value)
        return distance / self.unit if self.unit > 0 else np.inf if distance else 0.0

    def matches(self, statement: SourceStatement) -> bool:
        return self.miss(statement) <= (
            _PROFILE_TOLERANCE if self.method == "profile" else _TOLERANCE
        )

    def is_near(self, statement: SourceStatement) -> bool:
        return self.miss(statement) <= (_TOLERANCE if statement.stated.is_bound else SLIGHT)


Numbers = dict[SourceStatement, Computed]


@dataclass(frozen=True)
class Reanalysis:
    """One way to get the numbers. `fit` is None if the model could not be fitted. `references` are
    the reference levels that differ from the config's, and the `negated` parts have their signs
    changed. `methods` are those that count as a match, the report's own first."""

    model: Model
    dataset: Dataset
    fit: Conventions | None
    methods: Sequence[str]
    references: Mapping[str, str] = field(default_factory=dict)
    negated: Sequence[Part] = ()
    shifted: Sequence[str] = ()  # the columns whose zero now stands for other rows
    other_event: bool = False
    breslow: bool = False  # whether tied events follow Breslow's rule, and not Efron's
    undropped: bool = False  # whether n may count the rows that the fit leaves out
    corrected: bool = False  # whether the AIC may be AICc

    def coefficient(self, term: ClaimedTerm | None) -> Coefficient | None:
        return self.fit.coefficients.get(term.key(self.references)) if self.fit and term else None

    def numbers(self, statements: Sequence[SourceStatement]) -> Numbers:
        """For each statement that this analysis has a finite number for."""
        numbers = {s: number for s in statements if not s.typed and (number := self._of_fit(s))}
        by_term: dict[object, list[SourceStatement]] = {}
        for statement in (s for s in statements if self.coefficient(s.term)):
            by_term.setdefault((statement.part, statement.typed), []).append(statement)
        for of_term in by_term.values():
            numbers |= self._estimates(of_term)
        for group in _GROUPS:
            numbers |= _best(
                [self._options(stated, group) for stated in by_term.values()], self.methods
            )
        return {
            statement: computed
            for statement, computed in numbers.items()
            if np.isfinite(computed.value)
        }

    def _of_fit(self, statement: SourceStatement) -> Computed | None:
        if statement.quantity == "n":
            values, unit = list(row_counts(self.model)), 0.0
            if self.undropped:
                dropped = sum(len(entry.rows) for entry in self.dataset.own_dropped)
                totals = len(self.dataset.frame) + dropped, self.dataset.summary.rows_read
                values += [("undropped", total) for total in totals]
        elif statement.quantity == "events":
            values, unit = list(event_counts(self.model)), 0.0
        elif self.fit:
            values = list(criteria(self.fit.fitted, statement.quantity, corrected=self.corrected))
            unit = 1.0 if statement.quantity == "log_likelihood" else 2.0
        else:
            return None
        if not values:
            return None
        options = [Computed(value, unit, method, ours=values[0][1]) for method, value in values]
        near = [option for option in options if option.is_near(statement)]
        return next((option for option in near if option.matches(statement)), (near or options)[0])

    def _estimates(self, statements: Sequence[SourceStatement]) -> Numbers:
        coefficient = self.coefficient(statements[0].term)
        assert coefficient is not None and coefficient.estimate is not None
        estimate = Computed(
            self._sign(coefficient) * coefficient.estimate, coefficient.std_error or 0.0
        )
        values = {"estimate": estimate, "ratio": _as_ratio(estimate)}
        return {s: values[s.quantity] for s in statements if s.quantity in values}

    def _sign(self, coefficient: Coefficient) -> int:
        return -1 if coefficient.part in self.negated else 1

    def _options(self, statements: Sequence[SourceStatement], group: Sequence[str]) -> "_Options":
        """One coefficient's numbers of one group, by every method, form and scale."""
        coefficient, wanted = (
            self.coefficient(statements[0].term),
            {s.quantity: s for s in statements},
        )
        assert self.fit is not None and coefficient is not None and coefficient.estimate is not None
        if not wanted.keys() & set(group):
            return {}
        options: _Options = {}
        for as_ratio in _scales(list(wanted), group):
            ours: Mapping[str, Computed] = {}
            for method in self.methods:
                for form, interval in enumerate(
                    self.fit.intervals(method, (coefficient.part, coefficient.term))
                ):
                    values = _spread(
                        interval, coefficient.estimate, self._sign(coefficient), as_ratio
                    )
                    ours = ours or values
                    options[method, form, as_ratio] = {
                        wanted[key]: replace(values[key], method=method, ours=ours[key].value)
                        for key in group
                        if key in wanted
                    }
        return options


_Options = dict[tuple[str, int, bool], Numbers]


def statements_of(
    claims: ClaimsSpec, terms: Mapping[tuple[Part, str], ClaimedTerm | None]
) -> Iterator[SourceStatement]:
    for quantity in FIT_QUANTITIES:
        if text := getattr(claims, quantity):
            yield SourceStatement(quantity, text)
    for part, typed, claimed in claims.each_term():
        for quantity, text in claimed.stated.items():
            yield SourceStatement(quantity, text, part, typed, terms[part, typed])


def matched(numbers: Numbers) -> set[SourceStatement]:
    return {statement for statement, computed in numbers.items() if computed.matches(statement)}


def _scales(stated: Sequence[str], group: Sequence[str]) -> Sequence[bool]:
    """Whether the group can be on the scale of the ratio. Limits are on that of the number that
    they stand beside. Beside a ratio, Stata prints the ratio's own standard error."""
    if "lower" in group:
        return (
            [False, True] if ("ratio" in stated) == ("estimate" in stated) else ["ratio" in stated]
        )
    return [False, True] if "std_error" in group and "ratio" in stated else [False]


@np.errstate(over="ignore")
def _as_ratio(computed: Computed) -> Computed:
    ratio = float(np.exp(computed.value))
    return Computed(ratio, ratio * computed.unit, is_ratio=True)


def _spread(interval: Interval, estimate: float, sign: int, as_ratio: bool) -> dict[str, Computed]:
    error, p_value = interval.std_error, interval.p_value
    ends = [Computed(sign * end, error) for end in (interval.lower, interval.upper)[::sign]]
    lower, upper = map(_as_ratio, ends) if as_ratio else ends
    error *= _as_ratio(Computed(sign * estimate, error)).value if as_ratio else 1
    steepness = 1 + float(special.ndtri(p_value / 2)) ** 2
    return {
        "std_error": Computed(error, error),
        "lower": lower,
        "upper": upper,
        "p_value": Computed(p_value, p_value * steepness, is_ratio=True),
    }


def _best(by_term: Sequence[_Options], methods: Sequence[str]) -> Numbers:
    """A source makes all its intervals one way, so the form that suits the whole table best is the
    only one allowed besides the report's own and Wald's. More would let wrong numbers match."""
    scores: Counter[tuple[str, int]] = Counter()
    for options in by_term:
        for (method, form, _), numbers in options.items():
            scores[method, form] += sum(f.is_near(s) + 2 * f.matches(s) for s, f in numbers.items())
    leading = max(scores, key=scores.__getitem__, default=None)
    chosen: Numbers = {}
    for options in filter(None, by_term):
        plain = (methods[0], "reported", "wald")
        allowed = [key for key in options if key[:2] == leading or key[0] in plain]
        rank = {
            key: (
                len(matched(options[key])),
                key[:2] == leading,
                -sum(computed.miss(statement) for statement, computed in options[key].items()),
            )
            for key in allowed
        }
        chosen |= options[max(allowed, key=rank.__getitem__)] if allowed else {}
    return chosen
