//! How often the 95% intervals hold a truth drawn from the prior, and how wide they are.

use crate::support::{PREDATOR_PREY, column, study};
use crate::{Session, has_failure, trials};
use isocline::math::Seed;
use isocline::model::Model;
use isocline::problem::Prior;

fn check(model: &str, size: &str, widest: [f64; 2]) {
    let session = Session::new();
    let count = trials(200);
    let truths = Prior::new(&Model::parse(model).unwrap())
        .draw(count, Seed(2025))
        .unwrap();
    let mut sums = [[0.0; 3]; 2];
    let mut failures = [0, 0];
    for (index, truth) in truths.iter().enumerate() {
        let data = format!(
            "[data]\ntruth = {{ m = {}, h = {} }}\nseed = {}\n{size}",
            truth[0],
            truth[1],
            100 + index
        );
        let text = study(
            model,
            &format!("[solver]\nstep = 0.01\n{data}\n[infer]\nmethod = \"neural\""),
        );
        let all_checks = index % 4 == 0;
        let report = session.run(&text, &[], all_checks);
        if index == 0 {
            println!("The first run: {:.2?}", report.seconds);
        }
        failures[usize::from(all_checks)] +=
            usize::from(has_failure(&format!("{truth:.3?}"), &report));
        for (unknown, sums) in sums.iter_mut().enumerate() {
            let [low, median, high] = ["q2.5", "median", "q97.5"]
                .map(|name| column(&report, "parameters", name)[unknown]);
            let measures = [
                f64::from((low..=high).contains(&truth[unknown])),
                high - low,
                (median / truth[unknown] - 1.0).abs(),
            ];
            sums.iter_mut()
                .zip(measures)
                .for_each(|(sum, measure)| *sum += measure / count as f64);
        }
    }
    for (name, [held, width, error]) in ["m", "h"].iter().zip(sums) {
        println!(
            "{name}: held {:.1}%, mean width {width:.4}, mean relative error {:.1}%",
            100.0 * held,
            100.0 * error
        );
    }
    let thorough = count.div_ceil(4);
    println!(
        "Failed a check: {} of {thorough} runs with every check, {} of the others",
        failures[1], failures[0]
    );
    assert!(
        sums.iter()
            .zip(widest)
            .all(|([held, width, _], widest)| (0.9099..0.9901).contains(held) && *width <= widest)
    );
    assert!(10 * failures[1] <= thorough && 10 * failures[0] <= count - thorough);
}

#[test]
#[ignore = "make accuracy"]
fn twenty_cycles() {
    check(PREDATOR_PREY, "rows = 20", [0.026, 0.050]);
}

#[test]
#[ignore = "make accuracy"]
fn raw_series() {
    let (dynamics, _) = PREDATOR_PREY.split_once("observe").unwrap();
    check(
        &format!("{dynamics}observe x = x\nobserve y = y"),
        "until = 400\nevery = 0.5",
        [0.016, 0.020],
    );
}
