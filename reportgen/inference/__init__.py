"""From a fit to statements about effects: coefficients, intervals and averages."""
