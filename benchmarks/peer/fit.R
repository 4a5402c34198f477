# Seconds and log-likelihood of glmmTMB's fit of a config's negative binomial model.
# Usage: Rscript fit.R CONFIG.yaml
library(glmmTMB)
path <- commandArgs(trailingOnly = TRUE)[1]
job <- yaml::read_yaml(path)
frame <- read.csv(file.path(dirname(path), job$data))
took <- system.time(fit <- glmmTMB(as.formula(job$models$nb$formula), frame, family = nbinom2()))
cat(sprintf("%.2f %.3f\n", took[["elapsed"]], logLik(fit)))
