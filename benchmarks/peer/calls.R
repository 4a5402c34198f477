# Runs the code that reports print, and writes what each fit gives.
# Usage: Rscript calls.R FOLDER, where each subfolder has read.R, call.R and the data.
suppressMessages(library(glmmTMB))

summarise <- function(fit) {
  estimates <- fit$obj$env$parList(fit$fit$par, fit$fit$parfull)[c("beta", "betazi", "betadisp")]
  list(log_likelihood = -fit$fit$objective, n = nobs(fit), estimates = estimates,
       parameters = length(fit$fit$par) + fit$modelInfo$REML * length(estimates$beta))
}

run <- function() {
  scope <- new.env(parent = globalenv())
  eval(parse("read.R", encoding = "UTF-8"), scope)
  table <- scope$d
  fit <- eval(parse("call.R", encoding = "UTF-8"), scope)
  stopifnot(identical(table, scope$d))
  if (inherits(fit, "gam")) {
    return(lapply(predict(fit, se.fit = TRUE), as.vector))
  }
  if (inherits(fit, c("clm", "clmm"))) {
    return(list(log_likelihood = fit$logLik, parameters = attr(logLik(fit), "df"), n = nobs(fit),
                estimates = list(beta = unname(fit$beta), alpha = unname(fit$alpha))))
  }
  if (inherits(fit, c("coxph", "coxme", "survreg"))) {
    beta <- na.omit(unname(if (inherits(fit, "coxme")) fit$coefficients else coef(fit)))
    return(list(log_likelihood = unname(fit$loglik[min(2, length(fit$loglik))]),
                estimates = list(beta = c(beta)), survival = TRUE))
  }
  if (inherits(fit, "glmmTMB")) return(summarise(fit))
  zeros <- summarise(fit$zeros)
  whole <- summarise(fit$positive)
  whole$estimates$betazi <- zeros$estimates$beta
  list(log_likelihood = whole$log_likelihood + zeros$log_likelihood, n = zeros$n,
       parameters = whole$parameters + zeros$parameters, estimates = whole$estimates)
}

for (folder in list.dirs(normalizePath(commandArgs(TRUE)[1]), recursive = FALSE)) {
  setwd(folder)
  found <- tryCatch(suppressMessages(suppressWarnings(run())), error = function(error) {
    list(error = conditionMessage(error), skipped = inherits(error, "packageNotFoundError"))
  })
  jsonlite::write_json(found, "fit.json", digits = NA, na = "null")
}
