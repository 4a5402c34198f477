"""Search on from a flagged model, and check the remedies that it reaches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from reportgen.analysis.diagnosis import Diagnosis
from reportgen.analysis.remedies.budget import Budget, work_of_a_row
from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.fits import CandidateFits
from reportgen.analysis.remedies.moves.move import Move, logging_offset
from reportgen.analysis.remedies.record import Remedied, free_name, in_reading_order, remedy_of
from reportgen.analysis.remedies.search import Step, StepwiseSearch, offsets_logged, stratified
from reportgen.checks.subject import subject_of
from reportgen.checks.verdict import run_checks
from reportgen.core.errors import FitError, InputError
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.core.results import RobustUnits
from reportgen.core.results.effects import MissingUnits
from reportgen.core.results.remedies import RemedySearch
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.model import Model
from reportgen.engine.model.exposures import has_single_events, looks_unlogged, person_time_columns
from reportgen.engine.model.study import Study
from reportgen.engine.model.update import update_model
from reportgen.inference.estimates import Estimates


class _Checked(NamedTuple):
    """`diagnosis` is of the path's last model."""

    path: Sequence[Step]
    diagnosis: Diagnosis


def seek_remedies(
    study: Study,
    fitted: Fitted,
    diagnosis: Diagnosis,
    robust_units: Sequence[RobustUnits],
    workers: Workers,
    progress: Progress,
    missing_units: Sequence[MissingUnits] = (),
) -> Remedied:
    remedies = Remedies(study, diagnosis, robust_units, fitted, workers, progress)
    return replace(remedies, missing_units=missing_units).sought()


def remedies_from_logged_offsets(
    study: Study,
    model: Model,
    diagnosis: Diagnosis,
    robust_units: Sequence[RobustUnits],
    workers: Workers,
    progress: Progress,
) -> Remedied | None:
    """An exposure that lacks its logarithm often leaves no fit or no verdict to search from. The
    search then starts from the model that has it."""
    offsets = [offset for offset in model.designs["m"].offsets if looks_unlogged(model, offset)]
    if not (moves := [logging_offset(offset.expression) for offset in offsets]):
        return None
    try:
        fitted = fit_model(update_model(study, model, *(move.update for move in moves)))
    except (InputError, FitError):
        return None
    remedies = Remedies(study, diagnosis, robust_units, fitted, workers, progress, moves)
    return replace(remedies.sought(), estimates=None)


@dataclass(frozen=True)
class Remedies:
    """For the `flagged` model, which is `fitted`. One that could be fitted only after some moves
    has those as `already_made`."""

    study: Study
    flagged: Diagnosis
    robust_units: Sequence[RobustUnits]
    fitted: Fitted
    workers: Workers
    progress: Progress
    already_made: Sequence[Move] = ()
    missing_units: Sequence[MissingUnits] = ()

    def sought(self) -> Remedied:
        search = StepwiseSearch(CandidateFits(self.study, self.fitted), self._budget, self.workers)
        checked = self._checked_paths(search)
        kinds = list(dict.fromkeys(move.kind for move in search.tried))
        model = self.fitted.model
        record = RemedySearch(
            len(search.tried),
            kinds,
            search.fits.is_sampled,
            has_single_events(model),
            sorted(person_time_columns(model)),
        )
        if not checked:
            return Remedied(record, [], self.flagged.leading, None)
        name, best = free_name(self._name, self.study.config.models), checked[0].path
        remedies = [remedy_of(search.fits, path, diagnosis, name) for path, diagnosis in checked]
        leading = in_reading_order(self.flagged, best[0])
        mean_is_flagged = Findings(checked[0].diagnosis.checks).mean_is_flagged
        return Remedied(record, remedies, leading, self._estimates(best), mean_is_flagged)

    @property
    def _name(self) -> str:
        return self.fitted.model.name

    @property
    def _budget(self) -> Budget:
        drawn = self.flagged.replicates.requested if self.flagged.replicates else 0
        jackknife_refits = sum(units.refits for units in self.robust_units)
        structure = self.fitted.structure
        return Budget(
            self.study.config, structure, drawn, jackknife_refits if structure.random else 0
        )

    def _work(self, path: Sequence[Step]) -> int:
        return work_of_a_row(path[-1].fit.fitted.structure)

    def _checked_paths(self, search: StepwiseSearch) -> list[_Checked]:
        """The best first. A remedy that is flagged gives new findings, and is stepped on from once.
        A logged offset or new strata are checked by themselves, and are not that first remedy."""
        made = [Step(move, search.fits.first) for move in self.already_made]
        logged = made or offsets_logged(search.fits)
        logged = logged or stratified(search.fits, Findings(self.flagged.checks))
        search.tried |= dict.fromkeys(step.move for step in logged)
        if not (path := logged or self._extended(search, [], self.flagged)):
            return []
        checked = [self._checked(path)]
        for _ in range(2 if logged else 1):
            spent = self._budget.share(self._work(path)) > 0.5
            if checked[0].diagnosis.verdict != "flag" or spent:
                break
            if (longer := self._extended(search, path, checked[0].diagnosis)) == path:
                break
            further = self._checked(path := longer)
            if further.diagnosis.verdict == "error":
                return [*checked, further]
            checked.insert(0, further)
        return checked

    def _extended(self, search: StepwiseSearch, path: list[Step], checked: Diagnosis) -> list[Step]:
        with self.progress.task(f"Trying remedies for {self._name}", 1) as advance:
            longer = search.extended(path, Findings(checked.checks, self.missing_units))
            advance(1)
        return longer

    def _checked(self, path: Sequence[Step]) -> _Checked:
        return _Checked(path, self._diagnosis(path))

    def _estimates(self, path: Sequence[Step]) -> Estimates | None:
        if self._budget.covers(self._work(path)):
            with suppress(FitError):
                return Estimates.of(self.study, path[-1].fit.fitted, self.workers)
        return None

    def _diagnosis(self, path: Sequence[Step]) -> Diagnosis:
        """On the first of the replicates that the model would get in the config."""
        config, remedy = self.study.config, path[-1].fit.fitted
        fewest = self._budget.fewest_replicates
        most = self._budget.most_replicates(self._work(path))
        study = replace(self.study, config=config.model_copy(update={"replicates": fewest}))
        if self._budget.covers(self._work(path)):
            task = self.progress.task(f"Checking a remedy for {self._name}", fewest)
            with suppress(FitError), task as advance:
                run = run_checks(subject_of(study, remedy), self.workers, advance, until_plain=most)
                return Diagnosis.of(run)
        return Diagnosis()
