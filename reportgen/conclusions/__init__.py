"""Which effects may be believed: each is set against its robust interval and the other models."""

from reportgen.conclusions.headline import headlines
from reportgen.conclusions.mended import Mended, mended_mean
from reportgen.conclusions.models import with_conclusions
from reportgen.conclusions.rivals import work_out_effects

__all__ = ["Mended", "headlines", "mended_mean", "with_conclusions", "work_out_effects"]
