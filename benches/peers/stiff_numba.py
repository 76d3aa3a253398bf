"""../studies/stiff.toml on its grid, hand-written for Numba. One core; compile time left out.

The method is Rodas5P (Steinebach, 2023) with an exact Jacobian, at Isocline's relative tolerance. `level` is the mean
square of the later rows.
"""

import json
import time

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
N, STAGES, GAMMA, RELATIVE, ABSOLUTE = 8, 8, 0.21193756319429014, 1e-6, 1e-10
LATE = [-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256, 0.030198172008377946]


def triangle(*rows: list[float]) -> Array:
    return np.array([row + [0.0] * (STAGES - len(row)) for row in ([], *rows)])


A = triangle(
    [3.0],
    [2.849394379747939, 0.45842242204463923],
    [-6.954028509809101, 2.489845061869568, -10.358996098473584],
    [2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641],
    LATE,
    [*LATE, 1.0],
    [*LATE, 1.0, 1.0],
)
C = triangle(
    [-14.155112264123755],
    [-17.97296035885952, -2.859693295451294],
    [147.12150275711716, -1.41221402718213, 71.68940251302358],
    [165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306],
    [24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471],
    [30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623]
    + [-28.087943162872662],
    [37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002]
    + [-54.66780262877968, -9.48861652309627],
)
LINEAR = np.zeros((N, N))
LINEAR[0, :3], LINEAR[1, :2], LINEAR[2, 2:5] = (-1.71, 0.43, 8.32), (1.71, -8.75), (-10.03, 0.43, 0.035)
LINEAR[3, 1:4], LINEAR[4, 4:7], LINEAR[5, 3:7] = (8.32, 1.71, -1.12), (-1.745, 0.43, 0.43), (0.69, 1.71, -0.43, 0.69)


@numba.njit(fastmath=True, error_model="numpy", inline="always")
def rates(y: Array, binding: float, release: float, out: Array) -> None:
    bound = binding * y[5] * y[7]
    out[0] = -1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + 0.0007
    out[1] = 1.71 * y[0] - 8.75 * y[1]
    out[2] = -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4]
    out[3] = 8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3]
    out[4] = -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6]
    out[5] = -bound + 0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5] + 0.69 * y[6]
    out[6] = bound - release * y[6]
    out[7] = release * y[6] - bound


@numba.njit(fastmath=True, error_model="numpy", inline="always")
def factorise(y: Array, binding: float, release: float, shift: float, lu: Array) -> None:
    """The factors of shift * I - J, without pivoting, with the pivots' reciprocals on the diagonal."""
    for i in range(N):
        for j in range(N):
            lu[i, j] = -LINEAR[i, j]
        lu[i, i] += shift
    for i, sign in ((5, 1.0), (6, -1.0), (7, 1.0)):
        lu[i, 5] += sign * binding * y[7]
        lu[i, 7] += sign * binding * y[5]
    lu[6, 6] += release
    lu[7, 6] -= release
    for pivot in range(N):
        lu[pivot, pivot] = 1.0 / lu[pivot, pivot]
        for i in range(pivot + 1, N):
            if lu[i, pivot] != 0.0:
                lu[i, pivot] *= lu[pivot, pivot]
                for j in range(pivot + 1, N):
                    lu[i, j] -= lu[i, pivot] * lu[pivot, j]


@numba.njit(fastmath=True, error_model="numpy")
def solve(binding: float, release: float, every: float, rows: Array) -> None:
    y, point, side, k, lu = np.zeros(N), np.empty(N), np.empty(N), np.empty((STAGES, N)), np.empty((N, N))
    y[0], y[7], t, wanted = 1.0, 0.0057, 0.0, 1e-3
    for row in range(len(rows)):
        while t < row * every:
            lands = 1.01 * wanted >= row * every - t
            h = row * every - t if lands else wanted
            factorise(y, binding, release, 1.0 / (GAMMA * h), lu)
            for stage in range(STAGES):
                for i in range(N):
                    point[i] = y[i]
                for j in range(stage):
                    for i in range(N):
                        point[i] += A[stage, j] * k[j, i]
                rates(point, binding, release, side)
                for j in range(stage):
                    for i in range(N):
                        side[i] += C[stage, j] / h * k[j, i]
                for i in range(N):
                    for j in range(i):
                        side[i] -= lu[i, j] * side[j]
                for i in range(N - 1, -1, -1):
                    for j in range(i + 1, N):
                        side[i] -= lu[i, j] * side[j]
                    k[stage, i] = side[i] = side[i] * lu[i, i]
            error = 1e-10
            for i in range(N):
                error = max(error, abs(side[i]) / (ABSOLUTE + RELATIVE * max(abs(y[i]), abs(point[i]))))
            growth = min(max(0.9 * error**-0.2, 0.2), 5.0)
            wanted = max(wanted, h * growth) if lands and growth > 1.0 else h * growth
            if error <= 1.0:
                t = row * every if lands else t + h
                for i in range(N):
                    y[i] = point[i] + side[i]
        rows[row] = y


if __name__ == "__main__":
    factors = np.linspace(0.5, 1.5, 101)
    grid = [(280.0 * a, 1.81 * b) for a in factors for b in factors]
    bank = np.empty((len(grid), 11, N))
    solve(*grid[0], 32.0, bank[0])
    clock = time.perf_counter()
    for (binding, release), rows in zip(grid, bank, strict=True):
        solve(binding, release, 32.0, rows)
    print(json.dumps({"seconds": time.perf_counter() - clock, "level": (bank[:, 1:] ** 2).mean()}))
