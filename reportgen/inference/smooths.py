"""Each smooth's effective degrees of freedom and test, and what a reader must know about it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.core.privacy import Rounding
from reportgen.core.results import Note
from reportgen.core.results.smooths import SmoothResult
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.random_effects import SmoothBlock
from reportgen.engine.model import Model
from reportgen.inference.coefficients import PART_NAMES, moves_freely
from reportgen.inference.smooth_posterior import SmoothPosterior, smooth_posterior
from reportgen.inference.smooth_test import smooth_p_value
from reportgen.inputs.formula.curves import Smooth
from reportgen.inputs.formula.design import Design
from reportgen.inputs.formula.smooths import is_spanned

_LARGE_SCALE = 30
_MOST_STEPS = 60  # beyond this, joining the first and last steps of a cycle matters little
_MOST_UNEQUAL = 10  # the spreads of a surface's two variables


@dataclass(frozen=True)
class FittedSmooth:
    """One that is not `bounded` has no finite estimate, as under separation. `unit` is a notable
    change in its predictor."""

    block: SmoothBlock
    posterior: SmoothPosterior
    bounded: bool
    unit: float


def fitted_smooths(fitted: Fitted) -> list[FittedSmooth]:
    """Those of the mean, the zero part and the dispersion, in that order."""
    bases = fitted.structure.bases
    return [
        FittedSmooth(b, smooth_posterior(fitted, b), _bounded(fitted, b), bases[b.part].unit)
        for b in fitted.smooth_blocks
    ]


def _bounded(fitted: Fitted, block: SmoothBlock) -> bool:
    basis = fitted.structure.bases[block.part]
    straight_places = [
        index for index, column in enumerate(basis.kept) if column in block.term.columns
    ]
    if len(straight_places) < len(block.term.columns):  # the strata absorb its slope
        return False
    gradients = np.zeros((len(straight_places), fitted.structure.size))
    gradients[:, fitted.structure.places[block.part]] = basis.to_original[straight_places]
    entry = fitted.structure.places["theta"].start + block.theta
    # A small scale can be undetermined too, but then all its values give much the same curve.
    if abs(fitted.fit.parameters[entry]) > _LARGE_SCALE:
        gradients = np.vstack([gradients, np.eye(fitted.structure.size)[entry]])
    return not moves_freely(fitted, gradients).any()


def bends_df(smooths: list[FittedSmooth]) -> float:
    """The degrees of freedom that the smooths take beyond their straight parts."""
    return sum(smooth.posterior.effective_df - smooth.posterior.straight for smooth in smooths)


def smooth_results(
    fitted: Fitted, smooths: list[FittedSmooth], rounding: Rounding
) -> Iterator[SmoothResult]:
    """`smooths` are `fitted_smooths(fitted)`."""
    spare = fitted.structure.rows - fitted.structure.bases["m"].size - bends_df(smooths)
    for fitted_smooth in smooths:
        smooth, posterior, curve = (
            fitted_smooth.block.term,
            fitted_smooth.posterior,
            fitted_smooth.block.term.curve,
        )
        spline, multiplies = curve.spline, curve.by is not None and curve.level is None
        df = min(
            np.inf if fitted.model.family.discrete or fitted_smooth.block.part != "m" else spare,
            _clusters(fitted.model.designs[fitted_smooth.block.part], smooth)
            - 1
            - posterior.effective_df,
        )
        slopes = spline.straight(curve.points[:1]).shape[1]
        cycle = spline.cycle
        if cycle and not curve.call.knots:  # then its ends are the least and the greatest value
            cycle = rounding(curve.points[:, 0]).fine.outward(*cycle)
        yield SmoothResult(
            term=smooth.name,
            label=curve.label,
            part=PART_NAMES[fitted_smooth.block.part],
            variables=smooth.variables,
            basis=spline.kind,
            k=spline.size,
            effective_df=posterior.effective_df if fitted_smooth.bounded else None,
            most_df=len(posterior.score),
            p_value=smooth_p_value(posterior, max(df, 1.0)) if fitted_smooth.bounded else None,
            cycle=cycle,
            centred=not multiplies,
            lacks_slope=posterior.straight < slopes + multiplies,
        )


def _clusters(design: Design, smooth: Smooth) -> float:
    """The fewest clusters within each of which the smooth is constant. It is then judged against
    their variance, which only they can estimate."""
    curve = smooth.curve
    values = np.column_stack([curve.points, curve.multiplier])
    distinct = Grouping(np.unique(values, axis=0, return_inverse=True)[1])
    holding = (t for t in design.random if Grouping(t.codes).within(distinct) is not None)
    return min((len(term.levels) for term in holding), default=np.inf)


def smooth_notes(model: Model) -> Iterator[Note]:
    """Slips that mgcv lets pass in silence."""
    for design in model.designs.values():
        for text in dict.fromkeys(smooth.curve.call.node.text for smooth in design.smooths):
            curves = [s.curve for s in design.smooths if s.curve.call.node.text == text]
            call, cycle = curves[0].call, curves[0].spline.cycle
            if call.by and curves[0].level is not None:
                fixed = all(is_spanned(curve.multiplier, design.matrix) for curve in curves)
                if not fixed and all(t.variables != call.by.columns for t in design.random):
                    yield Note("smooth_by_alone", {"term": text, "by": call.by.text})
            spreads = curves[0].points.std(axis=0)
            if (ratio := spreads.max() / spreads.min()) > _MOST_UNEQUAL:
                wide, narrow = (curves[0].axes[k] for k in np.argsort(-spreads))
                values = {"term": text, "wide": wide, "narrow": narrow, "ratio": ratio}
                yield Note("surface_units", values)
            steps = np.diff(np.unique(curves[0].points))
            if cycle and not call.knots and len(steps) < _MOST_STEPS and np.all(steps == 1):
                values = {"term": text, "label": curves[0].axes[0], "ends": cycle}
                yield Note("cycle_ends", values | {"knots": (cycle[0] - 0.5, cycle[1] + 0.5)})
