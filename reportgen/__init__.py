"""Calibrated diagnostics for regression models."""
