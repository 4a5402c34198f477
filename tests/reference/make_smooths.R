# Writes smooths.json: mgcv's REML fits. Run in this folder: Rscript make_smooths.R
library(mgcv)
invisible(Sys.setlocale("LC_COLLATE", "C"))

read <- function(name) {
  path <- file.path(c("data", "../../examples/data"), paste0(name, ".csv"))
  read.csv(path[file.exists(path)][1], stringsAsFactors = TRUE)
}

# `ours` is the formula as a config spells it, where mgcv needs another.
case <- function(id, data, formula, family, r_family, ours = formula, knots = NULL, ...) {
  fit <- gam(as.formula(formula), r_family, read(data), method = "REML", knots = knots, ...)
  curves <- Filter(function(s) !inherits(s, "random.effect"), fit$smooth)
  df <- lapply(curves, function(s) sum(fit$edf[s$first.para:s$last.para]))
  link <- predict(fit, se.fit = TRUE)
  list(id = id, data = paste0(data, ".csv"), model = list(formula = ours, family = family),
       effective_df = setNames(df, sapply(curves, `[[`, "label")),
       link = signif(as.vector(link$fit), 5), link_std_error = signif(as.vector(link$se.fit), 2))
}

cases <- list(
  case("cars_default", "cars", "dist ~ s(speed)", "gaussian", gaussian()),
  case("mcycle_cubic", "mcycle", 'accel ~ s(times, bs = "cr", k = 25)', "gaussian", gaussian()),
  case("mcycle_knots", "mcycle", 'accel ~ s(times, bs = "cr", k = 7)', "gaussian", gaussian(),
       'accel ~ s(times, bs = "cr", knots = c(5, 14, 20, 25, 31, 40, 50))',
       list(times = c(5, 14, 20, 25, 31, 40, 50))),
  case("trees_gamma", "trees", "Volume ~ s(Girth) + s(log(Height), k = 5)", "gamma", Gamma("log")),
  case("menarche_binomial", "menarche", "cbind(Menarche, Total - Menarche) ~ s(Age)", "binomial",
       binomial()),
  case("seatbelts_ends", "seatbelts", 'killed ~ law + s(month, bs = "cc")', "poisson", poisson(),
       'killed ~ law + s(month, bs = "cc", knots = c(0.5, 12.5))', list(month = c(0.5, 12.5))),
  case("seatbelts_by_number", "seatbelts", "killed ~ s(month, k = 6) + s(month, by = time, k = 5)",
       "poisson", poisson()),
  case("owls_by_factor", "owls",
       "SiblingNegotiation ~ FoodTreatment + s(ArrivalTime, by = FoodTreatment) + offset(log(BroodSize))",
       "poisson", poisson()),
  case("owls_by_alone", "owls", "SiblingNegotiation ~ s(ArrivalTime, by = SexParent, k = 6)",
       "negative_binomial", nb(), in.out = list(sp = c(2, 0.1), scale = 1)),
  case("owls_random", "owls", 'SiblingNegotiation ~ FoodTreatment + s(ArrivalTime) + s(Nest, bs = "re")',
       "negative_binomial", nb()),
  case("swiss_surface", "swiss", "Education ~ s(Agriculture, Catholic, k = 15) + s(Agriculture, k = 5)",
       "gaussian", gaussian())
)
lines <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = NA)
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "smooths.json")
