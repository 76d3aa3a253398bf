"""Paths of maps and of delay equations, for many sets of parameters at once.

A formula reads a state's past as the model does, `x(t - tau)`. A model has one delay.
"""

import re

import numpy as np

from formulas import Array, Scope, evaluate


def evaluate_each(formulas: dict[str, str], scope: Scope, lanes: int) -> Array:
    """A row for each formula. The past of `x` is `x_then` in the scope."""
    plain = (re.sub(r"(\w+)\(t - [\w.]+\)", r"\1_then", formula) for formula in formulas.values())
    return np.array([np.broadcast_to(evaluate(formula, scope), lanes) for formula in plain], dtype=float)


def with_states(scope: Scope, names: list[str], time: Array | float, now: Array, then: Array) -> Scope:
    past = {f"{name}_then": value for name, value in zip(names, then, strict=True)}
    return {**scope, "t": time, **dict(zip(names, now, strict=True)), **past}


def iterate(
    formulas: dict[str, str], starts: Array, histories: dict[str, str], scope: Scope, step: float, lag: int, steps: int
) -> Array:
    """A map's states after each step, as [step, state, lane]. It looks `lag` steps back."""
    lanes = starts.shape[1]
    past = [evaluate_each(histories, {**scope, "t": back * step}, lanes) for back in range(-lag, 0)]
    path = [*past, starts]
    for index in range(steps):
        own = with_states(scope, list(formulas), index * step, path[-1], path[-1 - lag])
        path.append(evaluate_each(formulas, own, lanes))
    return np.array(path[lag:])


def hermite(segment: Array, share: Array | float, step: Array) -> Array:
    """The cubic through a step's first value, first rate, last value and last rate."""
    first, first_rate, last, last_rate = segment
    bend = (1 - 2 * share) * (last - first) + (share - 1) * step * first_rate + share * step * last_rate
    return np.asarray(first + share * (last - first) + share * (share - 1) * bend)


def method_of_steps(
    rates: dict[str, str],
    starts: Array,
    histories: dict[str, str],
    scope: Scope,
    delay: Array,
    times: Array,
    parts: int,
) -> Array:
    """The states at these times, as [time, state, lane], by the classical Runge-Kutta method.

    Each lane's step is its delay over `parts`, so every discontinuity falls between two steps.
    """
    lanes = starts.shape[1]
    step = delay / parts
    segments: list[Array] = []

    def rate(index: int, share: float, states: Array) -> Array:
        time = (index + share) * step
        if index < parts:
            then = evaluate_each(histories, {**scope, "t": time - delay}, lanes)
        else:
            then = hermite(segments[index - parts], share, step)
        return evaluate_each(rates, with_states(scope, list(rates), time, states, then), lanes)

    states = starts
    for index in range(int(times[-1] / step.min()) + 1):
        first = rate(index, 0, states)
        second = rate(index, 0.5, states + step / 2 * first)
        third = rate(index, 0.5, states + step / 2 * second)
        fourth = rate(index, 1, states + step * third)
        after = states + step / 6 * (first + 2 * second + 2 * third + fourth)
        segments.append(np.array([states, first, after, rate(index, 1, after)]))
        states = after
    stacked = np.array(segments)
    places = [np.divmod(time / step, 1) for time in times]
    own = [stacked[index.astype(int), :, :, np.arange(lanes)].transpose(1, 2, 0) for index, _ in places]
    return np.array([hermite(segment, share, step) for segment, (_, share) in zip(own, places, strict=True)])
