title: Ovarian follicles through the oestrous cycle
notes: |
  Follicles over 10 mm, counted daily in 11 mares. Time is in cycles, with ovulation at 0 and 1.
  The data are in Pinheiro and Bates (2000), *Mixed-Effects Models in S and S-PLUS*, and come from
  the R package nlme.
data: ../examples/data/ovary.csv
labels:
  follicles: Follicles
  step: Day
checks:
  temporal: {time: step, by: Mare}
models:
  independent_days:          # flagged: a mare's residuals run high or low for days on end
    formula: follicles ~ sin(2 * pi * Time) + cos(2 * pi * Time) + (1 | Mare)
    family: gaussian
  autoregressive:
    formula: follicles ~ sin(2 * pi * Time) + cos(2 * pi * Time) + (1 | Mare) + ar1(step | Mare)
    family: gaussian
