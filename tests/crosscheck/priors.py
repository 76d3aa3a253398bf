"""Priors of positive unknowns, and the unbounded coordinates in which quadrature works."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from formulas import Array, rounded, written

# An unknown whose log may be this uncertain may also get a prior that reaches down to zero.
VAGUE_WIDTH = 0.7


@dataclass
class Prior:
    text: str
    distribution: Any

    def value(self, coordinate: Array) -> Array:
        """The unknown at a coordinate that is standard normal under the prior."""
        tail = special.ndtr(-np.abs(coordinate))
        return np.asarray(np.where(coordinate < 0, self.distribution.ppf(tail), self.distribution.isf(tail)))

    def coordinate(self, value: float) -> float:
        return float(special.ndtri(self.distribution.cdf(value)))


def prior_around(truth: float, width: float, rng: np.random.Generator) -> Prior:
    """A prior that holds the truth comfortably, and whose log has an sd of about `width`."""
    centre = rounded(truth * np.exp(width * rng.uniform(-0.7, 0.7)))
    vague = ["exponential", "uniform from zero", "half-normal"] if width >= VAGUE_WIDTH else []
    match rng.choice(["lognormal", "lognormal", "uniform", "loguniform", "gamma", "normal", *vague]):
        case "exponential":
            rate = rounded(0.5 / centre)
            return Prior(f"exponential({written(rate)})", stats.expon(scale=1 / rate))
        case "uniform from zero":
            high = rounded(10 * centre)
            return Prior(f"uniform(0, {written(high)})", stats.uniform(0, high))
        case "half-normal":
            sd = rounded(3 * centre)
            return Prior(f"normal(0, {written(sd)}, min = 0)", stats.halfnorm(scale=sd))
        case "uniform":
            low = rounded(centre * np.exp(-2 * width))
            high = rounded(centre * np.exp(2 * width))
            return Prior(f"uniform({written(low)}, {written(high)})", stats.uniform(low, high - low))
        case "loguniform":
            low = rounded(centre * np.exp(-2 * width))
            high = rounded(centre * np.exp(2 * width))
            return Prior(f"loguniform({written(low)}, {written(high)})", stats.loguniform(low, high))
        case "gamma":
            shape = rounded(1 + width**-2)
            rate = rounded(shape / centre)
            return Prior(f"gamma({written(shape)}, {written(rate)})", stats.gamma(shape, scale=1 / rate))
        case "normal":
            sd = rounded(centre * width)
            truncated = stats.truncnorm(-centre / sd, np.inf, centre, sd)
            return Prior(f"normal({written(centre)}, {written(sd)}, min = 0)", truncated)
        case _:
            return Prior(f"lognormal(log({written(centre)}), {written(width)})", stats.lognorm(width, scale=centre))
