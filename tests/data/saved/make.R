# Writes the files in this folder that only R can. Run it from the project's root.
salamanders <- read.csv("examples/data/salamanders.csv")[c("site", "mined", "cover", "spp", "count")]
saveRDS(salamanders, "tests/data/saved/salamanders.rds")
haven::write_sas(salamanders, "tests/data/saved/salamanders.sas7bdat")

kinds <- tibble::tibble(
  y = c(1L, NA, 3L, 4L),
  dose = factor(c("low", "high", "low", NA), c("low", "unused", "high")),
  grade = ordered(c("b", "a", "c", "a"), c("c", "b", "a")),
  alive = c(TRUE, FALSE, TRUE, NA),
  day = as.Date(c("2024-02-01", NA, "1969-12-31", "2024-02-29")),
  moment = as.POSIXct(c("2024-02-01 10:30", NA, "2024-02-02 00:00", "2024-02-03 23:59"), tz = "UTC"),
  place = c("Größe", NA, "None", "None"),
  scaled = scale(c(2, 4, 4, 6), scale = 2),
  named = c(a = 1, b = 2, c = 3, d = 4),
  wide = matrix(1:8, 4),
  nested = list(1, 2:3, "a", NULL),
  long = structure(c(5e-324, 1e-323, -0, 0), class = "integer64"),
  smoker = haven::labelled(c(2, 1, 2, NA), c(never = 1, daily = 2))
)
saveRDS(kinds, "tests/data/saved/kinds.rds")
saveRDS(1:3, "tests/data/saved/vector.rds")
