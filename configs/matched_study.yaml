title: Earlier abortions and secondary infertility
notes: 83 cases and their matched controls, from Trichopoulos and colleagues (1976).
data: ../examples/data/infertility.csv
labels: {case: infertility, induced: induced abortions, spontaneous: spontaneous abortions}
questions:
  induced: {effect: induced, per: 1}
  spontaneous: {effect: spontaneous, per: 1}
models:
  matched: {formula: case ~ induced + spontaneous + strata(set), family: conditional_logistic}
