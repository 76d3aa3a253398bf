"""A study's files with its right answer, and the verdict on what the engine made of it."""

import re
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike

from formulas import Array

# Where a learned term may be compared.
TERM_INPUTS = [quarter / 4 for quarter in range(1, 41)]


@dataclass
class Expected:
    value: ArrayLike
    allowed: ArrayLike

    def mismatch(self, found: Array) -> str | None:
        """Describes the worst error, if any is too large. A NaN on either side is too large."""
        value, allowed = np.broadcast_arrays(np.atleast_1d(self.value), self.allowed)
        if found.shape != value.shape:
            return f"has {found.size} values for {value.size}"
        excess = np.nan_to_num(np.abs(found - value) - allowed, nan=np.inf)
        worst = int(excess.argmax())
        if excess[worst] <= 0:
            return None
        place = f" in row {worst + 1}" if value.size > 1 else ""
        return f"is {found[worst]:.8g} for {value[worst]:.8g} ± {allowed[worst]:.2g}{place}"


@dataclass
class Case:
    kind: str
    tags: list[str]
    files: dict[str, str]
    expected: dict[str, Expected] = field(default_factory=dict)
    # The answer that the study leaves out, which the engine must ask for.
    question: str | None = None
    # Why the reference cannot be trusted, if it cannot.
    doubt: str | None = None


@dataclass
class Outcome:
    """What the engine gave: an error, or some quantities and the checks that failed."""

    error: str | None = None
    # A panic, which is neither an answer nor a refusal.
    crash: str | None = None
    found: dict[str, Array] = field(default_factory=dict)
    failed_checks: list[str] = field(default_factory=list)


class Verdict(Enum):
    RIGHT = "right"
    WRONG = "wrong but passed"
    CRASH = "crash"
    # A wrong answer that a check owned up to, or another error where a question was due.
    CAUGHT = "caught"
    # A right answer that failed a check, or no answer to a sound study.
    FALSE_ALARM = "false alarm"
    BAD_REFERENCE = "bad reference"


def judge(case: Case, outcome: Outcome) -> tuple[Verdict, str]:
    """The verdict, and the reason for any but the first."""
    if case.doubt:
        return Verdict.BAD_REFERENCE, case.doubt
    if outcome.crash:
        return Verdict.CRASH, outcome.crash
    if outcome.error is not None:
        if case.question and re.search(rf"\b{case.question} ?[=`]", outcome.error):
            return Verdict.RIGHT, ""
        return Verdict.CAUGHT if case.question else Verdict.FALSE_ALARM, outcome.error
    if case.question:
        return Verdict.WRONG, f"it did not ask for `{case.question}`"
    faults = []
    for name, expected in case.expected.items():
        if mismatch := expected.mismatch(outcome.found.get(name, np.empty(0))):
            faults.append(f"{name} {mismatch}")
    reason = "; ".join(faults[:3] + outcome.failed_checks)
    if outcome.failed_checks:
        return Verdict.CAUGHT if faults else Verdict.FALSE_ALARM, reason
    return Verdict.WRONG if faults else Verdict.RIGHT, reason
