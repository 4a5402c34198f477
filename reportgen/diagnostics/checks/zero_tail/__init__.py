"""Zeros against the tail: is an excess of zeros particular to zeros?"""

from reportgen.diagnostics.checks.zero_tail.check import ZeroTail

__all__ = ["ZeroTail"]
