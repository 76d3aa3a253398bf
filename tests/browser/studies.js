// Small studies for tests of the platform. None is a gallery example.

/** Three states, three unknowns and white noise, with functions that a kernel must import. */
export const NOISY = `
title = "A noisy chain"
model = """
w1 = noise(); w2 = noise()
p' = feed*exp(-0.1*r) - p + 0.2*w1
q' = p - loss*q
r' = q - drain*r + 0.1*sin(t)*w2
p(0) = 0; q(0) = 0; r(0) = 0
feed ~ uniform(1, 2); loss ~ uniform(0.5, 1.5); drain ~ uniform(0.5, 1.5)
"""
[solver]
step = 0.01
[simulate]
until = 20
`;

const CYCLES = `
model = """
x' = r_t*x*(1 - x) - 2*eaten
y' = eaten - m*y
eaten = x*y/(x + h)
x(0) = 0.1; y(0) = 0.02
m ~ uniform(0.2, 0.4); h ~ uniform(0.2, 0.4)
r_t = cir(1, rate = 1, sigma = 0.1)
observe a, b, period = cycles(x, y, cross = 0.2, via = 0.2)
"""
[solver]
step = 0.02
`;

export const grid = (mesh, until) => `${CYCLES}[simulate]\ngrid = ${mesh}\nuntil = ${until}\n`;

/** Takes minutes, in many jobs. */
export const ENDLESS = grid(0.002, 20000);

/** A bank, a flow and chains, all small. */
export const neural = (truth = "m = 0.3, h = 0.3") =>
  `${CYCLES}[data]\ntruth = { ${truth} }\nrows = 10\n[infer]\nsimulations = 200\ndraws = 1000\n`;

export const DECAY_DATA = "t,x\n0,10.1\n1,6.0\n2,3.8\n3,2.1\n4,1.5\n5,0.7\n";

/** An exact likelihood on a file. The data's rate is 0.5. */
export const DECAY = `
title = "Decay"
model = """
u' = -k*u
u(0) = start
start = 10
k ~ uniform(0, 2)
observe x ~ normal(u, 0.2)
"""
[data]
file = "decay.csv"
[infer]
`;
export const FILES = { "decay.csv": DECAY_DATA };

/** A map, a delay and jumps, each in a few blocks of runs, and a short particle posterior. */
export const POPULATIONS = [
  `model = "N(t + 1) = N*exp(r*(1 - N(t - 1)/50) + 0.1*noise()); N(0) = 20; r ~ uniform(0.2, 0.6)"
[simulate]\ngrid = 0.01\nuntil = 30\n`,
  `model = "N' = N*(1 - N(t - tau)) + 0.01*w; N(0) = 0.5; tau ~ uniform(1, 2); draw w ~ normal(0, 1)"
[simulate]\ngrid = 0.25\nuntil = 20\n`,
  `model = "S + I -> 2 I @ b*S*I/200; I -> @ 0.5*I; -> S @ 200 - S; S(0) = 190; I(0) = 10; b ~ uniform(1, 2)"
[solver]\nreactions = "jumps"\n[simulate]\ngrid = 0.025\nuntil = 5\n`,
  `model = "N(t + 1) = N*exp(r*(1 - N/50) + 0.2*noise()); N(0) = 20; r ~ uniform(0.2, 1); observe y ~ poisson(N)"
[data]\ntext = "t,y\\n0,20\\n1,31\\n2,36\\n3,55\\n4,47\\n"\n[infer]\nmethod = "particle"\ndraws = 400\n`,
];
