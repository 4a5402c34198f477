"""Spreading work over cores or a Dask cluster, with the same results as in one process."""

from reportgen.parallel.workers import Workers, one_blas_thread

__all__ = ["Workers", "one_blas_thread"]
