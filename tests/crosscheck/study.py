"""What a generated study is made of. The study file and its right answer are both derived from this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from formulas import Array, Scope
from priors import Prior

# The states after some time, in closed form, while the parameters stay as they are.
Flow = Callable[[Array, Array, Scope], Array]
# The error that a path may have, as a share of its peak, however small it is.
FINE_FLOOR = 1e-10
COARSE_FLOOR = 1e-6
# Columns that an `observe` line may read: each row's own sd, and its own number of trials.
ROW_INPUTS = ["sd", "tested"]


@dataclass
class Dynamics:
    rates: dict[str, str]
    starts: dict[str, float]
    constants: dict[str, float]
    # The constants that may become unknowns, each with the widest sensible sd of its log.
    inferable: dict[str, float]
    measured: list[str]
    # The constant that forcing, switches and inputs multiply.
    driven: str
    # The state that events change.
    dosed: str | None = None
    # A state that crosses a threshold without sliding when `driven` switches there.
    watched: str | None = None
    # A running total that no rate depends on.
    counter: str | None = None
    # Starts that follow from the constants or from other starts. `starts` then holds only their sizes.
    start_formulas: dict[str, str] = field(default_factory=dict)
    signed: bool = False
    stiff: bool = False
    fades: bool = False
    # Whether `driven` acts only for a while, as an infusion does.
    infused: bool = False
    suits_euler: bool = False
    floor: float = FINE_FLOOR
    flow: Flow | None = None
    # For a linear SDE, the size of each state's own white noise.
    diffusion: dict[str, str] = field(default_factory=dict)


@dataclass
class Driver:
    """A factor on the driven constant."""

    name: str
    formula: str
    # A stepped factor is constant between its breaks. A smooth one has breaks where a solver might step over it.
    stepped: bool
    breaks: list[str] = field(default_factory=list)


@dataclass
class Threshold:
    """A factor on the driven constant that applies while the watched state is above a level."""

    level: float
    factor: float


@dataclass
class Event:
    times: list[float]
    written_times: list[str]
    state: str
    formula: str


@dataclass
class Column:
    name: str
    state: str
    # The law's arguments are formulas of `signal`, which is the state or its change.
    law: str = ""
    arguments: list[str] = field(default_factory=list)
    # How long a change runs: a time, "gap", or None for a column that measures the state itself.
    interval: float | Literal["gap"] | None = None
    states_interval: bool = False
    # The file says of a value at or below this only that it is.
    limit: float | None = None


@dataclass
class Row:
    time: float
    # A missing cell has no entry.
    cells: dict[str, float] = field(default_factory=dict)
    omitted: bool = False
    in_window: bool = True

    @property
    def used(self) -> bool:
        return self.in_window and not self.omitted


@dataclass
class Series:
    label: str
    start: float
    rows: list[Row]


@dataclass
class Study:
    dynamics: Dynamics
    # The true value of every constant and start. A start is named `x(0)`, or `x(0)[a]` for one replicate.
    truth: dict[str, float]
    tags: list[str]
    series: list[Series] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    drivers: list[Driver] = field(default_factory=list)
    threshold: Threshold | None = None
    events: list[Event] = field(default_factory=list)
    # How the input `u`, another factor on the driven constant, runs between its values.
    input: Literal["held", "interpolated"] | None = None
    euler_step: float | None = None
    # How the file is written, which changes no answer.
    stiff_method: bool = False
    dated: bool = False
    row_order: Literal["by series", "by time", "newest first"] = "by series"
    # The constants that may become unknowns, each with the widest sensible sd of its log.
    inferable: dict[str, float] = field(default_factory=dict)
    priors: dict[str, Prior] = field(default_factory=dict)
    # The keys of `[data]`, each with a time or a value in TOML.
    data_keys: dict[str, str | float] = field(default_factory=dict)
    rows_precede_events: bool = False
    # The answers that the engine must ask for if they are left out.
    needed_answers: list[str] = field(default_factory=list)


class Unreliable(Exception):
    """A reference failed a check of its own accuracy."""
