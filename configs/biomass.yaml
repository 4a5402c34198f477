title: Fish biomass in a trawl survey
notes: |
  Simulated: 240 tows, 20 in each of 12 strata. The catch is a Tweedie amount of power 1.5, which
  falls with depth, is larger on gravel, and is proportional to the area swept. Many tows are empty.
data: ../examples/data/biomass.csv
labels:
  biomass: Catch (kg)
  depth: Depth (m)
  bottom: Bottom type
models:
  gaussian:                  # flagged: catches are skewed, and vary more where they are larger
    formula: biomass ~ depth + bottom + area + (1 | stratum)
    family: gaussian
  tweedie:
    formula: biomass ~ depth + bottom + offset(log(area)) + (1 | stratum)
    family: tweedie
  delta_gamma:               # whether a tow catches anything, and how much if it does
    formula: biomass ~ depth + bottom + offset(log(area)) + (1 | stratum)
    family: gamma
    hurdle: ~ depth + bottom
