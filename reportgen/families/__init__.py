"""Response families. A new one is a module, and a line in `FAMILIES`."""

from reportgen.families.base import Family
from reportgen.families.beta import Beta
from reportgen.families.beta_binomial import BetaBinomial
from reportgen.families.binomial import Binomial
from reportgen.families.gamma import Gamma
from reportgen.families.gaussian import Gaussian
from reportgen.families.nbinom1 import NBinom1
from reportgen.families.negative_binomial import NegativeBinomial
from reportgen.families.poisson import Poisson

FAMILIES: dict[str, type[Family]] = {
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "nbinom1": NBinom1,
    "binomial": Binomial,
    "beta_binomial": BetaBinomial,
    "gaussian": Gaussian,
    "gamma": Gamma,
    "beta": Beta,
}
ALIASES = {"nbinom2": "negative_binomial"}
