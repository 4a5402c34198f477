"""The second stage: what each fit says by itself, with its intervals and tests."""

from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.analysis.fit_summary import FitSummary, summarise_fit
from reportgen.analysis.stages.fit import Fits
from reportgen.analysis.summaries import ModelSummaries, summarise
from reportgen.core.errors import FitError
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.engine.fitting import Fitted
from reportgen.engine.model.study import Study
from reportgen.inference.estimates import Estimates


@dataclass(frozen=True)
class Inferences:
    """By model. Each fitted model is either in `errors` or in all the other mappings."""

    estimates: Mapping[str, Estimates]
    fit_summaries: Mapping[str, FitSummary]
    summaries: Mapping[str, ModelSummaries]
    errors: Mapping[str, str]

    @property
    def fits(self) -> dict[str, Fitted]:
        """Those that the later stages can use."""
        return {name: estimates.fitted for name, estimates in self.estimates.items()}


def infer(study: Study, fits: Fits, workers: Workers, progress: Progress) -> Inferences:
    estimates, fit_summaries, summaries, errors = {}, {}, {}, {}
    with progress.task("Finding intervals", len(fits.fitted)) as advance:
        for name, fitted in fits.fitted.items():
            try:
                estimates[name] = Estimates.of(study, fitted, workers)
            except FitError as error:
                errors[name] = str(error)
            else:
                fit_summaries[name] = summarise_fit(study, estimates[name])
                summaries[name] = summarise(estimates[name].against_controls, study.config)
            advance(1)
    return Inferences(estimates, fit_summaries, summaries, errors)
