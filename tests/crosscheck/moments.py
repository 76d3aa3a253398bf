"""Stochastic equations whose mean and sd at each time are known, to compare with those of many runs."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from case import Case, Expected
from compose import draw_scales, study_without_data
from dynamics import LINEAR_SDES
from files import model_lines, study_file
from fokker_planck import moments_in_time
from formulas import Array, evaluate, instant, rounded, written
from integrate import solve_path
from kalman import Deviation

RUNS = 10_001
ROWS = 4
# The bias that a scheme may have, as a share of the sd, on top of some standard errors.
BIAS = 0.03
STANDARD_ERRORS = 4.5


@dataclass
class Process:
    """A model that observes `y`, and the moments of `y` at the times after the start."""

    tags: list[str]
    model: list[str]
    times: Array
    mean: Array
    sd: Array
    excess_kurtosis: Array | float = 0
    positive: bool = False
    # How its reactions are run, if it has any.
    reactions: str | None = None


def row_times(span: float) -> Array:
    return np.array([instant(span * row / ROWS) for row in range(1, ROWS + 1)])


def linear(rng: np.random.Generator) -> Process:
    study, clock = study_without_data(LINEAR_SDES, rng)
    times = row_times(clock.span)
    path = solve_path(study, study.series[0], study.truth, list(times))
    mean = np.array([path.after[path.index(time), 0, 0] for time in times])
    deviation = Deviation(study.dynamics, study.truth)
    sd = np.sqrt([deviation.transition(time)[1][0, 0, 0] for time in times])
    return Process(study.tags, [*model_lines(study), "observe y = x"], times, mean, sd)


def geometric(rng: np.random.Generator) -> Process:
    """Its log is normal, and is NaN in any run that goes negative."""
    clock, scales = draw_scales(rng, may_shift=False)
    rate = scales.rate(0.3, 5) * rng.choice([-1, 1])
    noise = rounded(scales.number(0.3, 6) / np.sqrt(clock.span))
    model = [
        f"x' = {written(rate)}*x + {written(noise)}*x*noise()",
        f"x(0) = {written(scales.size)}",
        "observe y = log(x)",
    ]
    times = row_times(clock.span)
    mean = np.log(scales.size) + (rate - noise**2 / 2) * times
    return Process(["geometric"], model, times, mean, noise * np.sqrt(times))


def square_root(rng: np.random.Generator) -> Process:
    """The Cox-Ingersoll-Ross process, which is a scaled noncentral chi-squared at each time."""
    clock, scales = draw_scales(rng, may_shift=False)
    rate = scales.rate(1, 20)
    level = scales.size
    # Under two degrees of freedom it touches zero.
    noise = rounded(np.sqrt(4 * rate * level / scales.number(1.5, 50)))
    if rng.random() < 0.5:
        tag = "cir"
        start = level
        model = [f"x = cir({written(level)}, rate = {written(rate)}, sigma = {written(noise)})"]
    else:
        tag = "square-root"
        start = scales.amount(0.2, 3)
        drift = f"{written(rate)}*({written(level)} - x)"
        model = [f"x' = {drift} + {written(noise)}*sqrt(x)*noise()", f"x(0) = {written(start)}"]
    times = row_times(clock.span)
    scale = -(noise**2) * np.expm1(-rate * times) / (4 * rate)
    law = stats.ncx2(4 * rate * level / noise**2, start * np.exp(-rate * times) / scale, scale=scale)
    return Process([tag], [*model, "observe y = x"], times, law.mean(), law.std(), law.stats("k"), positive=True)


def branching(rng: np.random.Generator) -> Process:
    """Feller's diffusion, as at the start of an outbreak. It is a Poisson number of exponentials, and may die out."""
    clock, scales = draw_scales(rng, may_shift=False)
    rate = scales.rate(0.5, 3) * rng.choice([-0.5, 1])
    noise = rounded(np.sqrt(scales.flux(0.1, 2)))
    model = [f"x' = {written(rate)}*x + {written(noise)}*sqrt(x)*noise()", f"x(0) = {written(scales.size)}"]
    times = row_times(clock.span)
    mean = scales.size * np.exp(rate * times)
    each = noise**2 * np.expm1(rate * times) / (2 * rate)
    sd = np.sqrt(2 * mean * each)
    return Process(["branching"], [*model, "observe y = x"], times, mean, sd, 6 * each / mean, positive=True)


def noisy_growth(rng: np.random.Generator) -> Process:
    """Logistic growth in a random environment. The noise of its log is additive."""
    clock, scales = draw_scales(rng, may_shift=False)
    rate = scales.rate(4, 12)
    noise = rounded(np.sqrt(rate * scales.number(0.1, 0.5)))
    start = scales.amount(0.05, 0.5)
    model = [
        f"x' = {written(rate)}*x*(1 - x/{written(scales.size)}) + {written(noise)}*x*noise()",
        f"x(0) = {written(start)}",
        "observe y = log(x)",
    ]
    times = row_times(clock.span)

    def drift(log: Array) -> Array:
        return np.asarray(rate * (1 - np.exp(log) / scales.size) - noise**2 / 2)

    reach = 2.5 + 5 * noise / np.sqrt(rate)
    moments = moments_in_time(drift, noise, np.log(start), reach, times[0], ROWS)
    return Process(["noisy-growth"], model, times, moments.mean, moments.sd, moments.kurtosis - 3)


def double_well(rng: np.random.Generator) -> Process:
    clock, scales = draw_scales(rng, may_shift=False)
    rate = scales.rate(5, 40)
    noise = rounded(scales.size * np.sqrt(rate) * scales.number(0.4, 1.2))
    drift = f"{written(rate)}*(x - x^3/{written(scales.size)}^2)"
    model = [f"x' = {drift} + {written(noise)}*noise()", f"x(0) = {written(scales.size)}", "observe y = x"]
    times = row_times(clock.span)
    moments = moments_in_time(lambda x: evaluate(drift, {"x": x}), noise, scales.size, 4 * scales.size, times[0], ROWS)
    return Process(["double-well"], model, times, moments.mean, moments.sd, moments.kurtosis - 3)


def shared_noise(rng: np.random.Generator) -> Process:
    """The difference of two states that relax at their own rates under one noise."""
    clock, scales = draw_scales(rng, may_shift=False)
    slow = scales.rate(1, 4)
    fast = scales.rate(8, 200)
    noise = rounded(scales.size / np.sqrt(clock.span))
    model = [
        f"w = {written(noise)}*noise()",
        f"a' = -{written(slow)}*a + w; a(0) = 0",
        f"b' = -{written(fast)}*b + w; b(0) = 0",
        "observe y = a - b",
    ]
    times = row_times(clock.span)
    slow_part, cross_part, fast_part = (-np.expm1(-rate * times) / rate for rate in (2 * slow, slow + fast, 2 * fast))
    return Process(["shared-noise"], model, times, 0 * times, noise * np.sqrt(slow_part - 2 * cross_part + fast_part))


def noise_burst(rng: np.random.Generator) -> Process:
    """A random walk whose noise is much louder for a moment between two rows."""
    clock, scales = draw_scales(rng, may_shift=False)
    noise = rounded(scales.size / np.sqrt(clock.span))
    begins = rounded(clock.span * rng.uniform(0.3, 0.4))
    ends = instant(begins + rounded(clock.span * scales.number(0.002, 0.05)))
    loudness = f"if({written(begins)} < t < {written(ends)}, 20, 1)"
    model = [f"x' = {written(noise)}*{loudness}*noise()", "x(0) = 0", "observe y = x"]
    times = row_times(clock.span)
    loud_for = np.clip(times, begins, ends) - begins
    return Process(["noise-burst"], model, times, 0 * times, noise * np.sqrt(times + (20**2 - 1) * loud_for))


PROCESSES = [*[linear] * 3, geometric, square_root, branching, noisy_growth, double_well, shared_noise, noise_burst]


def moments_case(rng: np.random.Generator) -> Case:
    return case_of(PROCESSES[rng.integers(len(PROCESSES))](rng), rng)


def case_of(process: Process, rng: np.random.Generator) -> Case:
    task = [
        *(["[solver]", f'reactions = "{process.reactions}"', ""] if process.reactions else []),
        "[simulate]",
        f"until = {written(process.times[-1])}",
        f"every = {written(process.times[0])}",
        f"grid = {1 / (RUNS - 1)}",
    ]
    sd_error = np.sqrt((process.excess_kurtosis + 2) / (4 * RUNS))
    expected = {
        "the count of runs": Expected([RUNS] * ROWS, 0),
        "the mean": Expected(process.mean, process.sd * (BIAS + STANDARD_ERRORS / np.sqrt(RUNS))),
        "the sd": Expected(process.sd, process.sd * (BIAS + STANDARD_ERRORS * sd_error)),
    }
    if process.positive:
        expected["the count of negative values"] = Expected(0, 0)
    text = f"seed = {rng.integers(1, 10**6)}\n" + study_file([*process.model, "run ~ uniform(0, 1)"], task)
    return Case("moments", process.tags, {"study.toml": text}, expected)
