title: Absence from school in rural New South Wales
notes: |
  Days absent in one school year, for 146 children. The data are S. Quine's,
  published by Aitkin (1978), *Journal of the Royal Statistical Society A* 141:195,
  and come from the R package MASS.
data:
  path: ../examples/data/quine.csv
  levels:
    Eth: [A, N]              # Aboriginal, or not
    Sex: [F, M]
    Age: [F0, F1, F2, F3]    # primary, then forms one to three
    Lrn: [AL, SL]            # average or slow learner
labels:
  Days: Days absent
  Eth: Ethnicity
  Age: Age group
  Lrn: Learner status
models:
  poisson:
    formula: Days ~ Eth + Sex + Age + Lrn
    family: poisson
  nb:
    formula: Days ~ Eth + Sex + Age + Lrn
    family: negative_binomial
