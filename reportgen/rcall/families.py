"""glmmTMB's names for the families."""

from typing import NamedTuple

from reportgen.config import ModelSpec
from reportgen.families import FAMILIES


class _Names(NamedTuple):
    plain: str
    under_hurdle: str | None = None


_IN_GLMMTMB = {
    "poisson": _Names("poisson", "truncated_poisson"),
    "negative_binomial": _Names("nbinom2", "truncated_nbinom2"),
    "nbinom1": _Names("nbinom1", "truncated_nbinom1"),
    "binomial": _Names("binomial"),
    "beta_binomial": _Names("betabinomial"),
    "gaussian": _Names("gaussian"),
    "gamma": _Names("Gamma"),
    "beta": _Names("beta_family"),
}
# Under these links any coefficients give valid means, so glmmTMB can start from zero.
_UNBOUNDED_LINKS = ("logit", "probit", "cloglog")


def family_code(spec: ModelSpec) -> str | None:
    """The `family` argument, or None where glmmTMB has no such family."""
    names = _IN_GLMMTMB[spec.family]
    name = names.under_hurdle if spec.hurdle else names.plain
    return name and f'{name}(link = "{spec.link}")'


def needs_start(spec: ModelSpec) -> bool:
    """Whether glmmTMB's own starting values may give impossible or hopeless means."""
    return spec.link not in (FAMILIES[spec.family].links[0], *_UNBOUNDED_LINKS)
