"""Makes the case of a given seed and number."""

from collections.abc import Callable
from functools import partial

import numpy as np

import populations
import random_populations
import trial_cases
from answers import likelihood_answer, path_answer, posterior_answer
from case import Case, Expected
from compose import study_with_data, study_without_data
from dynamics import FAMILIES
from files import files_of
from formulas import instant, rounded, written
from likelihood import log_likelihood
from moments import Process, case_of, moments_case
from study import Study, Unreliable
from trials import FORMS


def answered(kind: str, study: Study, task: list[str], answer: Callable[[], dict[str, Expected]]) -> Case:
    case = Case(kind, study.tags, files_of(study, task))
    try:
        case.expected = answer()
    except Unreliable as doubt:
        case.doubt = str(doubt)
    return case


def path_case(rng: np.random.Generator) -> Case:
    study, clock = study_with_data("path", rng) if rng.random() < 0.6 else study_without_data(FAMILIES, rng)
    series = study.series[0]
    last = max((row.time for row in series.rows if row.used), default=clock.span * (4 if study.dynamics.fades else 1))
    times = [instant(series.start + tick * clock.tick) for tick in range(round((last - series.start) / clock.tick) + 1)]
    task = ["[simulate]", f"until = {written(times[-1])}", f"every = {written(clock.tick)}"]
    return answered("path", study, task, lambda: path_answer(study, times))


def likelihood_case(rng: np.random.Generator) -> Case:
    study, _ = study_with_data("likelihood", rng)
    replicated = {name.partition("[")[0] for name in study.truth if "[" in name}
    names = [name for name in study.truth if name.partition("[")[0] in study.priors and name not in replicated]
    values = {name: rounded(study.truth[name] * rng.uniform(0.98, 1.02), 6) for name in names}
    if not np.isfinite(log_likelihood(study, values, tolerance=1e-6)).all():
        values = {name: study.truth[name] for name in names}
    table = ", ".join(f'"{name}" = {value!r}' for name, value in values.items())
    task = ["[simulate]", f"values = {{ {table} }}"]
    return answered("likelihood", study, task, lambda: likelihood_answer(study, values))


def posterior_case(rng: np.random.Generator) -> Case:
    study, _ = study_with_data("posterior", rng)
    return answered("posterior", study, ["[infer]"], lambda: posterior_answer(study))


def question_case(rng: np.random.Generator) -> Case:
    """A study that leaves out one answer that it needs."""
    question = str(rng.choice(["start", "over", "at_events"]))
    study, _ = study_with_data("question", rng, needing=question)
    if question == "over":
        for column in study.columns:
            column.states_interval = False
    else:
        del study.data_keys[question]
    return Case("question", [*study.tags, f"without-{question}"], files_of(study, ["[infer]"]), question=question)


MAKERS = {
    "path": path_case,
    "likelihood": likelihood_case,
    "posterior": posterior_case,
    "moments": moments_case,
    "question": question_case,
}
# Kinds take turns, so that even a few studies hold them all.
TURNS = [*MAKERS, "path", "likelihood", "posterior", "path", "likelihood", "posterior", "likelihood", "moments"]


Maker = Callable[[np.random.Generator], Case]


def moments_of(process: Callable[[np.random.Generator], Process]) -> Maker:
    return lambda rng: case_of(process(rng), rng)


# Maps, delays and reactions have numbers of their own, from this one on.
FIRST_POPULATION = 1_000_000
SMOOTH_POPULATIONS = [populations.a_map, populations.a_delay_equation, populations.reactions_as_rates]
POPULATION_TURNS: list[tuple[str, Maker]] = [
    *[("path", partial(populations.path_case, family)) for family in SMOOTH_POPULATIONS],
    *[("likelihood", partial(populations.data_case, "likelihood", family)) for family in SMOOTH_POPULATIONS],
    *[("posterior", partial(populations.data_case, "posterior", family)) for family in SMOOTH_POPULATIONS],
    ("moments", moments_of(random_populations.random_map)),
    ("moments", moments_of(random_populations.small_counts)),
    ("moments", moments_of(partial(random_populations.large_counts, "jumps"))),
    ("moments", moments_of(partial(random_populations.large_counts, "diffusion"))),
    ("posterior", random_populations.jump_series),
    ("posterior", random_populations.map_series),
]

# So have trials, which hold levels, doses, steady starts and walks.
FIRST_TRIAL = 2_000_000
TRIAL_MAKERS = [
    ("likelihood", trial_cases.likelihood_case),
    ("path", trial_cases.path_case),
    ("posterior", trial_cases.posterior_case),
    ("likelihood", trial_cases.likelihood_case),
    ("learn", trial_cases.learn_case),
]
KINDS = [*MAKERS, "learn"]


def suite_of(number: int) -> str:
    if number >= FIRST_TRIAL:
        return "trials"
    return "maps, delays or reactions" if number >= FIRST_POPULATION else "equations"


def numbers_of(count: int) -> list[int]:
    """So many studies of equations, a fifth as many of maps, delays and reactions, and a fifth as many trials."""
    return [*range(count), *(first + index for first in (FIRST_POPULATION, FIRST_TRIAL) for index in range(count // 5))]


def turn_of(number: int) -> tuple[str, Maker]:
    if number >= FIRST_TRIAL:
        # The two counts share no factor, so every kind meets every form.
        kind, maker = TRIAL_MAKERS[(number - FIRST_TRIAL) % len(TRIAL_MAKERS)]
        return kind, partial(maker, FORMS[(number - FIRST_TRIAL) % len(FORMS)])
    if number >= FIRST_POPULATION:
        return POPULATION_TURNS[(number - FIRST_POPULATION) % len(POPULATION_TURNS)]
    kind = TURNS[number % len(TURNS)]
    return kind, MAKERS[kind]


def kind_of(number: int) -> str:
    return turn_of(number)[0]


def generate(seed: int, number: int) -> Case:
    # Far from the truth, densities are zero and states underflow. A NaN is caught where it would matter.
    with np.errstate(all="ignore"):
        try:
            return turn_of(number)[1](np.random.default_rng([seed, number]))
        except Unreliable as doubt:
            return Case(kind_of(number), [], {}, doubt=f"no study could be made: {doubt}")
