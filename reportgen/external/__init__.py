"""Bridges to other software: statsmodels fits in and out, and the equivalent call in R."""
