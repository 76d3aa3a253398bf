"""The moments of a posterior of two unknowns, by a grid that checks its own convergence.

Points are in coordinates in which the prior is standard normal, one point a column.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from formulas import Array
from study import Unreliable

# The grid's half-width in sds, to begin with.
REACH = 6.0
# Points along a side, on each attempt. They are odd, so that every other point makes a grid too.
SIDES = [21, 33, 49, 81, 129, 193]
# The prior has no mass to speak of beyond this many sds, where its quantiles lose their digits.
PRIOR_REACH = 5.5
# The share of the mass that may lie on the grid's rim or outside it.
STRAY_MASS = 1e-4
# How closely, in sds, a grid must agree with the grid of every other point.
AGREEMENT = 0.02


@dataclass
class Moments:
    mean: Array
    sd: Array
    kurtosis: Array

    @staticmethod
    def of(values: Array, weights: Array) -> "Moments":
        mean = np.average(values, axis=1, weights=weights)
        variance = np.average((values - mean[:, None]) ** 2, axis=1, weights=weights)
        fourth = np.average((values - mean[:, None]) ** 4, axis=1, weights=weights)
        return Moments(mean, np.sqrt(variance), fourth / variance**2)

    def agrees_with(self, other: "Moments", sds: float = AGREEMENT) -> bool:
        return bool(np.all(np.abs([self.mean - other.mean, self.sd - other.sd]) <= sds * self.sd))


def square(side: int) -> Array:
    """A grid over the square from -1 to 1."""
    along = np.linspace(-1, 1, side)
    return np.array([np.repeat(along, side), np.tile(along, side)])


def laplace_covariance(log_posterior: Callable[[Array], Array], centre: Array) -> Array:
    """The inverse curvature, but no wider than the prior."""
    step = 1e-3
    logs = log_posterior(centre[:, None] + step * square(3)).reshape(3, 3)
    mixed = (logs[2, 2] - logs[2, 0] - logs[0, 2] + logs[0, 0]) / 4
    hessian = np.array([[np.diff(logs[:, 1], 2)[0], mixed], [mixed, np.diff(logs[1], 2)[0]]]) / step**2
    if not np.isfinite(hessian).all():
        raise Unreliable("the posterior has no curvature at the truth")
    precisions, axes = np.linalg.eigh(-hessian)
    return np.asarray(axes / np.maximum(np.abs(precisions), 1) @ axes.T)


def posterior_moments(
    log_likelihood: Callable[[Array], Array], values: Callable[[Array], Array], centre: Array, reach: float
) -> Moments:
    """Zooms in from a Laplace fit at `centre`. `values` gives the unknowns at some points."""

    def log_posterior(points: Array) -> Array:
        logs = np.full(points.shape[1], -np.inf)
        inside = np.abs(points).max(axis=0) < PRIOR_REACH
        logs[inside] = log_likelihood(values(points[:, inside])) - (points[:, inside] ** 2).sum(axis=0) / 2
        if np.isnan(logs).any():
            raise Unreliable("the likelihood is NaN somewhere")
        return logs

    covariance = laplace_covariance(log_posterior, centre)
    for side in SIDES:
        unit = square(side)
        axes = reach * np.linalg.cholesky(covariance)
        points = centre[:, None] + axes @ unit
        logs = log_posterior(points)
        weights = special.softmax(logs)
        unknowns = values(np.clip(points, -PRIOR_REACH, PRIOR_REACH))
        moments = Moments.of(unknowns, weights)
        alternate = (np.indices((side, side)) % 2 == 0).all(axis=0).ravel()
        contained = weights[np.abs(unit).max(axis=0) > 0.9].sum() < STRAY_MASS
        if contained and moments.agrees_with(Moments.of(unknowns, special.softmax(np.where(alternate, logs, -np.inf)))):
            log_mass = special.logsumexp(logs) + np.log(np.linalg.det(axes) * (2 / (side - 1)) ** 2)
            check_for_other_modes(log_posterior, centre, axes, log_mass)
            return moments
        if not contained:
            reach *= 1.3
        centre = points @ weights
        # A cell's own width keeps the next grid from collapsing when this one was too coarse.
        covariance = np.cov(points, aweights=weights, ddof=0) + axes @ axes.T / (side - 1) ** 2
    raise Unreliable("the quadrature did not converge")


def check_for_other_modes(log_posterior: Callable[[Array], Array], centre: Array, axes: Array, log_mass: float) -> None:
    """Scans the bulk of the prior for mass outside the grid."""
    side = 21
    reach = 3
    points = reach * square(side)
    outside = np.abs(np.linalg.solve(axes, points - centre[:, None])).max(axis=0) > 1
    if outside.any():
        log_stray = special.logsumexp(log_posterior(points[:, outside])) + 2 * np.log(2 * reach / (side - 1))
        if log_stray - log_mass > np.log(STRAY_MASS):
            raise Unreliable("the posterior has mass outside the grid")
