# Seconds that a report's printed code takes to fit its model once, and the function that it used.
# Usage: Rscript timed.R, in a folder with read.R, call.R and the data.
suppressMessages(library(glmmTMB))
source("read.R")
took <- system.time(fit <- suppressWarnings(eval(parse("call.R"))))
cat(sprintf("%.2f s in %s\n", took[["elapsed"]], class(fit)[1]))
