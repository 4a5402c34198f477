"""Response families. A new one is a module, a line in `_REGISTRY`, and its `FamilySpec`."""

from reportgen.engine.families.accelerated_time import Exponential, LogLogistic, Weibull
from reportgen.engine.families.base import Family
from reportgen.engine.families.beta import Beta
from reportgen.engine.families.beta_binomial import BetaBinomial
from reportgen.engine.families.binomial import Binomial
from reportgen.engine.families.compois import ComPoisson
from reportgen.engine.families.conditional_logistic import ConditionalLogistic
from reportgen.engine.families.cox import Cox
from reportgen.engine.families.gamma import Gamma
from reportgen.engine.families.gaussian import Gaussian
from reportgen.engine.families.inverse_gaussian import InverseGaussian
from reportgen.engine.families.lognormal import Lognormal
from reportgen.engine.families.nbinom1 import NBinom1
from reportgen.engine.families.negative_binomial import NegativeBinomial
from reportgen.engine.families.ordered_beta import OrderedBeta
from reportgen.engine.families.ordinal import Ordinal
from reportgen.engine.families.poisson import Poisson
from reportgen.engine.families.student_t import StudentT
from reportgen.engine.families.tweedie import Tweedie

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
    Weibull,
    Exponential,
    LogLogistic,
    Cox,
    ConditionalLogistic,
)
FAMILIES = {family.spec.name: family() for family in _REGISTRY}
