"""Diagnostic checks. A new one is a module, its options, its wording, and a line in `CHECKS`."""

from reportgen.diagnostics.check import Check
from reportgen.diagnostics.checks.categorical import Categorical
from reportgen.diagnostics.checks.collinearity import Collinearity
from reportgen.diagnostics.checks.deviance import Deviance
from reportgen.diagnostics.checks.dispersion import Dispersion
from reportgen.diagnostics.checks.grouped import Grouped
from reportgen.diagnostics.checks.influence import Influence
from reportgen.diagnostics.checks.outliers import Outliers
from reportgen.diagnostics.checks.phylogenetic import Phylogenetic
from reportgen.diagnostics.checks.random_effects import RandomEffectShapes
from reportgen.diagnostics.checks.rootogram import Rootogram
from reportgen.diagnostics.checks.spatial import Spatial
from reportgen.diagnostics.checks.spread import Spread
from reportgen.diagnostics.checks.statistic import Statistic
from reportgen.diagnostics.checks.temporal import Temporal
from reportgen.diagnostics.checks.trend import Trend
from reportgen.diagnostics.checks.uniformity import Uniformity
from reportgen.diagnostics.checks.zero_tail import ZeroTail
from reportgen.diagnostics.checks.zeros import Zeros

CHECKS: dict[str, type[Check]] = {
    "uniformity": Uniformity,
    "dispersion": Dispersion,
    "zeros": Zeros,
    "zero_tail": ZeroTail,
    "trend": Trend,
    "spread": Spread,
    "categorical": Categorical,
    "deviance": Deviance,
    "rootogram": Rootogram,
    "outliers": Outliers,
    "influence": Influence,
    "random_effects": RandomEffectShapes,
    "collinearity": Collinearity,
    "temporal": Temporal,
    "spatial": Spatial,
    "phylogenetic": Phylogenetic,
    "grouped": Grouped,
    "statistic": Statistic,
}
