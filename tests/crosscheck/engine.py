"""Runs the command line on a case, and reads the quantities that are compared."""

import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

from case import TERM_INPUTS, Case, Outcome
from formulas import Array

# No ordinary study takes nearly this long.
SECONDS = 60


def table(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def numbers(rows: list[dict[str, str]], column: str) -> Array:
    """A blank or a missing value is NaN."""
    return np.array([np.nan if row[column] in ("", "NA") else float(row[column]) for row in rows])


def negatives(values: Array) -> Array:
    return np.array([np.sum(values < 0)], dtype=float)


def read_quantities(kind: str, results: Path) -> dict[str, Array]:
    found = {}
    match kind:
        case "path":
            rows = table(results / "trajectory.csv")
            # The reference is the path of the first replicate.
            rows = [row for row in rows if row.get("group") == rows[0].get("group")]
            for name in rows[0].keys() - {"date", "group"} if rows else []:
                found[name] = numbers(rows, name)
                found[f"the count of negative {name}"] = negatives(found[name])
        case "likelihood":
            found["the log likelihood"] = numbers(table(results / "fit.csv"), "log_likelihood")
            for row in table(results / "gradient.csv"):
                found[f"the slope by {row['name']}"] = numbers([row], "value")
        case "posterior":
            for row in table(results / "parameters.csv"):
                found[f"the mean of {row['name']}"] = numbers([row], "mean")
                found[f"the sd of {row['name']}"] = numbers([row], "sd")
        case "learn":
            rows = table(results / "term_f.csv")
            for level in TERM_INPUTS if rows else []:
                found[f"the term at {level}"] = np.interp([level], numbers(rows, "B"), numbers(rows, "f"))
            for row in table(results / "fitted.csv"):
                found[f"the fitted {row['name']}"] = numbers([row], "network")
        case "moments":
            rows = table(results / "bank.csv")
            times = numbers(rows, "time")
            values = numbers(rows, "y")
            by_time = [values[times == time] for time in np.unique(times[times > 0])]
            found["the count of runs"] = np.array([len(runs) for runs in by_time], dtype=float)
            found["the mean"] = np.array([runs.mean() for runs in by_time])
            found["the sd"] = np.array([runs.std() for runs in by_time])
            found["the count of negative values"] = negatives(values)
    return found


def run(case: Case, folder: Path) -> Outcome:
    """Writes the case into an emptied folder, and runs the program that `ISOCLINE` names there."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in case.files.items():
        (folder / name).write_text(text)
    if case.doubt:
        return Outcome()
    command = [os.path.abspath(os.environ["ISOCLINE"]), "run", "study.toml", "--out", "results", "--workers", "1"]
    try:
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return Outcome(error=f"it did not finish in {SECONDS} s")
    (folder / "output.txt").write_text(process.stdout + process.stderr)
    message = " ".join(process.stderr.split())
    if process.returncode == 1 and "panicked" not in message:
        return Outcome(error=message)
    if process.returncode != 0:
        return Outcome(crash=f"it ended with code {process.returncode}: {message}")
    checks = json.loads((folder / "results/checks.json").read_text())
    failed = [f"`{check['name']}` failed: {check['message']}" for check in checks if not check["passed"]]
    return Outcome(found=read_quantities(case.kind, folder / "results"), failed_checks=failed)
