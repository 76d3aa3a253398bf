"""The lynx-hare posterior in CmdStan: 4 chains of 1,000 + 1,000 in turn, dense metric. CMDSTAN names its folder."""

import json
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
from cmdstanpy import CmdStanModel

from study_rows import read_columns

PROGRAM = """
functions {
  vector rates(real t, vector u, vector k) { return [(k[1] - k[2] * u[2]) * u[1], (k[4] * u[1] - k[3]) * u[2]]'; }
}
data { array[21] vector[2] pelts; }
transformed data { array[20] real years = linspaced_array(20, 1, 20); }
parameters { vector<lower=0>[4] k; vector<lower=0>[2] start; vector<lower=0>[2] noise; }
model {
  array[20] vector[2] path = ode_rk45_tol(rates, start, 0, years, 1e-6, 1e-6, 10000, k);
  k ~ normal([1, 0.05, 1, 0.05], [0.5, 0.05, 0.5, 0.05]);
  start ~ lognormal(log(10), 1);
  noise ~ lognormal(-1, 1);
  pelts[1] ~ lognormal(log(start), noise);
  for (year in 1:20) pelts[year + 1] ~ lognormal(log(path[year]), noise);
}
"""
logging.getLogger("cmdstanpy").disabled = True
pelts = np.column_stack(read_columns("benches/studies/lynx-hare.toml", ["hare", "lynx"]))

with tempfile.TemporaryDirectory() as folder:
    source = Path(folder, "lynx_hare.stan")
    source.write_text(PROGRAM)
    clock = time.perf_counter()
    model = CmdStanModel(stan_file=source)
    compiled = time.perf_counter()
    fit = model.sample(
        {"pelts": pelts},
        chains=4,
        parallel_chains=1,
        seed=1,
        show_progress=False,
        metric="dense_e",
        # Started near the answer: from the prior means, a chain can stick in a false mode.
        inits={"k": [0.55, 0.028, 0.8, 0.024], "start": [33, 6], "noise": [0.3, 0.3]},
    )
    seconds = time.perf_counter() - compiled
    summary = fit.summary().drop("lp__")
print(
    json.dumps(
        {
            "seconds": seconds,
            "compile": compiled - clock,
            "least_ess": summary["ESS_bulk"].min(),
            "worst_rhat": summary["R_hat"].max(),
            "mean": summary["Mean"].tolist(),
        }
    )
)
