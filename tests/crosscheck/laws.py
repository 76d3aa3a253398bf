"""The model language's distributions in SciPy's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from formulas import Array

# Beyond this dispersion SciPy's negative binomial loses its digits, and differs from a Poisson by less than they show.
POISSON_DISPERSION = 1e10


@dataclass
class FractionalBinomial:
    """The mixture of floor(n) and floor(n) + 1 trials whose mean is n p."""

    trials: Array
    chance: Array

    def logpmf(self, count: Array) -> Array:
        fewer = np.floor(self.trials)
        extra = self.trials - fewer
        without = np.log1p(-extra) + stats.binom.logpmf(count, fewer, self.chance)
        with_extra = np.log(extra) + stats.binom.logpmf(count, fewer + 1, self.chance)
        return np.asarray(np.logaddexp(without, with_extra))

    def logcdf(self, count: Array) -> Array:
        fewer = np.floor(self.trials)
        extra = self.trials - fewer
        without = np.log1p(-extra) + stats.binom.logcdf(count, fewer, self.chance)
        with_extra = np.log(extra) + stats.binom.logcdf(count, fewer + 1, self.chance)
        return np.asarray(np.logaddexp(without, with_extra))

    def rvs(self, random_state: np.random.Generator) -> Array:
        trials = np.floor(self.trials + random_state.random(np.shape(self.trials))).astype(int)
        return np.asarray(random_state.binomial(trials, self.chance), dtype=float)


def negative_binomial(mean: Array, dispersion: Array) -> Any:
    if np.all(dispersion > POISSON_DISPERSION):
        return stats.poisson(mean)
    return stats.nbinom(dispersion, dispersion / (dispersion + mean))


LAWS: dict[str, Callable[..., Any]] = {
    "normal": stats.norm,
    "truncated_normal": lambda mean, sd: stats.truncnorm(-mean / sd, np.inf, mean, sd),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "student_t": stats.t,
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "beta": stats.beta,
    "cauchy": stats.cauchy,
    "double_exponential": stats.laplace,
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "beta_binomial": stats.betabinom,
    "bernoulli": stats.bernoulli,
    "poisson": stats.poisson,
    "binomial": FractionalBinomial,
    "negative_binomial": negative_binomial,
}


def log_density(law: Any, values: Array, limit: float | None = None) -> Array:
    """A value at or below `limit` is known only to be there."""
    density = np.asarray(law.logpmf(values) if hasattr(law, "logpmf") else law.logpdf(values))
    return density if limit is None else np.where(values <= limit, law.logcdf(limit), density)
