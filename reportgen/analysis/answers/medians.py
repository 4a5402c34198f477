"""A median of a curve of steps is some subject's own time, so it is rounded as those are."""

from dataclasses import replace

import numpy as np

from reportgen.core.privacy import Coarsening, to_within
from reportgen.core.results.answers import Answer, AverageAt
from reportgen.engine.model import Model
from reportgen.engine.model.follow_up import censoring_of
from reportgen.engine.model.identifiers import coarsening
from reportgen.inference.new_rows import OverTime, Predicted
from reportgen.inputs.config import Config


def with_rounded_medians(
    answer: Answer, predicted: Predicted, model: Model, config: Config
) -> Answer:
    """Their difference is rounded too, but by too little to bear on its interval or conclusion."""
    if not (isinstance(predicted, OverTime) and predicted.kind == "median"):
        return answer
    if not (model.family.spec.baseline or predicted.apart):
        return answer
    rounding = coarsening(config, model.frame, censoring_of(model).lower).fine
    medians = [_rounded(median, rounding) for median in answer.averages]
    steps = [float(rounding.step(median.estimate)) for median in medians if median.rounded]
    estimate = answer.estimate
    if steps and estimate and answer.std_error:
        estimate = to_within(estimate, min(*steps, answer.std_error / 2))
    return replace(answer, estimate=estimate, averages=medians)


def _rounded(median: AverageAt, rounding: Coarsening) -> AverageAt:
    """Exact limits would give it away, since it lies midway between their logarithms."""
    if rounding.keeps(median.estimate):
        return median
    rounding = replace(rounding, shared=np.empty(0))
    return replace(
        median,
        estimate=rounding.nearest(median.estimate),
        lower=median.lower and rounding.down(median.lower),
        upper=median.upper and rounding.up(median.upper),
        rounded=True,
    )
