"""Families of dynamics, each drawn at any size and on any time scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import closed_forms
from formulas import rounded
from study import COARSE_FLOOR, Dynamics


@dataclass
class Scales:
    rng: np.random.Generator
    size: float
    # The time over which the dynamics play out.
    span: float

    def number(self, low: float, high: float) -> float:
        return rounded(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def amount(self, low: float, high: float) -> float:
        return rounded(self.size * self.number(low, high))

    def rate(self, low: float, high: float) -> float:
        return rounded(self.number(low, high) / self.span)

    def flux(self, low: float, high: float) -> float:
        return rounded(self.size * self.rate(low, high))


def growth(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"x": str(scales.rng.choice(["r*x*(1 - x/K)", "r*x*(1 - (x/K)^2)", "0.4*r*x*log(K/x)"]))},
        starts={"x": scales.amount(0.003, 0.08)},
        constants={"r": scales.rate(7, 13), "K": scales.amount(0.9, 2)},
        inferable={"r": 1, "K": 1},
        measured=["x"],
        driven="r",
        dosed="x",
        watched="x",
        suits_euler=True,
    )


def decay(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"x": "-k*x"},
        starts={"x": scales.amount(0.5, 2)},
        constants={"k": scales.rate(3, 14)},
        inferable={"k": 1},
        measured=["x"],
        driven="k",
        dosed="x",
        watched="x",
        fades=True,
        suits_euler=True,
    )


def chain(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"A": "-k1*A", "B": "k1*A - k2*B", "D": "k2*B - k3*D"},
        starts={"A": scales.amount(0.5, 2), "B": 0, "D": 0},
        constants={"k1": scales.rate(9, 15), "k2": scales.rate(3, 5), "k3": scales.rate(6, 8)},
        inferable={"k1": 0.7, "k2": 0.7},
        measured=["B", "D", "A"],
        driven="k1",
        dosed="A",
        watched="A",
        fades=True,
        suits_euler=True,
    )


def sir(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"S": "-beta*S*I/N", "I": "beta*S*I/N - gamma*I", "C": "beta*S*I/N"},
        starts={"S": scales.size, "I": scales.amount(1e-4, 1e-2), "C": 0},
        start_formulas={"S": "N - I(0)"} if scales.rng.random() < 0.5 else {},
        constants={"beta": scales.rate(24, 36), "gamma": scales.rate(8, 12), "N": scales.size},
        inferable={"beta": 0.5, "gamma": 0.5},
        measured=["C", "I"],
        driven="beta",
        dosed="I",
        watched="S",
        counter="C",
        fades=True,
        suits_euler=True,
    )


def seir(scales: Scales) -> Dynamics:
    dynamics = sir(scales)
    dynamics.rates |= {"E": "beta*S*I/N - sigma*E", "I": "sigma*E - gamma*I", "C": "sigma*E"}
    dynamics.starts["E"] = 0
    dynamics.constants |= {"beta": scales.rate(50, 80), "gamma": scales.rate(14, 20), "sigma": scales.rate(20, 40)}
    dynamics.suits_euler = False
    return dynamics


def predator_prey(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"prey": "a*prey*(1 - predator/c)", "predator": "predator*(b*prey/c - m)"},
        starts={"prey": scales.amount(1.5, 3), "predator": scales.amount(0.3, 0.7)},
        constants={"a": scales.rate(9, 15), "b": scales.rate(9, 12), "m": scales.rate(9, 15), "c": scales.size},
        inferable={"a": 0.15, "m": 0.15},
        measured=["prey", "predator"],
        driven="m",
        dosed="prey",
        watched="prey",
    )


def oscillator(scales: Scales) -> Dynamics:
    spring = scales.rng.choice(["x", "c*sin(x/c)", "(x + x^3/c^2)"])
    return Dynamics(
        rates={"x": "v", "v": f"-omega^2*{spring} - damping*v"},
        starts={"x": scales.amount(0.4, 1), "v": 0},
        constants={"omega": scales.rate(10, 20), "damping": scales.rate(1, 4), "c": scales.size},
        inferable={"omega": 0.1, "damping": 0.7},
        measured=["x", "v"],
        driven="damping",
        dosed="x",
        watched="x",
        signed=True,
        floor=COARSE_FLOOR,
    )


def drug(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"gut": "-ka*gut", "blood": "ka*gut - ke*blood"},
        starts={"gut": scales.amount(0.5, 2), "blood": 0},
        constants={"ka": scales.rate(15, 30), "ke": scales.rate(3, 6)},
        inferable={"ka": 0.5, "ke": 0.7},
        measured=["blood"],
        driven="ke",
        dosed=str(scales.rng.choice(["gut", "blood"])),
        watched="gut",
        fades=True,
    )


def infusion(scales: Scales) -> Dynamics:
    """Two compartments that start empty, so that no start tells how large they get."""
    return Dynamics(
        rates={"blood": "supply - (ke + k12)*blood + k21*tissue", "tissue": "k12*blood - k21*tissue"},
        starts={"blood": scales.size, "tissue": scales.size},
        start_formulas={"blood": "0", "tissue": "0"},
        constants={
            "supply": scales.flux(5, 15),
            "ke": scales.rate(5, 10),
            "k12": scales.rate(5, 20),
            "k21": scales.rate(4, 8),
        },
        inferable={"ke": 0.7, "k12": 0.7, "supply": 0.7},
        measured=["blood", "tissue"],
        driven="supply",
        dosed="blood",
        fades=True,
        infused=True,
    )


def transit(scales: Scales) -> Dynamics:
    """A long chain, whose last states rise like a high power of the time."""
    length = int(scales.rng.integers(5, 13))
    rates = {"x0": "-ka*x0", "x1": "ka*x0 - k*x1"}
    rates |= {f"x{index}": f"k*(x{index - 1} - x{index})" for index in range(2, length + 1)}
    return Dynamics(
        rates=rates,
        starts=dict.fromkeys(rates, 0.0) | {"x0": scales.amount(0.5, 2)},
        constants={"ka": scales.rate(6, 10), "k": scales.rate(2 * length, 3 * length)},
        inferable={"k": 0.3, "ka": 0.3},
        measured=[f"x{length}", "x2"],
        driven="k",
        dosed="x0",
        fades=True,
    )


def saturating(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"x": "-Vmax*x/(Km + x)"},
        starts={"x": scales.amount(0.8, 1.2)},
        constants={"Vmax": scales.flux(1.4, 2.5), "Km": scales.amount(1e-5, 0.5)},
        inferable={"Vmax": 0.7, "Km": 0.5},
        measured=["x"],
        driven="Vmax",
        dosed="x",
        fades=True,
        floor=COARSE_FLOOR,
        flow=closed_forms.saturating,
    )


def fractional_order(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"x": "-k*c*(x/c)^order"},
        starts={"x": scales.amount(0.8, 1.2)},
        constants={"k": scales.rate(2.5, 5), "order": scales.number(0.3, 0.7), "c": scales.size},
        inferable={"k": 0.7, "order": 0.25},
        measured=["x"],
        driven="k",
        dosed="x",
        fades=True,
        floor=COARSE_FLOOR,
        flow=closed_forms.fractional_order,
    )


def stiff_binding(scales: Scales) -> Dynamics:
    binding = "fast*(free^2/c - bound)"
    return Dynamics(
        rates={"free": f"-2*{binding} - loss*free", "bound": f"{binding} - k*bound", "product": "k*bound"},
        starts={"free": scales.amount(1, 3), "bound": 0, "product": 0},
        constants={"fast": scales.rate(1e4, 1e7), "k": scales.rate(3, 8), "loss": scales.rate(1, 2), "c": scales.size},
        inferable={"k": 0.7, "loss": 0.7},
        measured=["product", "free"],
        driven="k",
        dosed="free",
        stiff=True,
        floor=COARSE_FLOOR,
    )


def dip(scales: Scales) -> Dynamics:
    """Cells fall by up to 40 powers of ten under a drug that clears, and grow back."""
    regrowth = scales.rate(50, 200)
    clearance = scales.rate(4, 6)
    kill = rounded(regrowth * clearance * scales.span * scales.number(0.55, 0.75))
    return Dynamics(
        rates={"x": "r*x*(1 - x/K) - kill*level*x", "level": "-clearance*level"},
        starts={"x": scales.amount(0.3, 0.9), "level": 1},
        constants={"r": regrowth, "K": scales.size, "kill": kill, "clearance": clearance},
        inferable={"kill": 0.1, "K": 0.5},
        measured=["x"],
        driven="r",
    )


def thermostat(scales: Scales) -> Dynamics:
    return Dynamics(
        rates={"x": "if(x < target, heat, 0) - k*x"},
        starts={"x": scales.amount(0.1, 0.3) if scales.rng.random() < 0.5 else scales.amount(2, 4)},
        constants={"heat": scales.flux(4, 6), "k": scales.rate(2, 3), "target": scales.amount(0.9, 1.1)},
        inferable={"k": 0.3, "target": 0.3},
        measured=["x"],
        driven="heat",
        dosed="x",
        floor=COARSE_FLOOR,
        flow=closed_forms.thermostat,
    )


def dry_friction(scales: Scales) -> Dynamics:
    frequency = scales.rate(12, 20)
    return Dynamics(
        rates={"x": "v", "v": "-omega^2*x - friction*if(v > 0, 1, -1)"},
        starts={"x": scales.amount(0.9, 1.3), "v": 0},
        constants={"omega": frequency, "friction": rounded(frequency**2 * scales.amount(0.1, 0.2))},
        inferable={"omega": 0.1, "friction": 0.3},
        measured=["x"],
        driven="friction",
        signed=True,
        floor=COARSE_FLOOR,
        flow=closed_forms.dry_friction,
    )


def turnover(scales: Scales) -> Dynamics:
    """A drug holds back the making of something that starts in balance."""
    return Dynamics(
        rates={"level": "-ke*level", "x": "making*(1 - level/(half + level)) - k*x"},
        starts={"level": scales.number(5, 20), "x": scales.size},
        start_formulas={"x": "making/k"},
        constants={"ke": scales.rate(5, 9), "making": scales.flux(6, 12), "k": scales.rate(6, 12), "half": 1},
        inferable={"making": 0.7, "k": 0.7, "half": 0.7},
        measured=["x", "level"],
        driven="ke",
        dosed="level",
        watched="level",
    )


def hill(scales: Scales) -> Dynamics:
    """A power, which may be unknown, of a state that starts at zero."""
    dynamics = drug(scales)
    dynamics.rates["effect"] = "k*(blood^n/(half^n + blood^n) - effect)"
    dynamics.starts["effect"] = 0
    dynamics.constants |= {"k": scales.rate(8, 20), "n": scales.number(0.7, 4), "half": scales.amount(0.15, 0.4)}
    dynamics.inferable = {"n": 0.3, "half": 0.5, "ke": 0.5}
    dynamics.measured = ["effect", "blood"]
    return dynamics


def batch_culture(scales: Scales) -> Dynamics:
    """Monod growth until the food is gone."""
    uptake = "mu*cells*food/(Ks + food)"
    return Dynamics(
        rates={"cells": f"{uptake} - death*cells", "food": f"-{uptake}/gain"},
        starts={"cells": scales.amount(0.005, 0.03), "food": scales.amount(1.5, 3)},
        constants={"mu": scales.rate(9, 14), "Ks": scales.amount(0.1, 0.5), "death": scales.rate(0.5, 2), "gain": 0.5},
        inferable={"mu": 0.3, "death": 0.7, "gain": 0.3},
        measured=["cells", "food"],
        driven="mu",
        dosed="food",
        watched="food",
    )


def virus(scales: Scales) -> Dynamics:
    """Infection limited by its target cells, with states that are many powers of ten apart."""
    return Dynamics(
        rates={"T": "-b*T*V/c", "J": "b*T*V/c - delta*J", "V": "p*J - clearance*V"},
        starts={"V": scales.amount(1e-7, 1e-5), "T": scales.amount(90, 110), "J": 0},
        constants={
            "b": scales.rate(90, 130),
            "delta": scales.rate(15, 25),
            "p": scales.rate(0.7, 1),
            "clearance": scales.rate(30, 50),
            "c": scales.size,
        },
        inferable={"b": 0.3, "delta": 0.3, "p": 0.3},
        measured=["V"],
        driven="b",
        watched="T",
        fades=True,
    )


def reservoir(scales: Scales) -> Dynamics:
    """Rates with corners."""
    outflow = scales.rng.choice(["spill*max(x - brim, 0)", "0.1*spill*min(x, brim)"])
    return Dynamics(
        rates={"x": f"inflow - k*x - {outflow}"},
        starts={"x": scales.amount(0.05, 0.3)},
        constants={
            "inflow": scales.flux(5, 8),
            "k": scales.rate(1, 2),
            "spill": scales.rate(8, 20),
            "brim": scales.amount(0.8, 1.2),
        },
        inferable={"inflow": 0.5, "brim": 0.2, "spill": 0.5},
        measured=["x"],
        driven="inflow",
        dosed="x",
    )


def cooling(scales: Scales) -> Dynamics:
    """It looks like a decay, but passes through zero."""
    return Dynamics(
        rates={"x": str(scales.rng.choice(["-k*(x + frost)", "-k*frost - 0.3*k*x"]))},
        starts={"x": scales.amount(0.5, 2)},
        constants={"k": scales.rate(3, 8), "frost": scales.amount(0.3, 1)},
        inferable={"k": 0.7, "frost": 0.7},
        measured=["x"],
        driven="frost",
        dosed="x",
        signed=True,
        suits_euler=True,
        floor=COARSE_FLOOR,
    )


def projectile(scales: Scales) -> Dynamics:
    """Thrown up against quadratic drag, it falls past where it began."""
    speed = scales.flux(0.8, 1.2)
    return Dynamics(
        rates={"height": "v", "v": "-g - drag*v*abs(v)"},
        starts={"height": 0, "v": speed},
        constants={"g": rounded(speed * scales.rate(2, 4)), "drag": rounded(scales.rate(2, 8) / speed)},
        inferable={"g": 0.5, "drag": 0.7},
        measured=["height", "v"],
        driven="drag",
        watched="v",
        signed=True,
        floor=COARSE_FLOOR,
    )


def neuron(scales: Scales) -> Dynamics:
    """FitzHugh and Nagumo's relaxation oscillator."""
    return Dynamics(
        rates={"v": "fast*(v - v^3/(3*c^2) - w + current)", "w": "slow*(v + 0.7*c - 0.8*w)"},
        starts={"v": scales.amount(0.5, 1.5), "w": -scales.amount(0.1, 0.5)},
        constants={
            "fast": scales.rate(60, 90),
            "slow": scales.rate(5, 8),
            "current": scales.amount(0.6, 0.9),
            "c": scales.size,
        },
        inferable={"slow": 0.05, "current": 0.05},
        measured=["v", "w"],
        driven="slow",
        watched="v",
        signed=True,
        floor=COARSE_FLOOR,
    )


def ornstein_uhlenbeck(scales: Scales) -> Dynamics:
    noise = rounded(scales.amount(0.2, 1.5) / np.sqrt(scales.span))
    return Dynamics(
        rates={"x": "supply - k*x"},
        starts={"x": scales.amount(2, 4)},
        constants={"supply": scales.flux(2, 8), "k": scales.rate(2, 12), "q": noise},
        inferable={"k": 0.7, "q": 0.5, "supply": 0.5},
        measured=["x"],
        driven="supply",
        dosed="x",
        signed=True,
        diffusion={"x": "q"},
    )


def noisy_oscillator(scales: Scales) -> Dynamics:
    frequency = scales.rate(15, 50)
    return Dynamics(
        rates={"x": "v", "v": "omega^2*(rest - x) - damping*v"},
        starts={"x": scales.amount(1, 2), "v": 0},
        constants={
            "omega": frequency,
            "damping": scales.rate(1, 4),
            "rest": scales.amount(0.1, 0.4),
            "q": rounded(frequency * scales.amount(0.05, 0.4) / np.sqrt(scales.span)),
        },
        inferable={"damping": 0.7, "q": 0.5},
        measured=["x", "v"],
        driven="rest",
        dosed="x",
        signed=True,
        diffusion={"v": "q"},
    )


Family = Callable[[Scales], Dynamics]
LINEAR_SDES: list[Family] = [ornstein_uhlenbeck, noisy_oscillator]
# Epidemics come three times, since only they have a change to observe.
FAMILIES: list[Family] = [
    *[growth, decay, chain, predator_prey, oscillator, drug, stiff_binding, dip],
    *[saturating, fractional_order, thermostat, dry_friction],
    *[turnover, hill, batch_culture, virus, reservoir, cooling, projectile, neuron, infusion, transit],
    *[sir, seir] * 3,
]
