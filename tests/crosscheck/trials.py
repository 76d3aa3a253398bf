"""Trials of several subjects, with doses, events, steady starts and walks, and their paths.

A substance is made in `A`, passes down a chain, and is measured in `B`, from which it is lost. The same reactions are
written as equations, as a map or as they are. Doses change only `A` and `when` only `B`, so their order never matters.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from formulas import Array, Scope, evaluate, written
from networks import Reaction, rates_of
from recurrences import evaluate_each

FORMS = ["equations", "map", "rates"]
SPAN = 24
LOSS = "c*B^2/(1 + B)"
# The value of `B` at which its loss equals the supply.
STEADY_B = "(s + (s^2 + 4*c*s)^0.5)/(2*c)"
NEWTON_STEPS = 4


@dataclass
class Subject:
    # Its level in each column that tells subjects apart, and its value in each column of covariates.
    levels: dict[str, str]
    inputs: dict[str, float]
    # The amount in the column `AMT` at each time that has one.
    doses: dict[int, float] = field(default_factory=dict)
    measured: dict[int, float] = field(default_factory=dict)


@dataclass
class Trial:
    form: str
    tags: list[str]
    subjects: list[Subject]
    states: list[str]
    # The true value of each name, as tables give it: `c`, `k[2]` or `w(6)[2]`.
    truth: dict[str, float]
    starts: dict[str, str]
    # The lines that give events, priors and walks.
    lines: list[str] = field(default_factory=list)
    # The names that have a prior, and the column in whose levels each of those that vary does so.
    unknowns: list[str] = field(default_factory=list)
    factors: dict[str, str] = field(default_factory=dict)
    # The unknowns that `values` leaves out, since the population's values give them.
    implied: list[str] = field(default_factory=list)
    # What the model adds to `A` by itself, as formulas of the time and the amount.
    boosts: list[tuple[str, str]] = field(default_factory=list)
    lag: str = "0"
    # `B` is halved when it passes this.
    ceiling: float | None = None
    knots: list[int] = field(default_factory=list)
    noise: float = 0.1
    # The file says of a value at or below this only that it is.
    limit: float | None = None

    def reactions(self, loss: str = LOSS) -> list[Reaction]:
        pace = "k*exp(w - 1)" if self.knots else "k"
        chain = [Reaction(source, target, f"{pace}*{source}") for source, target in pairwise(self.states)]
        return [Reaction("", "A", "s"), *chain, Reaction("B", "", loss)]

    def rates(self, loss: str = LOSS) -> dict[str, str]:
        reactions = self.reactions(loss)
        return {name: rates_of([each for each in reactions if each.change(name)], [name])[name] for name in self.states}

    def dynamics(self, loss: str = LOSS) -> list[str]:
        rates = self.rates(loss)
        match self.form:
            case "equations":
                return [f"{state}' = {rate}" for state, rate in rates.items()]
            case "map":
                return [f"{state}(t + 1) = {state} + {rate}" for state, rate in rates.items()]
        return [str(reaction) for reaction in self.reactions(loss)]

    def label(self, name: str, subject: Subject) -> str:
        return f"[{subject.levels[self.factors[name]]}]" if name in self.factors else ""


class Run:
    """One subject's states in each lane. The lanes must be so close that their events come in one order."""

    def __init__(self, trial: Trial, subject: Subject, values: Scope, steps_a_row: int) -> None:
        self.trial = trial
        self.subject = subject
        self.steps_a_row = steps_a_row
        self.rates = trial.rates()
        known = {**trial.truth, **values}
        self.lanes = max(np.size(value) for value in known.values())
        own = {name: known[name + trial.label(name, subject)] for name in trial.factors if name != "w"}
        self.scope = {**known, **own, **subject.inputs}
        later_knots = [known[f"w({written(time)}){trial.label('w', subject)}"] for time in trial.knots[1:]]
        self.walk = np.array([np.broadcast_to(value, self.lanes) for value in [1.0, *later_knots]])

    def rate(self, time: Array, states: Array) -> Array:
        scope = {**self.scope, **dict(zip(self.trial.states, states, strict=True))}
        if self.trial.knots:
            knots = np.array(self.trial.knots)[:, None]
            scope["w"] = (self.walk * np.maximum(0, 1 - np.abs(time - knots) / knots[1])).sum(axis=0)
        return np.array([evaluate(rate, scope) for rate in self.rates.values()])

    def step(self, time: Array, states: Array, length: Array) -> Array:
        """By the classical Runge-Kutta method."""
        first = self.rate(time, states)
        second = self.rate(time + length / 2, states + length / 2 * first)
        third = self.rate(time + length / 2, states + length / 2 * second)
        fourth = self.rate(time + length, states + length * third)
        return states + length / 6 * (first + 2 * second + 2 * third + fourth)

    def watched_step(self, time: Array, states: Array, length: Array) -> Array:
        after = self.step(time, states, length)
        ceiling = self.trial.ceiling
        if ceiling is None or not (crossed := after[-1] > ceiling).any():
            return after
        part = length * (ceiling - states[-1]) / (after[-1] - states[-1])
        for _ in range(NEWTON_STEPS):
            there = self.step(time, states, part)
            part = part - (there[-1] - ceiling) / self.rate(time + part, there)[-1]
        there = self.step(time, states, part)
        there[-1] /= 2
        return np.where(crossed, self.step(time + part, there, length - part), after)

    def advance(self, begin: Array, end: Array, states: Array) -> Array:
        if self.trial.form == "map":
            if end[0] > begin[0]:
                ceiling = self.trial.ceiling or np.inf
                was_below = states[-1] <= ceiling
                states = states + self.rate(begin, states)
                states[-1] /= np.where(was_below & (states[-1] > ceiling), 2, 1)
            return states
        steps = int(np.ceil((end[0] - begin[0]) * self.steps_a_row))
        for index in range(steps):
            length = (end - begin) / steps
            states = self.watched_step(begin + index * length, states, length)
        return states

    def path(self) -> Array:
        """The states after any events at each whole time, as [time, state, lane]."""
        trial = self.trial
        doses = [(f"{time} + {trial.lag}", f"F*{amount}") for time, amount in self.subject.doses.items()]
        stops: list[tuple[Array, Array | None]] = []
        for time, amount in trial.boosts + doses:
            when, added = evaluate_each({"when": time, "added": amount}, self.scope, self.lanes)
            stops.append((np.ceil(when) if trial.form == "map" else when, added))
        stops += [(np.full(self.lanes, float(time)), None) for time in range(SPAN + 1)]
        steady = dict.fromkeys(trial.states, "s/k") | {"B": STEADY_B}
        starts = {state: steady[state] if start == "steady" else start for state, start in trial.starts.items()}
        states = evaluate_each(starts, self.scope, self.lanes)
        now = np.zeros(self.lanes)
        rows = []
        for then, dose in sorted(stops, key=lambda stop: stop[0][0]):
            states = self.advance(now, then, states)
            now = then
            if dose is None:
                rows.append(states.copy())
            else:
                states[0] += dose
        return np.array(rows)
