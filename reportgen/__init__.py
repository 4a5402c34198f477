"""Calibrated diagnostics for regression models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.version import __version__

if TYPE_CHECKING:
    from reportgen.api import Report, analyse
    from reportgen.errors import InputError, ReportgenError
    from reportgen.interop.statsmodels_analysis import diagnose
    from reportgen.verification.rerun import verify

__all__ = ["InputError", "Report", "ReportgenError", "__version__", "analyse", "diagnose", "verify"]

# Imported on first use, so that `reportgen --help` does not wait for numpy and pandas.
_MODULES = {
    "InputError": "errors",
    "Report": "api",
    "ReportgenError": "errors",
    "analyse": "api",
    "diagnose": "interop.statsmodels_analysis",
    "verify": "verification.rerun",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
