"""A study as the files that a user would write."""

from datetime import date, timedelta

from formulas import substitute, written
from study import ROW_INPUTS, Column, Row, Study

# The rows run over a new year and a leap day.
FIRST_DATE = date(2023, 12, 18)


def study_file(model: list[str], sections: list[str]) -> str:
    return "\n".join(["format = 1", 'model = """', *model, '"""', "", *sections, ""])


def observe_line(column: Column) -> str:
    signal = column.state
    if column.interval:
        over = "gap" if column.interval == "gap" else written(column.interval)
        signal = f"change({column.state}, over = {over})" if column.states_interval else f"change({column.state})"
    arguments = ", ".join(substitute(argument, "signal", signal) for argument in column.arguments)
    if column.law == "truncated_normal":
        return f"observe {column.name} ~ normal({arguments}, min = 0)"
    return f"observe {column.name} ~ {column.law}({arguments})"


def model_lines(study: Study) -> list[str]:
    dynamics = study.dynamics
    factors = {driver.name: driver.formula for driver in study.drivers}
    if study.threshold:
        level = written(study.threshold.level)
        factors["response"] = f"if({dynamics.watched} > {level}, {written(study.threshold.factor)}, 1)"
    product = "*".join([dynamics.driven, *factors, *(["u"] if study.input else [])])
    lines = []
    for state, rate in dynamics.rates.items():
        noise = f" + {dynamics.diffusion[state]}*noise()" if state in dynamics.diffusion else ""
        lines.append(f"{state}' = {substitute(rate, dynamics.driven, product)}{noise}")
    lines += [f"{name} = {formula}" for name, formula in factors.items()]
    lines += [f"{state}(0) = {formula}" for state, formula in dynamics.start_formulas.items()]
    for name, value in study.truth.items():
        if name in study.priors:
            lines.append(f"{name} ~ {study.priors[name].text}")
        elif "[" not in name:
            lines.append(f"{name} = {written(value)}")
    for event in study.events:
        lines.append(f"at t = {', '.join(event.written_times)}: {event.state} = {event.formula}")
    if study.input:
        lines.append("input u" if study.input == "held" else "input u interpolated")
    lines += [f"input {name}" for name in ROW_INPUTS if any(name in column.arguments for column in study.columns)]
    return lines + [observe_line(column) for column in study.columns]


def written_time(study: Study, time: float) -> str:
    return str(FIRST_DATE + timedelta(days=time)) if study.dated else written(time)


def rows_in_order(study: Study) -> list[tuple[str, Row]]:
    """Each line of the data file, with its series' label."""
    rows = [(series.label, row) for series in study.series for row in series.rows]
    if study.row_order != "by series":
        rows.sort(key=lambda labelled: labelled[1].time, reverse=study.row_order == "newest first")
    return rows


def written_cell(study: Study, name: str, value: float) -> str:
    limit = next((column.limit for column in study.columns if column.name == name), None)
    return f"<={written(limit)}" if limit is not None and value <= limit else written(value)


def data_file(study: Study) -> str:
    rows = rows_in_order(study)
    names = sorted({name for _, row in rows for name in row.cells})
    grouped = len(study.series) > 1
    lines = [["date" if study.dated else "time", *names, *(["jar"] if grouped else [])]]
    for label, row in rows:
        cells = [written_cell(study, name, row.cells[name]) if name in row.cells else "" for name in names]
        lines.append([written_time(study, row.time), *cells, *([label] if grouped else [])])
    return "".join(",".join(line) + "\n" for line in lines)


def data_section(study: Study) -> list[str]:
    lines = ["[data]", 'file = "data.csv"']
    for key, value in study.data_keys.items():
        lines.append(f"{key} = {value if isinstance(value, str) else written_time(study, value)}")
    if omitted := [line for line, (_, row) in enumerate(rows_in_order(study), start=2) if row.omitted]:
        lines.append(f"omit = {omitted}")
    return [*lines, ""]


def files_of(study: Study, task: list[str]) -> dict[str, str]:
    """The text of each file by its name. `task` holds the lines of the last section."""
    files = {}
    sections = []
    if study.euler_step:
        sections += ["[solver]", 'method = "euler"', f"step = {written(study.euler_step)}", ""]
    if study.stiff_method:
        sections += ["[solver]", 'method = "stiff"', ""]
    if study.columns:
        files["data.csv"] = data_file(study)
        sections += data_section(study)
    return files | {"study.toml": study_file(model_lines(study), sections + task)}
