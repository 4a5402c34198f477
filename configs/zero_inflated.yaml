title: Counts with extra zeros
notes: |
  Simulated counts, of which 35% were then replaced by zero. A plain negative binomial widens to
  take in the zeros, and still expects too few of them.
data: ../examples/data/zero_inflated.csv
models:
  nb:
    formula: y ~ x
    family: negative_binomial
  zinb:
    formula: y ~ x
    family: negative_binomial
    zero_inflation: ~ 1
