"""Spreading work over cores or a Dask cluster, with the same results as in one process."""

from reportgen.parallel.threads import one_blas_thread
from reportgen.parallel.workers import Workers

__all__ = ["Workers", "one_blas_thread"]
