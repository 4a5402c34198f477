"""How often the checks cry wolf, and what they would catch, on the user's own design."""

from reportgen.calibration.document import calibration_files, calibration_lines
from reportgen.calibration.simulation import calibrate

__all__ = ["calibrate", "calibration_files", "calibration_lines"]
