"""Maps, delay equations and reactions as rates: their paths, likelihoods and posteriors."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from answers import PATH_ERROR, confirmed, posterior_of, value_and_slopes
from case import Case, Expected
from dynamics import Scales
from files import study_file
from formulas import Array, Scope, instant, rounded, written
from networks import Reaction, rates_of
from priors import prior_around
from recurrences import evaluate_each, iterate, method_of_steps

ROWS = 24
# Runge-Kutta steps between two rows, for a reference and for its confirmation.
FINE = 24
COARSE = 12


@dataclass
class Population:
    """The first state is the one that is observed."""

    tags: list[str]
    # The time between rows.
    tick: float
    # Each state's rate, or in a map its next value.
    formulas: dict[str, str]
    starts: dict[str, str]
    truth: dict[str, float]
    # The sd of the log of each parameter that may be unknown.
    inferable: dict[str, float]
    histories: dict[str, str] = field(default_factory=dict)
    # A map's step, and how many of those it looks back.
    step: float | None = None
    lag: int = 0
    reactions: list[Reaction] = field(default_factory=list)

    @property
    def times(self) -> Array:
        return np.array([instant(row * self.tick) for row in range(ROWS + 1)])

    def lines(self) -> list[str]:
        left = f"(t + {written(self.step)})" if self.step else "'"
        equations = [f"{state}{left} = {formula}" for state, formula in self.formulas.items()]
        starts = [f"{state}(0) = {start}" for state, start in self.starts.items()]
        histories = [f"history {state} = {formula}" for state, formula in self.histories.items()]
        return [*(map(str, self.reactions) if self.reactions else equations), *starts, *histories]

    def path(self, values: Scope, steps_a_row: int = FINE) -> Array:
        """As [row, state, lane]."""
        scope = {**self.truth, **values}
        lanes = max(np.size(value) for value in scope.values())
        starts = evaluate_each(self.starts, scope, lanes)
        histories = self.starts | self.histories
        if self.step:
            stride = round(self.tick / self.step)
            return iterate(self.formulas, starts, histories, scope, self.step, self.lag, ROWS * stride)[::stride]
        delay = np.broadcast_to(scope.get("tau", self.tick), lanes)
        parts = int(np.ceil(steps_a_row * self.truth.get("tau", self.tick) / self.tick))
        return method_of_steps(self.formulas, starts, histories, scope, delay, self.times, parts)


def a_map(scales: Scales) -> Population:
    rng = scales.rng
    tick = scales.span / ROWS
    step = instant(tick / rng.choice([1, 2]))
    lag = int(rng.integers(0, 4))
    then = f"(t - {written(instant(lag * step))})" if lag else ""
    season = f"(1 + 0.2*sin(t/{written(instant(3 * tick))}))" if rng.random() < 0.4 else "1"
    families = {
        "ricker": {"N": f"N*exp(r*{season}*(1 - N{then}/K))"},
        "beverton-holt": {"N": f"0.6*N + (0.5 + r)*{season}*N{then}/(1 + N{then}/K)"},
        "stages": {"N": "0.7*N + 0.5*J", "J": f"(1 + r)*{season}*N{then}*exp(-N/K)"},
    }
    name = str(rng.choice(list(families)))
    formulas = families[name]
    truth = {"r": scales.number(0.2, 0.35), "K": scales.amount(1, 2), "first": scales.amount(0.05, 0.2)}
    population = Population(["map", name], instant(tick), formulas, dict.fromkeys(formulas, "first"), truth, {})
    population.inferable = {"r": 0.15, "K": 0.5, "first": 0.3}
    population.step = step
    population.lag = lag
    if lag and rng.random() < 0.5:
        population.histories = {"N": f"0.5*first*exp(t/{written(instant(4 * tick))})"}
    return population


def a_delay_equation(scales: Scales) -> Population:
    rng = scales.rng
    families = {
        "hutchinson": {"N": "r*N*(1 - N(t - tau)/K)"},
        "blowflies": {"N": "6*r*N(t - tau)*exp(-N(t - tau)/K) - r*N"},
        "mackey-glass": {"N": "2*r*N(t - tau)/(1 + (N(t - tau)/K)^4) - r*N"},
        "repressor": {"N": "r*(2*M(t - tau) - N)", "M": "r*(K/(1 + (N/K)^2) - M)"},
    }
    name = str(rng.choice(list(families)))
    formulas = families[name]
    tick = instant(scales.span / ROWS)
    delay = rounded(tick * rng.choice([0.437, 2.137, 3.413]) * rng.uniform(0.95, 1.05), 5)
    truth = {"r": scales.rate(6, 9), "K": scales.amount(1, 2), "first": scales.amount(0.1, 0.4), "tau": delay}
    population = Population(["delay", name], tick, formulas, dict.fromkeys(formulas, "first"), truth, {})
    population.inferable = {"tau": 0.1, "r": 0.1, "K": 0.5, "first": 0.3}
    if rng.random() < 0.6:
        # Only the last of these meets the start.
        history = rng.choice(["0.3*first", "0.5*first*exp(r*t)", f"first*(1 + 0.5*sin(t/{written(tick)}))"])
        population.histories = {list(formulas)[-1]: str(history)}
    return population


def reactions_as_rates(scales: Scales) -> Population:
    families = {
        "infection": [Reaction("S + N", "2 N", "2*r*S*N/K"), Reaction("N", "", "0.5*r*N")],
        "dimers": [Reaction("2 N", "S", "r*N^2/K"), Reaction("S", "2 N", "0.5*r*S"), Reaction("N", "", "0.2*r*N")],
        "catalysis": [Reaction("S", "S + 3 N", "r*S"), Reaction("S", "", "0.3*r*S"), Reaction("N", "", "r*N^2/K")],
    }
    name = str(scales.rng.choice(list(families)))
    truth = {"r": scales.rate(6, 9), "K": scales.amount(1, 2), "first": scales.amount(0.02, 0.1)}
    rates = rates_of(families[name], ["N", "S"])
    population = Population(["rates", name], instant(scales.span / ROWS), rates, {"N": "first", "S": "K"}, truth, {})
    population.inferable = {"r": 0.15, "K": 0.3, "first": 0.3}
    population.reactions = families[name]
    return population


Family = Callable[[Scales], Population]


def draw(family: Family, rng: np.random.Generator) -> Population:
    tick = float(rng.choice([1, 1, 0.1, 7, 0.25]))
    population = family(Scales(rng, 10.0 ** rng.integers(-3, 7), ROWS * tick))
    population.tags += ["history"] * bool(population.histories) + ["lag"] * bool(population.lag)
    return population


def definitions(truth: dict[str, float], priors: dict[str, str]) -> list[str]:
    return [f"{name} ~ {priors[name]}" if name in priors else f"{name} = {written(truth[name])}" for name in truth]


def data_text(times: Array, values: Array) -> str:
    return "time,y\n" + "".join(f"{written(time)},{written(y)}\n" for time, y in zip(times, values, strict=True))


def path_case(family: Family, rng: np.random.Generator) -> Case:
    population = draw(family, rng)
    times = population.times
    task = ["[simulate]", f"until = {written(times[-1])}", f"every = {written(population.tick)}"]
    text = study_file([*population.lines(), *definitions(population.truth, {})], task)
    path, again = (population.path({}, steps)[:, :, 0] for steps in (FINE, COARSE))
    expected = {"time": Expected(times, 1e-6 * population.tick)}
    for state, values, coarse in zip(population.formulas, path.T, again.T, strict=True):
        expected[state] = confirmed(state, Expected(values, PATH_ERROR * np.abs(values)), coarse)
    return Case("path", population.tags, {"study.toml": text}, expected)


def data_case(kind: str, family: Family, rng: np.random.Generator) -> Case:
    """A likelihood or a posterior, from lognormal measurements."""
    population = draw(family, rng)
    truth = population.truth
    first, *others = population.inferable
    names = [first, *map(str, rng.permutation(others)[: 2 if kind == "likelihood" else 1])]
    priors = {name: prior_around(truth[name], population.inferable[name], rng) for name in names}
    noise = rounded(rng.uniform(0.05, 0.2))
    seen = np.array([rounded(y, 5) for y in population.path({})[:, 0, 0] * rng.lognormal(0, noise, ROWS + 1)])

    def logs(values: Scope, steps_a_row: int) -> Array:
        median = population.path(values, steps_a_row)[:, 0]
        densities = stats.lognorm.logpdf(seen[:, None], noise, scale=median).sum(axis=0)
        # Far out in the prior, a path may underflow.
        return np.asarray(np.nan_to_num(densities, nan=-np.inf, neginf=-np.inf))

    if kind == "likelihood":
        values = {name: rounded(truth[name] * rng.uniform(0.98, 1.02), 6) for name in names}
        task = ["[simulate]", f"values = {{ {', '.join(f'{name} = {value!r}' for name, value in values.items())} }}"]
        expected = value_and_slopes(values, lambda lanes: logs(lanes, FINE), logs(values, COARSE))
    else:
        task = ["[infer]"]
        expected = posterior_of(priors, truth, lambda lanes: logs(lanes, COARSE // 3), lambda lanes: logs(lanes, FINE))
    lines = [*population.lines(), *definitions(truth, {name: prior.text for name, prior in priors.items()})]
    lines.append(f"observe y ~ lognormal(log(N), {written(noise)})")
    text = study_file(lines, ["[data]", 'file = "data.csv"', "", *task])
    return Case(kind, population.tags, {"study.toml": text, "data.csv": data_text(population.times, seen)}, expected)
