"""Random maps and reactions: the moments of many runs, and posteriors by filters that draw nothing."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, stats

from answers import posterior_of
from case import Case
from dynamics import Scales
from files import study_file
from formulas import Array, Scope, evaluate, instant, rounded, written
from moments import ROWS, Process, row_times
from networks import MasterEquation, Reaction, linear_moments
from populations import data_text, definitions
from priors import prior_around

SERIES_ROWS = 20


def draw_scales(rng: np.random.Generator) -> Scales:
    return Scales(rng, 1, float(rng.choice([0.4, 4, 28, 100])))


def season(scales: Scales) -> str:
    period = written(rounded(scales.span * scales.number(0.3, 0.8)))
    switch = written(rounded(scales.span * scales.number(0.3, 0.7)))
    return str(scales.rng.choice(["1", f"(1 + 0.8*sin(2*pi*t/{period}))", f"if(t < {switch}, 1, 0.3)"]))


def network_lines(reactions: list[Reaction], start: Scope, truth: dict[str, float]) -> list[str]:
    starts = [f"{name}(0) = {written(count)}" for name, count in start.items()]
    return [*map(str, reactions), *starts, *definitions(truth, {})]


def small_counts(rng: np.random.Generator) -> Process:
    scales = draw_scales(rng)
    driven = f"r*{season(scales)}"
    families = {
        "outbreak": ([Reaction("X + Y", "2 Y", f"{driven}*X*Y/12"), Reaction("Y", "", "r*Y")], [28, 2]),
        "pairs": (
            [Reaction("", "X", f"8*{driven}"), Reaction("2 X", "Y", "0.3*r*X^2"), Reaction("Y", "", "r*Y")],
            [3, 0],
        ),
        "queue": ([Reaction("", "X", f"3*{driven}"), Reaction("X", "Y", "5*r"), Reaction("Y", "", "r*Y")], [5, 0]),
        "bursts": (
            [Reaction("", "X", "r*(1 - X)"), Reaction("X", "", "r*X")]
            + [Reaction("X", "X + 2 Y", f"3*{driven}*X"), Reaction("Y", "", "r*Y")],
            [0, 0],
        ),
    }
    name = str(rng.choice(list(families)))
    reactions, start = families[name]
    truth = {"r": scales.rate(2, 4)}
    times = row_times(scales.span)
    moments = MasterEquation(reactions, {"X": 45, "Y": 45}).moments(truth, start, times, "Y")
    model = [*network_lines(reactions, dict(zip("XY", start, strict=True)), truth), "observe y = Y"]
    return Process(["jumps", name], model, times, moments.mean, moments.sd, moments.kurtosis - 3, True, "jumps")


def large_counts(kinetics: str, rng: np.random.Generator) -> Process:
    scales = draw_scales(rng)
    size = round(scales.number(300, 1e6) if kinetics == "diffusion" else scales.number(1e4, 3e5))
    driven = f"r*{season(scales)}"
    families = {
        "branching": [Reaction("X", "2 X", f"{driven}*X"), Reaction("X", "Y", "0.7*r*X")],
        "turnover": [Reaction("", "X", f"{size}*{driven}"), Reaction("X", "Y", "r*X"), Reaction("Y", "", "0.5*r*Y")],
        "isomers": [Reaction("X", "Y", f"{driven}*X"), Reaction("Y", "X", "0.5*r*Y")],
    }
    name = str(rng.choice(list(families)))
    start = {"X": float(size), "Y": 0.0}
    truth = {"r": scales.rate(1, 2)}
    times = row_times(scales.span)
    mean, sd = linear_moments(families[name], start, truth, times)
    model = [*network_lines(families[name], start, truth), "observe y = Y"]
    return Process([kinetics, name], model, times, mean, sd, positive=True, reactions=kinetics)


def random_map(rng: np.random.Generator) -> Process:
    """Its mean is linear in the present and in a lagged value, and so is the variance that a step adds."""
    scales = draw_scales(rng)
    steps = 3 * ROWS
    step = rounded(scales.span / steps, 1)
    lag = int(rng.integers(1, 4))
    then = f"N(t - {written(instant(lag * step))})"
    survival, fertility = scales.number(0.4, 0.7), scales.number(0.2, 0.5)
    start = round(scales.number(5, 5000))
    counts = rng.random() < 0.6
    if counts:
        lines = [f"draw kept ~ binomial(N, {survival}) each step", f"draw born ~ poisson({fertility}*{then}) each step"]
        formula = "kept + born"
    else:
        lines = []
        formula = f"{survival}*N + {fertility}*{then} + 2*noise()"
    transition = np.eye(lag + 1, k=-1)
    transition[0, [0, lag]] = survival, fertility
    mean, covariance = np.full(lag + 1, float(start)), np.zeros((lag + 1, lag + 1))
    moments = []
    for _ in range(steps):
        covariance = transition @ covariance @ transition.T
        covariance[0, 0] += survival * (1 - survival) * mean[0] + fertility * mean[lag] if counts else 4
        mean = transition @ mean
        moments.append([mean[0], np.sqrt(covariance[0, 0])])
    means, sds = np.array(moments)[2::3].T
    model = [*lines, f"N(t + {written(step)}) = {formula}", f"N(0) = {start}", "observe y = N"]
    # That of a few individuals is about the square of the coefficient of variation, several times over.
    kurtosis = 6 * (sds / means) ** 2 if counts else 0
    tags = ["map", "step-draws" if counts else "step-noise"]
    return Process(tags, model, row_times(steps * step), means, sds, kurtosis, positive=counts)


def filtered(first: Array, transition: Array, densities: Array) -> float:
    """The log likelihood of a hidden Markov chain. `densities` has a row for each step after the start."""
    law, total = first, 0.0
    for density in densities:
        law = transition @ law * density
        total += np.log(law.sum())
        law = law / law.sum()
    return float(np.nan_to_num(total, nan=-np.inf, neginf=-np.inf))


def series_case(
    tags: list[str],
    lines: list[str],
    truth: dict[str, float],
    seen: Array,
    log_likelihood: Callable[[Scope, int], float],
    sections: list[str],
    rng: np.random.Generator,
) -> Case:
    """`log_likelihood` takes the values and a fineness, 1 or 2. The rows are at 1, 2 and so on."""
    names = map(str, rng.permutation(list(truth))[:2])
    priors = {name: prior_around(truth[name], 0.25, rng) for name in names}

    def logs(lanes: Scope, fineness: int) -> Array:
        points = (dict(zip(lanes, point, strict=True)) for point in zip(*lanes.values(), strict=True))
        return np.array([log_likelihood(truth | point, fineness) for point in points])

    expected = posterior_of(priors, truth, lambda lanes: logs(lanes, 1), lambda lanes: logs(lanes, 2))
    model = [*lines, *definitions(truth, {name: prior.text for name, prior in priors.items()})]
    text = study_file(model, [*sections, "[data]", 'file = "data.csv"', "start = 0", "", "[infer]"])
    data = data_text(np.arange(1.0, len(seen) + 1), seen)
    return Case("posterior", [*tags, "filter"], {"study.toml": text, "data.csv": data}, expected)


def jump_series(rng: np.random.Generator) -> Case:
    scales = Scales(rng, 1, 1)
    truth = {"arrival": scales.number(2, 4), "birth": scales.number(0.3, 0.6), "death": scales.number(0.05, 0.08)}
    reactions = [Reaction("", "N", "arrival"), Reaction("N", "2 N", "birth*N"), Reaction("N", "", "death*N^2")]
    equations = {fineness: MasterEquation(reactions, {"N": 45 * fineness}) for fineness in (1, 2)}
    transition = linalg.expm(equations[2].generator(truth)).clip(0)
    counts = [2]
    for _ in range(SERIES_ROWS):
        counts.append(int(rng.choice(len(transition), p=transition[:, counts[-1]] / transition[:, counts[-1]].sum())))
    seen = rng.poisson(np.array(counts[1:]) + 0.1).astype(float)

    def log_likelihood(values: Scope, fineness: int) -> float:
        equation = equations[fineness]
        densities = stats.poisson.pmf(seen[:, None], equation.counts[0] + 0.1)
        return filtered(equation.certainty([2]), linalg.expm(equation.generator(values)).clip(0), densities)

    lines = [*map(str, reactions), "N(0) = 2", "observe y ~ poisson(N + 0.1)"]
    return series_case(["jumps"], lines, truth, seen, log_likelihood, ["[solver]", 'reactions = "jumps"', ""], rng)


def map_series(rng: np.random.Generator) -> Case:
    """Filtered on a grid of the log of the count."""
    scales = Scales(rng, 1, 1)
    truth = {"r": scales.number(0.5, 1.2), "K": scales.number(20, 60), "sigma": scales.number(0.2, 0.35)}
    growth = "r*(1 - N/K)"
    counts = [10.0]
    for _ in range(SERIES_ROWS):
        counts.append(counts[-1] * np.exp(evaluate(growth, truth | {"N": counts[-1]}) + truth["sigma"] * rng.normal()))
    seen = rng.poisson(counts[1:]).astype(float)

    def log_likelihood(values: Scope, fineness: int) -> float:
        spacing = 0.05 / fineness
        offsets = np.arange(-40 * fineness, 65 * fineness)
        logs = np.log(counts[0]) + spacing * offsets
        errors = (logs[:, None] - logs - evaluate(growth, {**values, "N": np.exp(logs)})) / values["sigma"]
        transition = np.exp(-(errors**2) / 2) * spacing / (values["sigma"] * np.sqrt(2 * np.pi))
        return filtered(1.0 * (offsets == 0), transition, stats.poisson.pmf(seen[:, None], np.exp(logs)))

    lines = [f"N(t + 1) = N*exp({growth} + sigma*noise())", "N(0) = 10", "observe y ~ poisson(N)"]
    return series_case(["map"], lines, truth, seen, log_likelihood, [], rng)
