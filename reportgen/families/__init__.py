"""Response families. A new one is a module, and a line in `_REGISTRY`."""

from reportgen.families.base import Family
from reportgen.families.beta import Beta
from reportgen.families.beta_binomial import BetaBinomial
from reportgen.families.binomial import Binomial
from reportgen.families.compois import ComPoisson
from reportgen.families.gamma import Gamma
from reportgen.families.gaussian import Gaussian
from reportgen.families.inverse_gaussian import InverseGaussian
from reportgen.families.lognormal import Lognormal
from reportgen.families.nbinom1 import NBinom1
from reportgen.families.negative_binomial import NegativeBinomial
from reportgen.families.ordered_beta import OrderedBeta
from reportgen.families.ordinal import Ordinal
from reportgen.families.poisson import Poisson
from reportgen.families.student_t import StudentT
from reportgen.families.tweedie import Tweedie

_REGISTRY: tuple[type[Family], ...] = (
    Poisson,
    NegativeBinomial,
    NBinom1,
    Binomial,
    BetaBinomial,
    Gaussian,
    Gamma,
    Beta,
    ComPoisson,
    StudentT,
    Lognormal,
    InverseGaussian,
    Tweedie,
    OrderedBeta,
    Ordinal,
)
FAMILIES = {family.name: family for family in _REGISTRY}
ALIASES = {alias: family.name for family in _REGISTRY for alias in family.aliases}
# glmmTMB's names for families whose zeros, if there are any, come from a hurdle.
WITHOUT_ZEROS = {
    family.truncated_in_glmmtmb.lower(): family
    for family in _REGISTRY
    if family.truncated_in_glmmtmb and not family.on_log_scale
}
