"""What acts on the dynamics from outside: forcing, switches and events."""

import numpy as np

from design import Designer
from formulas import instant, rounded, written
from integrate import solve_path
from study import Driver, Event, Threshold


def add_drivers(designer: Designer, may_infer_period: bool) -> None:
    study = designer.study
    clock = designer.clock
    rng = designer.rng
    elapsed = f"(t - {written(clock.origin)})".replace("- -", "+ ") if clock.origin else "t"
    may_vary = study.dynamics.flow is None
    may_jump = study.euler_step is None

    if designer.feature("forcing", 0.2 * may_vary):
        # A daily rhythm under daily rows is invisible to a solver that steps from row to row.
        period = clock.tick if rng.random() < 0.3 else rounded(clock.span * rng.uniform(0.2, 0.6))
        study.drivers.append(Driver("season", f"1 + 0.4*sin(2*pi*{elapsed}/{written(period)})", stepped=False))

    if designer.feature("pulse", 0.1 * (may_vary and may_jump)):
        centre = clock.at(round(clock.ticks * rng.uniform(0.35, 0.7), 1))
        width = rounded(clock.tick * rng.uniform(0.01, 0.05))
        formula = f"1 + 20*exp(-((t - ({written(centre)}))/{written(width)})^2)"
        breaks = [written(centre + widths * width) for widths in (-6, -2, 0, 2, 6)]
        study.drivers.append(Driver("pulse", formula, stepped=False, breaks=breaks))

    if study.dynamics.infused or designer.feature("switch", 0.35 * may_jump):
        add_switch(designer, elapsed)

    if designer.feature("recurring-switch", 0.15 * may_jump):
        study.truth["period"] = rounded(clock.span * rng.uniform(0.2, 0.5), 5)
        if may_infer_period:
            study.inferable["period"] = 0.1
        # Enough half periods to outlast a long tail.
        breaks = [f"{written(clock.origin)} + {half}*period/2" for half in range(1, 45)]
        test = rng.choice([f"sin(2*pi*{elapsed}/period) > 0", f"mod({elapsed}, period) < period/2"])
        formula = f"if({test}, 1.3, 0.6)"
        study.drivers.append(Driver("light", formula, stepped=True, breaks=breaks))


def add_switch(designer: Designer, elapsed: str) -> None:
    """A change around the time `tau`: a step, a ramp, a steep sigmoid, or the end of an infusion."""
    study = designer.study
    clock = designer.clock
    rng = designer.rng
    study.truth["tau"] = rounded(clock.tick * (rng.integers(7, int(0.6 * clock.ticks)) + rng.uniform(0.2, 0.8)), 4)
    study.inferable["tau"] = 0.2
    moment = f"{written(clock.origin)} + tau"
    factor = rng.choice([0.4, 1.8])
    may_be_gradual = study.dynamics.flow is None
    if study.dynamics.infused:
        begins = rng.choice([0, 2.5])
        formula = f"({elapsed} >= {written(instant(begins * clock.tick))})*({elapsed} < tau)"
        driver = Driver("drip", formula, stepped=True, breaks=[written(clock.at(begins)), moment])
    elif designer.feature("ramp", 0.2 * may_be_gradual):
        formula = f"1 + ({factor} - 1)*min({elapsed}/tau, 1)"
        driver = Driver("regime", formula, stepped=False, breaks=[moment])
    elif designer.feature("sigmoid", 0.3 * may_be_gradual):
        width = rounded(clock.tick * 10 ** rng.uniform(-2, 0))
        formula = f"{factor} + (1 - {factor})/(1 + exp(({elapsed} - tau)/{written(width)}))"
        driver = Driver("regime", formula, stepped=False, breaks=[moment])
    else:
        driver = Driver("regime", f"if({elapsed} < tau, 1, {factor})", stepped=True, breaks=[moment])
    study.drivers.append(driver)


def add_threshold(designer: Designer) -> None:
    """Puts a switch at a level that the watched state passes."""
    study = designer.study
    watched = study.dynamics.watched
    if watched and study.euler_step is None and designer.feature("threshold", 0.25):
        times = [designer.clock.at(tick) for tick in range(6, designer.clock.ticks - 2)]
        path = solve_path(study, study.series[0], study.truth, times, tolerance=1e-6)
        levels = path.after[:, list(study.dynamics.rates).index(watched), 0]
        level = rounded(levels.min() + designer.rng.uniform(0.35, 0.65) * np.ptp(levels), 4)
        study.threshold = Threshold(level, factor=float(designer.rng.choice([0.6, 1.5])))


def add_events(designer: Designer) -> None:
    study = designer.study
    clock = designer.clock
    rng = designer.rng
    state = study.dynamics.dosed
    if not state or study.euler_step or not designer.feature("events", 0.35):
        return
    ticks = [float(tick) for tick in sorted(rng.choice(range(7, clock.ticks - 3), rng.integers(1, 4), replace=False))]
    if not designer.feature("events-on-ticks", 0.6):
        ticks = [tick + 0.5 for tick in ticks]
    starts_early = designer.has("late-first-row") and not designer.has("start-first")
    if designer.feature("early-event", 0.5 * starts_early):
        ticks.insert(0, float(rng.choice([0.5, 1] if study.input else [0, 1])))
    times = [clock.at(tick) for tick in ticks]
    as_products = clock.origin == 0 and rng.random() < 0.5
    texts = [f"{written(clock.tick)}*{written(tick)}" if as_products else written(clock.at(tick)) for tick in ticks]
    starts = study.dynamics.starts
    usual = starts["S"] if state == "I" else starts[state] or next(iter(starts.values()))
    dose = rounded(usual * rng.uniform(0.2, 0.6) * (0.02 if state == "I" else 1))
    formulas = {"added": f"{state} + dose"}
    # The Kalman reference follows only events that shift a state.
    if not study.dynamics.diffusion and rng.random() < 0.45:
        formulas = {"halved": f"0.5*{state}", "reset": "dose"} | ({"emptied": "0"} if study.dynamics.fades else {})
    effect = str(rng.choice(list(formulas)))
    study.tags.append(effect)
    study.events.append(Event(times, texts, state, formulas[effect]))
    if "dose" in formulas[effect]:
        study.truth["dose"] = dose
        study.inferable["dose"] = 0.5

    affected = [column.name for column in study.columns if column.state == state]
    on_events = [row for series in study.series for row in series.rows if row.time in times]
    met = [row for row in on_events if any(name in row.cells for name in affected)]
    if met:
        study.rows_precede_events = designer.feature("rows-before-events", 0.5)
        study.data_keys["at_events"] = '"before"' if study.rows_precede_events else '"after"'
    if any(row.used for row in met):
        study.needed_answers.append("at_events")
