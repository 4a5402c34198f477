"""Partial likelihoods: Cox regression, and conditional logistic regression for matched sets."""
