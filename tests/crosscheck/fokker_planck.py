"""The law of one state under additive noise, by finite differences."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from formulas import Array
from quadrature import Moments
from study import Unreliable

# Grid points on each side of the start. Half as many must give nearly the same moments.
POINTS = 200
# How closely, in sds. The error falls with the square of the spacing, so the finer grid's is a third of this.
AGREEMENT = 0.015


def moments_on_grid(drift: Callable[[Array], Array], noise: float, grid: Array, interval: float, rows: int) -> Moments:
    """A walk between neighbouring points that has this drift and noise, from the middle of the grid."""
    spacing = grid[1] - grid[0]
    diffusion = noise**2 / (2 * spacing**2)
    advection = drift(grid) / (2 * spacing)
    # Far out, where the drift is steep and no mass goes, central differences would give negative rates.
    diffusion = np.maximum(diffusion, np.abs(advection))
    generator = np.diag((diffusion + advection)[:-1], 1) + np.diag((diffusion - advection)[1:], -1)
    transition = linalg.expm(interval * (generator - np.diag(generator.sum(axis=1))))
    laws = [transition[len(grid) // 2]]
    while len(laws) < rows:
        laws.append(laws[-1] @ transition)
    if np.array(laws)[:, [0, -1]].max() > 1e-7:
        raise Unreliable("the law reaches the end of the grid")
    return Moments.of(np.tile(grid, (rows, 1)), np.array(laws))


def moments_in_time(
    drift: Callable[[Array], Array], noise: float, start: float, reach: float, interval: float, rows: int
) -> Moments:
    """The moments after each of `rows` intervals, for a state that stays within `reach` of its start."""
    fine, coarse = (
        moments_on_grid(drift, noise, start + np.linspace(-reach, reach, 2 * points + 1), interval, rows)
        for points in (POINTS, POINTS // 2)
    )
    if not fine.agrees_with(coarse, AGREEMENT):
        raise Unreliable("the Fokker-Planck grid is too coarse")
    return fine
