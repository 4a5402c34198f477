title: A correct model with small means
notes: |
  Simulated from the Poisson model that is fitted here. With means this small, the chi-squared
  test of the deviance rejects it, while the bootstrap test does not.
data: ../examples/data/small_means.csv
models:
  poisson:
    formula: y ~ x
    family: poisson
