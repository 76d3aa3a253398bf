"""What each cell of the data measures, and the likelihood of them all."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from formulas import Array, Scope, evaluate, instant
from integrate import TIGHT, lane_count, solve_path
from kalman import Deviation, Residual
from laws import LAWS, log_density
from study import ROW_INPUTS, Column, Row, Series, Study


@dataclass
class Measurements:
    """The rows that count in one column of one series, and its signal by row and lane."""

    column: Column
    rows: list[Row]
    signal: Array

    def cells(self, name: str) -> Array:
        return np.array([[row.cells.get(name, np.nan)] for row in self.rows])

    def arguments(self, parameters: Scope) -> list[Array]:
        scope = {**parameters, "signal": self.signal, **{name: self.cells(name) for name in ROW_INPUTS}}
        return [np.broadcast_to(evaluate(formula, scope), self.signal.shape) for formula in self.column.arguments]

    def law(self, parameters: Scope) -> Any:
        return LAWS[self.column.law](*self.arguments(parameters))


def covered(column: Column, series: Series) -> list[tuple[float, Row]]:
    """The rows that count, each with the time at which its interval begins."""
    counted = []
    previous = series.start
    for row in series.rows:
        if column.name not in row.cells:
            continue
        begin = previous if column.interval == "gap" else instant(row.time - (column.interval or 0))
        previous = row.time
        if row.used and begin >= series.start:
            counted.append((begin, row))
    return counted


def measure(study: Study, series: Series, parameters: Scope, tolerance: float = TIGHT) -> list[Measurements]:
    intervals = [covered(column, series) for column in study.columns]
    times = [time for counted in intervals for begin, row in counted for time in (begin, row.time)]
    path = solve_path(study, series, parameters, times, tolerance)
    states = path.before if study.rows_precede_events else path.after
    measured = []
    for column, counted in zip(study.columns, intervals, strict=True):
        state = list(study.dynamics.rates).index(column.state)
        if column.interval:
            signal = [path.gains[path.index(begin) + 1 : path.index(row.time) + 1].sum(0) for begin, row in counted]
        else:
            signal = [states[path.index(row.time), state] for _, row in counted]
        measured.append(Measurements(column, [row for _, row in counted], np.array(signal)))
    return measured


def residuals(study: Study, measured: Measurements, parameters: Scope) -> list[Residual]:
    state = list(study.dynamics.rates).index(measured.column.state)
    mean, sd = measured.arguments(parameters)
    values = measured.cells(measured.column.name) - mean
    return [Residual(row.time, state, values[index], sd[index]) for index, row in enumerate(measured.rows)]


def log_likelihood(study: Study, unknowns: Scope, tolerance: float = TIGHT) -> Array:
    """The log likelihood in each lane, with everything but these unknowns at its true value."""
    parameters = {**study.truth, **unknowns}
    total = np.zeros(lane_count(parameters))
    for series in study.series:
        columns = measure(study, series, parameters, tolerance)
        if study.dynamics.diffusion:
            every = [residual for measured in columns for residual in residuals(study, measured, parameters)]
            total += Deviation(study.dynamics, parameters).log_likelihood(series.start, every)
        else:
            for measured in columns:
                cells = measured.cells(measured.column.name)
                total += log_density(measured.law(parameters), cells, measured.column.limit).sum(axis=0)
    return total
