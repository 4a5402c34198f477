title: Counts in a spatial survey
notes: |
  Simulated: 120 stations in a square of side 10. Counts are Poisson. Their log mean rises by 0.4
  with each unit of depth, and includes an exponential field with an SD of 0.71 and a range of 2.
data: ../examples/data/survey.csv
labels:
  y: Count
checks:
  spatial: {x: east, y: north}
models:
  negative_binomial:         # flagged: it has the extra variation, but neighbours are still alike
    formula: y ~ depth
    family: negative_binomial
  spatial:
    formula: y ~ depth + spatial(east, north)
    family: poisson
