"""Models of one response, side by side."""

from reportgen.comparison.lineup import line_up
from reportgen.comparison.ratio_tests import RatioTest, plan_ratio_tests
from reportgen.comparison.table import compare

__all__ = ["RatioTest", "compare", "line_up", "plan_ratio_tests"]
