"""The same fit, with each factor's control as the reference of its coefficients.

Another reference level gives columns that span the same space. The engine's parameters belong to
that space, so nothing is refitted: only the map from them to the coefficients changes.
"""

from dataclasses import replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.basis import Basis, independent_columns
from reportgen.engine.fitting.fitted import estimable_columns
from reportgen.engine.model import Model
from reportgen.inference.levels import control_level
from reportgen.inputs.formula.build import with_first_levels

_SPAN_TOLERANCE = 1e-7


def against_controls(fitted: Fitted) -> Fitted:
    """The fit itself if the controls come first already, or if another reference would make it
    another model, as in `x:z + x:arm`. Random slopes and smooths keep their coding."""
    model = fitted.model
    factors = {column for design in model.designs.values() for column in design.factors}
    controls = {column: level for column in factors if (level := control_level(model, column))}
    designs = {
        part: with_first_levels(design, model.frame, controls)
        for part, design in model.designs.items()
    }
    if all(designs[part] is design for part, design in model.designs.items()):
        return fitted
    return _as_fit_of(replace(model, designs=designs), fitted) or fitted


def _as_fit_of(model: Model, fitted: Fitted) -> Fitted | None:
    bases = dict(fitted.structure.bases)
    for part, design in model.designs.items():
        if design is not fitted.model.designs[part]:
            if (basis := _as_basis_of(estimable_columns(model, part), bases[part])) is None:
                return None
            bases[part] = basis
    unrestricted = fitted.unrestricted and _as_fit_of(model, fitted.unrestricted)
    return Fitted(model, replace(fitted.structure, bases=bases), fitted.fit, unrestricted)


def _as_basis_of(matrix: Array, basis: Basis) -> Basis | None:
    """None unless they span the same space."""
    if len(kept := independent_columns(matrix)) != basis.size:
        return None
    matrix, columns = matrix[:, kept], basis.of_every_row(len(matrix))
    coordinates = columns @ matrix / (len(matrix) * basis.unit**2)
    outside = np.linalg.norm(matrix - columns.T @ coordinates, axis=0)
    if np.any(outside > _SPAN_TOLERANCE * np.linalg.norm(matrix, axis=0)):
        return None
    return replace(basis, to_original=np.linalg.inv(coordinates), kept=tuple(kept))
