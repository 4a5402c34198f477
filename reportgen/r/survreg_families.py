"""The families that R's survreg() has too, where each has the same name as its `dist`."""

SURVREG_FAMILIES = ("weibull", "exponential", "loglogistic", "lognormal", "gaussian")
SYNONYMS = {"loggaussian": "lognormal"}
