# Writes frailties.csv: random intercepts by coxme, a spline, and matched sets with several cases.
library(survival)
library(coxme)

entry <- function(file, formula, family, fitter) {
  fit <- do.call(fitter, list(as.formula(formula), read.csv(file.path("data", file))))
  mixed <- inherits(fit, "coxme")
  estimates <- if (mixed) fixef(fit) else coef(fit)
  data.frame(
    file, formula, family,
    log_likelihood = unname(fit$loglik[2]),
    sd = if (mixed) unname(sqrt(unlist(VarCorr(fit)))) else NA,
    term = names(estimates), estimate = estimates, std_error = sqrt(diag(vcov(fit)))
  )
}
fits <- rbind(
  entry("lung.csv", "Surv(time, status) ~ age + ph.ecog + (1 | inst)", "cox", "coxme"),
  entry("litters.csv", "Surv(time, status) ~ rx + strata(sex) + (1 | litter)", "cox", "coxme"),
  entry("veteran.csv", "Surv(time, status) ~ splines::ns(karno, 3) + trt", "cox", "coxph"),
  entry(
    "infertility.csv", "case ~ spontaneous + induced + strata(education)", "conditional_logistic",
    "clogit"
  )
)
write.csv(fits, "frailties.csv", row.names = FALSE)
