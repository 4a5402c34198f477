title: Overdispersed counts
notes: |
  Simulated from a negative binomial with size 1.2. The Poisson model has the right mean and far
  too little variance.
data: ../examples/data/overdispersed.csv
models:
  poisson:
    formula: y ~ x
    family: poisson
  nb:
    formula: y ~ x
    family: negative_binomial
