"""Response families. A new one is a module, and a line in `_REGISTRY`."""

from reportgen.families.base import Family
from reportgen.families.beta import Beta
from reportgen.families.beta_binomial import BetaBinomial
from reportgen.families.binomial import Binomial
from reportgen.families.gamma import Gamma
from reportgen.families.gaussian import Gaussian
from reportgen.families.nbinom1 import NBinom1
from reportgen.families.negative_binomial import NegativeBinomial
from reportgen.families.ordinal import Ordinal
from reportgen.families.poisson import Poisson

_REGISTRY: tuple[type[Family], ...] = (
    Poisson,
    NegativeBinomial,
    NBinom1,
    Binomial,
    BetaBinomial,
    Gaussian,
    Gamma,
    Beta,
    Ordinal,
)
FAMILIES = {family.name: family for family in _REGISTRY}
ALIASES = {alias: family.name for family in _REGISTRY for alias in family.aliases}
