# Writes designs.json: the model matrices of R and lme4 for each line of formulas.txt.
# Run from this folder: Rscript make_designs.R
library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C"))
C <- factor
d <- read.csv("data/design.csv", stringsAsFactors = TRUE, check.names = FALSE)
d$day <- as.Date(d$day)

# Two weighted sums a column are enough to tell columns apart, and keep the file small.
weights <- rbind(sin(seq_len(nrow(d))), cos(2 * seq_len(nrow(d))))
digest <- function(x) unname(t(weights %*% as.matrix(x)))

random_terms <- function(formula) {
  lapply(reformulas::findbars(formula), function(bar) {
    frame <- model.frame(reformulas::subbars(eval(call("~", bar))), d)
    term <- reformulas::mkReTrms(list(bar), frame)
    size <- length(term$cnms[[1]])
    z <- as.matrix(Matrix::t(term$Zt))
    effects <- sapply(seq_len(size), function(k) rowSums(z[, seq(k, ncol(z), size)]))
    list(group = names(term$cnms), names = I(term$cnms[[1]]), levels = levels(term$flist[[1]]),
         codes = digest(as.integer(term$flist[[1]]) - 1), matrix = digest(effects))
  })
}

design <- function(text) {
  formula <- as.formula(text)
  fixed <- if (grepl("\\|.*[gha]\\)", text)) reformulas::nobars(formula) else formula
  frame <- model.frame(terms(fixed, data = d[c("y", "x", "a", "body mass")]), d,
                       drop.unused.levels = TRUE, na.action = na.fail)
  x <- model.matrix(terms(frame), frame)
  offset <- model.offset(frame)
  list(formula = text, names = I(as.character(colnames(x))), matrix = digest(x),
       assign = I(attr(x, "assign")), terms = I(attr(terms(frame), "term.labels")),
       offset = digest(if (is.null(offset)) numeric(nrow(d)) else offset),
       random = if (identical(fixed, formula)) list() else random_terms(formula))
}

lines <- sapply(readLines("formulas.txt"), function(text) {
  jsonlite::toJSON(design(text), auto_unbox = TRUE, digits = I(11))
})
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "designs.json")
