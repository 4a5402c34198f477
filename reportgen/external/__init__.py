"""Bridges to other software: statsmodels fits in and out, and the equivalent call in R."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen.external.statsmodels_analysis import diagnose

__all__ = ["diagnose"]


def __getattr__(name: str) -> Any:
    """Every run imports this package for the R call, and must not wait for statsmodels."""
    if name != "diagnose":
        raise AttributeError(name)
    from reportgen.external.statsmodels_analysis import diagnose

    return diagnose
