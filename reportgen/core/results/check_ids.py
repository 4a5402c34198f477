"""The registry of checks. It lies this low so that a config is read without loading any check.

An ID names the check's module in `checks/diagnostics/`, its template in `templates/checks/`, and
its key in a config and in `results.json`. Reports list the checks in this order.
"""

CHECK_IDS = (
    "coverage",
    "calibration",
    "uniformity",
    "dispersion",
    "zeros",
    "zero_tail",
    "trend",
    "basis_size",
    "interaction",
    "offset",
    "random_slope",
    "clustering",
    "spread",
    "variance_function",
    "robust_variance",
    "categorical",
    "proportional_odds",
    "proportional_hazards",
    "survival_curve",
    "deviance",
    "rootogram",
    "heaping",
    "outliers",
    "influence",
    "random_effects",
    "collinearity",
    "dropout",
    "temporal",
    "spatial",
    "phylogenetic",
    "grouped",
    "statistic",
)
