//! Nicholson's (1957) blowflies under Wood's (2010) model, on the first 400 days of pomp's fourth series.

use crate::support::{column, largest_error, shared_file, study};
use crate::{Session, trials};
use isocline::math::mean;
use isocline::report::{Method, Report};

const SEEDS: usize = 5;

/// `sections` come last.
fn run(days_a_step: u32, seed: usize, sections: &str) -> Report {
    let model = format!(
        "dt = {days_a_step}
        draw e ~ gamma(dt/sigma_p^2, dt/sigma_p^2) each step
        draw eps ~ gamma(dt/sigma_d^2, dt/sigma_d^2) each step
        draw R ~ poisson(dt*P*N(t - 14)*exp(-N(t - 14)/N0)*e) each step
        draw S ~ binomial(N, exp(-dt*delta*eps)) each step
        N(t + {days_a_step}) = R + S; N(0) = 948
        P ~ lognormal(log(4), 1); N0 ~ lognormal(log(600), 1); delta ~ lognormal(log(0.2), 0.7)
        sigma_p ~ lognormal(0, 0.7); sigma_d ~ lognormal(log(0.5), 0.7); sigma_y ~ lognormal(log(0.1), 1)
        observe count ~ negative_binomial(N, 1/sigma_y^2)"
    );
    let data = "[data]\nfile = 'blowflies.csv'\nonly = { set = ['4'] }\nto = 398";
    let text = study(&model, &format!("seed = {seed}\n{data}\n{sections}"));
    let file = shared_file("data/series/blowflies.csv");
    Session::new().run(&text, &[("blowflies.csv", &file)], false)
}

/// Without the data, a test would fail, and `--ignored` cannot pass over it.
fn has_data() -> bool {
    if !cfg!(shared_data) {
        println!("Skipped, since it needs ISOCLINE_SHARED");
    }
    cfg!(shared_data)
}

#[test]
#[ignore = "make accuracy"]
fn blowflies_have_the_likelihood_of_a_bootstrap_filter() {
    if !has_data() {
        return;
    }
    let miss = |sigma_y: f64| {
        let values = "P = 3.28, N0 = 680, delta = 0.16, sigma_p = 1.35, sigma_d = 0.747";
        let section = format!("[simulate]\nvalues = {{ {values}, sigma_y = {sigma_y} }}");
        // Two runs of 100,000 particles, written in NumPy, gave -1524.36 and -1524.55.
        column(&run(1, 1, &section), "fit", "log_likelihood")[0] + 1524.45
    };
    println!("The log likelihood is {:.2} off", miss(0.027));
    assert!(miss(0.027).abs() < 0.6 && miss(0.1).abs() > 2.0);
}

fn assert_seeds_agree(days_a_step: u32) {
    if !has_data() {
        return;
    }
    let reports: Vec<_> = (1..=trials(SEEDS))
        .map(|seed| run(days_a_step, seed, "[infer]"))
        .collect();
    for report in &reports {
        println!("{} {:.0?}", report.headline, report.seconds);
        assert_eq!(report.kind.method(), Some(Method::Particle));
        // Whether the model suits the flies is another question.
        let mut failed = report.failed_checks();
        assert!(failed.all(|check| check.name() == "predictive"));
    }
    let mut shifts = Vec::new();
    let mut stretches = Vec::new();
    for unknown in 0..column(&reports[0], "parameters", "mean").len() {
        let [means, sds] = ["mean", "sd"].map(|name| -> Vec<f64> {
            let of_seed = |report| column(report, "parameters", name)[unknown];
            reports.iter().map(of_seed).collect()
        });
        shifts.extend(means.iter().map(|it| (it - mean(&means)) / mean(&sds)));
        stretches.extend(sds.iter().map(|it| it / mean(&sds) - 1.0));
    }
    let [shift, stretch] = [shifts, stretches].map(largest_error);
    println!(
        "At worst a mean is {shift:.2} sd from that of all the seeds, and an sd {:.0}%",
        100.0 * stretch
    );
    assert!(shift < 0.15 && stretch < 0.15);
}

#[test]
#[ignore = "make accuracy"]
fn blowflies_in_daily_steps_have_one_posterior() {
    assert_seeds_agree(1);
}

#[test]
#[ignore = "make accuracy"]
fn blowflies_in_steps_of_two_days_have_one_posterior() {
    assert_seeds_agree(2);
}
