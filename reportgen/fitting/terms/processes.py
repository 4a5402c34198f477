"""The correlation that each kind of process has."""

from reportgen.fitting.terms.markov import Autoregressive, Brownian, OrnsteinUhlenbeck
from reportgen.fitting.terms.prior import Correlation
from reportgen.formula.design import Process


def correlation_of(term: Process) -> Correlation:
    if term.parents is not None:
        return Brownian(term.parents, term.positions[:, 0])
    if term.kind in ("ar1", "ou"):
        form = Autoregressive if term.kind == "ar1" else OrnsteinUhlenbeck
        return form(term.series, term.positions[:, 0])
    from reportgen.fitting.terms.spatial import spatial_correlation  # slow to import

    return spatial_correlation(term.series, term.positions, term.kind == "matern")
