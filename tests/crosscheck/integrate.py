"""Paths by SciPy's solvers, restarted wherever anything jumps, for many sets of parameters at once."""

from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp

from formulas import Array, Scope, evaluate
from study import Series, Study, Unreliable

TIGHT = 1e-11
# Errors are relative down to this share of the starts. LSODA cannot begin from zero under so small a floor.
EXPLICIT_FLOOR = 1e-80
STIFF_FLOOR = 1e-14
# In one piece of a path. Several times what a sound solve needs, so that no reference hangs.
MOST_EVALUATIONS = {"DOP853": 100_000, "LSODA": 5_000, "Radau": 50_000}


@dataclass
class Path:
    """States by time, state and lane, just before and just after any event."""

    times: Array
    before: Array
    after: Array
    # What the counter gained since the previous time, which keeps its digits when the counter is large.
    gains: Array

    def index(self, time: float) -> int:
        return int(np.searchsorted(self.times, time))


def lane_count(parameters: Scope) -> int:
    return max(np.size(value) for value in parameters.values())


class Integrator:
    def __init__(self, study: Study, series: Series, parameters: Scope, tolerance: float) -> None:
        self.study = study
        self.dynamics = study.dynamics
        self.names = list(study.dynamics.rates)
        self.series = series
        self.parameters = parameters
        self.tolerance = tolerance
        self.lanes = lane_count(parameters)
        self.input_times = [row.time for row in series.rows if "u" in row.cells]
        self.input_values = [row.cells["u"] for row in series.rows if "u" in row.cells]
        breaks = [evaluate(formula, parameters) for driver in study.drivers for formula in driver.breaks]
        self.breaks = np.sort(self.by_lane(breaks), axis=0)

    def by_lane(self, values: list[Any]) -> Array:
        table = np.empty((len(values), self.lanes))
        for index, value in enumerate(values):
            table[index] = value
        return table

    def start_of(self, state: str) -> Any:
        if formula := self.dynamics.start_formulas.get(state):
            others = {f"{name}_start": self.start_of(name) for name in self.names if f"{name}(0)" in formula}
            return evaluate(formula.replace("(0)", "_start"), {**self.parameters, **others})
        return self.parameters.get(f"{state}(0)[{self.series.label}]", self.parameters[f"{state}(0)"])

    def path(self, wanted: list[float]) -> Path:
        start = self.series.start
        jumps = [time for event in self.study.events for time in event.times] + self.input_times
        times = np.unique([start, *wanted, *(time for time in jumps if start <= time <= max(wanted))])
        states = self.by_lane([self.start_of(name) for name in self.names])
        shape = (len(times), *states.shape)
        path = Path(times, np.empty(shape), np.empty(shape), np.zeros((len(times), self.lanes)))
        for index, time in enumerate(times):
            if index > 0 and self.dynamics.counter:
                counter = self.names.index(self.dynamics.counter)
                total = states[counter].copy()
                states[counter] = 0
                states = self.advance(states, times[index - 1], time)
                path.gains[index] = states[counter]
                states[counter] += total
            elif index > 0:
                states = self.advance(states, times[index - 1], time)
            path.before[index] = states
            for event in self.study.events:
                if time in event.times:
                    scope = {**self.parameters, **dict(zip(self.names, states, strict=True))}
                    states[self.names.index(event.state)] = evaluate(event.formula, scope)
            path.after[index] = states
        return path

    def advance(self, states: Array, begin: float, end: float) -> Array:
        """Cuts an interval at each lane's own breaks. A lane that has none there gets an empty piece."""
        inside = ((self.breaks > begin) & (self.breaks < end)).any(axis=1)
        cuts = [np.full(self.lanes, begin), *np.clip(self.breaks[inside], begin, end), np.full(self.lanes, end)]
        for left, right in pairwise(cuts):
            states = self.piece(states, left, right, begin)
        return states

    def piece(self, states: Array, left: Array, right: Array, input_time: float) -> Array:
        scope = dict(self.parameters)
        driven = self.dynamics.driven
        scope["t"] = (left + right) / 2
        for driver in self.study.drivers:
            if driver.stepped:
                scope[driven] = scope[driven] * evaluate(driver.formula, scope)
        if self.study.input == "held":
            latest = int(np.searchsorted(self.input_times, input_time, side="right")) - 1
            scope[driven] = scope[driven] * self.input_values[latest]
        if self.dynamics.flow:
            return self.dynamics.flow(states, right - left, scope)
        if self.study.euler_step:
            for step in range(round((right[0] - left[0]) / self.study.euler_step)):
                time = left + step * self.study.euler_step
                states = states + self.study.euler_step * self.rates(time, states, scope)
            return states
        if self.study.threshold:
            return self.across_threshold(states, left, right, scope)
        return self.unpacked(self.solve(states, left, right, scope).y[:, -1])

    def rates(self, time: Array, states: Array, constants: Scope) -> Array:
        scope = {**constants, **dict(zip(self.names, states, strict=True)), "t": time}
        driven = self.dynamics.driven
        for driver in self.study.drivers:
            if not driver.stepped:
                scope[driven] = scope[driven] * evaluate(driver.formula, scope)
        if self.study.input == "interpolated":
            scope[driven] = scope[driven] * np.interp(time, self.input_times, self.input_values)
        return self.by_lane([evaluate(rate, scope) for rate in self.dynamics.rates.values()])

    def unpacked(self, flat: Array) -> Array:
        """A lane's states lie together in the solver's vector, so that its Jacobian is banded."""
        return flat.reshape(self.lanes, -1).T

    def solve(self, states: Array, left: Array, right: Array, scope: Scope, **options: Any) -> Any:
        """Solves over a clock from 0 to 1, which lets each lane have its own interval."""
        length = right - left

        def attempt(method: str, **settings: Any) -> Any:
            evaluations = count()

            def slope(clock: float, flat: Array) -> Array:
                if next(evaluations) > MOST_EVALUATIONS[method]:
                    raise Unreliable(f"{method} needs too many steps")
                return (length * self.rates(left + clock * length, self.unpacked(flat), scope)).T.ravel()

            solution = solve_ivp(slope, (0, 1), states.T.ravel(), method, rtol=self.tolerance, **settings, **options)
            if not solution.success:
                raise Unreliable(solution.message)
            return solution

        size = min(abs(start) for start in self.dynamics.starts.values() if start)
        if not self.dynamics.stiff:
            return attempt("DOP853", atol=EXPLICIT_FLOOR * size, first_step=1)
        band = len(self.names) - 1
        try:
            return attempt("LSODA", atol=STIFF_FLOOR * size, lband=band, uband=band, t_eval=[1])
        except Unreliable:
            # Begun on the slow manifold, LSODA may never notice the stiffness.
            blocks = sparse.block_diag([np.ones((band + 1, band + 1))] * self.lanes)
            return attempt("Radau", atol=STIFF_FLOOR * size, jac_sparsity=blocks, t_eval=[1])

    def across_threshold(self, states: Array, left: Array, right: Array, scope: Scope) -> Array:
        """Locates each crossing in the one lane, and goes on from it with the other side's rates."""
        threshold = self.study.threshold
        assert threshold and self.dynamics.watched and self.lanes == 1
        watched = self.names.index(self.dynamics.watched)
        driven = self.dynamics.driven
        above = bool(states[watched, 0] > threshold.level)

        def crossing(_: float, flat: Array) -> float:
            return float(flat[watched] - threshold.level)

        while True:
            vars(crossing).update(terminal=True, direction=-1 if above else 1)
            side = {**scope, driven: scope[driven] * (threshold.factor if above else 1)}
            # Short steps, so that a brief excursion does not fit inside one.
            solution = self.solve(states, left, right, side, events=crossing, max_step=0.25)
            states = self.unpacked(solution.y[:, -1])
            if solution.status == 0:
                return states
            left = left + solution.t[-1] * (right - left)
            above = not above


def solve_path(study: Study, series: Series, parameters: Scope, times: list[float], tolerance: float = TIGHT) -> Path:
    """The path without process noise, at these times among others."""
    lanes = lane_count(parameters)
    if not study.threshold or lanes == 1:
        return Integrator(study, series, parameters, tolerance).path(times)
    paths = []
    for lane in range(lanes):
        own = {name: np.broadcast_to(value, lanes)[lane] for name, value in parameters.items()}
        paths.append(Integrator(study, series, own, tolerance).path(times))
    return Path(
        paths[0].times,
        before=np.concatenate([path.before for path in paths], axis=-1),
        after=np.concatenate([path.after for path in paths], axis=-1),
        gains=np.concatenate([path.gains for path in paths], axis=-1),
    )
