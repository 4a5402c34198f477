"""What a report answers, in a form that two ways of writing one analysis can be compared by."""

import os
from zlib import crc32

import numpy as np
import pytest

# REPORTGEN_TEST_SEEDS=40 tries each property on more analyses.
SEEDS = int(os.environ.get("REPORTGEN_TEST_SEEDS", "2"))


def seeded(test):
    """Each property gets seeds of its own, so that together they meet more kinds of model."""
    first = crc32(test.__name__.encode()) % 10_000
    return pytest.mark.parametrize("seed", range(first, first + SEEDS))(test)


def result_of(analysis):
    """Model `m` as results.json has it."""
    return analysis.report().to_dict()["models"]["m"]


def close(actual, expected, scale=1.0):
    """To what a fit's own precision allows."""
    np.testing.assert_allclose(
        np.array(actual, float), np.array(expected, float), rtol=2e-3, atol=2e-4 * scale
    )


def numbers_of(effect, robust=True):
    names = "before", "after", "estimate", "lower", "upper", "p_value"
    limits = effect["robust"] or {}
    return [
        *(effect[name] for name in names),
        *([limits.get("lower"), limits.get("upper")] * robust),
    ]


def headline(result):
    return sorted((sorted(each["columns"]), each["conclusion"]) for each in result["conclusions"])


def assert_same_effects(first, second, robust=True):
    assert [e["column"] for e in first["effects"]] == [e["column"] for e in second["effects"]]
    for one, other in zip(first["effects"], second["effects"], strict=True):
        close(numbers_of(one, robust), numbers_of(other, robust))


def assert_same_answer(first, second):
    close(first["log_likelihood"], second["log_likelihood"])
    assert_same_effects(first, second)
    assert [e["conclusion"] for e in first["effects"]] == [
        e["conclusion"] for e in second["effects"]
    ]
    assert (first["verdict"], headline(first)) == (second["verdict"], headline(second))


def assert_same_means(first, second, term):
    one, other = (
        [
            [m["estimate"], m["lower"], m["upper"]]
            for m in result["marginal_means"]
            if m["term"] == term
        ]
        for result in (first, second)
    )
    assert one
    close(one, other)
