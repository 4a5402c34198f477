"""Checking a finished report, and comparing it with earlier ones."""
