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

spss <- function(x, ...) structure(x, ..., class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
odd <- data.frame(
  y = 1:4,
  with_na = addNA(factor(c("a", NA, "b", NA))),
  wait = as.difftime(c(90, NA, 5, 1440), units = "mins"),
  whole_day = structure(c(19754L, NA, 0L, 19755L), class = c("IDate", "Date")),
  complex = 1i * 1:4
)
odd$age <- spss(c(999, 48, 59, 63), na_values = 999)
odd$income <- spss(c(10, -8, -9, 40), na_range = c(-9, -1))
odd$sex <- spss(c(1, 2, 9, 1), labels = c(m = 1, f = 2, refused = 9), na_values = 9)
odd$town <- structure(c("a", "X", NA, "b"), na_values = "X", class = class(odd$age))
odd$clock <- structure(c(30, 60, 90, 108000), units = "secs", class = c("hms", "difftime"))
odd$parts <- as.POSIXlt("2024-02-01", tz = "UTC")[rep(1, 4)]
odd$inner <- data.frame(a = 1:4, b = 4:1)
saveRDS(odd, "tests/data/saved/odd.rds")
