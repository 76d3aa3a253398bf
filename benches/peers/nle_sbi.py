"""Hou and Rubin's inference on sbi's defaults: 10,000 pairs, a MAF, MCMC on 20 cycles. One core."""

import json
import os
import tempfile
import time
import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from sbi.inference import NLE
from sbi.utils import BoxUniform

from grid_numba import GRID, cycles

# sbi logs its training into the working folder.
scratch = tempfile.TemporaryDirectory()
os.chdir(scratch.name)
warnings.filterwarnings("ignore")
torch.set_num_threads(1)
torch.manual_seed(0)
rng = np.random.default_rng(0)


def fold(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Reflects the half of the box above m + h = 0.8 onto the half below it."""
    return np.where(points.sum(1, keepdims=True) > 0.8, 0.8 - points[:, ::-1], points)


bank = [cycles(rng, m, h, 500_000)[2:] for m, h in GRID]
theta = rng.uniform(0.19, 0.61, (10_000, 2))
nearest = ((fold(theta)[:, None] - np.array(GRID)) ** 2).sum(2).argmin(1)
pairs = torch.tensor(theta).float(), torch.tensor(np.array([rng.choice(bank[k]) for k in nearest])).float()
observed = torch.tensor(rng.choice(cycles(rng, 0.326, 0.248, 500_000)[2:], 20, replace=False)).float()

inference = NLE(BoxUniform(torch.full((2,), 0.19), torch.full((2,), 0.61)), show_progress_bars=False)
clock = time.perf_counter()
flow = inference.append_simulations(*pairs).train()
trained = time.perf_counter()
draws = inference.build_posterior(flow).sample((4000,), x=observed, show_progress_bars=False)
sampled = time.perf_counter()

low, median, high = np.quantile(fold(draws.numpy()), [0.025, 0.5, 0.975], axis=0)
print()
print(
    json.dumps(
        {
            "seconds": sampled - clock,
            "train": trained - clock,
            "sample": sampled - trained,
            "epochs": inference.summary["epochs_trained"][-1],
            "median": median.tolist(),
            "width": (high - low).tolist(),
        }
    )
)
