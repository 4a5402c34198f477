# Writes more_fits.json, and the published data sets that it needs under data/.
# Run from this folder: Rscript make_more_fits.R
library(glmmTMB)
invisible(Sys.setlocale("LC_COLLATE", "C"))

published <- list(
  penicillin = lme4::Penicillin, pastes = lme4::Pastes[1:3], chickweight = ChickWeight,
  bacteria = MASS::bacteria[c("y", "trt", "week", "ID")], menarche = MASS::menarche,
  ships = subset(MASS::ships, service > 0), warpbreaks = warpbreaks, cars = cars,
  swiss = swiss[c("Agriculture", "Education", "Catholic")], oats = MASS::oats
)
for (name in names(published)) {
  write.csv(published[[name]], sprintf("data/%s.csv", name), row.names = FALSE, quote = FALSE)
}

cases <- list()
add <- function(id, data, formula, family, ...) {
  cases[[id]] <<- list(id = id, data = paste0(data, ".csv"),
                       model = list(formula = formula, family = family, ...))
}
add("swiss_beta", "swiss", "I(Agriculture/100) ~ Education + Catholic", "beta")
add("swiss_beta_dispersion", "swiss", "I(Agriculture/100) ~ Education", "beta",
    link = "probit", dispersion = "~ scale(Catholic)")
add("oats_beta_mixed", "oats", "I(Y/200) ~ N + V + (1 | B/V)", "beta")
add("oats_gamma_nested", "oats", "Y ~ N + (1 | B/V)", "gamma")
add("chicks_gamma_slopes", "chickweight", "weight ~ Time + factor(Diet) + (Time | Chick)", "gamma")
add("chicks_gaussian_log", "chickweight", "weight ~ scale(Time) + (1 | Chick)", "gaussian",
    link = "log")
add("chicks_nested_slopes", "chickweight", "log(weight) ~ scale(Time) + (scale(Time) || Diet/Chick)",
    "gaussian")
add("chicks_gamma_dispersion", "chickweight", "weight ~ poly(Time, 2) + (1 | Chick)", "gamma",
    dispersion = "~ Time")
add("penicillin_crossed", "penicillin", "diameter ~ 1 + (1 | plate) + (1 | sample)", "gaussian")
add("pastes_nested", "pastes", "strength ~ 1 + (1 | batch/cask)", "gaussian")
add("sleepstudy_uncorrelated", "sleepstudy", "Reaction ~ Days + (Days || Subject)", "gaussian")
add("sleepstudy_dispersion", "sleepstudy", "Reaction ~ Days + (1 | Subject)", "gaussian",
    dispersion = "~ Days")
add("cars_dispersion", "cars", "dist ~ speed", "gaussian", dispersion = "~ speed")
add("cars_gamma_inverse", "cars", "dist ~ log(speed)", "gamma", link = "inverse")
add("cars_gamma_dispersion", "cars", "dist ~ log(speed)", "gamma", dispersion = "~ speed")
add("bacteria_binary", "bacteria", "y ~ trt + I(week > 2) + (1 | ID)", "binomial")
add("bacteria_probit", "bacteria", "y ~ trt + week + (1 | ID)", "binomial", link = "probit")
add("menarche_cloglog", "menarche", "cbind(Menarche, Total - Menarche) ~ Age", "binomial",
    link = "cloglog")
herds <- "cbind(incidence, size - incidence) ~ factor(period)"
add("cbpp_cloglog", "cbpp", paste(herds, "+ (1 | herd)"), "binomial", link = "cloglog")
add("cbpp_beta_binomial_mixed", "cbpp", "cbind(incidence, size - incidence) ~ period + (1 | herd)",
    "beta_binomial")
add("cbpp_inflated", "cbpp", herds, "binomial", zero_inflation = "~ 1")
add("cbpp_inflated_mixed", "cbpp", paste(herds, "+ (1 | herd)"), "binomial", zero_inflation = "~ 1")
add("ships_offset", "ships", "incidents ~ type + factor(year) + offset(log(service))", "nbinom1")
add("warpbreaks_sqrt", "warpbreaks", "breaks ~ wool * tension", "poisson", link = "sqrt")
add("warpbreaks_identity", "warpbreaks", "breaks ~ wool + tension", "negative_binomial",
    link = "identity")
add("salamanders_nbinom1", "salamanders", "count ~ mined + spp + (1 | site)", "nbinom1")
add("salamanders_crossed", "salamanders", "count ~ mined + (1 | site) + (1 | spp)",
    "negative_binomial")
add("salamanders_hurdle_poisson", "salamanders", "count ~ mined + (1 | site)", "poisson",
    hurdle = "~ mined + cover")
add("owls_hurdle_nbinom1", "owls",
    "SiblingNegotiation ~ FoodTreatment + offset(log(BroodSize)) + (1 | Nest)", "nbinom1",
    hurdle = "~ FoodTreatment")
add("owls_inflated_nbinom1", "owls",
    "SiblingNegotiation ~ FoodTreatment + (FoodTreatment | Nest)", "nbinom1",
    zero_inflation = "~ FoodTreatment")
add("biochemists_hurdle_poisson", "biochemists", "art ~ fem + splines::ns(ment, 3)", "poisson",
    hurdle = "~ ment")
add("epilepsy_uncorrelated", "epilepsy", "y ~ lbase + trt + period + (period || subject)", "poisson")
add("grouseticks_nbinom2", "grouseticks", "TICKS ~ scale(HEIGHT) + (1 | LOCATION/BROOD)",
    "negative_binomial")

r_family <- function(model) {
  renamed <- c(negative_binomial = "nbinom2", beta_binomial = "betabinomial",
               beta = "beta_family", gamma = "Gamma")
  name <- if (model$family %in% names(renamed)) renamed[[model$family]] else model$family
  link <- model$link %||% if (name == "Gamma") "log"
  do.call(paste0(if (!is.null(model$hurdle)) "truncated_", name), as.list(c(link = link)))
}

# From its default start, glmmTMB stops at a variance of zero here, 7.4 below the maximum.
starts <- list(chicks_gamma_slopes = list(theta = c(-2, -4, 0)))

answer <- function(case) {
  model <- case$model
  path <- Find(file.exists, file.path(c("data", "../../examples/data"), case$data))
  d <- read.csv(path, stringsAsFactors = TRUE)
  fit <- glmmTMB(as.formula(model$formula), d, r_family(model), start = starts[[case$id]],
                 ziformula = as.formula(model$zero_inflation %||% model$hurdle %||% "~ 0"),
                 dispformula = as.formula(model$dispersion %||% "~ 1"))
  if (fit$fit$convergence != 0 || !fit$sdr$pdHess) stop(case$id, " did not converge")
  parts <- setNames(coef(summary(fit)), c("mean", "zero", "dispersion"))
  blocks <- VarCorr(fit)$cond
  if (model$family %in% c("gaussian", "gamma") && !length(blocks) && is.null(model$dispersion)) {
    parts$mean <- coef(summary(glm(as.formula(model$formula), r_family(model), d)))
  }
  rows <- Map(function(part, table) {
    data.frame(part, term = rownames(table), estimate = table[, 1], std_error = table[, 2])
  }, names(Filter(length, parts)), Filter(length, parts))
  c(case, list(
    n = nobs(fit), log_likelihood = c(logLik(fit)), parameters = attr(logLik(fit), "df"),
    aic = AIC(fit), sigma = sigma(fit),
    random_sd = lapply(blocks, function(block) as.list(attr(block, "stddev"))),
    coefficients = do.call(rbind, c(unname(rows), make.row.names = FALSE))
  ))
}

answers <- lapply(cases, answer)
lines <- sapply(answers, jsonlite::toJSON, auto_unbox = TRUE, digits = I(10), na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "more_fits.json")
