"""The stochastic models of ../models.js on their grids, each hand-written for Numba. One core; compile time left out.

The argument names the model. Each function fills one run's rows, and `level` is the mean square of the later rows.
"""

import json
import sys
import time
from collections.abc import Callable

import numba
import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]
DT = 0.01
ROOT_DT = DT**0.5
SPECIES = 20
# What species j does to species i, as [j, i], so that the inner loop vectorises without a reduction.
RIVALRY = np.array(
    [
        [1.0 if i == j else round(0.05 + 0.04 * np.sin(i + 2.0 * j * j + 1), 6) for i in range(SPECIES)]
        for j in range(SPECIES)
    ]
)


@numba.njit(fastmath=True, error_model="numpy")
def ripples(rng: np.random.Generator, a: float, b: float, steps: int, rows: Rows) -> None:
    x, t = 1.0, 0.0
    for row in range(len(rows)):
        for _ in range(steps if row else 0):
            drift = -a * x + b * np.sin(3.0 * x) + np.exp(-x * x) * np.sin(t)
            x += DT * drift + 0.3 * ROOT_DT * np.exp(0.5 * np.sin(x)) * rng.standard_normal()
            t += DT
        rows[row, 0] = x


@numba.njit(fastmath=True, error_model="numpy")
def epidemic(rng: np.random.Generator, beta: float, gamma: float, steps: int, rows: Rows) -> None:
    s, i, r = 9990.0, 10.0, 0.0
    for row in range(len(rows)):
        for _ in range(steps if row else 0):
            infection, recovery, waning = DT * beta / 10000.0 * s * (i + 1.0), DT * gamma * i, DT * 0.05 * r
            infection += np.sqrt(max(infection, 0.0)) * rng.standard_normal()
            recovery += np.sqrt(max(recovery, 0.0)) * rng.standard_normal()
            waning += np.sqrt(max(waning, 0.0)) * rng.standard_normal()
            s, i, r = s + waning - infection, i + infection - recovery, r + recovery - waning
        rows[row, 0], rows[row, 1], rows[row, 2] = s, i, r


@numba.njit(fastmath=True, error_model="numpy")
def community(rng: np.random.Generator, growth: float, sigma: float, steps: int, rows: Rows) -> None:
    x, crowding = np.full(SPECIES, 0.1), np.empty(SPECIES)
    for row in range(len(rows)):
        for _ in range(steps if row else 0):
            for i in range(SPECIES):
                total = 0.0
                for j in range(SPECIES):
                    total += RIVALRY[j, i] * x[j]
                crowding[i] = total
            for i in range(SPECIES):
                x[i] *= 1.0 + DT * (growth - crowding[i]) + sigma * ROOT_DT * rng.standard_normal()
        rows[row] = x


# A model's function, the ranges of its two unknowns, its steps between rows, and the shape of a run's rows.
Model = tuple[Callable[..., None], tuple[float, float], tuple[float, float], int, tuple[int, int]]
MODELS: dict[str, Model] = {
    "ripples": (ripples, (0.2, 1.7), (0.0, 1.5), 1000, (101, 1)),
    "epidemic": (epidemic, (0.5, 0.8), (0.1, 0.4), 4000, (101, 3)),
    "community": (community, (1.0, 1.3), (0.0, 0.3), 2500, (21, SPECIES)),
}


def time_grid(models: dict[str, Model]) -> None:
    run, firsts, seconds, steps, shape = models[sys.argv[1]]
    grid = [(first, second) for first in np.linspace(*firsts, 16) for second in np.linspace(*seconds, 16)]
    # The fastest of NumPy's generators.
    generator, bank = np.random.Generator(np.random.SFC64(0)), np.empty((len(grid), *shape))
    run(generator, *grid[0], 1, bank[0])
    clock = time.perf_counter()
    for point, rows in zip(grid, bank, strict=True):
        run(generator, *point, steps, rows)
    print(json.dumps({"seconds": time.perf_counter() - clock, "level": (bank[:, 1:] ** 2).mean()}))


if __name__ == "__main__":
    time_grid(MODELS)
