//! Doses from the file: their order among the rows, every likelihood, and tables laid out as NONMEM's.

use crate::events::{
    as_jumps, assert_exact_gradient, assert_near, first_states, problem, tight, try_problem,
};
use crate::support::{assert_close, attempt, column, error_of, run, study};
use isocline::data::{AtEvents, Mapping};
use isocline::likelihood::particle::{Filter, Setup, Tuning};
use isocline::likelihood::{Exact, Kalman, Likelihood};
use isocline::math::{Seed, mean};
use isocline::simulate::Simulator;
use isocline::solve::{Method, Scheme, Settings, Stepping};
use isocline::work::run_inline;

const TALLY: &str = "x' = 0; x(0) = 0; at each AMT: x = x + AMT; observe DV ~ normal(x, 1)";
/// Each `DV` is the total of the doses above it.
const INTERLEAVED: &str =
    "t,AMT,DV 0,,0 0,1, 0,,1 1,,1 1,2, 1,,3 1,4, 1,8, 1,,15 2,16, 3,0,31 3,32, 4,,63";

fn with_data(model: &str, rows: &str, rest: &str) -> String {
    let rows = rows.replace(' ', "\n");
    study(
        model,
        &format!("[data]\ntext = \"\"\"\n{rows}\n\"\"\"\n{rest}"),
    )
}

/// Checks that each `DV` is the first state in its row.
#[track_caller]
fn assert_seen(model: &str, rows: &str, mapping: &Mapping, solver: Settings) {
    let (problem, series) =
        try_problem(model, rows, mapping, solver).unwrap_or_else(|it| panic!("{it}"));
    let values = series.column("DV").unwrap();
    for runs in [1, 5] {
        let states = first_states(problem.clone(), &vec![&[][..]; runs]);
        let pairs = states.into_iter().zip(values.iter().copied().cycle());
        let (found, expected): (Vec<_>, Vec<_>) = pairs.filter(|it| !it.1.is_nan()).unzip();
        assert_near(&found, &expected, 1e-5);
    }
}

#[test]
fn rows_that_share_a_time_act_in_the_order_of_the_file() {
    let plain = Settings::default;
    let cases = [
        ("x' = 0", plain()),
        (
            "x' = 0; input AMT; when x > 100: x = 0",
            tight(Method::Stiff),
        ),
        ("x' = 1e-9*noise()", plain()),
        ("x' = 1e-12*x(t - 1)", plain()),
        ("x(t + 1) = x", plain()),
        ("x -> @ 1e-12*x", as_jumps()),
    ];
    for (dynamics, solver) in cases {
        let model = TALLY.replace("x' = 0", dynamics);
        assert_seen(&model, INTERLEAVED, &Mapping::default(), solver);
    }
    let report = run(&with_data(TALLY, INTERLEAVED, "[simulate]"));
    assert_eq!(column(&report, "trajectory", "x").last(), Some(&63.0));
    assert!(!report.notes.concat().contains("AMT"), "{:?}", report.notes);
}

#[test]
fn a_row_that_both_doses_and_measures_is_asked_about() {
    let rows = "t,AMT,DV 0,1,A 1,2,B 2,,3";
    let text = with_data(
        TALLY,
        &rows.replace('B', "1").replace(",A ", ",1 "),
        "[simulate]",
    );
    assert!(attempt(&text, &[]).unwrap_err().is_question());
    for (side, first, second) in [
        (AtEvents::Before, ",0 ", "1"),
        (AtEvents::After, ",1 ", "3"),
    ] {
        let mapping = Mapping {
            at_events: Some(side),
            ..Mapping::default()
        };
        let rows = rows.replace(",A ", first).replace('B', second);
        assert_seen(TALLY, &rows, &mapping, Settings::default());
    }
}

#[test]
fn a_dose_outlives_its_row_and_a_replicate_may_have_none() {
    let mapping = Mapping {
        omit: vec![3],
        ..Mapping::default()
    };
    let rows = "t,mouse,AMT,DV 0,a,,0 1,a,5, 1,a,,5 2,a,,5 0,b,,0 1,b,,0 2,b,,0";
    assert_seen(TALLY, rows, &mapping, Settings::default());
    let plain = "t,mouse,AMT,DV 0,a,,0 0,a,5, 0,a,,5 2,a,,5 0,b,,0 0,b,7, 2,b,,7";
    assert_seen(TALLY, plain, &Mapping::default(), Settings::default());
}

#[test]
fn inputs_give_starts_amounts_and_times() {
    let model =
        "x' = 0; x(0) = Dose; input Dose, day; at t = day: x = x + Dose; observe DV ~ normal(x, 1)";
    let rows = "t,replicate,Dose,day,DV 0,1,2,1,2 2,1,,,4 0,2,3,5,3 2,2,3,5,3 6,2,3,5,6";
    assert_seen(model, rows, &Mapping::default(), Settings::default());
    let error = error_of(&with_data(
        model,
        &rows.replace("2,1,,", "2,1,,9"),
        "[simulate]",
    ));
    assert!(error.contains("`day` gives this event's time, but changes within the replicate `1`"));
}

const DOSED: &str = "t,AMT,y 0,,0.2 0,2, 1,,1 1,1, 1,,2.2 1,1, 1,,3 2.5,,1 2.5,3, 4,,1.4";

#[test]
fn the_likelihoods_agree_on_what_each_row_sees() {
    let model = "x' = -k*x + s*noise(); x(0) = 0; k = 0.6; s ~ uniform(0, 1)
        at each AMT: x = 0.9*x + AMT; observe y ~ normal(x, 0.5)";
    let total = |likelihood: &mut dyn Likelihood, point: &[f64]| -> f64 {
        likelihood.terms(point).unwrap().iter().sum()
    };
    let (noisy, series) = problem(model, DOSED, Settings::default());
    let mut kalman = Kalman::new(&noisy, &series).unwrap();
    let (quiet, _) = problem(&model.replace("noise()", "0"), DOSED, Settings::default());
    let exact = total(&mut Exact::new(&quiet, &series).unwrap(), &[0.0]);
    assert_close(total(&mut kalman, &[1e-6]), exact, 1e-5);

    let exact = total(&mut kalman, &[0.5]);
    let setup = Setup::new(&noisy, &series, Stepping::at_most(Scheme::Platen, 0.05));
    for guiding in setup.guidings() {
        let tuning = Tuning::even(128, guiding);
        let mut filter = Filter::new(&setup, &tuning);
        let ratios = run_inline(async |context| {
            let mut ratios = Vec::new();
            for seed in 0..100 {
                let estimate = filter.estimate(&[0.5], Seed(seed), context).await.unwrap();
                ratios.push((estimate.log_likelihood - exact).exp());
            }
            ratios
        });
        assert_close(mean(&ratios), 1.0, 0.05);
    }
}

#[test]
fn gradients_follow_doses_and_their_lags() {
    let model = "g' = -k*g; x' = k*g - x; g(0) = 0; x(0) = 0
        k ~ lognormal(0, 1); lag ~ lognormal(0, 1); f ~ uniform(0, 1)
        at each AMT after lag*AMT: g = g + f*AMT; at each AMT: x = x + (1 - f)*AMT
        observe y ~ normal(x, 0.5)";
    assert_exact_gradient(model, DOSED, tight(Method::Auto), &[0.8, 0.3, 0.6]);
}

#[test]
fn replicates_that_are_solved_side_by_side_keep_their_own_doses_and_lags() {
    let mut rows = String::from("ID,TIME,AMT,DV");
    for id in 1..=5 {
        let second = if id % 2 == 0 {
            " ID,2,.,A ID,2,A,."
        } else {
            " ID,2,A,. ID,2,.,B"
        };
        let own =
            format!(" ID,0,A,. ID,1.A,.,A{second} ID,3,.,B").replace('B', &(2 * id).to_string());
        rows += &own.replace("ID", "A").replace('A', &id.to_string());
    }
    let (tally, series) = problem(TALLY, &rows, Settings::default());
    let terms = Exact::new(&tally, &series).unwrap().terms(&[]).unwrap();
    // Each of the 15 values is met exactly.
    let exact = -7.5 * std::f64::consts::TAU.ln();
    assert_close(terms.iter().sum(), exact, 1e-12);

    let model = "x' = 1 - k*x; x(0) = steady; k ~ lognormal(0, 1); lag[ID] ~ lognormal(0, 1)
        at each AMT after lag: x = k*x + AMT; observe DV ~ normal(x, 1)";
    let point = [0.7, 0.2, 0.45, 0.6, 0.85, 0.3];
    assert_exact_gradient(model, &rows, tight(Method::Auto), &point);
}

#[test]
fn other_doses_are_another_bank() {
    let identity = |rows: &str| {
        let (problem, _) = problem(TALLY, rows, Settings::default());
        Simulator::new(problem).unwrap().identity()
    };
    let plain = identity("t,AMT,DV 0,1, 0,,1 1,,1");
    assert_eq!(plain, identity("t,AMT,DV 0,1, 0,,7 1,,7"));
    assert_ne!(plain, identity("t,AMT,DV 0,2, 0,,1 1,,1"));
    assert_ne!(plain, identity("t,AMT,DV 0,,1 0,1, 1,,1"));
}

#[test]
fn a_nonmem_table_loads_as_it_comes() {
    let tables = [
        "ID,TIME,AMT,DV,EVID,MDV 1,0,5,0,1,1 1,1,0,5,0,0 1,2,0,99,0,1 1,2,0,7,2,0 2,0,.,0,0,0 2,0,3,.,1,1 2,1,.,3,0,0",
        "#ID,TIME,AMT,DV,MDV 1,0,5,0,1 1,1,.,5,0 2,0,3,0,1 2,1,.,3,0",
        "id,time,amt,dv 7,0,5,0 7,1,0,5 9,0,3,0 9,1,0,3",
        "C,ID,TIME,TAD,AMT,DV,EVID .,1,0,0,5,.,4 C,1,1,1,.,99,0 .,1,2,2,5,5,0 .,2,0,0,1,.,1 .,2,2,2,.,1,0",
        "ID,TIME,AMT,DV,EVID,RATE,SS,CMT 1,0,5,0,1,0,0,1 1,1,0,5,0,0,0,2",
        // A dose that is only implied comes after a row at its time.
        "ID,TIME,AMT,DV,EVID,ADDL,II 1,0,5,.,1,2,12 1,12,.,5,0,.,. 1,13,.,10,0,.,. 1,99,.,15,0,.,.",
    ];
    for rows in tables {
        assert_seen(TALLY, rows, &Mapping::default(), Settings::default());
        run(&with_data(TALLY, rows, "[simulate]"));
    }
    let (_, series) = problem(TALLY, tables[0], Settings::default());
    let measured = series
        .column("DV")
        .unwrap()
        .iter()
        .filter(|it| !it.is_nan());
    assert_eq!((series.groups.len(), measured.count()), (2, 3));

    let infused =
        "x' = flow; flow' = 0; x(0) = 0; flow(0) = 0; input RATE; observe DV ~ normal(x, 1)
        at each AMT: flow = flow + RATE, x = x + AMT*(RATE == 0)
        at each AMT after AMT/RATE: flow = flow - RATE";
    let rows = "ID,TIME,AMT,RATE,DV 1,0,6,2,. 1,1,.,.,2 1,4,1,.,. 1,5,.,.,7";
    assert_seen(infused, rows, &Mapping::default(), Settings::default());
}

#[test]
fn a_nonmem_column_that_is_not_honoured_is_refused_by_name() {
    let cases = [
        ("RATE", [2, 0, 0, 0], "`2` under `RATE`"),
        ("SS", [1, 0, 0, 0], "`1` under `SS`"),
        (
            "CMT",
            [1, 2, 2, 2],
            "the doses have `1` and `2` under `CMT`",
        ),
        (
            "CMT",
            [1, 2, 1, 3],
            "the measurements have `2` and `3` under `CMT`",
        ),
        ("EVID", [1, 0, 4, 0], "`4` under `EVID`"),
        ("EVID", [1, 0, 3, 0], "`3` under `EVID`"),
        ("EVID", [1, 0, 7, 0], "`7` under `EVID`"),
        ("ADDL", [3, 0, 0, 0], "no interval"),
        ("CENS", [0, 1, 0, 0], "`1` under `CENS`"),
    ];
    for (name, [a, b, c, d], expected) in cases {
        let rows =
            format!("ID,TIME,AMT,DV,{name} 1,0,5,.,{a} 1,1,.,5,{b} 1,2,5,.,{c} 1,3,.,10,{d}");
        let error = error_of(&with_data(TALLY, &rows, "[simulate]"));
        assert!(error.contains(expected), "{name}: {error}");
    }
    let undosed = "x' = 0; x(0) = 5; observe DV ~ normal(x, 1)";
    let report = run(&with_data(
        undosed,
        "ID,TIME,AMT,DV 1,0,5,. 1,1,.,5",
        "[simulate]",
    ));
    let notes = report.data_notes.concat();
    assert!(notes.contains("The doses under `AMT` set off no event"));
}

#[test]
fn infer_and_learn_fit_a_nonmem_table() {
    let level = |time: f64| -> f64 {
        let given = [0.0, 3.0].into_iter().filter(|&dose| dose < time);
        given.map(|dose| 10.0 * (0.4 * (dose - time)).exp()).sum()
    };
    let mut rows = String::from("ID,TIME,AMT,DV,EVID 1,0,10,0,1");
    for step in 1..=16 {
        let time = 0.5 * f64::from(step);
        rows += &format!(
            " 1,{time},0,{},0",
            level(time) * (1.0 + 0.014 * f64::from(step * step).sin())
        );
        rows += if time == 3.0 { " 1,3,10,0,1" } else { "" };
    }
    let model = "x' = -k*x; x(0) = 0; k ~ lognormal(0, 1); at each AMT: x = x + AMT; observe DV ~ lognormal(log(x), 0.01)";
    let report = run(&with_data(model, &rows, "[infer]"));
    assert_close(mean(column(&report, "draws", "k")), 0.4, 0.005);
    assert!(report.checks.iter().all(|check| check.passed));
    let model = model
        .replace("-k*x", "-x*nn(x)")
        .replace("k ~ lognormal(0, 1); ", "");
    let report = run(&with_data(&model, &rows, "[learn]"));
    let times = column(&report, "forecast", "time");
    let at = times.iter().position(|&time| time == 4.0).unwrap();
    assert_close(column(&report, "forecast", "x")[at], level(4.0), 0.02);
}
