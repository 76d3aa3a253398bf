//! The jump propagator, against the master equation and closed forms.

use isocline::kernel::LANES;
use isocline::math::{Seed, mean, sd};
use isocline::model::{Kinetics, Model};
use isocline::solve::{Cause, Jumps, Propagator, Resumable, Schedule, Settings, Side, Signal};
use std::collections::BTreeMap;

/// So small that no leap is ever worth taking.
const NO_LEAPS: f64 = 1e-13;
/// In standard errors. The seeds are fixed, so this only leaves room for a change of stream.
const CHANCE: f64 = 4.0;

struct Runs {
    model: Model,
    schedule: Schedule,
    jumps: Jumps<LANES>,
    values: Vec<[f64; LANES]>,
}

impl Runs {
    fn new(text: &str, until: f64) -> Self {
        Self::within(text, until, Settings::default().tolerance_of_jumps())
    }

    fn within(text: &str, until: f64, tolerance: f64) -> Self {
        let mut model = Model::parse(text).unwrap();
        model.set_kinetics(Kinetics::Jumps).unwrap();
        Self {
            schedule: Schedule::new(&model, 0.0, vec![until], Vec::new()),
            jumps: Jumps::new(&model, tolerance),
            values: Vec::new(),
            model,
        }
    }

    fn run_block(&mut self, block: usize) {
        let Self {
            jumps, schedule, ..
        } = self;
        jumps.begin(&self.values, schedule, Seed(1).item(block));
        jumps.advance(schedule.end(), Side::After, schedule);
    }

    /// Each run's last values of these states.
    fn sample(&mut self, names: &[&str], runs: usize) -> Vec<Vec<f64>> {
        let all = self.model.state_names();
        let index = |name: &&str| all.iter().position(|it| it == name).unwrap();
        let states: Vec<_> = names.iter().map(index).collect();
        let mut sample = Vec::new();
        for block in 0..runs / LANES {
            self.run_block(block);
            for lane in 0..LANES {
                assert_eq!(self.jumps.failure(lane), None);
                sample.push(
                    states
                        .iter()
                        .map(|&it| self.jumps.states()[it][lane])
                        .collect(),
                );
            }
        }
        sample
    }

    fn sample_of(&mut self, name: &str, runs: usize) -> Vec<f64> {
        self.sample(&[name], runs).concat()
    }
}

type Counts = [i32; 2];
/// The rate and the change of each reaction, at a time.
type Rules<'a> = &'a dyn Fn(f64, [f64; 2]) -> Vec<(f64, Counts)>;

/// The chance of each pair of counts below `limit`, by the classical Runge-Kutta method.
fn master_equation(
    rules: Rules,
    start: Counts,
    limit: Counts,
    until: f64,
) -> BTreeMap<Counts, f64> {
    const STEPS: usize = 600;
    let all: Vec<Counts> = (0..limit[0])
        .flat_map(|x| (0..limit[1]).map(move |y| [x, y]))
        .collect();
    let slope = |time: f64, chances: &[f64]| {
        let mut slopes = vec![0.0; all.len()];
        for (from, counts) in all.iter().enumerate() {
            for (rate, change) in rules(time, counts.map(f64::from)) {
                if let Ok(to) = all.binary_search(&[0, 1].map(|it| counts[it] + change[it])) {
                    slopes[from] -= rate * chances[from];
                    slopes[to] += rate * chances[from];
                }
            }
        }
        slopes
    };
    let moved = |from: &[f64], length: f64, slopes: &[f64]| -> Vec<f64> {
        from.iter()
            .zip(slopes)
            .map(|(p, s)| p + length * s)
            .collect()
    };
    let mut chances: Vec<_> = all.iter().map(|&it| f64::from(it == start)).collect();
    let step = until / STEPS as f64;
    for index in 0..STEPS {
        let time = index as f64 * step;
        let first = slope(time + 1e-9, &chances);
        let second = slope(time + step / 2.0, &moved(&chances, step / 2.0, &first));
        let third = slope(time + step / 2.0, &moved(&chances, step / 2.0, &second));
        let fourth = slope(time + step - 1e-9, &moved(&chances, step, &third));
        for (weight, slopes) in [(1.0, first), (2.0, second), (2.0, third), (1.0, fourth)] {
            chances = moved(&chances, weight * step / 6.0, &slopes);
        }
    }
    all.into_iter().zip(chances).collect()
}

/// Pearson's statistic in its own standard deviations, with the rare outcomes pooled.
fn misfit(sample: &[Vec<f64>], chances: &BTreeMap<Counts, f64>) -> f64 {
    let mut seen = BTreeMap::<Counts, f64>::new();
    for run in sample {
        assert!(
            run.iter()
                .all(|count| count.fract() == 0.0 && *count >= 0.0)
        );
        *seen.entry([run[0] as i32, run[1] as i32]).or_default() += 1.0;
    }
    let runs = sample.len() as f64;
    let common = chances.iter().filter(|(_, chance)| runs * **chance >= 10.0);
    let mut cells: Vec<_> = common
        .map(|(counts, chance)| [seen.get(counts).copied().unwrap_or(0.0), runs * chance])
        .collect();
    let rest = [0, 1].map(|side| runs - cells.iter().map(|cell| cell[side]).sum::<f64>());
    cells.push(rest);
    let terms = cells
        .iter()
        .map(|[seen, due]| (seen - due).powi(2) / due.max(1.0));
    let freedom = cells.len() as f64 - 1.0;
    (terms.sum::<f64>() - freedom) / (2.0 * freedom).sqrt()
}

/// The model, in which `k` is 1, must fit the master equation. With `k` a twentieth larger it must not.
#[track_caller]
fn check_law(text: &str, rules: Rules, start: Counts, limit: Counts, runs: usize) {
    const UNTIL: f64 = 3.0;
    let chances = master_equation(rules, start, limit, UNTIL);
    let [right, wrong] = [1.0, 1.05].map(|k| {
        let text = format!("{text}; k = {k}; X(0) = {}; Y(0) = {}", start[0], start[1]);
        misfit(&Runs::new(&text, UNTIL).sample(&["X", "Y"], runs), &chances)
    });
    assert!(right < CHANCE && wrong > CHANCE, "{right} and {wrong}");
}

#[test]
fn an_epidemic_follows_the_master_equation() {
    let rules = |_, [x, y]: [f64; 2]| vec![(2.0 * x * y / 15.0, [-1, 1]), (0.7 * y, [0, -1])];
    let text = "X + Y -> 2 Y @ 2*k*X*Y/15; Y -> @ 0.7*Y";
    check_law(text, &rules, [14, 1], [15, 16], 200_000);
}

#[test]
fn a_reaction_that_would_take_a_count_below_zero_does_not_happen() {
    let rules = |_, [x, y]: [f64; 2]| {
        let share = if x + y > 0.0 { y / (x + y) } else { 0.0 };
        vec![
            (3.0, [1, 0]),
            (0.3 * x * x, [-2, 1]),
            (1.0, [-1, 0]),
            (2.0 * share, [0, -1]),
        ]
    };
    let text = "-> X @ 3*k; 2 X -> Y @ 0.3*X^2; X -> @ 1; Y -> @ 2*Y/(X + Y)";
    check_law(text, &rules, [0, 0], [16, 16], 200_000);
}

#[test]
fn rates_that_change_with_time_follow_the_master_equation() {
    let rules = |t: f64, [x, y]: [f64; 2]| {
        let births = 4.0 * (1.0 + (3.0 * t).sin());
        let pulse = 20.0 * (-((t - 2.5) / 0.03).powi(2)).exp();
        let decay = if t < 1.0 { 0.0 } else { y };
        vec![
            (births, [1, 0]),
            ((t + pulse) * x, [-1, 1]),
            (decay, [0, -1]),
        ]
    };
    let text = "-> X @ 4*k*(1 + sin(3*t)); X -> Y @ (t + 20*exp(-((t - 2.5)/0.03)^2))*X
        Y -> @ if(t < 1, 0, Y)";
    check_law(text, &rules, [0, 0], [20, 24], 20_000);
}

/// How far a sample's mean and sd are from these, in standard errors.
fn errors(sample: &[f64], right_mean: f64, variance: f64) -> [f64; 2] {
    let size = (sample.len() as f64).sqrt();
    let squares: Vec<_> = sample.iter().map(|x| (x - right_mean).powi(2)).collect();
    [
        (mean(sample) - right_mean) / sd(sample) * size,
        (mean(&squares) - variance) / sd(&squares) * size,
    ]
}

#[track_caller]
fn check_moments(sample: &[f64], right_mean: f64, variance: f64) {
    let errors = errors(sample, right_mean, variance);
    assert!(errors.iter().all(|it| it.abs() < CHANCE), "{errors:?}");
}

#[test]
fn leaps_have_the_exact_moments_of_growth_decay_and_balance() {
    let e = std::f64::consts::E;
    let cases = [
        ("X -> 2 X @ X; X(0) = 1e5", 1e5 * e, 1e5 * e * (e - 1.0)),
        ("X -> @ X; X(0) = 1e8", 1e8 / e, 1e8 / e * (1.0 - 1.0 / e)),
        ("-> X @ 5e6; X -> @ 10*X; X(0) = 5e5", 5e5, 5e5),
        ("-> X @ 1e7*t; X(0) = 0", 5e6, 5e6),
    ];
    for (text, right_mean, variance) in cases {
        let mut runs = Runs::new(text, 1.0);
        check_moments(&runs.sample_of("X", 1600), right_mean, variance);
        // Each has about as many events as its mean, or more.
        let work = runs.jumps.evaluations() as f64;
        assert!(work < right_mean / 4.0, "{text} must leap");
    }
    let coarse = Runs::within("X -> 2 X @ X; X(0) = 1e5", 1.0, 9.0).sample_of("X", 1600);
    assert!(errors(&coarse, cases[0].1, cases[0].2)[0].abs() > CHANCE);
}

/// Kolmogorov's statistic for two samples of one size, scaled so that 1.95 is its 99.9% point.
fn distance(first: &[f64], second: &[f64]) -> f64 {
    let below = |sample: &[f64], x: f64| sample.iter().filter(|&&it| it <= x).count() as f64;
    let gaps = first
        .iter()
        .map(|&x| (below(first, x) - below(second, x)).abs());
    gaps.fold(0.0, f64::max) / (2.0 * first.len() as f64).sqrt()
}

#[test]
fn leaps_match_exact_jumps_through_a_whole_epidemic() {
    let text = "S + I -> 2 I @ 2*S*I/2e5; I -> @ I; S(0) = 2e5; I(0) = 200";
    for until in [7.0, 21.0] {
        let mut runs = [1e-3, NO_LEAPS, 9.0].map(|tolerance| Runs::within(text, until, tolerance));
        let [leaps, exact, coarse] = runs.each_mut().map(|runs| runs.sample_of("I", 640));
        assert!(runs[0].jumps.evaluations() * 2 < runs[1].jumps.evaluations());
        assert!(distance(&leaps, &exact) < 1.95, "{until}");
        assert!(until > 7.0 || distance(&coarse, &exact) > 1.95);
    }
}

#[test]
fn leaps_stop_at_zero_and_at_a_ceiling() {
    let ends = |text: &str| Runs::new(text, 40.0).sample_of("X", 64);
    assert_eq!(ends("X -> @ 1e6; X(0) = 1e7"), [0.0; 64]);
    assert_eq!(ends("2 X -> @ X; X(0) = 1000001"), [1.0; 64]);
    assert_eq!(
        ends("-> X @ 1e6 - X; -> Y @ 1e7; X(0) = 0; Y(0) = 0"),
        [1e6; 64]
    );
}

#[test]
fn a_switch_is_followed_among_large_counts() {
    let text = "-> G @ 1 - G; G -> @ G; -> P @ 1e6*G; -> Q @ 1e7; G(0) = 0; P(0) = 0; Q(0) = 0";
    let sample = Runs::new(text, 2.0).sample(&["G", "P"], 4000);
    assert!(sample.iter().all(|run| run[0] == 0.0 || run[0] == 1.0));
    let made: Vec<_> = sample.iter().map(|run| run[1] / 1e6).collect();
    let time_on = 1.0 - (1.0 - (-4.0_f64).exp()) / 4.0;
    assert!(errors(&made, time_on, 0.0)[0].abs() < CHANCE);
}

#[test]
fn an_equation_is_integrated_along_the_path_of_a_count() {
    // Once it has settled, P has the beta law with both shapes equal to the rate of flipping.
    for rate in [0.5, 200.0] {
        let text =
            format!("-> G @ {rate}*(1 - G); G -> @ {rate}*G; P' = G - P; G(0) = 0; P(0) = 0");
        let sample = Runs::new(&text, 10.0).sample_of("P", 3200);
        check_moments(&sample, 0.5, 0.25 / (2.0 * rate + 1.0));
    }
}

#[test]
fn a_state_may_have_both_jumps_and_an_equation() {
    // Shot noise, by Campbell's theorem.
    let sample = Runs::new("-> 0.5 V @ 6; V' = -V; V(0) = 0", 10.0).sample_of("V", 3200);
    check_moments(&sample, 3.0, 0.75);
}

#[test]
fn a_rate_may_follow_an_equation_or_a_fluctuation() {
    let sample = Runs::new("-> X @ c; c' = -c; c(0) = 1000; X(0) = 0", 2.0).sample_of("X", 3200);
    let made = 1000.0 * (1.0 - (-2.0_f64).exp());
    check_moments(&sample, made, made);
    let spread = 0.04 * (3.0 - 2.0 * (1.0 - (-3.0_f64).exp()) + (1.0 - (-6.0_f64).exp()) / 2.0);
    for process in ["ou", "cir"] {
        let text = format!("-> X @ 100*w; w = {process}(1, 1, 0.2); X(0) = 0");
        let sample = Runs::new(&text, 3.0).sample_of("X", 3200);
        check_moments(&sample, 300.0, 300.0 + 1e4 * spread);
    }
}

#[test]
fn rates_read_inputs() {
    for (interpolated, area) in [(false, 10.0), (true, 30.0)] {
        let mut runs = Runs::new("input u; made: -> @ u", 2.0);
        runs.schedule.inputs = vec![Signal::new(
            &[0.0, 1.0, 2.0],
            &[0.0, 10.0, 40.0],
            interpolated,
        )];
        check_moments(&runs.sample_of("made", 3200), area, area);
    }
}

#[test]
fn a_start_from_an_unknown_is_rounded_at_random_and_keeps_its_total() {
    let text = "S + I -> 2 I @ 0*S*I; I(0) ~ lognormal(0, 1); S(0) = 100 - I(0)";
    let mut runs = Runs::new(text, 1.0);
    runs.values = vec![[2.25; LANES]];
    let sample = runs.sample(&["S", "I"], 3200);
    assert!(sample.iter().all(|run| run[0] + run[1] == 100.0));
    let infected: Vec<_> = sample.iter().map(|run| run[1]).collect();
    check_moments(&infected, 2.25, 0.1875);
}

#[test]
fn a_loaded_block_goes_on_afresh_after_the_events_of_its_time() {
    let mut runs = Runs::new("X -> @ X; X(0) = 0; at t = 1, 2: X = X + 100", 2.0);
    runs.run_block(0);
    let Runs {
        jumps, schedule, ..
    } = &mut runs;
    let mut sample = Vec::new();
    for _ in 0..200 {
        jumps.load(1.0, Side::After, &[[50.0; LANES]], schedule);
        jumps.advance(2.0, Side::Before, schedule);
        let before = jumps.states()[0];
        jumps.advance(2.0, Side::After, schedule);
        assert_eq!(jumps.states()[0], before.map(|count| count + 100.0));
        sample.extend(before);
    }
    let survival = (-1.0_f64).exp();
    check_moments(&sample, 50.0 * survival, 50.0 * survival * (1.0 - survival));
}

#[test]
fn a_run_that_cannot_go_on_says_why() {
    let cases = [
        (
            "-> X @ 5.5 - X; X(0) = 0",
            Cause::NegativeRate,
            "`-> X` is negative",
        ),
        (
            "-> X @ 1 - t; X(0) = 0",
            Cause::NegativeRate,
            "`-> X` is negative",
        ),
        (
            "-> X @ 1/X; X(0) = 0",
            Cause::UndefinedRate,
            "not a finite number",
        ),
        (
            "-> X @ sqrt(2.5 - X); X(0) = 0",
            Cause::UndefinedRate,
            "not a finite number",
        ),
        (
            "X -> 2 X @ X; X(0) = 1",
            Cause::BlewUp,
            "`X` grows without bound",
        ),
        (
            "X -> 2 X @ X^2; X(0) = 1",
            Cause::BlewUp,
            "`X` grows without bound",
        ),
        (
            "-> X @ 1e12*(1 - X); X -> @ 1e12*X; X(0) = 1",
            Cause::TooManyJumps,
            "too often",
        ),
        (
            "X -> @ 0*X; X(0) = 3; at t = 1: X = X/2",
            Cause::FractionalCount,
            "`X` is set to a fraction at t = 1",
        ),
        (
            "X -> @ X; X(0) = 3; at t = 1: X = X - 4",
            Cause::NegativeCount,
            "`X` is set to a negative",
        ),
    ];
    for (text, cause, words) in cases {
        let mut runs = Runs::new(text, 100.0);
        runs.run_block(0);
        for lane in 0..LANES {
            let failure = runs.jumps.failure(lane).expect(text);
            assert_eq!(failure.cause, cause, "{text}");
            assert!(
                failure.explain(&runs.model).to_string().contains(words),
                "{text}"
            );
            assert!(runs.jumps.states()[0][lane].is_nan());
        }
        assert!(runs.jumps.evaluations() < 5_000_000, "{text}");
    }
}

#[test]
fn a_negative_coefficient_fails_its_lane_and_changes_no_other() {
    let model = "-> X @ 9; X -> @ k*X; X(0) = 1; k ~ normal(0, 1)";
    let mut runs = Runs::within(model, 5.0, NO_LEAPS);
    runs.values = vec![[0.5; LANES]];
    runs.run_block(0);
    let sound = runs.jumps.states()[0];
    // The total rate stays positive.
    runs.values[0][0] = -1e-3;
    runs.run_block(0);
    assert_eq!(runs.jumps.failure(0).unwrap().cause, Cause::NegativeRate);
    assert_eq!(runs.jumps.states()[0][1..], sound[1..]);
}

#[test]
fn one_lane_that_fails_leaves_the_others_alone() {
    let mut runs = Runs::new(
        "-> X @ k*(1 - X); X -> @ k*X; X(0) = 0; k ~ normal(0, 1)",
        5.0,
    );
    runs.values = vec![[1.0; LANES]];
    runs.values[0][..2].copy_from_slice(&[-1.0, 1e12]);
    runs.run_block(0);
    assert!((0..LANES).all(|lane| runs.jumps.failure(lane).is_some() == (lane < 2)));
}

#[test]
fn a_long_run_pauses_without_changing_its_path() {
    let mut runs = Runs::new("-> X @ 1e4; X -> @ 1e3*X; X(0) = 0", 20.0);
    runs.run_block(0);
    let Runs {
        jumps, schedule, ..
    } = &mut runs;
    let whole = jumps.states().to_vec();
    jumps.begin(&[], schedule, Seed(1).item(0));
    let pauses = (0..).take_while(|_| !jumps.advance_briefly(20.0, Side::After, schedule));
    assert!(pauses.count() >= 5);
    assert_eq!(jumps.states(), whole);
}
