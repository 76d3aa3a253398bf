"""Draws a study by composing independent features."""

import numpy as np

from design import Clock, Designer
from dynamics import FAMILIES, LINEAR_SDES, Family, Scales
from forcing import add_drivers, add_events, add_threshold
from formulas import instant, rounded, written
from observations import simulate_data
from priors import prior_around
from study import Series, Study


def draw_scales(rng: np.random.Generator, may_shift: bool) -> tuple[Clock, Scales]:
    tick = float(rng.choice([1, 1, 1, 0.1, 0.25, 7, 0.002, 3600]))
    origin = tick * rng.choice([0, 0, 0, -12, 100, 20000]) if may_shift else 0
    clock = Clock(instant(origin), tick, ticks=int(rng.integers(20, 36)))
    size = 10.0 ** (rng.integers(-9, 10) if rng.random() < 0.5 else rng.integers(0, 4))
    return clock, Scales(rng, rounded(size), clock.span)


def begin(families: list[Family], rng: np.random.Generator, may_shift: bool = True) -> Designer:
    """A study that has dynamics, and nothing else yet."""
    clock, scales = draw_scales(rng, may_shift)
    family = families[rng.integers(len(families))]
    dynamics = family(scales)
    study = Study(dynamics, dict(dynamics.constants), [family.__name__], inferable=dict(dynamics.inferable))
    designer = Designer(study, clock, rng)
    if clock.origin:
        study.tags.append("shifted")
    solved_numerically = not (dynamics.flow or dynamics.diffusion)
    if designer.feature("large-bystander", 0.15 * solved_numerically):
        dynamics.rates["store"] = f"-{written(scales.rate(0.1, 1))}*store"
        dynamics.starts["store"] = scales.amount(1e6, 1e10)
    study.stiff_method = designer.feature("stiff-method", 0.08 * (not dynamics.diffusion))
    for state, start in dynamics.starts.items():
        if state not in dynamics.start_formulas:
            study.truth[f"{state}(0)"] = start
    return designer


def study_without_data(families: list[Family], rng: np.random.Generator) -> tuple[Study, Clock]:
    designer = begin(families, rng, may_shift=False)
    designer.study.series = [Series("a", 0, [])]
    add_drivers(designer, may_infer_period=False)
    add_events(designer)
    add_threshold(designer)
    return designer.study, designer.clock


def draw_design(kind: str, rng: np.random.Generator) -> Designer:
    designer = begin(FAMILIES if kind == "path" else FAMILIES + LINEAR_SDES, rng)
    study = designer.study
    if designer.feature("euler", 0.15 * (study.dynamics.suits_euler and not study.stiff_method)):
        study.euler_step = instant(designer.clock.tick / rng.choice([4, 5, 10]))
    elif designer.feature("held-input", 0.2):
        study.input = "held"
    elif designer.feature("interpolated-input", 0.15 * (study.dynamics.flow is None)):
        study.input = "interpolated"
    # An unknown period has many modes, and crossings are located one lane at a time: neither suits quadrature.
    add_drivers(designer, may_infer_period=kind == "likelihood")
    designer.lay_out(may_group=kind != "path")
    add_events(designer)
    designer.choose_file_layout()
    # A solver restarts at dozens of switches in each of a sampler's runs. Paths and likelihoods cover that for less.
    if kind == "posterior" and designer.has("long-tail") and designer.has("recurring-switch"):
        return draw_design(kind, rng)
    return designer


def study_with_data(kind: str, rng: np.random.Generator, needing: str | None = None) -> tuple[Study, Clock]:
    """A study for one kind of comparison. With `needing`, one that cannot do without that answer."""
    designer = draw_design(kind, rng)
    while needing and needing not in designer.study.needed_answers:
        designer = draw_design(kind, rng)
    study = designer.study
    if kind != "posterior":
        add_threshold(designer)
    # The first start that is a free positive number, but for the susceptibles, whose number is known.
    starts = [f"{state}(0)" for state in study.dynamics.starts if state != "S"]
    start = next((name for name in starts if study.truth.get(name, 0) > 0), "")
    own_starts = kind == "likelihood" and start and designer.feature("own-starts", 0.6 * designer.has("groups"))
    if own_starts:
        for series in study.series:
            study.truth[f"{start}[{series.label}]"] = rounded(study.truth[start] * rng.uniform(0.8, 1.2))
        study.priors[start] = prior_around(study.truth[start], 0.3, rng)
    elif start and kind != "question" and not designer.has("groups"):
        study.inferable[start] = 0.3
    simulate_data(study, smooth=kind != "likelihood", rng=rng)
    if kind != "path":
        if len(study.inferable) < 2:
            return study_with_data(kind, rng, needing)
        choose_unknowns(study, 3 if kind == "likelihood" else 2, rng)
    return study, designer.clock


def choose_unknowns(study: Study, count: int, rng: np.random.Generator) -> None:
    """The first is one of the dynamics' own. Of the others, a switch's time and a dose are likeliest."""
    first = str(rng.choice(list(study.dynamics.inferable)))
    others = [name for name in study.inferable if name != first]
    odds = np.array([4.0 if name in ("tau", "period", "dose") else 1.0 for name in others])
    chosen = rng.choice(len(others), min(count - 1, len(others)), replace=False, p=odds / odds.sum())
    for name in [first, *(others[index] for index in chosen)]:
        # Euler's map goes negative at rates far above the true ones.
        width = min(study.inferable[name], 0.2) if study.euler_step else study.inferable[name]
        study.priors[name] = prior_around(study.truth[name], width, rng)
        if name in ("tau", "period", "dose"):
            study.tags.append(f"unknown-{name}")
