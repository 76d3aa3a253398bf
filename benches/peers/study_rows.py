"""The rows that a study holds as text, so that a peer is sure to fit the same data."""

import tomllib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def read_columns(study: str, names: list[str]) -> list[NDArray[np.float64]]:
    """`study` is a path from the project's root."""
    text = tomllib.loads((Path(__file__).parents[2] / study).read_text())["data"]["text"]
    table = np.genfromtxt(text.splitlines(), delimiter=",", names=True)
    return [table[name] for name in names]
