"""Which effects may be believed: each is set against its robust interval and the other models."""

from reportgen.conclusions.headline import headlines
from reportgen.conclusions.models import with_conclusions

__all__ = ["headlines", "with_conclusions"]
