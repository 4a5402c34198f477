"""Replicates of event times, censored measurements and matched sets, and their residuals."""
