"""The grounds on which a grouping or an order may be the units for a predictor's effect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from reportgen.core.results.effects import WhyUnits
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.unit_search.candidates import (
    BEYOND_CHANCE,
    FEW,
    MANY,
    NOTABLE_RATIO,
    SEVERAL,
    Candidates,
    GroupingColumn,
    Order,
)
from reportgen.inference.unit_search.evidence import Evidence
from reportgen.inference.unit_search.predictors import (
    Clustering,
    Predictor,
    crossing,
)
from reportgen.inference.unit_search.signs import (
    HINT,
    NO_EVIDENCE,
    SOME,
    STRONG,
    Nesting,
    counts_off_response,
    grades_response,
    is_occasion,
    is_set_by_the_analysis,
    is_treatment,
    may_number_rows,
    plots_of,
    ranks_response,
    treatment_cells,
)
from reportgen.inference.units import FEW_UNITS, Units
from reportgen.inputs.data.column_names import names_blocks, names_calendar, names_plots
from reportgen.inputs.formula.values import as_numbers

_PLACES_IN_A_BLOCK = 4
# A clustering's ratio is 0 where every group has the same values of the predictor.
_MOSTLY_WITHIN, _WHOLLY_WITHIN = 0.5, 0.1
_DOUBLED = 2.0
CONSTANT_WITHIN = "constant", "unreplicated"
_COMPLETE = 2 / 3  # of the pairings of a group with a value


@dataclass(frozen=True)
class Option:
    """The most `certain` is taken first, and among those the most clustered."""

    source: GroupingColumn | Order
    why: WhyUnits
    ratio: float
    certain: bool
    time: str | None = None
    block_count: int = 0

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Of columns that say about the same, the one that is most like a unit's name is taken."""
        source = self.source
        is_code = isinstance(source, GroupingColumn) and not source.measure
        preference = NOTABLE_RATIO if source.declared else 1.1 if is_code else 1
        return self.certain, self.why in CONSTANT_WITHIN, round(self.ratio * preference, 6)


@dataclass
class Grounds:
    """A column that is `established` as one predictor's units is not in doubt for the others."""

    fitted: Fitted
    candidates: Candidates
    modelled: Sequence[Units]
    established: set[GroupingColumn] = field(default_factory=set)

    def best_option(self, predictor: Predictor, known: Sequence[Grouping]) -> Option | None:
        """Beyond the `known` units: the modelled ones, and then any that were found."""
        options = [self._by_grouping(predictor, each, known) for each in self._groupings]
        options += [self._by_order(predictor, each, known) for each in self.candidates.orders]
        options += [self._as_plots(predictor, each) for each in self.candidates.series if not known]
        return max(filter(None, options), key=lambda option: option.rank, default=None)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.fitted)

    @cached_property
    def _groupings(self) -> list[GroupingColumn]:
        model, columns = self.fitted.model, self.candidates
        unnamed = [c for c in columns.groupings if not is_set_by_the_analysis(model, c)]
        return [c for c in columns.series if c.declared or c in unnamed]

    @cached_property
    def _counters(self) -> set[GroupingColumn]:
        model, others = self.fitted.model, self.candidates.series
        return {each for each in self._groupings if counts_off_response(model, each, others)}

    def _by_grouping(
        self, predictor: Predictor, column: GroupingColumn, known: Sequence[Grouping]
    ) -> Option | None:
        if any(column.grouping.within(units) is not None for units in known):
            return None
        clustering = predictor.clustering(column.grouping, known)
        trusted = column.declared or column in self.established
        if nesting := Nesting.of(self.fitted.model, predictor, column):
            if clustering.ratio < NOTABLE_RATIO:
                return None
            return self._if_constant(nesting, clustering)
        if column in self._counters:
            return None
        if column.declared and may_number_rows(self.fitted.model, column):
            trusted = self._evidence.alike(column, clustering, rough=False) < SOME
        if not trusted and self._is_beyond_doubt(predictor, column, clustering):
            return Option(column, "alike", clustering.ratio, False)
        if column.measure and not (column.is_time or trusted):
            return None
        if not trusted and self._bands_of(predictor, column):
            return None
        if column.columns[-1] in predictor.columns:
            return None
        if alike := self._if_alike(predictor, column, clustering, trusted):
            return alike
        # Where the series are known already, this column only gathers or crosses them.
        is_first = len(known) == len(self.modelled)
        is_series = (
            is_first
            and not column.measure
            and all(units.within(column.grouping) is None for units in known)
        )
        slow = self._if_slow(predictor, column, trusted) if is_series else None
        option = slow or self._if_varying(predictor, column, clustering, trusted, is_first)
        return option or (
            None if known else self._if_paired(predictor, column, clustering, trusted)
        )

    def _if_constant(self, nesting: Nesting, clustering: Clustering) -> Option | None:
        column = nesting.column
        is_shared_time = column.is_time and not self._is_elapsed(nesting.predictor, column.name)
        # Where the table shows its units, a measure's ties are not needed to reveal them.
        if column.measure and not (is_shared_time or (column.may_be_sites and not self._has_units)):
            return None
        if not column.declared and nesting.cuts_response:
            return None
        needed, rough = nesting.needed_evidence, nesting.is_measured or nesting.has_runs
        if needed < NO_EVIDENCE and self._evidence.alike(column, clustering, rough=rough) >= needed:
            return None
        why: WhyUnits = "unreplicated" if nesting.is_unreplicated else "constant"
        return Option(column, why, clustering.ratio, needed == NO_EVIDENCE)

    @property
    def _has_units(self) -> bool:
        shown = (c for c in self._groupings if c.declared or c in self.established)
        return any(each.count >= SEVERAL and not each.measure for each in shown)

    def _is_elapsed(self, predictor: Predictor, time: str) -> bool:
        """Whether the predictor is the time for which each unit was followed. What they share at
        one age is a curve, where in one year it may be the weather."""
        is_calendar = names_calendar(time) or self.candidates.columns[time].dtype.kind == "M"
        return time in predictor.columns and not is_calendar and self._has_units

    def _bands_of(self, predictor: Predictor, column: GroupingColumn) -> bool:
        frame, ties = self.fitted.model.frame, self.fitted.model.ties
        numbers = (name for name in predictor.columns if not ties.is_categorical(name))
        return any(column.cuts(as_numbers(frame[name])) for name in numbers)

    def _is_beyond_doubt(
        self, predictor: Predictor, column: GroupingColumn, clustering: Clustering
    ) -> bool:
        """Whether the predictor and the residuals are so alike within its groups that it need not
        look like units. Nations hold runs of their regions' numbers, as bands of a measure would,
        and regions that are numbered across a map follow whatever changes across it."""
        if column.in_model or column.count < SEVERAL:
            return False
        if column.measure and not column.may_be_bands:
            return False
        if clustering.ratio < _DOUBLED or clustering.z < 2 * BEYOND_CHANCE:
            return False
        return self._evidence.is_overwhelming(column, clustering) and not (
            self._bands_of(predictor, column) or grades_response(self.fitted.model, column)
        )

    def _if_alike(
        self, predictor: Predictor, column: GroupingColumn, clustering: Clustering, trusted: bool
    ) -> Option | None:
        """The predictor varies within the groups, but its average differs between them."""
        if clustering.ratio < NOTABLE_RATIO or clustering.z < BEYOND_CHANCE:
            return None
        if column.count < (SEVERAL if trusted else MANY):
            return None
        # Any count or score that goes with the response would otherwise pass for a grouping.
        is_code = column.numbers is None or column.is_even or column.counts_from_one
        if not (trusted or is_code or column.is_time):
            return None
        needed = HINT if trusted else STRONG
        certain = trusted and column.count >= MANY
        if not certain and not self._evidence.alike(column, clustering, rough=not trusted) < needed:
            return None
        if not (trusted or column.is_time) and _follows_code(predictor, column):
            return None
        return Option(column, "alike", clustering.ratio, certain)

    def _if_slow(
        self, predictor: Predictor, column: GroupingColumn, trusted: bool
    ) -> Option | None:
        """A panel: each group is a series, along which the predictor is slow to change."""
        is_series = trusted or (column.in_model and not column.is_time)
        if not is_series or column.count < SEVERAL:
            return None
        # With two times, nothing can be slow to change.
        for order in (o for o in self.candidates.orders if o.is_time and o.places.count > 2):
            times = order.places.codes
            points = crossing(column.grouping, Grouping(times)).size
            shared = points >= 2 * order.places.count
            # Rows that share a group and a time add to what chance can do.
            doubt = np.sqrt(1 if points == len(times) else 2)
            chance = (
                0 if column.is_even else doubt * BEYOND_CHANCE / np.sqrt(predictor.variation.size)
            )
            ratio = predictor.persistence(column.grouping, times) if trusted or shared else 1
            if ratio >= max(NOTABLE_RATIO, 1 + chance):
                return Option(column, "slow", ratio, True, order.columns[0])
        return None

    def _if_varying(
        self,
        predictor: Predictor,
        column: GroupingColumn,
        clustering: Clustering,
        trusted: bool,
        is_first: bool,
    ) -> Option | None:
        """The effect itself differs between the groups, as over a split plot's blocks."""
        if column.count < (FEW if trusted else SEVERAL) or column.measure:
            return None
        if not (trusted or column.in_model or column.is_even):
            return None
        is_given = is_treatment(self.fitted.model, predictor)
        plots = crossing(column.grouping, predictor.levels).size
        if is_given and 2 * plots > len(column.grouping.codes):
            return None
        are_blocks = column.is_even and (
            column.count >= FEW_UNITS or "block" in column.name.lower()
        )
        designed = is_given and (column.count >= MANY or are_blocks)
        needed = HINT if trusted and designed else SOME if trusted or column.in_model else STRONG
        if not self._evidence.varies(predictor, column, clustering) < (
            needed if is_first else STRONG
        ):
            return None
        return Option(column, "varies", 1.0, False)

    def _as_plots(self, predictor: Predictor, column: GroupingColumn) -> Option | None:
        """Plots that are numbered anew in each treatment, or the plots of too few blocks to judge
        an effect over the blocks."""
        model, evidence = self.fitted.model, self._evidence
        is_plot = names_plots(column.name) and not column.in_model
        if column.count >= FEW and column.declared and not is_plot:
            return None
        if any(map(is_occasion, predictor.columns)) or not (
            plots := plots_of(model, predictor, column)
        ):
            return None
        subsampled = plots.is_even and 2 * treatment_cells(model, column).size <= len(model.frame)
        designed = subsampled and (names_blocks(column.name) or names_plots(column.name))
        as_plots = Option(plots, "plots", NOTABLE_RATIO, False)
        p_value = evidence.varies(predictor, column, predictor.clustering(column.grouping, []))
        if column.count < FEW:  # so few could not show that a designed plot's rows are independent
            return as_plots if designed or p_value < SOME else None
        # If like numbers have like responses under every treatment, they are blocks after all.
        among_plots = predictor.clustering(column.grouping, [plots.grouping])
        if is_plot and designed and evidence.alike(column, among_plots, rough=False) >= SOME:
            return as_plots
        return (
            Option(column, "varies", 1.0, False) if p_value < (HINT if designed else SOME) else None
        )

    def _if_paired(
        self, predictor: Predictor, column: GroupingColumn, clustering: Clustering, trusted: bool
    ) -> Option | None:
        """Each group has rows at several of the predictor's values, so what they share cancels."""
        if column.is_time or column.count < FEW:
            return None
        if clustering.ratio > (_MOSTLY_WITHIN if trusted else _WHOLLY_WITHIN):
            return None
        shared = self._evidence.shared_part(column, clustering)
        if shared is None or ranks_response(self.fitted.model, column, predictor.levels):
            return None
        # Named pairs stay pairs whatever the residuals say, as in a paired t test.
        rows, cells = len(column.grouping.codes), column.count * predictor.levels.size
        one_each = crossing(column.grouping, predictor.levels).size == rows >= _COMPLETE * cells
        if not (trusted and one_each and column.count >= FEW_UNITS):
            # Others must be alike enough to repay the degrees of freedom that they cost.
            cost = (
                special.stdtrit(column.count - 1, 0.975) / special.stdtrit(rows - 1, 0.975)
            ) ** 2
            if NOTABLE_RATIO * cost * (1 - shared * (1 - clustering.ratio)) > 1:
                return None
            if self._evidence.alike(column, clustering, rough=False) >= (
                SOME if trusted else STRONG
            ):
                return None
        return Option(column, "paired", shared / 2, False)

    def _by_order(
        self, predictor: Predictor, order: Order, known: Sequence[Grouping]
    ) -> Option | None:
        # Along the predictor itself, a missing curve would pass for a series.
        if not order.can_be_cut or (not order.declared and order.columns[0] in predictor.columns):
            return None
        if order.is_time and self._is_elapsed(predictor, order.columns[0]):
            return None
        short = Grouping(order.places.cut(max(order.places.count // _PLACES_IN_A_BLOCK, 6)))
        if any(short.within(units) is not None for units in known):
            return None
        clustering = predictor.clustering(short, known)
        if clustering.ratio < NOTABLE_RATIO or clustering.z < BEYOND_CHANCE / 2:
            return None
        if self._has_blocks(order):
            return None
        residuals = self._evidence.residuals
        level = HINT / 2 if order.declared else STRONG
        if (count := order.places.needed_blocks(residuals, level)) is None:
            return None
        why: WhyUnits = "time" if order.is_time else "map"
        return Option(order, why, clustering.ratio, False, block_count=count)

    def _has_blocks(self, order: Order) -> bool:
        kind = "time_block" if order.is_time else "space_block"
        return any(units.kind == kind for units in self.modelled)


def _follows_code(predictor: Predictor, column: GroupingColumn) -> bool:
    """Whether neighbouring codes have like predictors, so that the column measures something."""
    if column.numbers is None:
        return False
    order = np.argsort(column.numbers)
    sums = (column.grouping.sum(predictor.variation) / np.sqrt(column.grouping.counts))[:, order]
    return bool(np.sum(np.diff(sums) ** 2) < np.sum(sums**2))
