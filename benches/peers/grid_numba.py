"""The 231-point Rosenzweig-MacArthur grid, hand-written for Numba. One core; compile time left out."""

import json
import time

import numba
import numpy as np
from numpy.typing import NDArray

DT, SIGMA, SECTION = 0.01, 0.1, 0.2
GRID = [(0.2 + 0.02 * i, 0.2 + 0.02 * j) for i in range(21) for j in range(21 - i)]
START, FIRST_FALL, AWAIT_PREY, AWAIT_RISE, AWAIT_FALL = range(5)


@numba.njit(fastmath=True, error_model="numpy")
def cycles(rng: np.random.Generator, mean_m: float, mean_h: float, steps: int) -> NDArray[np.float64]:
    """One row of (prey amplitude, predator amplitude, period) per completed cycle."""
    x, y, r, m, h = 0.1, 0.02, 1.0, mean_m, mean_h
    kick = SIGMA * np.sqrt(DT)
    rows = np.empty((steps // 200 + 1, 3))
    count, phase, began = 0, START, 0
    x_low = x_high = x
    y_low = y_high = y
    for step in range(steps):
        r += (1.0 - r) * DT + kick * np.sqrt(max(r, 0.0)) * rng.standard_normal()
        m += (mean_m - m) * DT + kick * np.sqrt(max(m, 0.0)) * rng.standard_normal()
        h += (mean_h - h) * DT + kick * np.sqrt(max(h, 0.0)) * rng.standard_normal()
        eaten = x * y / (x + h)
        x, y = x + DT * (r * x * (1.0 - x) - 2.0 * eaten), y + DT * (eaten - m * y)
        x_low, x_high, y_low, y_high = min(x_low, x), max(x_high, x), min(y_low, y), max(y_high, y)
        if phase == START or phase == AWAIT_RISE:
            if y > SECTION:
                phase += 1
        elif phase == AWAIT_PREY:
            if x > SECTION:
                phase += 1
        elif y < SECTION:
            if phase == AWAIT_FALL:
                rows[count] = x_high - x_low, y_high - y_low, (step - began) * DT
                count += 1
            phase, began = AWAIT_PREY, step
            x_low = x_high = x
            y_low = y_high = y
    return rows[:count]


if __name__ == "__main__":
    # The fastest of NumPy's generators.
    generator = np.random.Generator(np.random.SFC64(0))
    cycles(generator, 0.3, 0.3, 1000)
    clock = time.perf_counter()
    found = sum(len(cycles(generator, m, h, 500_000)) for m, h in GRID)
    print(json.dumps({"seconds": time.perf_counter() - clock, "cycles": found}))
