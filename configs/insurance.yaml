title: Motor insurance claims
notes: |
  Claims in 64 classes of policy, with the number of holders as the exposure. The
  data are from Baxter, Coutts and Ross (1980), *Proceedings of the 21st International
  Congress of Actuaries*, and come from the R package MASS.
data:
  path: ../examples/data/insurance.csv
  levels:
    District: [1, 2, 3, 4]
    Group: ["<1l", "1-1.5l", "1.5-2l", ">2l"]
    Age: ["<25", "25-29", "30-35", ">35"]
labels:
  Group: Engine size
  Age: Driver's age
  Holders: Policy holders
models:
  poisson:
    formula: Claims ~ District + Group + Age + offset(log(Holders))
    family: poisson
