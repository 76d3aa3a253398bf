"""Chooses each column's noise to suit its signal, and simulates the data."""

import numpy as np

from formulas import Array, rounded, written
from kalman import Deviation
from likelihood import Measurements, measure
from study import FINE_FLOOR, Column, Series, Study, Unreliable

SIGNED_LAWS = ["normal", "normal", "own-sd", "student_t", "cauchy"]
POSITIVE_LAWS = ["lognormal", "lognormal", "gamma", "exponential", "truncated_normal", "beta", "weibull"]
COUNT_LAWS = ["poisson", "poisson", "negative_binomial", "binomial", "own-trials", "fractional-binomial", "bernoulli"]
COUNT_LAWS += ["beta_binomial"]
# The share of columns that have a limit, and of their values that lie at or below it.
CENSORED_COLUMNS = 0.2
CENSORED_VALUES = 0.3
# No instrument follows a signal further below its peak than this.
DYNAMIC_RANGE = 1e-25


def choose_law(study: Study, smooth: bool, rng: np.random.Generator) -> str:
    if study.dynamics.diffusion:
        return str(rng.choice(["normal", "normal", "own-sd"]))
    laws = SIGNED_LAWS + ([] if smooth else ["uniform", "double_exponential"])
    if not study.dynamics.signed:
        laws += POSITIVE_LAWS + COUNT_LAWS * (3 if "long-tail" in study.tags else 1)
    return str(rng.choice(laws))


def set_law(study: Study, column: Column, law: str, signal: Array, rng: np.random.Generator) -> None:
    peak = float(np.abs(signal).max())
    if peak == 0:
        raise Unreliable("an event empties the state before it is first measured")
    noise = f"s_{column.name}"
    sd = rounded(peak * rng.uniform(0.02, 0.1))
    # Laws of positive values need a background where the signal vanishes, or is a difference of large numbers.
    resolved = study.dynamics.floor == FINE_FLOOR and not column.interval and signal.min() > DYNAMIC_RANGE * peak
    positive = "signal" if resolved else f"(signal + {written(rounded(0.01 * peak))})"
    share = f"(0.05 + 0.9*signal/(signal + {written(rounded(0.4 * peak))}))"

    def spread(value: float) -> str:
        study.truth[noise] = rounded(value)
        study.inferable[noise] = 0.7
        return noise

    def count() -> str:
        scale = f"scale_{column.name}"
        study.truth[scale] = rounded(10 ** rng.uniform(1.3, 3.3) / peak)
        study.inferable[scale] = 0.5
        return f"{scale}*signal"

    column.law = law
    match law:
        case "normal" | "truncated_normal" | "cauchy" | "double_exponential":
            column.arguments = ["signal", spread(sd)]
        case "own-sd":
            column.law = "normal"
            column.arguments = ["signal", "sd"]
            for series in study.series:
                for row in series.rows:
                    row.cells["sd"] = rounded(sd * np.exp(rng.uniform(-1, 1)))
        case "student_t":
            column.arguments = [str(rng.choice(["4", "7.5", "1e12"])), "signal", spread(sd)]
        case "uniform":
            column.arguments = [f"signal - {spread(3 * sd)}", f"signal + {noise}"]
        case "lognormal":
            column.arguments = [f"log({positive})", spread(rng.uniform(0.05, 0.3))]
        case "gamma":
            column.arguments = [spread(rng.uniform(10, 100)), f"{noise}/{positive}"]
        case "exponential":
            column.arguments = [f"1/{positive}"]
        case "beta":
            column.arguments = [f"{spread(rng.uniform(60, 300))}*{share}", f"{noise}*(1 - {share})"]
        case "weibull":
            column.arguments = [spread(rng.uniform(3, 10)), positive]
        case "beta_binomial":
            size = spread(rng.uniform(60, 300))
            column.arguments = [str(rng.integers(20, 500)), f"{size}*{share}", f"{size}*(1 - {share})"]
        case "poisson":
            column.arguments = [count()]
        case "negative_binomial":
            column.arguments = [count(), "1e13" if rng.random() < 0.25 else spread(rng.uniform(5, 40))]
        case "binomial":
            column.arguments = [str(rng.integers(20, 500)), share]
        case "own-trials":
            column.law = "binomial"
            column.arguments = ["tested", share]
            for series in study.series:
                for row in series.rows:
                    row.cells["tested"] = float(rng.integers(20, 500))
        case "fractional-binomial":
            column.law = "binomial"
            column.arguments = [count(), written(rounded(rng.uniform(0.3, 0.9)))]
        case "bernoulli":
            column.arguments = [share]


def add_process_noise(study: Study, series: Series, columns: list[Measurements], rng: np.random.Generator) -> None:
    times = sorted({row.time for measured in columns for row in measured.rows})
    deviations = dict(zip(times, Deviation(study.dynamics, study.truth).draw(series.start, times, rng), strict=True))
    for measured in columns:
        state = list(study.dynamics.rates).index(measured.column.state)
        measured.signal += [[deviations[row.time][state]] for row in measured.rows]


def simulate_data(study: Study, smooth: bool, rng: np.random.Generator) -> None:
    """Fills the cells. With `smooth`, no law has an edge at which its density jumps."""
    by_series = [measure(study, series, study.truth, tolerance=1e-8) for series in study.series]
    if study.dynamics.diffusion:
        for series, columns in zip(study.series, by_series, strict=True):
            add_process_noise(study, series, columns, rng)
    for index, column in enumerate(study.columns):
        law = choose_law(study, smooth, rng)
        if law.startswith("own-") and law in study.tags:
            law = "normal"
        study.tags.append(law)
        set_law(study, column, law, np.concatenate([columns[index].signal for columns in by_series]), rng)
    for series, columns in zip(study.series, by_series, strict=True):
        for measured in columns:
            name = measured.column.name
            values = np.ravel(measured.law(study.truth).rvs(random_state=rng))
            # A cell that must not count gets a value that would show if it did.
            for row in series.rows:
                if name in row.cells:
                    row.cells[name] = rounded(values.max(), 7)
            for row, value in zip(measured.rows, values, strict=True):
                row.cells[name] = rounded(value, 7)
    for column in study.columns:
        if not study.dynamics.diffusion and column.law != "bernoulli" and rng.random() < CENSORED_COLUMNS:
            censor(study, column)


def censor(study: Study, column: Column) -> None:
    cells = [row.cells for series in study.series for row in series.rows]
    values = sorted(own[column.name] for own in cells if column.name in own)
    column.limit = values[int(CENSORED_VALUES * len(values))]
    study.tags.append("censored")
