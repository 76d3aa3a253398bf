//! Every distribution at its extremes: the density and its slopes against mpmath, and the sampler against the density.

use crate::cases::{attempt_case, run_case};
use crate::support::{assert_close, column, largest_error};
use isocline::kernel::Kernel;
use isocline::math::{Seed, sorted};
use isocline::model::{Family, Graph, Law, Node, Signature, Variable, expand};
use isocline::report::Report;

/// The textbook formulas in mpmath, at 1,100 digits: the law, `x`, the log density, and its slopes by each argument and
/// then by a continuous `x`. At a kink or the end of a range, a slope is from the right, or else from within.
const DENSITIES: &str = "\
    poisson 4.5 | 3 | -1.7795272788992 | -0.3333333333
    poisson 0 | 0 | 0 | -1
    poisson 1e-300 | 0 | -1e-300 | -1
    poisson 1e-300 | 2 | -1382.244202977 | 2e300
    poisson 1e12 | 1 | -999999999972.37 | -1
    poisson 1e15 | 1000000030000000 | -18.63832674116 | 3e-08
    poisson 0.1 | 1e9 | -22025850941.321 | 9999999999
    negative_binomial 5 2 | 3 | -2.1286482857345 | -0.1142857143 0.1162846506
    negative_binomial 0 2 | 0 | 0 | -1 0
    negative_binomial 1e-300 2 | 0 | -1e-300 | -1 0
    negative_binomial 1e-300 2 | 4 | -2764.2652624027 | 4e300 -0.7166666667
    negative_binomial 7 0.3 | 0 | -0.95755414574408 | -0.04109589041 -2.232943043
    negative_binomial 200 1e6 | 173 | -5.4063295229301 | -0.1349730054 -2.77875734e-10
    negative_binomial 200 1e12 | 173 | -5.4066074605129 | -0.135 -2.779999999e-22
    negative_binomial 200 1e17 | 173 | -5.4066074607909 | -0.135 -2.78e-32
    negative_binomial 200 1e21 | 0 | -200 | -1 -2e-38
    negative_binomial 200 1e200 | 173 | -5.4066074607909 | -0.135 0
    negative_binomial 3 1e-12 | 5 | -29.240459028391 | 2.222222222e-13 1e12
    negative_binomial 3 1e-100 | 0 | -2.3135712158807e-98 | -3.333333333e-101 -230.3571216
    negative_binomial 1e12 2 | 3e12 | -31.146114466138 | 4e-12 -0.6310248659
    negative_binomial 1e20 5 | 2 | -219.50326953613 | -5e-20 -43.07559728
    negative_binomial 1e12 1e13 | 1000002000000 | -16.600285767848 | 1.818181818e-06 -1.198346081e-14
    binomial 12 0.25 | 5 | -2.2706849209475 | 0.21875 10.66666667
    binomial 12.3 0.25 | 5 | -2.2071234394577 | 0.2052785924 10.20918866
    binomial 12.3 0.9 | 12 | -1.1781484916529 | 0.2752293578 9.755351682
    binomial 12.3 0.9 | 13 | -2.5736595078777 | 3.333333333 14.44444444
    binomial 0 0.4 | 0 | 0 | -0.4 0
    binomial 0.4 0.9 | 0 | -0.44628710262842 | -1.40625 -0.625
    binomial 1e-300 0.9 | 1 | -690.88088841387 | 1e300 1.111111111
    binomial 7.5 0 | 0 | 0 | 0 -7.5
    binomial 7 1 | 7 | 0 | -1 7
    binomial 7.25 1 | 7 | -0.28768207245178 | -1.333333333 4.333333333
    binomial 7.25 1 | 8 | -1.3862943611199 | 4 8
    binomial 1e15 0.5 | 500000020000000 | -18.2951795501 | 4.00000006e-08 80000000
    binomial 1e20 1e-18 | 90 | -3.6873228812811 | -1e-19 -1e19
    binomial 1000000000.5 1e-9 | 0 | -1.000000001 | -1.000000001e-09 -1000000002
    bernoulli 0 | 0 | 0 | -1
    bernoulli 1 | 1 | 0 | 1
    bernoulli 1e-300 | 1 | -690.77552789821 | 1e300
    student_t 4 1 2 | -3 | -3.4068443849715 | -0.01888743751 -0.625 0.75 0.625
    student_t 1 0 1 | 0 | -1.1447298858494 | 0.1931471806 0 -1 0
    student_t 0.01 0 1 | 1e40 | -98.352671621057 | 5.40899946 1.01e-40 0.01 -1.01e-40
    student_t 1e-12 0 1 | 2 | -29.017315477064 | 1e12 0.5 7.5e-13 -0.5
    student_t 1e8 1 2 | 6 | -4.7370856498584 | -6.390624382e-16 1.249999934 2.624999836 -1.249999934
    student_t 1e15 1 2 | 6 | -4.7370857137646 | -6.390625e-30 1.25 2.625 -1.25
    student_t 1e20 1 2 | 6 | -4.7370857137646 | -6.390625e-40 1.25 2.625 -1.25
    student_t 1e200 1 2 | 6 | -4.7370857137646 | 0 1.25 2.625 -1.25
    gamma 3 2 | 0.7 | -0.72705552675757 | -0.5863120985 0.8 0.8571428571
    gamma 0.001 0.001 | 1e-250 | 568.1565403346 | 418.0215434 1 -9.99e249
    gamma 1e-100 1 | 2 | -232.95165647996 | 1e100 -2 -1.5
    gamma 1e8 1e8 | 1.0002 | 6.291468484609 | 0.0001999850027 -0.0002 -19997.0006
    gamma 1e15 1e10 | 100000.005 | 3.5875241886188 | 4.99999993e-08 -0.005000000005 -499.9999855
    gamma 2 1e-200 | 3e200 | -462.41840631014 | 0.6758279536 -1e200 -6.666666667e-201
    beta 2 6 | 0.3 | 0.75032209426377 | 0.3888843385 -0.04715113441 -3.80952381
    beta 1 1 | 0.8 | 0 | 0.7768564487 -0.6094379124 0
    beta 0.001 0.001 | 1e-200 | 452.4556007632 | 39.48462274 500.0016413 -9.99e199
    beta 0.5 0.5 | 0.999999999999 | 12.670791733098 | 1.386294361 -26.24474888 5.000110611e11
    beta 2 1e15 | 3e-15 | 32.637388683579 | 0.6758279536 -1e-15 -6.666666667e14
    beta 3e14 1e14 | 0.75000003 | 15.769292541357 | 3.999999967e-08 -1.200000036e-07 -64000002.54
    normal 1e-100 1e-101 | 1.2e-100 | 229.6421558592 | 2e101 3e101 -2e101
    normal 3 2 | 1e100 | -1.25e199 | 2.5e99 1.25e199 -2.5e99
    lognormal -600 2 | 1e-260 | 596.83963169001 | 0.3319689554 -0.2795932253 -1.331968955e260
    exponential 1e-300 | 1e300 | -691.77552789821 | -7.756385209e283 -1e-300
    exponential 4 | 0 | 1.3862943611199 | 0.25 -4
    uniform -1e300 1e300 | 5 | -691.46867507877 | 5e-301 -5e-301 0
    normal 0.1 0.3 within 0 inf | 0.2 | 0.69062780648682 | -0.8838564827 -2.297973765 -1.111111111
    normal -50 1 within 0 inf | 0.01 | 3.4123726062152 | -0.009984031906 -0.9991015953 -50.01
    normal 60 1 within 0 inf | 59 | -1.4189385332047 | -1 0 1
    normal 3 2 within -inf 1 | 0.5 | -0.55231406875535 | 0.1375676381 -0.4813176381 0.625
    normal 0.5 2 within 0 1 | 0.9 | -0.0096266497274132 | 0.1 0.009669879473 -0.1
    normal -45 1 within 0 0.02 | 0.01 | 3.8785002379896 | 0.001480433783 0.1332344329 -45.01
    normal 9 0.5 within 0 1 | 0.9 | 0.24960472111496 | -0.2759580207 8.895328331 32.4
    lognormal 0 1 within 0.5 inf | 2 | -1.5724546623841 | 0.2780769247 -0.2318422085 -0.8465735903
    lognormal 1 0.5 within -inf 2 | 1 | -0.91536458593596 | -1.54943623 4.496075196 3
    lognormal 1 0.5 within 1 2 | 1.5 | 0.060350023857736 | -0.1390771899 0.05981122133 0.9187597117
    exponential 3 within 400 inf | 401 | -1.9013877113319 | -0.6666666667 -3
    exponential 1e-9 within -inf 2 | 1 | -0.69314718055995 | -3.333333333e-10 -1e-09
    uniform -1 3 within 0 5 | 2 | -1.0986122886681 | 0 -0.3333333333 0
    poisson 2 within 1 inf | 3 | -1.5669044696794 | 0.3434823573
    poisson 1e-12 within 1 inf | 1 | -5.0000000000004e-13 | -0.5
    negative_binomial 0.5 2 within 1 inf | 4 | -4.2529495923987 | 4.177777778 -0.3809543092
    cauchy 1 2 | -3 | -3.4473149788434 | -0.4 0.3 0.4
    cauchy 0 1e-3 | 1e100 | -468.56950376364 | 0 1000 -2e-100
    cauchy 0.5 2 within 0 inf | 4 | -2.69145809649 | 0.1716026281 0.3186378045 -0.4307692308
    cauchy 0 1 within 1e6 2e6 | 1.5e6 | -13.933293593621 | -1.666666667e-07 2.777777778e-13 -1.333333333e-06
    loguniform 0.01 100 | 3 | -3.318939095036 | 10.85736205 -0.001085736205 -0.3333333333
    loguniform 1e-200 1e200 | 1e-7 | 9.2925986586024 | 1.085736205e+197 -1.085736205e-203 -10000000
    loguniform 0.01 100 within 1 1000 | 3 | -2.625791914476 | 0 -0.00217147241 -0.3333333333
    double_exponential 1 2 | -3 | -3.3862943611199 | -0.5 0.5 0.5
    double_exponential 1 2 within 2000 2001 | 2000.5 | -0.010395050992757 | -7.900312364e-47 0.01037352063 -0.5
    weibull 1.5 2 | 0.7 | -1.0196559271096 | -0.1657763572 -0.5947029057 0.2705797306
    weibull 0.01 1e-100 | 1e50 | -147.90332379788 | -10476.73234 3.06227766e+99 -1.306227766e-50
    weibull 2 3 within 100 inf | 100.1 | 0.87875895621169 | -4.901467809 0.8155555556 -22.23445443
    beta_binomial 12 2 3 | 5 | -2.1313133723867 | -0.04411764706 0.1526043401 0.03157259407
    beta_binomial 12 0.001 0.002 | 12 | -1.1046458215926 | -0.9978338749 666.6697732 -336.3485473
    beta_binomial 12.3 2 3 | 5 | -2.1446370335851 | -0.04470938897 0.1355095737 0.04353893053
    beta_binomial 12.3 2 3 | 13 | -6.3397712413762 | 3.333333333 0.8953431373 -1.356219189
    beta_binomial 0 2 3 | 0 | 0 | -0.4 0 0
    beta_binomial 30 1e15 3e15 | 9 | -2.0417028012946 | 0.05681818182 1.5e-15 -5e-16
    beta_binomial 1e9 2 3 | 400000000 | -20.176301169065 | -6.666666656e-10 0.1670426007 0.07250770923
    beta_binomial 12.5 2 3 within 2 7 | 5 | -1.7306619100119 | 0.006394445831 0.1312806413 -0.04235694712
    gamma 2 1 within 1 inf | 3 | -1.5945348918918 | 0.3004386075 -0.5 -0.6666666667
    beta 2 6 within 0.1 0.5 | 0.3 | 0.98882601433122 | 0.229654618 -0.04596386474 -3.80952381
    student_t 4 0 2 within 0 inf | 1 | -1.1323908075528 | 0.02163854775 -0.08088235294 -0.3529411765 -0.2941176471
    poisson 3 within 2 9 | 4 | -1.560147623223 | 0.149949975
    negative_binomial 5 2 within -inf 6 | 3 | -1.7937438935129 | 0.006950624804 0.1145610663";

/// From mpmath's quadrature and incomplete beta function: the law, `x`, and the share of the law below `x`.
const SHARES: &str = "\
    student_t 4 0 1 | -3 | 0.019970984035859
    student_t 0.3 0 1 | 50 | 0.89191817746044
    student_t 1 0 1 | 0.001 | 0.50031830978008
    student_t 10000 0 1 | -1.7 | 0.044581011363853
    student_t 1000000000 0 1 | 2 | 0.97724986791684
    student_t 1e18 0 1 | -4 | 3.167124183312e-05
    beta 2 6 | 0.3 | 0.6705828
    beta 0.001 0.002 | 1e-100 | 0.52955389483231
    beta 0.001 50 | 0.0001 | 0.99527436487029
    beta 0.5 0.5 | 0.99 | 0.93623143914148
    beta 2 1e15 | 3e-15 | 0.80085172652855
    beta 100000 300000 | 0.2501 | 0.55829776946802
    beta 500000000 500000000 | 0.500001 | 0.5252145144189
    beta 3e14 1e14 | 0.75000003 | 0.91707167281333";

const DRAWS: usize = 40_000;
/// Kolmogorov's statistic exceeds this once in 10,000 times.
const CRITICAL_DISTANCE: f64 = 2.23;

fn numbers(text: &str) -> Vec<f64> {
    let words = text.split_whitespace();
    words.map(|word| word.parse().expect(text)).collect()
}

fn variables(count: usize) -> Vec<Variable> {
    (0..count).map(Variable::Unknown).collect()
}

/// A formula in some variables, compiled with its slope by each.
struct WithSlopes(Kernel<4>);

impl WithSlopes {
    fn new(graph: &mut Graph, root: Node, variables: &[Variable]) -> Self {
        let outputs = [vec![root], graph.jacobian(&[root], variables)].concat();
        let signature = Signature {
            passed: variables,
            ..Signature::default()
        };
        let mut kernel = Kernel::new(graph, &signature, &outputs);
        kernel.fix(&[]);
        Self(kernel)
    }

    /// The value, then the slopes. The other lanes differ, so that calls take their vector paths.
    fn at(&mut self, point: &[f64]) -> Vec<f64> {
        let passed: Vec<_> = point.iter().map(|&x| [x, 0.25, 9.0, 20.0]).collect();
        let mut out = vec![[0.0; 4]; self.0.outputs()];
        self.0.call(&passed, &[], &mut out);
        out.iter().map(|lanes| lanes[0]).collect()
    }
}

/// A law whose arguments are variables, as they are when a state or an unknown gives them.
struct Example {
    law: Law,
    arguments: Vec<f64>,
    density: WithSlopes,
    variance: WithSlopes,
}

impl Example {
    /// From a family's name and its arguments, with spaces between, and perhaps `within` and the ends of a truncation.
    fn new(text: &str) -> Self {
        let (text, ends) = text.split_once("within").unwrap_or((text, "-inf inf"));
        let ends = numbers(ends);
        let (name, arguments) = text.trim().split_once(' ').unwrap();
        let arguments = numbers(arguments);
        let variables = variables(arguments.len() + 1);
        let mut graph = Graph::default();
        let mut nodes: Vec<_> = variables.iter().map(|&it| graph.variable(it)).collect();
        let x = nodes.pop().unwrap();
        let law = Law {
            family: Family::named(name).unwrap(),
            arguments: nodes,
            min: ends[0],
            max: ends[1],
        };
        let density = law.log_density(&mut graph, x);
        let variance = law.variance(&mut graph);
        Self {
            density: WithSlopes::new(&mut graph, density, &variables),
            variance: WithSlopes::new(&mut graph, variance, &variables),
            law,
            arguments,
        }
    }

    fn point(&self, x: f64) -> Vec<f64> {
        [&self.arguments[..], &[x]].concat()
    }

    fn log_density(&mut self, x: f64) -> f64 {
        let point = self.point(x);
        self.density.at(&point)[0]
    }

    fn quantile(&self, share: f64) -> f64 {
        self.law.quantile(&self.arguments, share)
    }

    fn sample(&self) -> Vec<f64> {
        let mut rng = Seed(1).rng();
        let sample = sorted((0..DRAWS).map(|_| self.law.sample(&self.arguments, &mut rng)));
        assert_eq!(sample.len(), DRAWS, "no draw is NaN");
        sample
    }
}

/// Kolmogorov's statistic, over some points and the shares that should lie at or below them.
fn distance(sample: &[f64], shares: &[(f64, f64)]) -> f64 {
    let errors = shares.iter().map(|&(point, share)| {
        sample.partition_point(|&draw| draw <= point) as f64 / DRAWS as f64 - share
    });
    largest_error(errors) * (DRAWS as f64).sqrt()
}

#[test]
fn densities_and_their_slopes_keep_their_digits() {
    assert!(Family::all().all(|family| DENSITIES.contains(&format!("{} ", family.name))));
    let mut faults = Vec::new();
    for line in DENSITIES.lines() {
        let [law, x, value, slopes] = line.split('|').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let mut example = Example::new(law);
        let point = example.point(numbers(x)[0]);
        let found = example.density.at(&point);
        // Slopes are compared on the log scale, on which samplers move.
        let scales = point.iter().map(|&at| if at == 0.0 { 1.0 } else { at });
        let mut steepest = 0.0;
        let mut is_right = true;
        for ((slope, found), scale) in numbers(slopes).into_iter().zip(&found[1..]).zip(scales) {
            let size = (slope * scale).abs();
            is_right &= ((found - slope) * scale).abs() <= 1e-7 * (1.0 + size);
            steepest += size;
        }
        // No formula can do better than the rounding of its arguments allows.
        let value = numbers(value)[0];
        let allowed = 1e-12 * (1.0 + value.abs()) + 4.0 * f64::EPSILON * steepest;
        if !(is_right && (found[0] - value).abs() <= allowed) {
            faults.push(format!("{line}\n    got {found:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_ends_of_a_range_have_their_limits() {
    let impossible = f64::NEG_INFINITY;
    for (law, x, expected) in [
        ("poisson 0", 1.0, impossible),
        ("negative_binomial 0 2", 1.0, impossible),
        ("negative_binomial 3 inf", 0.0, -3.0),
        ("student_t inf 0 1", 0.0, -0.918_938_533_204_672_7),
        ("binomial 0 0.5", 1.0, impossible),
        ("binomial 7 0.5", 8.0, impossible),
        ("binomial 7.5 0.5", 9.0, impossible),
        ("binomial 7.5 0", 1.0, impossible),
        ("binomial 7.5 1", 6.0, impossible),
        ("poisson 0 within 1 inf", 1.0, impossible),
        ("uniform 0 1 within 2 3", 2.0, impossible),
        ("bernoulli 0", 1.0, impossible),
        ("lognormal 0 1", 0.0, impossible),
        ("gamma 0.5 2", 0.0, impossible),
        ("gamma 1 2", 0.0, 2.0_f64.ln()),
        ("beta 1 3", 0.0, 3.0_f64.ln()),
        ("beta 1 3", 1.0, impossible),
        ("beta 0.5 0.5", 1.0, impossible),
    ] {
        let found = Example::new(law).log_density(x);
        assert!(
            found == expected || (found - expected).abs() < 1e-14,
            "{law} at {x}: {found}"
        );
    }
}

#[test]
fn counts_sum_to_one_and_are_drawn_as_their_density_says() {
    // Each with a law that is nearly the same, whose draws must be told apart.
    for (law, wrong) in [
        ("binomial 12.3 0.9", "binomial 12 0.9"),
        ("binomial 0.4 0.9", "binomial 0 0.9"),
        ("binomial 2.5 0.9", "binomial 3 0.75"),
        ("binomial 7.25 1", "binomial 7 1"),
        ("binomial 7.5 0", "binomial 7.5 0.01"),
        ("binomial 0 0.5", "binomial 0.1 0.5"),
        ("binomial 300.7 0.3", "binomial 305 0.3"),
        ("binomial 3e16 1.6e-16", "binomial 3e16 1.1e-16"),
        ("binomial 1e20 1e-18", "binomial 1e15 1e-18"),
        ("binomial 1e10 1e-7", "binomial 1e10 1.01e-7"),
        ("binomial 300 0.999999999", "binomial 300 0.9999"),
        ("poisson 0", "poisson 0.05"),
        ("poisson 1e-300", "poisson 0.05"),
        ("poisson 12.5", "poisson 13"),
        ("poisson 900", "poisson 905"),
        ("negative_binomial 0 2", "negative_binomial 0.05 2"),
        ("negative_binomial 2 0.05", "negative_binomial 2 0.08"),
        ("negative_binomial 40 3", "negative_binomial 40 4"),
        ("negative_binomial 200 1e17", "negative_binomial 200 500"),
        ("negative_binomial 200 inf", "negative_binomial 200 500"),
        ("bernoulli 1", "bernoulli 0.95"),
        ("beta_binomial 12.3 2 3", "beta_binomial 12.3 4 6"),
        ("beta_binomial 2.5 0.3 0.2", "beta_binomial 2 0.3 0.2"),
        ("beta_binomial 300 3e12 7e12", "beta_binomial 300 300 700"),
    ] {
        let mut example = Example::new(law);
        let counts = (0..1500).map(f64::from);
        let masses: Vec<_> = counts.map(|x| (x, example.log_density(x).exp())).collect();
        let mut total = 0.0;
        let mut shares = Vec::new();
        for &(x, mass) in &masses {
            if mass > 0.01 {
                let ends = [total + 1e-8, total + mass - 1e-8];
                assert_eq!(ends.map(|share| example.quantile(share)), [x; 2], "{law}");
            }
            total += mass;
            shares.push((x, total));
        }
        assert!((total - 1.0).abs() < 1e-12, "{law} sums to {total}");
        let mean: f64 = masses.iter().map(|(x, mass)| x * mass).sum();
        let squares = masses.iter().map(|(x, mass)| (x - mean).powi(2) * mass);
        let point = example.point(0.0);
        let variance = example.variance.at(&point)[0];
        assert!(
            (squares.sum::<f64>() - variance).abs() < 1e-9 * (1.0 + variance),
            "{law}"
        );
        assert!(
            distance(&example.sample(), &shares) < CRITICAL_DISTANCE,
            "{law}"
        );
        assert!(
            distance(&Example::new(wrong).sample(), &shares) > CRITICAL_DISTANCE,
            "{wrong}"
        );
    }
}

#[test]
fn wide_laws_are_drawn_as_their_density_says() {
    const CELLS: u32 = 400;
    for (law, wrong) in [
        ("gamma 0.01 3", "gamma 0.012 3"),
        ("gamma 1e15 1e10", "gamma 1e15 1.000000005e10"),
        ("beta 0.01 0.3", "beta 0.012 0.3"),
        ("beta 2 1e16", "beta 2.2 1e16"),
        ("beta 3e14 1e14", "beta 3e13 1e13"),
        ("student_t 0.2 0 1", "student_t 0.25 0 1"),
        ("student_t 1e18 1 2", "student_t 3 1 2"),
        ("normal -1 2 within 0 inf", "normal 0 2 within 0 inf"),
        ("lognormal 4 1 within 1 2", "lognormal 3 1 within 1 2"),
        ("cauchy 1 2", "cauchy 1 2.4"),
        ("cauchy 0 2 within 1 90", "cauchy 0 2 within 1 30"),
        ("loguniform 1e-9 1e3", "loguniform 1e-8 1e3"),
        ("double_exponential 1 2", "double_exponential 1 2.4"),
        ("weibull 0.3 2", "weibull 0.35 2"),
        ("weibull 2 3 within 3 inf", "weibull 2.3 3 within 3 inf"),
        ("gamma 2 1 within 1 inf", "gamma 2.2 1 within 1 inf"),
        (
            "student_t 4 0 1 within 0 inf",
            "student_t 2 0 1 within 0 inf",
        ),
        ("poisson 1e14", "poisson 1.00000002e14"),
        ("poisson 1e20", "poisson 1.00000000002e20"),
        ("binomial 1e14 0.3", "binomial 1.00000003e14 0.3"),
        ("binomial 1e18 0.3", "binomial 1e15 0.3"),
        ("negative_binomial 1e12 2", "negative_binomial 1e12 3"),
    ] {
        let mut example = Example::new(law);
        // The density's integral, by the midpoint rule on the log scale, from one upper quantile to the next.
        let mut shares = vec![(example.quantile(0.55), 0.55)];
        for share in [0.65, 0.75, 0.85] {
            let (from, below) = shares[shares.len() - 1];
            let to = example.quantile(share);
            let width = ((to - from) / from).ln_1p() / f64::from(CELLS);
            let mut mass = 0.0;
            for cell in 0..CELLS {
                let x = from + from * ((f64::from(cell) + 0.5) * width).exp_m1();
                let x = if example.law.family.whole {
                    x.round()
                } else {
                    x
                };
                mass += example.log_density(x).exp() * x * width;
            }
            assert!((below + mass - share).abs() < 1e-4, "{law}: {mass}");
            shares.push((to, below + mass));
        }
        shares.push((example.quantile(0.1), 0.1));
        assert!(
            distance(&example.sample(), &shares) < CRITICAL_DISTANCE,
            "{law}"
        );
        assert!(
            distance(&Example::new(wrong).sample(), &shares) > CRITICAL_DISTANCE,
            "{wrong}"
        );
    }
}

#[test]
fn a_draw_is_never_rounded_onto_an_end_that_cannot_occur() {
    for law in ["gamma 0.001 0.001", "beta 0.001 0.002"] {
        let mut example = Example::new(law);
        let sample = example.sample();
        for end in [sample[0], sample[DRAWS - 1]] {
            assert!(example.log_density(end).is_finite(), "{law} drew {end}");
        }
    }
    let sample = Example::new("beta 0.001 0.002").sample();
    assert!(distance(&sample, &[(1e-100, 0.529_553_894_8)]) < CRITICAL_DISTANCE);
}

#[test]
fn quantiles_hold_for_shapes_of_any_size() {
    for line in SHARES.lines() {
        let [law, x, share] = line.split('|').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let example = Example::new(law);
        let [x, share] = [x, share].map(|text| numbers(text)[0]);
        let [low, high] = [1.0 - 1e-7, 1.0 + 1e-7].map(|factor| example.quantile(share * factor));
        assert!(low <= x && x <= high, "{line}: {low} to {high}");
    }
    assert_eq!(Example::new("student_t 4 0 1").quantile(0.5), 0.0);
}

#[test]
fn a_formula_with_a_finite_value_has_finite_slopes() {
    let tiny = 1e-310_f64;
    let small_power = tiny.powf(0.75);
    // The formula, `x` and `p`, then the value and its slope by each.
    for (formula, point, expected) in [
        ("x^p", [0.0, 0.6], [0.0, 0.0, 0.0]),
        ("x^p", [0.0, 1.0], [0.0, 1.0, 0.0]),
        ("x^p", [0.0, 2.5], [0.0, 0.0, 0.0]),
        ("x^p", [0.0, 0.0], [1.0, 0.0, 0.0]),
        ("x^p", [4.0, 1.5], [8.0, 3.0, 8.0 * 4.0_f64.ln()]),
        ("x^p", [tiny, 2.5], [0.0, 0.0, 0.0]),
        (
            "x^p",
            [tiny, 0.75],
            [
                small_power,
                0.75 * small_power / tiny,
                small_power * tiny.ln(),
            ],
        ),
        ("(p*x)^0.7", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("p*sqrt(x)", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("p*sqrt(x)", [4.0, 2.0], [4.0, 0.5, 2.0]),
        ("sqrt(p*x)", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("p*abs(x)", [0.0, 2.0], [0.0, 2.0, 0.0]),
        ("p*max(0, x)", [0.0, 2.0], [0.0, 2.0, 0.0]),
        ("min(x, p)", [0.0, 2.0], [0.0, 1.0, 0.0]),
        ("min(p/x, 3)", [0.0, 2.0], [3.0, 0.0, 0.0]),
        ("max(x, 0)^p", [-1.0, 0.6], [0.0, 0.0, 0.0]),
        ("1/(1 + (3/x)^p)", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("(1 + 3/x)^(-p)", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("1/(1 + exp(-p*x))", [-20.0, 100.0], [0.0, 0.0, 0.0]),
        ("exp(-p/x)", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("2^(-p/x)", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("exp(p*log(x))", [0.0, 2.0], [0.0, 0.0, 0.0]),
        ("tanh(p/x)", [0.0, 2.0], [1.0, 0.0, 0.0]),
        (
            "lgamma(x) + lgamma(p)",
            [1.0, -0.5],
            [
                1.265_512_123_484_645,
                -0.577_215_664_901_533,
                0.036_489_973_978_576_5,
            ],
        ),
    ] {
        let mut graph = Graph::default();
        let variables = variables(2);
        let names = [
            ("x", graph.variable(variables[0])),
            ("p", graph.variable(variables[1])),
        ];
        let root = expand(&mut graph, formula, &names);
        let found = WithSlopes::new(&mut graph, root, &variables).at(&point);
        let is_close =
            |(found, expected): (&f64, f64)| (found - expected).abs() <= 1e-12 * expected.abs();
        assert!(
            found.iter().zip(expected).all(is_close),
            "{formula} at {point:?}: {found:?}"
        );
    }
}

/// The posterior means and sds of two unknowns, by the midpoint rule over a box.
fn quadrature(ranges: [[f64; 2]; 2], log_density: impl Fn([f64; 2]) -> f64) -> [[f64; 2]; 2] {
    const CELLS: u32 = 200;
    let place = |[low, high]: [f64; 2], cell: u32| {
        low + (high - low) * (f64::from(cell) + 0.5) / f64::from(CELLS)
    };
    let points = (0..CELLS * CELLS).map(|cell| {
        [
            place(ranges[0], cell / CELLS),
            place(ranges[1], cell % CELLS),
        ]
    });
    let weighted: Vec<_> = points
        .map(|point| (point, log_density(point).exp()))
        .collect();
    let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
    [0, 1].map(|unknown| {
        let moment = |power| {
            let terms = weighted
                .iter()
                .map(|(point, weight)| point[unknown].powi(power) * weight);
            terms.sum::<f64>() / total
        };
        [moment(1), (moment(2) - moment(1).powi(2)).sqrt()]
    })
}

#[track_caller]
fn assert_posterior(report: &Report, expected: [[f64; 2]; 2]) {
    for (row, [mean, sd]) in expected.into_iter().enumerate() {
        let found = column(report, "parameters", "mean")[row];
        assert!(
            (found - mean).abs() < 0.15 * sd,
            "{found} for {mean} ± {sd}"
        );
        assert_close(column(report, "parameters", "sd")[row], sd, 0.1);
    }
    for check in &report.checks {
        assert!(check.passed, "{}", check.message());
    }
}

fn log_lognormal(x: f64, mu: f64, sigma: f64) -> f64 {
    -x.ln() - 0.5 * ((x.ln() - mu) / sigma).powi(2)
}

#[test]
fn a_binomial_of_a_state_covers_the_truth() {
    let report = run_case("binomial-of-a-state", &[]);
    let rows = column(&report, "data", "time")
        .iter()
        .zip(column(&report, "data", "y"));
    let mass = |trials: f64, p: f64, hits: f64| {
        let factors = (0..hits as u32).map(f64::from);
        let ways: f64 = factors.map(|hit| (trials - hit) / (hit + 1.0)).product();
        ways * p.powf(hits) * (1.0 - p).powf(trials - hits)
    };
    let exact = quadrature([[0.14, 0.26], [0.5, 1.0]], |[k, p]| {
        let terms = rows.clone().map(|(time, &hits)| {
            let n = 30.0 * (-k * time).exp();
            let [fewer, more] = [n.floor(), n.ceil()].map(|trials| mass(trials, p, hits));
            ((1.0 - n.fract()) * fewer + n.fract() * more).ln()
        });
        log_lognormal(k, -1.6, 0.3) + terms.sum::<f64>()
    });
    assert_posterior(&report, exact);
    for (row, truth) in [0.2, 0.9].into_iter().enumerate() {
        let [low, high] = ["q2.5", "q97.5"].map(|name| column(&report, "parameters", name)[row]);
        assert!(low < truth && truth < high, "{low} to {high}");
    }
}

#[test]
fn a_dispersion_without_bound_leaves_the_poisson_posterior() {
    let report = run_case("nearly-poisson", &[]);
    let rate = column(&report, "parameters", "mean")[1];
    assert!((rate - 0.1).abs() < 0.005, "{rate}");

    let report = run_case("nearly-poisson", &[("1/a", "1e15/a")]);
    let rows = column(&report, "data", "time")
        .iter()
        .zip(column(&report, "data", "y"));
    let exact = quadrature([[160.0, 240.0], [0.08, 0.12]], |[start, k]| {
        let terms = rows.clone().map(|(time, count)| {
            let mean = start * (-k * time).exp();
            count * (mean / count).ln() + count - mean
        });
        log_lognormal(start, 5.0, 1.0) + log_lognormal(k, -2.0, 1.0) + terms.sum::<f64>()
    });
    assert_posterior(&report, exact);
}

#[test]
fn a_file_with_two_clocks_asks_which_is_the_time() {
    let question = attempt_case("two-clocks", &[]).map(|_| ()).unwrap_err();
    assert_eq!(question.choices[0].key, "data.time");
    assert_eq!(question.choices[0].label, "age");
    let report = run_case("two-clocks", &[("[data]", "[data]\ntime = 'age'")]);
    assert!((column(&report, "parameters", "mean")[0] - 1.14).abs() < 0.015);
}
