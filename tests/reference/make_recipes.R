# Writes recipes.csv: R's answer to each question of the recipes in configs/, in their order.
# The standard error of a ratio is that of its logarithm.
suppressMessages({library(glmmTMB); library(lme4); library(marginaleffects)})
read <- function(name) read.csv(file.path("../../examples/data", name), stringsAsFactors = TRUE)
rows <- NULL
add <- function(recipe, question, estimate, std_error) {
  rows <<- rbind(rows, data.frame(
    recipe, question, estimate = signif(estimate, 6), std_error = signif(std_error, 6)
  ))
}
# A weighted sum of named coefficients.
combine <- function(recipe, question, b, v, weights, back = identity) {
  k <- names(weights)
  add(recipe, question, back(sum(weights * b[k])), sqrt(drop(weights %*% as.matrix(v)[k, k] %*% weights)))
}

d <- read("rodents.csv")
d$period <- relevel(d$period, "before")
m <- glmmTMB(captures ~ treatment * period + offset(log(months)) + (1 | plot) + (1 | year) +
  (1 | year:treatment), d, nbinom1)
combine("before_after", "removal", fixef(m)$cond, vcov(m)$cond, c("treatmentremoval:periodafter" = 1), exp)

m <- lmer(yield ~ variety + factor(nitrogen) + (1 | block / variety), read("oat_yields.csv"))
combine("split_plot", "nitrogen", fixef(m), vcov(m), c("factor(nitrogen)0.6" = 1))
for (w in list(c(varietyMarvellous = 1), c(varietyVictory = 1), c(varietyVictory = 1, varietyMarvellous = -1))) {
  combine("split_plot", "varieties", fixef(m), vcov(m), w)
}

m <- lmer(distance ~ age * sex + (age | child), read("skull_growth.csv"))
combine("repeated_measures", "difference", fixef(m), vcov(m), c("age:sexmale" = 1))
combine("repeated_measures", "growth", fixef(m), vcov(m), c(age = 1))
combine("repeated_measures", "growth", fixef(m), vcov(m), c(age = 1, "age:sexmale" = 1))

d <- read("indomethacin.csv")
d$arm <- relevel(d$arm, "placebo")
m <- glm(pancreatitis ~ arm + sex + risk, binomial, d)
with(avg_comparisons(m, variables = "arm"), add("trial", "overall", estimate, std.error))
ratios <- function(question, ...) {
  with(avg_comparisons(m, variables = "arm", comparison = "lnratioavg", ...),
    add("trial", question, exp(estimate), std.error))
}
ratios("overall")
m <- glm(pancreatitis ~ arm * sex + risk, binomial, d)
everyone <- datagrid(model = m, sex = levels(d$sex), grid_type = "counterfactual")
ratios("difference", newdata = everyone, by = "sex", hypothesis = "b2 - b1 = 0")
ratios("by_sex", by = "sex")

d <- read("moths.csv")
m <- glm(cbind(dead, n - dead) ~ 0 + sex + log2(dose), binomial, d)
for (sex in 1:2) {
  ld50 <- MASS::dose.p(m, c(sex, 3))
  add("dose_response", "ld50", 2^c(ld50), log(2) * 2^c(ld50) * c(attr(ld50, "SE")))
}
with(avg_comparisons(m, variables = "sex"), add("dose_response", "sexes", estimate, std.error))

m <- lm(I(10000 * deaths / population) ~ tax + state + factor(year), read("beer_tax.csv"))
combine("panel", "tax", coef(m), vcov(m), c(tax = 0.25))

d <- transform(read("seat_belts.csv"), law = relevel(law, "before"), step = factor(time), series = 1)
m <- glmmTMB(log(drivers) ~ law + time + month + log(petrol) + ar1(step + 0 | series), d)
combine("interrupted_series", "law", fixef(m)$cond, vcov(m)$cond, c(lawafter = 1), exp)

library(survival)
d <- transform(read("colon_cancer.csv"), arm = relevel(arm, "observation"))
m <- coxph(Surv(days, death) ~ arm + strata(nodes, obstruction), d)
combine("survival_trial", "combined", coef(m), vcov(m), c(armcombined = 1), exp)
by_arm <- sapply(c("observation", "combined"), function(level) {
  curves <- survfit(m, newdata = transform(d, arm = level), se.fit = FALSE)
  c(1 - mean(summary(curves, times = 1825)$surv), mean(summary(curves, rmean = 1825)$table[, "rmean"]))
})
add("survival_trial", "combined", by_arm[, 2] - by_arm[, 1], NA)
combine("survival_trial", "levamisole", coef(m), vcov(m), c(armlevamisole = 1), exp)

m <- clogit(case ~ induced + spontaneous + strata(set), read("infertility.csv"))
add("matched_study", names(coef(m)), exp(coef(m)), sqrt(diag(vcov(m))))

write.csv(rows, "recipes.csv", row.names = FALSE, quote = FALSE)
