"""Particle marginal Metropolis-Hastings as pomp does it, hand-written for Numba. One core; compile time left out.

A bootstrap filter with systematic resampling, and a random walk fitted in a pilot run that starts near the answer.
All unknowns have lognormal priors. The argument names the series, whose rows are read from its study.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from study_rows import read_columns

Array = NDArray[np.float64]
PILOT_ITERATIONS = 2000
PILOT_STEP = 0.07
ITERATIONS = 20_000
# Autocorrelations are summed until one falls below this.
LEAST_CORRELATION = 0.02


@numba.njit(fastmath=True, error_model="numpy")
def resample(rng: np.random.Generator, states: Array, log_weights: Array) -> tuple[Array, float]:
    """The resampled states, and the log of the mean weight."""
    count, top = len(states), log_weights.max()
    weights = np.exp(log_weights - top)
    spacing = weights.mean()
    chosen, source, reach, mark = np.empty_like(states), 0, weights[0], rng.random() * spacing
    for particle in range(count):
        while reach < mark and source < count - 1:
            source += 1
            reach += weights[source]
        for state in range(states.shape[1]):
            chosen[particle, state] = states[source, state]
        mark += spacing
    return chosen, top + np.log(spacing)


@numba.njit(fastmath=True, error_model="numpy")
def flu(rng: np.random.Generator, unknowns: Array, rows: Array, count: int) -> float:
    """Exact jumps of S + I -> 2 I at beta*S*I/763 and I -> R at gamma*I, from (762, 1) the day before the first row.

    Each row is negative binomial with mean I + 0.1 and dispersion 20.
    """
    beta, gamma = unknowns
    states, log_weights, total = np.empty((count, 2)), np.empty(count), 0.0
    states[:, 0], states[:, 1] = 762, 1
    for seen in rows[:, 0]:
        for particle in range(count):
            s, i, clock = states[particle, 0], states[particle, 1], 0.0
            while i > 0:
                infection = beta / 763 * s * i
                rate = infection + gamma * i
                clock += rng.standard_exponential() / rate
                if clock > 1:
                    break
                infects = 1.0 if rng.random() * rate < infection else 0.0
                s, i = s - infects, i + 2 * infects - 1
            states[particle, 0], states[particle, 1] = s, i
            log_weights[particle] = seen * math.log(i + 0.1) - (seen + 20) * math.log(i + 20.1)
        states, gain = resample(rng, states, log_weights)
        total += gain
    return total


@numba.njit(fastmath=True, error_model="numpy")
def parus(rng: np.random.Generator, unknowns: Array, rows: Array, count: int) -> float:
    """N(t + 1) = N*exp(r*(1 - N/K) + sigma*z), from N = 148 at the first row. Each row is Poisson about N."""
    r, capacity, sigma = unknowns
    states, log_weights, total = np.full((count, 1), 148.0), np.empty(count), 0.0
    for seen in rows[1:, 0]:
        for particle in range(count):
            n = states[particle, 0]
            log_n = math.log(n + 1e-300) + r * (1 - n / capacity) + sigma * rng.standard_normal()
            states[particle, 0] = math.exp(log_n)
            log_weights[particle] = seen * log_n - states[particle, 0]
        states, gain = resample(rng, states, log_weights)
        total += gain
    return total


@numba.njit(fastmath=True, error_model="numpy")
def lynx_hare(rng: np.random.Generator, unknowns: Array, rows: Array, count: int) -> float:
    """The logs u and v of hare and lynx, from the first row, in 50 steps a year.

    u' = alpha - beta*exp(v) + sigma*w1 and v' = delta*exp(u) - gamma + sigma*w2. Each column is lognormal about its
    state, with sd 0.15.
    """
    alpha, beta, gamma, delta, sigma = unknowns
    states, log_weights, total, step = np.empty((count, 2)), np.empty(count), 0.0, 0.02
    states[:, 0], states[:, 1] = np.log(rows[0])
    for hare, lynx in np.log(rows[1:]):
        for particle in range(count):
            u, v = states[particle, 0], states[particle, 1]
            for _ in range(50):
                u += (alpha - beta * math.exp(v)) * step + sigma * math.sqrt(step) * rng.standard_normal()
                v += (delta * math.exp(u) - gamma) * step + sigma * math.sqrt(step) * rng.standard_normal()
            states[particle, 0], states[particle, 1] = u, v
            log_weights[particle] = -((u - hare) ** 2 + (v - lynx) ** 2) / (2 * 0.15**2)
        states, gain = resample(rng, states, log_weights)
        total += gain
    return total


class Job(NamedTuple):
    log_likelihood: Callable[[np.random.Generator, Array, Array, int], float]
    study: str
    columns: list[str]
    # As many as leave an sd of about 1 in the log likelihood.
    particles: int
    # Each unknown's prior median, prior sd and start.
    unknowns: dict[str, tuple[float, float, float]]


JOBS = {
    "flu": Job(flu, "examples/influenza-jumps.toml", ["in_bed"], 30, {"beta": (2, 0.5, 1.9), "gamma": (0.5, 0.5, 0.5)}),
    "parus": Job(
        parus,
        "examples/great-tits.toml",
        ["birds"],
        150,
        {"r": (0.7, 0.7, 0.8), "K": (200, 0.5, 200), "sigma": (0.3, 0.7, 0.27)},
    ),
    "lynx_hare": Job(
        lynx_hare,
        "benches/studies/noisy-lynx-hare.toml",
        ["hare", "lynx"],
        150,
        {
            "alpha": (0.6, 0.5, 0.55),
            "beta": (0.03, 0.5, 0.027),
            "gamma": (0.8, 0.5, 0.8),
            "delta": (0.03, 0.5, 0.024),
            "sigma": (0.2, 0.7, 0.17),
        },
    ),
}


def chain(
    rng: np.random.Generator, log_posterior: Callable[[Array], float], point: Array, root: Array, length: int
) -> Array:
    logp, draws = log_posterior(point), np.empty((length, len(point)))
    for draw in draws:
        proposal = point + root @ rng.standard_normal(len(point))
        if (proposed := log_posterior(proposal)) - logp > -rng.standard_exponential():
            point, logp = proposal, proposed
        draw[:] = point
    return draws


def effective_draws(values: Array) -> float:
    spectrum = np.fft.rfft(values - values.mean(), 2 * len(values))
    correlations = np.fft.irfft(spectrum * spectrum.conj())[: len(values)]
    correlations /= correlations[0]
    return len(values) / (2 * correlations[: np.argmax(correlations < LEAST_CORRELATION)].sum() - 1)


def time_job(job: Job) -> None:
    rows = np.column_stack(read_columns(job.study, job.columns))
    medians, sds, start = np.array(list(job.unknowns.values())).T
    # The fastest of NumPy's generators.
    rng, size = np.random.Generator(np.random.SFC64(1)), len(start)

    def log_posterior(point: Array) -> float:
        log_prior = -(((point - np.log(medians)) / sds) ** 2).sum() / 2
        return job.log_likelihood(rng, np.exp(point), rows, job.particles) + log_prior

    log_posterior(np.log(start))
    clock = time.perf_counter()
    pilot = chain(rng, log_posterior, np.log(start), PILOT_STEP * np.eye(size), PILOT_ITERATIONS)
    # The scale of Roberts, Gelman and Gilks (1997).
    root = np.linalg.cholesky(np.cov(pilot.T)) * 2.38 / math.sqrt(size)
    draws = np.exp(chain(rng, log_posterior, pilot[-1], root, ITERATIONS))
    result = {
        "seconds": time.perf_counter() - clock,
        "least_ess": min(map(effective_draws, draws.T)),
        "mean": dict(zip(job.unknowns, draws.mean(0), strict=True)),
        "sd": dict(zip(job.unknowns, draws.std(0), strict=True)),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    time_job(JOBS[sys.argv[1]])
