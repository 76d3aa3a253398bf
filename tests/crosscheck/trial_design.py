"""Draws a trial by composing independent features, and writes its files."""

import numpy as np

from files import study_file
from formulas import rounded, written
from trials import LOSS, SPAN, Run, Subject, Trial

SITES = ["north", "south"]
CROPS = ["oats", "rye", "wheat"]


def feature(trial: Trial, tag: str, chance: float, rng: np.random.Generator) -> bool:
    if present := rng.random() < chance:
        trial.tags.append(tag)
    return bool(present)


def begin(form: str, subjects: int, rng: np.random.Generator, transit: int = 0) -> Trial:
    """A trial with no events and no unknowns."""
    states = ["A", *(f"T{index}" for index in range(1, transit + 1)), "B"]
    ranges = {"s": (0.05, 0.15), "k": (0.2, 0.35), "c": (0.25, 0.4), "F": (0.7, 1.1)}
    truth = {name: rounded(rng.uniform(*bounds)) for name, bounds in ranges.items()}
    people = [
        Subject(
            {"ID": str(index + 1), "site": SITES[index % len(SITES)], "crop": CROPS[index % len(CROPS)]},
            {"Dose": rounded(rng.uniform(3, 8)), "Wt": rounded(rng.uniform(50, 95))},
        )
        for index in range(subjects)
    ]
    return Trial(form, ["trial", form], people, states, truth, dict.fromkeys(states, "0.3"))


def add_doses(trial: Trial, rng: np.random.Generator, may_lag: bool) -> None:
    """From the file, or else in the start. Subjects that share their times can share the engine's lanes too."""
    if not feature(trial, "at-each", 0.7, rng):
        trial.tags.append("input-start")
        trial.starts["A"] = "F*Dose"
        return
    feature(trial, "nonmem", 0.5, rng)
    shared_times = rng.random() < 0.5
    for subject in trial.subjects:
        times = [0, 8, 15] if shared_times else rng.choice(SPAN - 4, rng.integers(1, 4), replace=False)
        subject.doses = {int(time): rounded(rng.uniform(3, 8)) for time in times}
    if may_lag and feature(trial, "unknown-lag", 0.35, rng):
        trial.lag = "lag"
        trial.truth["lag"] = rounded(rng.uniform(1.3, 1.7))
        vary(trial, "lag", str(rng.choice(["", "ID"])), rng, spread=0.04)
    trial.lines.append(f"at each AMT{' after lag' if trial.lag == 'lag' else ''}: A = A + F*AMT")


def add_steady_start(trial: Trial, rng: np.random.Generator) -> None:
    if feature(trial, "steady", 0.45, rng):
        trial.starts = {state: "steady" if start == "0.3" else start for state, start in trial.starts.items()}


def add_events(trial: Trial, rng: np.random.Generator) -> None:
    if feature(trial, "repeated", 0.35, rng):
        every = int(rng.integers(3, 7))
        trial.lines.append(f"at t = 2 every {every} until {2 + 3 * every}: A = A + 0.3*Dose")
        trial.boosts += [(str(2 + count * every), "0.3*Dose") for count in range(4)]
    if feature(trial, "unknown-time", 0.35, rng):
        trial.truth["onset"] = rounded(rng.integers(3, 8) + rng.uniform(0.15, 0.25))
        trial.truth["period"] = rounded(rng.integers(3, 6) + rng.uniform(0.2, 0.3))
        vary(trial, "onset", str(rng.choice(["", "site"])), rng, spread=0.004)
        vary(trial, "period", "", rng)
        trial.lines.append("at t = onset every period until onset + 2.5*period: A = A + 2*F")
        trial.boosts += [(f"onset + {count}*period", "2*F") for count in range(3)]
    if feature(trial, "when", 0.3, rng):
        # Every start is below this.
        trial.ceiling = rounded(rng.uniform(1.8, 2.2))
        trial.lines.append(f"when B > {written(trial.ceiling)}: B = B/2")


def vary(trial: Trial, name: str, column: str, rng: np.random.Generator, spread: float = 0.2, prior: str = "") -> None:
    """Makes a constant unknown, for each level of the column if one is given."""
    centre = trial.truth.pop(name)
    if column:
        trial.factors[name] = column
    for own in dict.fromkeys(name + trial.label(name, subject) for subject in trial.subjects):
        trial.truth[own] = rounded(centre * (np.exp(spread * rng.uniform(-1.7, 1.7)) if column else 1), 5)
        trial.unknowns.append(own)
    law = prior or f"lognormal(log({written(centre)}), 0.5)"
    trial.lines.append(f"{name}{f'[{column}]' if column else ''} ~ {law}")


def add_levels(trial: Trial, rng: np.random.Generator) -> None:
    structure = str(rng.choice(["levels", "nested", "crossed", "covariate"]))
    trial.tags.append(structure)
    vary(trial, "c", "crop" if structure == "crossed" else "", rng)
    vary(trial, "s", "", rng)
    vary(trial, "F", str(rng.choice(["", "ID"])), rng)
    if structure in ("levels", "crossed"):
        vary(trial, "k", "ID" if structure == "levels" else "site", rng)
        return
    trial.truth["m"] = trial.truth["k"]
    vary(trial, "m", "site" if structure == "nested" else "", rng)
    power = 0.75 if structure == "covariate" else 0
    vary(trial, "k", "ID", rng, prior=f"lognormal(log(m){f' + {power}*log(Wt/70)' if power else ''}, omega)")
    trial.lines.append("omega ~ normal(0, 0.5, min = 0)")
    for subject in trial.subjects:
        own = "k" + trial.label("k", subject)
        trial.truth[own] = trial.truth["m" + trial.label("m", subject)] * (subject.inputs["Wt"] / 70) ** power
        trial.implied.append(own)


def add_walk(trial: Trial, every: int, rng: np.random.Generator) -> None:
    trial.knots = list(range(0, SPAN + 1, every))
    brackets = str(rng.choice(["", "[site]", "[]"]))
    if brackets != "[]":
        trial.factors["w"] = "site" if brackets else "ID"
    trial.lines.append(f"w{brackets} = random_walk(1, sd = 0.2, every = {every})")
    for label in dict.fromkeys(trial.label("w", subject) for subject in trial.subjects):
        for time in trial.knots[1:]:
            trial.truth[f"w({time}){label}"] = rounded(rng.uniform(0.6, 1.4))
            trial.unknowns.append(f"w({time}){label}")


def mixed_trial(form: str, rng: np.random.Generator) -> Trial:
    """A long walk comes with a long chain, so that a run has many sensitivities."""
    walk = str(rng.choice(["no-walk", "walk", "long-walk"], p=[0.45, 0.25, 0.3]))
    trial = begin(form, int(rng.integers(2, 7)), rng, transit=4 * (walk == "long-walk"))
    trial.tags.append(walk)
    add_doses(trial, rng, may_lag=True)
    add_steady_start(trial, rng)
    add_events(trial, rng)
    add_levels(trial, rng)
    if walk != "no-walk":
        add_walk(trial, 1 if walk == "long-walk" else int(rng.choice([4, 6, 8])), rng)
    return trial


def measure(trial: Trial, rows: int, rng: np.random.Generator, censored: float = 0.4) -> None:
    """So many rows for each subject, of which the last is at the end."""
    for subject in trial.subjects:
        path = Run(trial, subject, {}, steps_a_row=2).path()[:, -1, 0]
        times = [*(1 + rng.choice(SPAN - 1, rows - 1, replace=False)), SPAN]
        subject.measured = {int(time): rounded(rng.normal(path[time], trial.noise), 5) for time in times}
    if feature(trial, "censored", censored, rng):
        values = [value for subject in trial.subjects for value in subject.measured.values()]
        trial.limit = rounded(float(np.quantile(values, 0.25)))


def data_file(trial: Trial) -> str:
    """A NONMEM table has rows of their own for doses, and in a plain one they share rows with measurements."""
    nonmem = "nonmem" in trial.tags
    first = trial.subjects[0]
    header = ["TIME", "AMT", "DV", "EVID", "MDV"] if nonmem else ["time", "AMT", "y"]
    lines = [[*first.levels, *first.inputs, *header]]
    for subject in trial.subjects:
        own = [*subject.levels.values(), *map(written, subject.inputs.values())]
        for time in sorted({0, *subject.doses, *subject.measured}):
            dose = written(subject.doses[time]) if time in subject.doses else ""
            cell = ""
            if (value := subject.measured.get(time)) is not None:
                below = trial.limit is not None and value <= trial.limit
                cell = f"<={trial.limit}" if below else written(value)
            rows = [[dose, cell]]
            if nonmem:
                rows = [[".", cell, "0", "0"]] * bool(cell) + [[dose, "0", "1", "1"]] * bool(dose)
            lines += [[*own, str(time), *row] for row in rows or [[".", ".", "2", "1"]]]
    return "".join(",".join(line) + "\n" for line in lines)


def files_of(trial: Trial, task: list[str], loss: str = LOSS) -> dict[str, str]:
    lines = [*trial.dynamics(loss), *(f"{state}(0) = {start}" for state, start in trial.starts.items()), *trial.lines]
    lines += [f"{name} = {written(value)}" for name, value in trial.truth.items() if name not in trial.unknowns]
    lines += [f"input {name}" for name in trial.subjects[0].inputs if any(name in line for line in lines)]
    lines.append(f"observe {'DV' if 'nonmem' in trial.tags else 'y'} ~ normal(B, {written(trial.noise)})")
    data = ["[data]", 'file = "data.csv"', *([] if "nonmem" in trial.tags else ['group = "ID"']), ""]
    return {"study.toml": study_file(lines, data + task), "data.csv": data_file(trial)}
