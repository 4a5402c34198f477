"""Models of one response, side by side."""

from reportgen.comparison.ratio_tests import RatioTest, plan_ratio_tests
from reportgen.comparison.table import compare

__all__ = ["RatioTest", "compare", "plan_ratio_tests"]
