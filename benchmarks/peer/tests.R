# The p-values of DHARMa's five usual tests for each data set in a file.
# Usage: Rscript tests.R DATA.csv FORMULA FAMILY OUT.csv default|conditional
library(DHARMa)
arguments <- commandArgs(trailingOnly = TRUE)
stacked <- read.csv(arguments[1])
formula <- as.formula(arguments[2])

fit_model <- function(frame) {
  given <- list(formula, data = frame)
  if (grepl("|", arguments[2], fixed = TRUE)) {
    family <- if (arguments[3] == "poisson") poisson() else glmmTMB::nbinom2()
    return(do.call(glmmTMB::glmmTMB, c(given, list(family = family))))
  }
  if (arguments[3] == "poisson") return(do.call(glm, c(given, family = "poisson")))
  do.call(MASS::glm.nb, given)
}

tests <- list(uniformity = testUniformity, dispersion = testDispersion, outliers = testOutliers,
              zeros = testZeroInflation, trend = testQuantiles)

examine <- function(frame) {
  fit <- fit_model(frame)
  if (arguments[5] == "conditional") glmmTMB::set_simcodes(fit$obj, "fix")
  scaled <- simulateResiduals(fit, seed = frame$dataset[1])
  sapply(tests, function(test) test(scaled, plot = FALSE)$p.value)
}

found <- parallel::mclapply(split(stacked, stacked$dataset), examine,
                            mc.cores = parallel::detectCores())
write.csv(do.call(rbind, found), arguments[4], row.names = FALSE)
