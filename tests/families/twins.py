"""Each family written independently, under its own name, with the interface of scipy.stats."""

from scipy import stats


def poisson(mu, phi, trials):
    return stats.poisson(mu)


def negative_binomial(mu, phi, trials):
    return stats.nbinom(phi, phi / (phi + mu))


def nbinom1(mu, phi, trials):
    return stats.nbinom(mu / phi, 1 / (1 + phi))


def binomial(mu, phi, trials):
    return stats.binom(trials.astype(int), mu)


def beta_binomial(mu, phi, trials):
    return stats.betabinom(trials.astype(int), mu * phi, (1 - mu) * phi)


def gaussian(mu, phi, trials):
    return stats.norm(mu, phi)


def gamma(mu, phi, trials):
    return stats.gamma(phi, scale=mu / phi)


def beta(mu, phi, trials):
    return stats.beta(mu * phi, (1 - mu) * phi)
