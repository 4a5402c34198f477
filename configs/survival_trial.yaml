title: Chemotherapy after surgery for colon cancer
notes: A randomised trial of 929 patients, from Laurie and colleagues (1989) and Moertel and colleagues (1990).
data: ../examples/data/colon_cancer.csv
labels: {days: Days of follow-up, death: death, arm: Treatment, nodes: Positive nodes, obstruction: Obstruction}
level_labels:
  arm: {combined: levamisole and 5-FU, observation: observation alone}
design: {units: rows}
questions:
  combined: {effect: arm, from: observation, to: combined, scale: [hazard_ratio, difference, restricted_mean], horizon: 1825}
  levamisole: {effect: arm, from: observation, to: levamisole, scale: hazard_ratio}
models:
  cox: {formula: "Surv(days, death) ~ arm + strata(nodes, obstruction)", family: cox}
