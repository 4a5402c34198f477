"""Finds the independent units that a model leaves out, from the table's own structure.

Dependence harms an effect only where its predictor is clustered too: the variance grows by
Moulton's (1990) factor, 1 + (m - 1) rho_x rho_e. So `predictors` measures how each predictor
clusters in the `candidates`, `grounds` says which of them could be its units, and `search` picks a
`discovery` among those. Where the `signs` in the structure leave it open whether a column names
units, the residuals give `evidence`. The checks may not ask them, so they get a `shortlist`.
"""
