"""Reactions as text, as rates, and as the master equation."""

from dataclasses import dataclass

import numpy as np
from scipy import integrate, sparse

from formulas import Array, Scope, evaluate
from quadrature import Moments
from study import Unreliable


@dataclass
class Reaction:
    reactants: str
    products: str
    rate: str

    def __str__(self) -> str:
        return f"{self.reactants} -> {self.products} @ {self.rate}".strip()

    def change(self, species: str) -> int:
        def count(side: str) -> int:
            terms = (term.split() for term in side.split("+"))
            return sum(int(term[0]) if len(term) == 2 else 1 for term in terms if term[-1:] == [species])

        return count(self.products) - count(self.reactants)


def rates_of(reactions: list[Reaction], species: list[str]) -> dict[str, str]:
    return {name: " + ".join(f"{each.change(name)}*({each.rate})" for each in reactions) for name in species}


class MasterEquation:
    """Over all the counts below `limits`. A jump below zero does not happen, and one past a limit loses its chance."""

    def __init__(self, reactions: list[Reaction], limits: dict[str, int]) -> None:
        self.reactions = reactions
        self.shape = tuple(limits.values())
        self.counts = np.indices(self.shape).reshape(len(limits), -1)
        self.scope = dict(zip(limits, self.counts.astype(float), strict=True))
        size = self.counts.shape[1]
        # For each reaction, what a flow out of each set of counts does to every chance.
        self.moves = []
        for reaction in reactions:
            after = self.counts + np.array([[reaction.change(name)] for name in limits])
            possible = (after >= 0).all(axis=0)
            kept = np.flatnonzero(possible & (after.T < self.shape).all(axis=1))
            targets = np.ravel_multi_index(tuple(after[:, kept]), self.shape)
            arrivals = sparse.csr_array((np.ones(len(kept)), (targets, kept)), shape=(size, size))
            self.moves.append((arrivals - sparse.diags_array(possible.astype(float))).tocsr())

    def certainty(self, start: list[int]) -> Array:
        return np.asarray((self.counts.T == start).all(axis=1), dtype=float)

    def rates(self, scope: Scope) -> list[Array]:
        size = self.counts.shape[1]
        return [np.broadcast_to(evaluate(each.rate, {**scope, **self.scope}), size) for each in self.reactions]

    def generator(self, scope: Scope) -> Array:
        return np.asarray(sum(move.toarray() * rate for move, rate in zip(self.moves, self.rates(scope), strict=True)))

    def moments(self, scope: Scope, start: list[int], times: Array, observed: str) -> Moments:
        def slope(time: float, chances: Array) -> Array:
            rates = self.rates({**scope, "t": time})
            return np.asarray(sum(move @ (rate * chances) for move, rate in zip(self.moves, rates, strict=True)))

        first = self.certainty(start)
        laws = integrate.solve_ivp(slope, (0, times[-1]), first, t_eval=times, rtol=1e-7, atol=1e-11).y.T
        if abs(laws[-1].sum() - 1) > 1e-5:
            raise Unreliable("the counts pass the master equation's limits")
        return Moments.of(np.tile(self.scope[observed], (len(times), 1)), laws)


def linear_moments(reactions: list[Reaction], start: dict[str, float], scope: Scope, times: Array) -> Array:
    """The last species' mean and sd where every rate is affine. Jumps and the Langevin equation then share them."""
    size = len(start)
    changes = np.array([[each.change(name) for each in reactions] for name in start])

    def slope(time: float, packed: Array) -> Array:
        # The first column is at the mean, and each other has one more of one species.
        points = packed[:size, None] + np.eye(size, size + 1, 1)
        own = {**scope, "t": time, **dict(zip(start, points, strict=True))}
        rates = np.array([np.broadcast_to(evaluate(each.rate, own), size + 1) for each in reactions])
        spread = changes @ (rates[:, 1:] - rates[:, :1]) @ packed[size:].reshape(size, size)
        covariance = spread + spread.T + changes * rates[:, 0] @ changes.T
        return np.concatenate([changes @ rates[:, 0], covariance.ravel()])

    first = np.concatenate([list(start.values()), np.zeros(size * size)])
    packed = integrate.solve_ivp(slope, (0, times[-1]), first, "DOP853", times, rtol=1e-9, atol=1e-6).y
    return np.array([packed[size - 1], np.sqrt(packed[-1])])
