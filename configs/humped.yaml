title: A humped mean
notes: |
  Simulated from a negative binomial whose log mean is quadratic in `x`. The linear model's QQ
  plot looks sound, and only the residuals against `x` give it away.
data: ../examples/data/humped.csv
models:
  linear:
    formula: y ~ x
    family: negative_binomial
  quadratic:
    formula: y ~ x + I(x^2)
    family: negative_binomial
