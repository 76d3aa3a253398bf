// What a fit is asked afterwards: a what-if, a bifurcation diagram and a backtest, each on two cores.

import { measured } from "./jobs.js";
import { example } from "./studies.js";
import { ours, whatIfMoves } from "./timing.js";

/** A food chain of five species, which has a point at which each can invade, and cycles. */
const CHAIN = `model = """
a' = a*(1 - a/K) - 5*a*b/(1 + 3*a)
b' = 5*a*b/(1 + 3*a) - 0.4*b - 0.3*b*c/(1 + b)
c' = 0.3*b*c/(1 + b) - 0.03*c - 0.2*c*d
d' = 0.1*c*d - 0.02*d - 0.1*d*e
e' = 0.05*d*e - 0.005*e
a(0) = 0.5; b(0) = 0.2; c(0) = 0.2; d(0) = 0.1; e(0) = 0.1; K = 1
"""
[simulate]\nuntil = 100\nalong = { K = [0.05, 2] }\n`;

/** @param {string} name */
async function backtest(name) {
  const fit = example(name).replace(/\[infer.backtest].*/s, "");
  const options = { workers: 2, repeats: 3 };
  const [alone, tested] = [await ours(fit, options), await ours(`${fit}\n[infer.backtest]\n`, options)];
  const job = `A fit and its backtest from six origins: ${name}`;
  return { job, against: "The fit alone", theirs: alone.seconds, ...measured(tested), most: 4 };
}

/** @type {import("./jobs.js").Jobs} */
export const JOBS = {
  async questions() {
    const limit = { against: "The limit", target: 1 };
    const moves = await whatIfMoves(example("cases-averted"));
    const diagram = await ours(CHAIN, { workers: 2 });
    return [
      {
        job: "A what-if's slider on the influenza posterior, median of 30 moves",
        ...limit,
        theirs: 100,
        ours: moves.toSorted((a, b) => a - b)[moves.length >> 1],
        first: moves[0],
        unit: "ms",
        quality: `At worst ${Math.max(...moves).toFixed(0)} ms`,
      },
      { job: "A bifurcation diagram of five states", ...limit, theirs: 1, ...measured(diagram) },
      await backtest("outbreak-forecast"),
      await backtest("lynx-hare"),
      await backtest("great-tits"),
    ];
  },
};
