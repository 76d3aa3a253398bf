"""The right answers to trials: paths, likelihoods, hierarchical posteriors and learned terms."""

from functools import partial

import numpy as np
from scipy import stats

from answers import LOG_LIKELIHOOD_ERROR, PATH_ERROR, confirmed, posterior_of, value_and_slopes
from case import TERM_INPUTS, Case, Expected
from formulas import Array, Scope, evaluate, rounded
from laws import log_density
from priors import Prior, prior_around
from trial_design import add_doses, add_steady_start, begin, files_of, measure, mixed_trial, vary
from trials import LOSS, SPAN, Run, Subject, Trial

# Runge-Kutta steps in a unit of time, for a reference and for its confirmation.
FINE = 8
COARSE = 5
# The logs of a subject's own unknown over the typical value, on which it is integrated out.
OWN_LOGS, OWN_SPACING = np.linspace(-4, 4, 801, retstep=True)
# The grid's half-width in sds. The typical value has long tails, since it is the less certain the wider the spread.
FUNNEL_REACH = 12.0
# The true spread of those logs, and the rows of each subject.
HIERARCHIES = {"barely-differ": (0.02, 8), "differ-widely": (0.55, 12), "few-rows": (0.25, 2)}
# As shares of the term's largest value where it is compared, and of each level's value.
TERM_ERROR = 0.08
LEVEL_ERROR = 0.12


def log_likelihood(trial: Trial, subject: Subject, values: Scope, steps_a_row: int) -> Array:
    signal = Run(trial, subject, values, steps_a_row).path()[list(subject.measured), -1]
    cells = np.array(list(subject.measured.values()))[:, None]
    return np.asarray(log_density(stats.norm(signal, trial.noise), cells, trial.limit).sum(axis=0))


def simulate_task(trial: Trial) -> list[str]:
    stated = ", ".join(f'"{name}" = {trial.truth[name]!r}' for name in trial.unknowns if name not in trial.implied)
    return ["[simulate]", f"values = {{ {stated} }}"]


def path_case(form: str, rng: np.random.Generator) -> Case:
    trial = mixed_trial(form, rng)
    measure(trial, 6, rng)
    path, again = (Run(trial, trial.subjects[0], {}, steps).path()[:, :, 0] for steps in (2 * FINE, FINE))
    expected = {"time": Expected(np.arange(SPAN + 1), 1e-6)}
    for state, values, coarse in zip(trial.states, path.T, again.T, strict=True):
        expected[state] = confirmed(state, Expected(values, PATH_ERROR * np.abs(values)), coarse)
    return Case("path", trial.tags, files_of(trial, [*simulate_task(trial), f"until = {SPAN}", "every = 1"]), expected)


def likelihood_case(form: str, rng: np.random.Generator) -> Case:
    trial = mixed_trial(form, rng)
    measure(trial, int(rng.integers(3, 16)), rng)

    def logs(values: Scope, steps_a_row: int) -> Array:
        return np.asarray(sum(log_likelihood(trial, subject, values, steps_a_row) for subject in trial.subjects))

    if form == "map" and {"when", "unknown-time", "unknown-lag"} & set(trial.tags):
        # Such a map has no gradient.
        expected = {"the log likelihood": Expected(logs({}, FINE), LOG_LIKELIHOOD_ERROR)}
    else:
        values = {name: trial.truth[name] for name in trial.unknowns}
        expected = value_and_slopes(values, lambda lanes: logs(lanes, FINE), logs({}, COARSE))
    return Case("likelihood", trial.tags, files_of(trial, simulate_task(trial)), expected)


def posterior_case(form: str, rng: np.random.Generator) -> Case:
    """The typical value and the spread of one unknown that each subject has to itself."""
    hierarchy = str(rng.choice(list(HIERARCHIES)))
    spread, rows = HIERARCHIES[hierarchy]
    trial = begin(form, int(rng.integers(5, 10)), rng)
    add_doses(trial, rng, may_lag=False)
    add_steady_start(trial, rng)
    name = str(rng.choice(["k", "c", "F"]))
    typical = trial.truth[name]
    priors = {
        "typical": prior_around(typical, 0.4, rng),
        "spread": Prior("normal(0, 0.5, min = 0)", stats.halfnorm(scale=0.5)),
    }
    vary(trial, name, "ID", rng, spread, prior="lognormal(log(typical), spread)")
    writing = str(rng.choice(["centred", "offsets", "standardised"]))
    if writing == "offsets":
        trial.lines[-1] = f"{name} = typical*exp(u); u[ID] ~ normal(0, spread)"
    elif writing == "standardised":
        trial.lines[-1] = f"{name} = typical*exp(spread*u); u[ID] ~ normal(0, 1)"
    trial.lines += [f"{unknown} ~ {prior.text}" for unknown, prior in priors.items()]
    trial.tags += [hierarchy, writing]
    measure(trial, rows, rng)

    def likelihoods(steps_a_row: int) -> Array:
        """As [own value, subject]. Far out in the prior, a map blows up."""
        values = dict.fromkeys(trial.unknowns, typical * np.exp(OWN_LOGS))
        logs = [log_likelihood(trial, subject, values, steps_a_row) for subject in trial.subjects]
        return np.asarray(np.nan_to_num(np.exp(logs)).T)

    def marginal(own: Array, population: Scope) -> Array:
        # The grid cannot resolve a smaller spread than its spacing, and neither can the data.
        sd = np.maximum(population["spread"], OWN_SPACING)[:, None]
        scores = (OWN_LOGS - np.log(population["typical"] / typical)[:, None]) / sd
        weights = np.exp(-(scores**2) / 2) * OWN_SPACING / (sd * np.sqrt(2 * np.pi))
        return np.asarray(np.log(weights @ own).sum(axis=1))

    coarse, fine = likelihoods(COARSE), likelihoods(FINE)
    truth = {"typical": typical, "spread": spread}
    expected = posterior_of(priors, truth, partial(marginal, coarse), partial(marginal, fine), FUNNEL_REACH)
    return Case("posterior", trial.tags, files_of(trial, ["[infer]"]), expected)


def learn_case(form: str, rng: np.random.Generator) -> Case:
    """The loss is left to a network, and is compared where measurements are dense and not censored."""
    trial = begin(form, int(rng.integers(3, 5)), rng)
    trial.noise = rounded(rng.uniform(0.01, 0.025))
    add_doses(trial, rng, may_lag=False)
    vary(trial, "k", str(rng.choice(["ID", "site"])), rng)
    measure(trial, 18, rng, censored=0.7)
    seen = [value for subject in trial.subjects for value in subject.measured.values()]
    low, high = np.quantile(seen, [0.3, 0.9])
    term = {level: evaluate(LOSS, {**trial.truth, "B": level}) for level in TERM_INPUTS if low <= level <= high}
    allowed = TERM_ERROR * max(term.values())
    expected = {f"the term at {level}": Expected(value, allowed) for level, value in term.items()}
    for name in trial.unknowns:
        expected[f"the fitted {name}"] = Expected(trial.truth[name], LEVEL_ERROR * trial.truth[name])
    del trial.truth["c"]
    trial.lines.append("f = nn(B)")
    return Case("learn", trial.tags, files_of(trial, ["[learn]", "formulas = false"], loss="f"), expected)
