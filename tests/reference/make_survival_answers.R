# Standardised risks, restricted means and medians from survival's own curves. Run in this folder.
library(survival)
rows <- NULL
add <- function(case, quantity, estimate, std_error = NA) {
  rows <<- rbind(rows, data.frame(case, quantity, estimate, std_error))
}
averaged <- function(curves) {
  times <- sort(unique(curves$time))
  at <- summary(curves, times = times, extend = TRUE)$surv
  list(time = times, surv = rowMeans(matrix(at, length(times))))
}
compare <- function(case, fit, d, column, levels, horizon) {
  both <- sapply(levels, function(level) {
    d[[column]] <- level
    s <- averaged(survfit(fit, newdata = d, se.fit = FALSE))
    widths <- diff(pmin(c(0, s$time, Inf), horizon))
    c(difference = 1 - min(s$surv[s$time <= horizon]), restricted_mean = sum(widths * c(1, s$surv)),
      median = s$time[which(s$surv <= 0.5)[1]])
  })
  add(case, rownames(both), both[, 2] - both[, 1])
}

d <- read.csv("data/veteran.csv")
compare("cox", coxph(Surv(time, status) ~ trt * karno + age, d), d, "trt", 1:2, 100)
fit <- coxph(Surv(time, status) ~ trt + karno + strata(celltype), d)
compare("strata", fit, d, "trt", 1:2, 100)
one <- summary(survfit(fit, newdata = d[1, ]), times = 100)
add("one_row", "risk", 1 - one$surv, one$std.err)
compare("apart", coxph(Surv(time, status) ~ karno + strata(trt), d), d, "trt", 1:2, 100)

arms <- summary(survfit(Surv(time, status) ~ trt, d, stype = 2, ctype = 2), times = 100)
add("apart_alone", "difference", -diff(arms$surv), sqrt(sum(arms$std.err^2)))
add("kaplan_meier", "survival", summary(survfit(Surv(time, status) ~ 1, d), times = 100)$surv)

fit <- survreg(Surv(time, status) ~ trt + karno, d)
both <- sapply(1:2, function(level) {
  eta <- predict(fit, transform(d, trt = level), type = "lp")
  risk <- Vectorize(function(t) mean(psurvreg(t, eta, fit$scale)))
  c(difference = risk(100), restricted_mean = 100 - integrate(risk, 0, 100, rel.tol = 1e-9)$value,
    median = uniroot(function(t) risk(t) - 0.5, c(1, 500), tol = 1e-9)$root)
})
add("weibull", rownames(both), both[, 2] - both[, 1])

write.csv(rows, "survival_answers.csv", row.names = FALSE, quote = FALSE)
