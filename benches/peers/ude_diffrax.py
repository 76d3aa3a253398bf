"""Devgupta et al.'s UDE on diffrax, 35% of the data: 20,000 Adam steps, then 5,000 of RMSProp. Run on one core."""

import json
import sys
import time

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

TIMES, TRAINING = np.linspace(0, 20, 201), 36
TRUTH = solve_ivp(
    lambda t, u: [1.5 * u[0] - u[0] * u[1], -2 * u[1] + 0.5 * u[0] * u[1]],
    (0, 20),
    [1, 1],
    t_eval=TIMES,
    rtol=1e-11,
    atol=1e-11,
).y.T

Networks = list[eqx.nn.MLP]


def rates(t: float, u: jax.Array, nets: Networks) -> jax.Array:
    return jnp.stack([1.5 * u[0] - nets[0](u), -2 * u[1] + nets[1](u)])


def solve(nets: Networks, times: NDArray[np.float64]) -> jax.Array:
    return diffrax.diffeqsolve(
        diffrax.ODETerm(rates),
        diffrax.Tsit5(),
        0.0,
        times[-1],
        0.05,
        jnp.ones(2),
        args=nets,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(1e-3, 1e-6),
        max_steps=512,
        throw=False,
    ).ys


def train(nets: Networks, optimiser: optax.GradientTransformation, steps: int) -> tuple[Networks, float]:
    """Returns the trained networks and the seconds spent, the compiling first step left out."""

    @eqx.filter_jit
    def step(nets: Networks, moments: optax.OptState) -> tuple[Networks, optax.OptState]:
        gradient = eqx.filter_grad(lambda n: ((solve(n, TIMES[:TRAINING]) - TRUTH[:TRAINING]) ** 2).sum())(nets)
        updates, moments = optimiser.update(gradient, moments)
        return eqx.apply_updates(nets, updates), moments

    state = jax.block_until_ready(step(nets, optimiser.init(eqx.filter(nets, eqx.is_array))))
    clock = time.perf_counter()
    for _ in range(steps - 1):
        state = step(*state)
    return jax.block_until_ready(state)[0], time.perf_counter() - clock


seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
networks = [eqx.nn.MLP(2, "scalar", 10, 3, key=key) for key in jax.random.split(jax.random.key(seed))]
networks, first = train(networks, optax.adam(1e-3), 20_000)
networks, second = train(networks, optax.rmsprop(1e-3), 5_000)
error = (np.array(solve(networks, TIMES)) - TRUTH)[TRAINING:]
print(json.dumps({"seconds": first + second, "forecast_rmse": float(np.sqrt((error**2).mean()))}))
