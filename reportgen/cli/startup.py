"""Settings of the process that shorten a command's run."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

BLAS_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@contextmanager
def tuned_process() -> Iterator[None]:
    # Set before numpy loads, so that BLAS never starts threads that would go unused.
    os.environ.update(dict.fromkeys(BLAS_VARIABLES, "1"))
    # Laying out a page makes many long-lived objects, which the default would keep rescanning.
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        # Spares the interpreter a last search for garbage.
        gc.freeze()


@contextmanager
def quick_imports() -> Iterator[None]:
    """What imports create is never garbage, so keep the collector away from it for good."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
