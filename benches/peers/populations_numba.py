"""Exact jumps and a map on the grids of ../models.js, each hand-written for Numba. One core; compile time left out.

The argument names the model. Each function fills one run's rows, and `level` is the mean square of the later rows.
"""

import numba
import numpy as np

from models_numba import Model, Rows, time_grid


@numba.njit(fastmath=True, error_model="numpy")
def jumps(rng: np.random.Generator, beta: float, gamma: float, interval: int, rows: Rows) -> None:
    """Gillespie's direct method. Sums take the place of branches, which could not be predicted."""
    s, i, r = 990.0, 10.0, 0.0
    contact = beta / 1000.0
    for row in range(len(rows)):
        left = float(interval) if row else 0.0
        while True:
            infection = contact * s * (i + 1.0)
            either = infection + gamma * i
            total = either + 0.05 * r
            left -= rng.standard_exponential() / total
            if left <= 0.0:
                break
            mark = rng.random() * total
            first = 1.0 if mark < infection else 0.0
            second = 1.0 if mark < either else 0.0
            s, i, r = s + 1.0 - first - second, i + 2.0 * first - second, r + 2.0 * second - first - 1.0
        rows[row, 0], rows[row, 1], rows[row, 2] = s, i, r


@numba.njit(fastmath=True, error_model="numpy")
def ricker(rng: np.random.Generator, r: float, sigma: float, steps: int, rows: Rows) -> None:
    n = 148.0
    for row in range(len(rows)):
        for _ in range(steps if row else 0):
            n *= np.exp(r * (1.0 - n / 200.0) + 0.2 * sigma * rng.standard_normal())
        rows[row, 0] = n


MODELS: dict[str, Model] = {
    "jumps": (jumps, (0.5, 0.8), (0.1, 0.4), 80, (101, 3)),
    "ricker": (ricker, (0.5, 2.0), (0.25, 1.75), 4000, (101, 1)),
}

if __name__ == "__main__":
    time_grid(MODELS)
