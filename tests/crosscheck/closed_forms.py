"""Exact flows of the dynamics that a general solver cannot follow to full accuracy."""

import numpy as np
from scipy import special

from formulas import Array, Scope


def saturating(states: Array, duration: Array, scope: Scope) -> Array:
    """Michaelis-Menten elimination, by the Wright omega function."""
    ratio = states / scope["Km"]
    left: Array = special.wrightomega(np.log(ratio) + ratio - scope["Vmax"] * duration / scope["Km"])
    return np.asarray(scope["Km"] * left)


def fractional_order(states: Array, duration: Array, scope: Scope) -> Array:
    power = 1 - scope["order"]
    left = (states / scope["c"]) ** power - power * scope["k"] * duration
    return np.asarray(scope["c"] * np.maximum(left, 0) ** (1 / power))


def thermostat(states: Array, duration: Array, scope: Scope) -> Array:
    """Cools to the set point if it is above it, and is then heated, but never past it."""
    rate = scope["k"]
    cooling = np.clip(np.log(states / scope["target"]) / rate, 0, duration)
    cooled = states * np.exp(-rate * cooling)
    balance = scope["heat"] / rate
    heated = balance + (cooled - balance) * np.exp(-rate * (duration - cooling))
    return np.asarray(np.minimum(heated, np.maximum(cooled, scope["target"])))


def dry_friction(states: Array, duration: Array, scope: Scope) -> Array:
    """Each swing is half a cosine about a shifted centre. The mass sticks where the spring cannot move it."""
    position, velocity = states
    frequency = scope["omega"]
    reach = scope["friction"] / frequency**2
    remaining = duration
    while True:
        moving = (remaining > 0) & ((velocity != 0) | (np.abs(position) > reach))
        if not moving.any():
            return np.array([position, velocity])
        direction = np.where(velocity != 0, np.sign(velocity), -np.sign(position))
        behind = -direction * position - reach
        amplitude = np.hypot(behind, velocity / frequency)
        phase = np.arctan2(np.abs(velocity) / frequency, behind)
        until_turn = (np.pi - phase) / frequency
        turns = until_turn <= remaining
        elapsed = np.minimum(until_turn, remaining)
        phase = phase + frequency * elapsed
        position = np.where(moving, -direction * (reach + amplitude * np.cos(phase)), position)
        velocity = np.where(moving, np.where(turns, 0, direction * amplitude * frequency * np.sin(phase)), velocity)
        remaining = remaining - elapsed
