"""Array type names. In shapes, B counts data sets in a batch and n counts rows."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
