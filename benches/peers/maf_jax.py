"""One epoch of a MAF of sbi's default shape, compiled by JAX: the fastest CPU trainer found. Run on one core."""

import json
import time
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax

FEATURES, CONTEXT, HIDDEN, TRANSFORMS, BATCH, BATCHES = 3, 2, 50, 5, 200, 45
rng = np.random.default_rng(0)
hidden = np.arange(HIDDEN) % (FEATURES - 1) + 1
degrees = [np.r_[1 : FEATURES + 1, [0] * CONTEXT], hidden, hidden, hidden, np.tile(np.arange(FEATURES), 2)]
MASKS = [(a[:, None] <= b).astype("f4") for a, b in pairwise(degrees)]

Weights = list[list[tuple[jax.Array, jax.Array]]]
State = tuple[Weights, optax.OptState]


def loss(weights: Weights, rows: jax.Array) -> jax.Array:
    x, context, total = rows[:, :FEATURES], rows[:, FEATURES:], 0.0
    for layers in weights:
        value = jnp.concatenate([x, context], 1)
        for depth, ((matrix, bias), mask) in enumerate(zip(layers, MASKS, strict=True)):
            value = (jnp.tanh(value) if depth else value) @ (matrix * mask) + bias
        shift, log_scale = value[:, :FEATURES], value[:, FEATURES:]
        x, total = (x * jnp.exp(log_scale) + shift)[:, ::-1], total + log_scale.sum(1)
    return (0.5 * (x * x).sum(1) - total).mean()


adam = optax.adam(5e-4)


@jax.jit
def epoch(state: State, batches: jax.Array) -> State:
    def step(state: State, rows: jax.Array) -> tuple[State, None]:
        updates, moments = adam.update(jax.grad(loss)(state[0], rows), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    return jax.lax.scan(step, state, batches)[0]


start = [
    [(rng.normal(0, 0.1, m.shape).astype("f4"), np.zeros(m.shape[1], "f4")) for m in MASKS] for _ in range(TRANSFORMS)
]
data = jnp.array(rng.normal(size=(BATCHES, BATCH, FEATURES + CONTEXT)), "f4")
state = jax.block_until_ready(epoch((start, adam.init(start)), data))
clock = time.perf_counter()
for _ in range(20):
    state = epoch(state, data)
jax.block_until_ready(state)
print(json.dumps({"seconds": (time.perf_counter() - clock) / 20}))
