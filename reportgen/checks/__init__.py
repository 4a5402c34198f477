"""Diagnostic checks. A new one is a module, its options, its wording, and a line in `CHECKS`."""

from reportgen.checks.base import Check
from reportgen.checks.categorical import Categorical
from reportgen.checks.collinearity import Collinearity
from reportgen.checks.deviance import Deviance
from reportgen.checks.dispersion import Dispersion
from reportgen.checks.grouped import Grouped
from reportgen.checks.influence import Influence
from reportgen.checks.outliers import Outliers
from reportgen.checks.phylogenetic import Phylogenetic
from reportgen.checks.random_effects import RandomEffectShapes
from reportgen.checks.rootogram import Rootogram
from reportgen.checks.spatial import Spatial
from reportgen.checks.spread import Spread
from reportgen.checks.statistic import Statistic
from reportgen.checks.temporal import Temporal
from reportgen.checks.trend import Trend
from reportgen.checks.uniformity import Uniformity
from reportgen.checks.zero_tail import ZeroTail
from reportgen.checks.zeros import Zeros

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
