"""Each family written independently, under its own name, with the interface of scipy.stats."""

import numpy as np
from scipy import optimize, special, stats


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


def lognormal(mu, phi, trials):
    return stats.lognorm(phi, scale=mu)


def weibull(mu, phi, trials):
    return stats.weibull_min(1 / phi, scale=mu)


def exponential(mu, phi, trials):
    """The tests give every family a dispersion, which a model of this one holds at 1."""
    return weibull(mu, phi, trials)


def loglogistic(mu, phi, trials):
    return stats.fisk(1 / phi, scale=mu)


def inverse_gaussian(mu, phi, trials):
    return stats.invgauss(mu * phi, scale=1 / phi)


def student_t(mu, phi, trials, df):
    return stats.t(df, mu, phi)


class tweedie:
    """A Poisson mixture of gamma distributions, summed term by term."""

    def __init__(self, mu, phi, trials, power, terms=400):
        j = np.arange(1, terms)[:, None, None]
        number = stats.poisson(mu ** (2 - power) / phi / (2 - power))
        self.zero, self.log_chances = number.pmf(0), number.logpmf(j)
        scale = phi * (power - 1) * mu ** (power - 1)
        self.amounts = stats.gamma(j * (2 - power) / (power - 1), scale=scale)

    def cdf(self, y):
        return (y >= 0) * self.zero + np.sum(np.exp(self.log_chances) * self.amounts.cdf(y), axis=0)

    def logpdf(self, y):
        return special.logsumexp(self.log_chances + self.amounts.logpdf(y), axis=0)


class ordered_beta:
    def __init__(self, mu, phi, trials, lower, upper):
        odds = mu / (1 - mu)
        self.zero, self.not_one = (1 / (1 + odds * (1 - cut) / cut) for cut in (lower, upper))
        self.inside = beta(mu, phi, trials)

    def cdf(self, y):
        inside = self.zero + (self.not_one - self.zero) * self.inside.cdf(y)
        return np.where(y < 0, 0, np.where(y >= 1, 1, inside))

    def logpdf(self, y):
        return np.log(self.not_one - self.zero) + self.inside.logpdf(y)


class compois:
    """Every term is summed, and each row's rate is found by bisection."""

    def __init__(self, mu, phi, trials, terms=600):
        j = np.arange(terms)
        factorials = special.gammaln(j + 1)

        def row(mean, nu):
            def masses(theta):
                return special.softmax(theta * j - nu * factorials)

            ends = -40, nu * np.log(terms) + 1
            return masses(optimize.brentq(lambda t: masses(t) @ j - mean, *ends, xtol=1e-15))

        self.masses = np.array([row(*each) for each in np.broadcast(mu, 1 / phi)])

    def cdf(self, y):
        reached = np.arange(self.masses.shape[1]) <= np.asarray(y)[..., None]
        return np.sum(self.masses * reached, axis=-1)
