"""Keeps each case with its reference, so that running a seed again costs only the engine's time."""

import hashlib
import os
import pickle
from functools import cache
from pathlib import Path

import numpy
import scipy

from case import Case
from generate import generate

SOURCES = Path(__file__).resolve().parent
FOLDER = SOURCES.parents[1] / "target/tmp/crosscheck"
# These have no part in making a case.
RUNNERS = {"cache.py", "controls.py", "engine.py", "main.py"}


@cache
def references() -> Path:
    """A seed and a number determine a case only together with the code that generates it."""
    digest = hashlib.sha256(f"{numpy.__version__} {scipy.__version__}".encode())
    for source in sorted(SOURCES.glob("*.py")):
        if source.name not in RUNNERS:
            digest.update(source.read_bytes())
    return FOLDER / "references" / digest.hexdigest()[:16]


def cached_case(seed: int, number: int) -> Case:
    path = references() / f"{seed}-{number}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partly_written = path.with_suffix(f".{os.getpid()}")
        partly_written.write_bytes(pickle.dumps(generate(seed, number)))
        partly_written.replace(path)
    case: Case = pickle.loads(path.read_bytes())
    return case
