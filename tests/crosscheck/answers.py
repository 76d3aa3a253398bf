"""The right answers to a study, with the error that the engine is allowed in each."""

from collections.abc import Callable

import numpy as np

from case import Expected
from formulas import Array, Scope, instant
from integrate import solve_path
from likelihood import log_likelihood
from priors import Prior
from quadrature import REACH, posterior_moments
from study import Study, Unreliable

PATH_ERROR = 1e-4
LOG_LIKELIHOOD_ERROR = 0.01
# A share of the slope, plus the same share of the slope one sd away from a peak.
GRADIENT_ERROR = 0.002
MEAN_ERROR_IN_SDS = 0.15
SD_ERROR = 0.15
# An sd from this many independent draws may be off by four standard errors, which matters only for long tails.
EFFECTIVE_DRAWS = 2000
# A reference is computed again at this looser tolerance, and must move by under a share of the allowed error.
SECOND_TOLERANCE = 1e-9
REFERENCE_SHARE = 0.25

# From the unknowns' values in each lane to the log likelihood in each.
LogLikelihood = Callable[[Scope], Array]


def confirmed(name: str, expected: Expected, again: Array) -> Expected:
    if mismatch := Expected(expected.value, REFERENCE_SHARE * np.asarray(expected.allowed)).mismatch(again):
        raise Unreliable(f"computed again, {name} {mismatch}")
    return expected


def path_answer(study: Study, times: list[float]) -> dict[str, Expected]:
    series = study.series[0]
    path = solve_path(study, series, study.truth, times)
    again = solve_path(study, series, study.truth, times, SECOND_TOLERANCE)
    rows = [path.index(time) for time in times]
    answer = {"time": Expected(times, 1e-6 * instant(times[1] - times[0]))}
    for index, state in enumerate(study.dynamics.rates):
        values = path.after[rows, index, 0]
        allowed = PATH_ERROR * np.abs(values) + study.dynamics.floor * np.abs(values).max()
        if study.rows_precede_events:
            # `at_events` speaks of the data's rows, so a trajectory may show either side.
            allowed += np.abs(values - path.before[rows, index, 0])
        answer[state] = confirmed(state, Expected(values, allowed), again.after[rows, index, 0])
        if not study.dynamics.signed:
            answer[f"the count of negative {state}"] = Expected(0, 0)
    return answer


def likelihood_answer(study: Study, values: dict[str, float]) -> dict[str, Expected]:
    again = log_likelihood(study, values, SECOND_TOLERANCE)
    return value_and_slopes(values, lambda lanes: log_likelihood(study, lanes), again)


def value_and_slopes(values: dict[str, float], logs_of: LogLikelihood, again: Array) -> dict[str, Expected]:
    """The gradient is by central differences, and is confirmed by those of twice the step."""
    step = 1e-5
    multiples = np.array([-2, -1, 1, 2])
    shifts = np.hstack([np.zeros((len(values), 1)), np.kron(np.eye(len(values)), step * multiples)])
    lanes = {name: value * (1 + shift) for (name, value), shift in zip(values.items(), shifts, strict=True)}
    logs = logs_of(lanes)
    answer = {"the log likelihood": confirmed("the log likelihood", Expected(logs[0], LOG_LIKELIHOOD_ERROR), again)}
    for (name, value), around in zip(values.items(), logs[1:].reshape(-1, 4), strict=True):
        far_below, below, above, far_above = around
        slope = (above - below) / (2 * step)
        curvature = (far_above - 2 * logs[0] + far_below) / (2 * step) ** 2
        allowed = GRADIENT_ERROR * (abs(slope) + np.sqrt(1 + abs(curvature)))
        coarse = np.array([far_above - far_below]) / (4 * step * value)
        label = f"the slope by {name}"
        answer[label] = confirmed(label, Expected(slope / value, allowed / value), coarse)
    return answer


def posterior_answer(study: Study) -> dict[str, Expected]:
    return posterior_of(
        study.priors,
        study.truth,
        lambda lanes: log_likelihood(study, lanes, tolerance=1e-7),
        lambda lanes: log_likelihood(study, lanes, SECOND_TOLERANCE),
    )


def posterior_of(
    priors: dict[str, Prior], truth: Scope, quickly: LogLikelihood, closely: LogLikelihood, reach: float = REACH
) -> dict[str, Expected]:
    def values(points: Array) -> Array:
        return np.array([prior.value(row) for prior, row in zip(priors.values(), points, strict=True)])

    def logs(unknowns: Array) -> Array:
        return quickly(dict(zip(priors, unknowns, strict=True)))

    centre = np.array([prior.coordinate(truth[name]) for name, prior in priors.items()])
    moments = posterior_moments(logs, values, centre, reach)
    near_mean = moments.mean[:, None] + 0.5 * moments.sd[:, None] * np.array([[0, 1, 0], [0, 0, 1]])
    tight = closely(dict(zip(priors, near_mean, strict=True)))
    if not np.allclose(logs(near_mean), tight, rtol=1e-4, atol=LOG_LIKELIHOOD_ERROR):
        raise Unreliable("the likelihood depends on the solver's tolerance")
    answer = {}
    for name, mean, sd, kurtosis in zip(priors, moments.mean, moments.sd, moments.kurtosis, strict=True):
        sampling_error = np.sqrt((kurtosis - 1) / (4 * EFFECTIVE_DRAWS))
        answer[f"the mean of {name}"] = Expected(mean, MEAN_ERROR_IN_SDS * sd)
        answer[f"the sd of {name}"] = Expected(sd, max(SD_ERROR, 4 * sampling_error) * sd)
    return answer
