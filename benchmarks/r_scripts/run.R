# Saves each folder's table as its script expects it, runs the script, and writes what `fit` is.
# A file's name says how it is saved: with blanks for NA, with row names, or with value labels.
suppressMessages(for (name in c("MASS", "mgcv", "ordinal", "lme4", "glmmTMB", "splines", "dplyr"))
  library(name, character.only = TRUE))
pdf(NULL)

save_table <- function(file) {
  d <- read.csv("source.csv", check.names = FALSE)
  words <- names(d)[sapply(d, is.character)]
  # In order of appearance, so that a stored order differs from the alphabet's.
  as_met <- function(x) factor(x, unique(na.omit(x)))
  labelled <- function(x) haven::labelled(as.numeric(x), setNames(seq_along(levels(x)) + 0, levels(x)))
  if (grepl("\\.(dta|sav)$", file)) {
    d[words] <- lapply(d[words], function(x) labelled(as_met(x)))
    names(d) <- gsub("\\.", "_", names(d))
    if (endsWith(file, "dta")) haven::write_dta(d, file) else haven::write_sav(d, file)
  } else if (endsWith(file, ".rds")) {
    if (!grepl("text", file)) d[words] <- lapply(d[words], as_met)
    saveRDS(d, file)
  } else if (endsWith(file, ".txt")) {
    write.table(d, file, sep = "\t", row.names = FALSE, quote = FALSE)
  } else if (endsWith(file, ".csv")) {
    write <- if (grepl("semicolon", file)) write.csv2 else write.csv
    write(d, file, row.names = grepl("numbered", file), na = if (grepl("blank", file)) "" else "NA")
  }
}

described <- function(fit) {
  table <- if (inherits(fit, "gam")) summary(fit)$p.table else coef(summary(fit))
  if (is.list(table)) table <- rbind(table$cond, table$zi)
  table <- table[!grepl("|", rownames(table), fixed = TRUE) & !startsWith(rownames(table), "s("), , drop = FALSE]
  # mgcv, glm's Gamma and lme4's quadrature each define the log-likelihood in their own way.
  apart <- inherits(fit, "gam") || (inherits(fit, "glm") && fit$family$family == "Gamma") ||
    (inherits(fit, "glmerMod") && getME(fit, "devcomp")$dims[["nAGQ"]] > 1)
  list(converged = !inherits(fit, "glmmTMB") || fit$sdr$pdHess,
       rows = nrow(model.frame(fit)), names = rownames(table), estimates = unname(table[, 1]),
       errors = unname(table[, 2]), log_likelihood = if (apart) NA else c(logLik(fit)))
}

for (folder in list.dirs(normalizePath(commandArgs(TRUE)[1]), recursive = FALSE)) {
  setwd(folder)
  if (file.exists("fit.json")) next
  save_table(readLines("file.txt", warn = FALSE))
  settings <- options()[c("contrasts", "na.action")]
  result <- tryCatch(suppressMessages(suppressWarnings({
    scope <- new.env()
    capture.output(eval(parse("script.R", encoding = "UTF-8"), scope))
    described(scope$fit)
  })), error = function(error) list(error = conditionMessage(error)))
  options(settings)
  while ("d" %in% search()) detach("d")
  jsonlite::write_json(result, "fit.json", digits = NA, na = "null", auto_unbox = TRUE)
}
