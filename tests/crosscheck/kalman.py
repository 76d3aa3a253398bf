"""A linear SDE is its path without noise plus a Gaussian deviation, which is drawn and filtered here."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats

from formulas import Array, Scope, evaluate, rounded
from integrate import lane_count
from study import Dynamics


@dataclass
class Residual:
    """A measurement of one state less the path without noise, and the sd of its error, by lane."""

    time: float
    state: int
    value: Array
    sd: Array


class Deviation:
    def __init__(self, dynamics: Dynamics, parameters: Scope) -> None:
        names = list(dynamics.rates)
        self.shape = (lane_count(parameters), len(names), len(names))
        drift = np.empty(self.shape)
        self.noise = np.zeros(self.shape)
        # Without the driven constant, the rates are linear in the states.
        at_rest = {**parameters, **dict.fromkeys(names, 0.0), dynamics.driven: 0.0}
        for row, name in enumerate(names):
            self.noise[:, row, row] = evaluate(dynamics.diffusion.get(name, "0"), parameters) ** 2
            for column, other in enumerate(names):
                drift[:, row, column] = evaluate(dynamics.rates[name], {**at_rest, other: 1.0})
        self.eigenvalues, self.vectors = np.linalg.eig(drift)
        self.inverse = np.linalg.inv(self.vectors)

    def transition(self, duration: float) -> tuple[Array, Array]:
        """The exact transition matrix and the covariance that is added, by lane, from the drift's eigenvectors."""
        matrix = (self.vectors * np.exp(self.eigenvalues * duration)[:, None, :]) @ self.inverse
        sums = self.eigenvalues[:, :, None] + self.eigenvalues[:, None, :]
        modal = (self.inverse @ self.noise @ self.inverse.mT) * np.expm1(sums * duration) / sums
        return matrix.real, (self.vectors @ modal @ self.vectors.mT).real

    def draw(self, start: float, times: list[float], rng: np.random.Generator) -> Iterator[Array]:
        """One lane's deviation at each of some ascending times."""
        deviation = np.zeros(self.shape[1])
        for duration in np.diff([start, *times]):
            if duration > 0:
                matrix, added = self.transition(duration)
                shock = linalg.cholesky(added[0], lower=True) @ rng.standard_normal(len(deviation))
                deviation = matrix[0] @ deviation + shock
            yield deviation

    def log_likelihood(self, start: float, residuals: list[Residual]) -> Array:
        """The Kalman filter, one measurement at a time."""
        mean = np.zeros(self.shape[:2])
        covariance = np.zeros(self.shape)
        innovations = []
        variances = []
        now = start
        for residual in sorted(residuals, key=lambda residual: residual.time):
            matrix, added = self.transition(rounded(residual.time - now, 12))
            now = residual.time
            mean = np.einsum("lij,lj->li", matrix, mean)
            covariance = matrix @ covariance @ matrix.mT + added
            innovation = residual.value - mean[:, residual.state]
            variance = covariance[:, residual.state, residual.state] + residual.sd**2
            gain = covariance[:, :, residual.state] / variance[:, None]
            mean = mean + gain * innovation[:, None]
            covariance = covariance - gain[:, :, None] * covariance[:, None, residual.state, :]
            innovations.append(innovation)
            variances.append(variance)
        return np.asarray(stats.norm.logpdf(innovations, scale=np.sqrt(variances)).sum(axis=0))
