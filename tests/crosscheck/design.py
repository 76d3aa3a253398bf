"""When the rows are taken, which of them count, and which cells they have."""

from dataclasses import dataclass

import numpy as np

from formulas import instant, rounded
from study import Column, Row, Series, Study

CALENDAR_YEARS = (1500, 2200)


@dataclass
class Clock:
    origin: float
    # The usual time between rows.
    tick: float
    # How many ticks the dynamics take to play out.
    ticks: int

    @property
    def span(self) -> float:
        return self.tick * self.ticks

    def at(self, ticks: float) -> float:
        return instant(self.origin + ticks * self.tick)


class Designer:
    def __init__(self, study: Study, clock: Clock, rng: np.random.Generator) -> None:
        self.study = study
        self.clock = clock
        self.rng = rng

    def feature(self, tag: str, chance: float) -> bool:
        """Decides whether the study has a feature, and tags it if so."""
        present = self.rng.random() < chance
        if present:
            self.study.tags.append(tag)
        return present

    def has(self, *tags: str) -> bool:
        return any(tag in self.study.tags for tag in tags)

    def lay_out(self, may_group: bool) -> None:
        """Gives the study its columns and rows. A cell that will be measured holds NaN for now."""
        study = self.study
        self.choose_columns()
        counts_change = any(column.interval for column in study.columns)
        self.feature("long-tail", 0.4 * study.dynamics.fades)
        self.feature("late-first-row", 0.3)
        self.feature("window", 0.2)
        if not self.feature("absent-rows", 0.2):
            self.feature("uneven", 0.2 * (study.euler_step is None))
        self.feature("repeated-times", 0.15 * (not counts_change))
        self.feature("missing-cells", 0.2)
        self.feature("omitted-lines", 0.2)
        self.feature("sparse-column", 0.4 * (len(study.columns) > 1))
        labels = "abc"[: self.rng.integers(2, 4)] if self.feature("groups", 0.25 * may_group) else "a"
        study.series = [Series(label, self.clock.origin, self.rows()) for label in labels]
        study.data_keys["group"] = '"jar"' if self.has("groups") else "[]"
        self.choose_intervals()
        self.choose_start()
        for series in study.series:
            self.fill(series)

    def choose_file_layout(self) -> None:
        study = self.study
        if self.feature("newest-first", 0.1):
            study.row_order = "newest first"
        elif self.feature("interleaved", 0.4 * self.has("groups")):
            study.row_order = "by time"
        # Dates count days from the earliest row.
        in_days = self.clock.tick in (1, 7) and not self.has("uneven")
        begins_at_zero = all(series.rows[0].time == 0 for series in study.series)
        study.dated = self.feature("dated", 0.4 * (in_days and begins_at_zero))

    def choose_columns(self) -> None:
        dynamics = self.study.dynamics
        states = dynamics.measured[: self.rng.integers(1, 3)]
        if dynamics.counter and len(states) > 1 and self.rng.random() < 0.5:
            states = [dynamics.counter] * 2
        for name, state in zip("yz", states, strict=False):
            interval = self.clock.tick if state == dynamics.counter else None
            self.study.columns.append(Column(name, state, interval=interval))

    def rows(self) -> list[Row]:
        first = 2 if self.has("late-first-row") else 0
        last = self.clock.ticks * (4 if self.has("long-tail") else 1)
        opens = first + 3 if self.has("window") else first
        closes = last - 2 if self.has("window") else last
        if self.has("window"):
            self.study.data_keys["from"] = self.clock.at(opens)
            self.study.data_keys["to"] = self.clock.at(closes)
        rows = []
        for tick in range(first, last + 1):
            inner = opens < tick < closes
            # One row is sure to be absent, so that the gaps are never even by chance.
            if inner and self.has("absent-rows") and (tick == opens + 4 or self.rng.random() < 0.2):
                continue
            jitter = round(self.rng.uniform(-0.4, 0.4), 2) if inner and self.has("uneven") else 0
            for _ in range(self.rng.integers(1, 4) if self.has("repeated-times") else 1):
                omitted = inner and self.has("omitted-lines") and self.rng.random() < 0.12
                rows.append(Row(self.clock.at(tick + jitter), omitted=omitted, in_window=opens <= tick <= closes))
        return rows

    def choose_intervals(self) -> None:
        """Says how long each change runs, wherever the rows do not."""
        for column in self.study.columns:
            if not column.interval:
                continue
            sparse = self.is_sparse(column)
            if self.has("absent-rows", "uneven") or sparse:
                self.study.needed_answers.append("over")
            elif not self.has("missing-cells") and not (self.study.input and self.has("late-first-row")):
                self.study.tags.append("change")
                continue
            column.states_interval = True
            if self.has("uneven") or self.rng.random() < 0.4:
                column.interval = "gap"
                self.study.tags.append("over-gap")
            else:
                column.interval = instant(self.clock.tick * (3 if sparse else 1))
                self.study.tags.append("over")

    def is_sparse(self, column: Column) -> bool:
        return self.has("sparse-column") and column is self.study.columns[1]

    def choose_start(self) -> None:
        study = self.study
        first = next(row.time for row in study.series[0].rows if row.used)
        has_gap = any(column.interval == "gap" for column in study.columns)
        if first == 0 and self.clock.origin == 0 and not has_gap:
            return
        # A window, a negative time or a calendar year rules out that the run starts at 0.
        could_be_zero = first > 0 and not self.has("window") and not CALENDAR_YEARS[0] <= first <= CALENDAR_YEARS[1]
        if self.feature("start-first", 0.35 * (not has_gap)):
            if could_be_zero or self.rng.random() < 0.5:
                study.data_keys["start"] = '"first"'
            for series in study.series:
                series.start = first
        else:
            study.data_keys["start"] = self.clock.origin
        # An input's first value gets a row at the start.
        first_row = study.series[0].start if study.input else first
        if could_be_zero and first_row > 0:
            study.needed_answers.append("start")

    def fill(self, series: Series) -> None:
        used = [row for row in series.rows if row.used]
        for index, row in enumerate(series.rows):
            for column in self.study.columns:
                skipped = self.is_sparse(column) and index % 3 != 0
                lost = self.has("missing-cells") and row is not used[0] and self.rng.random() < 0.15
                # A gap that ends at the start, with no value before it, would have no length.
                empty = column.interval == "gap" and row.time == series.start
                if not (skipped or lost or empty):
                    row.cells[column.name] = np.nan
        if self.study.input:
            self.fill_input(series, used)

    def fill_input(self, series: Series, used: list[Row]) -> None:
        if series.rows[0].time > series.start:
            series.rows.insert(0, Row(series.start, in_window=not self.has("window")))
        times = {series.rows[0].time} | {row.time for row in used[1:] if self.rng.random() < 0.25}
        if self.study.input == "interpolated":
            times |= {used[0].time, used[-1].time}
        values = {time: rounded(self.rng.uniform(0.5, 1.5)) for time in sorted(times)}
        for row in series.rows:
            if row.time in values and not row.omitted:
                row.cells["u"] = values[row.time]
