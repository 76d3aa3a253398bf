"""A MAF of sbi's default shape, on sbi's schedule, compiled by JAX: the fastest CPU trainer found. Run on one core.

The argument is a CSV of pairs: two unknowns, then three features. Every tenth pair is held out, as in Isocline.
"""

import json
import sys
import time
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax

FEATURES, CONTEXT, HIDDEN, TRANSFORMS, BATCH, PATIENCE = 3, 2, 50, 5, 200, 20
rng = np.random.default_rng(0)
hidden = np.arange(HIDDEN) % (FEATURES - 1) + 1
degrees = [np.r_[1 : FEATURES + 1, [0] * CONTEXT], hidden, hidden, hidden, np.tile(np.arange(FEATURES), 2)]
MASKS = [(a[:, None] <= b).astype("f4") for a, b in pairwise(degrees)]

pairs = np.roll(np.loadtxt(sys.argv[1], delimiter=",", skiprows=1), FEATURES, axis=1)
is_held = np.arange(len(pairs)) % 10 == 9
centre, spread = pairs[~is_held].mean(0), pairs[~is_held].std(0)
training, held = (((pairs[side] - centre) / spread).astype("f4") for side in (~is_held, is_held))
# What turns the loss into a negative log density in the data's own units.
CONSTANT = np.log(spread[:FEATURES]).sum() + 0.5 * FEATURES * np.log(2 * np.pi)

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


adam = optax.chain(optax.clip_by_global_norm(5.0), optax.adam(5e-4))


@jax.jit
def epoch(state: State, batches: jax.Array) -> tuple[State, jax.Array]:
    def step(state: State, rows: jax.Array) -> tuple[State, None]:
        updates, moments = adam.update(jax.grad(loss)(state[0], rows), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    state = jax.lax.scan(step, state, batches)[0]
    return state, loss(state[0], jnp.asarray(held))


def shuffled() -> jax.Array:
    whole = len(training) // BATCH * BATCH
    return jnp.asarray(training[rng.permutation(len(training))[:whole]].reshape(-1, BATCH, FEATURES + CONTEXT))


def layer(inputs: int, outputs: int) -> tuple[jax.Array, jax.Array]:
    """As PyTorch starts one."""
    values = jnp.asarray(rng.uniform(-1, 1, (inputs + 1, outputs)) / np.sqrt(inputs), "f4")
    return values[1:], values[0]


start = [[layer(*mask.shape) for mask in MASKS] for _ in range(TRANSFORMS)]
state = (start, adam.init(start))
# Compiling is not timed.
jax.block_until_ready(epoch(state, shuffled()))
losses: list[float] = []
times: list[float] = []
clock = time.perf_counter()
while not losses or len(losses) - 1 - np.argmin(losses) < PATIENCE:
    state, held_out = epoch(state, shuffled())
    losses.append(float(held_out))
    times.append(time.perf_counter() - clock)
best = int(np.argmin(losses))
# The time is to the best epoch, without the twenty that it takes to know that it was the best.
print(json.dumps({"seconds": times[best], "epochs": best + 1, "loss": losses[best] + CONSTANT}))
