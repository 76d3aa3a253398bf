"""Formulas of the model language, written as text and evaluated by Python itself."""

import re
from collections.abc import Mapping
from functools import cache
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# The value of each name. An array holds one value for each lane: a set of parameters that is solved beside the others.
Scope = Mapping[str, Any]

FUNCTIONS = {
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "mod": np.mod,
    "where": np.where,
    "pi": np.pi,
}


@cache
def compiled(formula: str) -> CodeType:
    return compile(formula.replace("^", "**").replace("if(", "where("), formula, "eval")


def evaluate(formula: str, scope: Scope) -> Any:
    return eval(compiled(formula), FUNCTIONS, scope)


def substitute(formula: str, name: str, replacement: str) -> str:
    return re.sub(rf"\b{name}\b", replacement, formula)


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def instant(time: float) -> float:
    """A time as a person would write it, so that two ways of reaching it give the same number."""
    return rounded(round(time, 11), 13)


def written(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
