"""Twelve subjects with random effects on three rates, as an ODE in CmdStan: 4 chains of 500 + 1,000 in turn."""

import json
import logging
import tempfile
import time
from pathlib import Path

from cmdstanpy import CmdStanModel

from study_rows import read_columns

PROGRAM = """
functions { vector rates(real t, vector a, real ka, real ke) { return [-ka * a[1], ka * a[1] - ke * a[2]]'; } }
data { vector[12] dose; array[12, 10] real times; array[12] vector[10] conc; }
parameters { vector[3] typical; vector<lower=0>[3] omega; real<lower=0> sigma; array[12] vector[3] own; }
model {
  typical ~ normal(log([1.5, 0.04, 0.5]), 1);  // ka, CL, V
  omega ~ normal(0, 0.5);
  sigma ~ lognormal(0, 1);
  for (i in 1:12) {
    vector[3] k = exp(own[i]);
    own[i] ~ normal(typical, omega);
    conc[i] ~ normal(
      to_vector(ode_rk45_tol(rates, [dose[i], 0]', 0, times[i], 1e-6, 1e-6, 10000, k[1], k[2] / k[3])[:, 2]) / k[3],
      sigma
    );
  }
}
"""
# The first of Stan's parameters, by the study's names.
NAMES = ["log_ka", "log_CL", "log_V", "omega_ka", "omega_CL", "omega_V", "sigma"]
NEAR_THE_ANSWER = [0.4, -3.2, -0.8]

logging.getLogger("cmdstanpy").disabled = True
columns = read_columns("examples/theophylline.toml", ["Time", "Dose", "conc"])
times, dose, conc = (column[columns[0] > 0].reshape(12, 10) for column in columns)

with tempfile.TemporaryDirectory() as folder:
    source = Path(folder, "theophylline.stan")
    source.write_text(PROGRAM)
    model = CmdStanModel(stan_file=source)
    clock = time.perf_counter()
    fit = model.sample(
        {"dose": dose[:, 0], "times": times, "conc": conc},
        chains=4,
        parallel_chains=1,
        iter_warmup=500,
        seed=1,
        show_progress=False,
        inits={"typical": NEAR_THE_ANSWER, "omega": [0.5, 0.3, 0.2], "sigma": 0.7, "own": [NEAR_THE_ANSWER] * 12},
    )
    seconds = time.perf_counter() - clock
    summary = fit.summary().drop("lp__")
result = {
    "seconds": seconds,
    "least_ess": summary["ESS_bulk"].min(),
    "worst_rhat": summary["R_hat"].max(),
    "mean": dict(zip(NAMES, summary["Mean"], strict=False)),
    "sd": dict(zip(NAMES, summary["StdDev"], strict=False)),
}
print(json.dumps(result))
