"""Every choice of method that depends on how large a problem is.

These thresholds change numbers, so they follow from the size alone and are recorded with each
model's results. Sizes of caches, batches and tasks change no number, and stay beside their code.
"""

from dataclasses import dataclass
from typing import Self

# By the rows, or by the cells of the arrays that one fit works on.
_LARGE_FROM_ROWS, _LARGE_ABOVE_CELLS = 25_000, 2_000_000

# Under `replicates: auto`, for a result that cannot change the model's verdict.
MOST_FOR_A_DETAIL, _MOST_FOR_A_LARGE_DETAIL = 1_000, 400
_VARIANCE_FUNCTION_ROWS = 20_000  # enough to show a departure far below the practical size
_COMPARABLE_ESTIMATE_ROWS = 10_000
_REMEDY_SAMPLE_ROWS = 6_000

# These depend on a size that only their user knows.
JACKKNIFE_REFITS = 300  # past this many units, a mixed model's are left out in sets
JACKKNIFE_SETS = 100
JACKKNIFE_CELLS = 2_000_000  # rows times units, past which one step stands for a GLM's refit
COUPLED_LATENT_VALUES = 50  # past this many, a Cox model's log determinant is taken sparsely
BASIS_SIZE_CELLS = 20_000_000  # rows times the shapes that the check adds to all the smooths
TEMPORAL_PAIRS = 3_000_000  # of rows, that the temporal check compares
STATISTIC_CELLS = 200_000  # rows times the draws that give a statistic's expectation
PLOT_CELLS = 200_000  # rows times a panel's points, past which most points use a sample
PLOT_SAMPLE_ROWS = 1_000
RISK_CELLS = 4_000_000  # rows times the replicates that give a risk model's optimism


@dataclass(frozen=True)
class Approximations:
    """What a model's size allows, wherever the method in question applies to it."""

    # A large model is fitted one data set at a time. Its refits may stop on a forecast of what is
    # left to gain, and its jackknife may take one Newton step for a refit.
    large: bool
    # The most replicates for a borderline result that cannot change the verdict.
    detail_replicates: int
    # Each of these uses one row in so many.
    variance_function_stride: int
    comparable_estimates_stride: int
    # The share of the rows on which remedies are first tried.
    remedy_sample_share: float

    @classmethod
    def for_size(cls, rows: int, working_cells: int = 0) -> Self:
        many_rows = rows >= _LARGE_FROM_ROWS
        sampled = rows >= 2 * _REMEDY_SAMPLE_ROWS
        return cls(
            large=many_rows or working_cells > _LARGE_ABOVE_CELLS,
            detail_replicates=_MOST_FOR_A_LARGE_DETAIL if many_rows else MOST_FOR_A_DETAIL,
            variance_function_stride=-(-rows // _VARIANCE_FUNCTION_ROWS),
            comparable_estimates_stride=rows // _COMPARABLE_ESTIMATE_ROWS + 1,
            remedy_sample_share=_REMEDY_SAMPLE_ROWS / rows if sampled else 1.0,
        )
