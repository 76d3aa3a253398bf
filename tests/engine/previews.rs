//! The quick run that follows each edit and slider.

use crate::support::{PREDATOR_PREY, assert_close, run, study};
use isocline::study::{Preview, Previewed};
use isocline::work::{Task, run_inline};

fn task(model: &str, sections: &str) -> Preview {
    Preview {
        text: study(model, sections),
        ..Preview::default()
    }
}

fn previewed(task: Preview) -> Previewed {
    run_inline(async |context| task.run(context).await).unwrap()
}

fn column<'a>(previewed: &'a Previewed, table: &str, name: &str) -> &'a [f64] {
    previewed.tables[table].numbers(name).unwrap()
}

#[test]
fn a_slider_moves_the_curve_and_not_the_axis() {
    let decay = |k: f64| format!("x' = -k*x; x(0) = 1; k = {k}");
    for sections in ["", "[data]"] {
        let slid = previewed(Preview {
            before_sliding: Some(decay(0.5)),
            ..task(&decay(0.02), sections)
        });
        assert_eq!(column(&slid, "trajectory", "time").last(), Some(&100.0));
        let last = *column(&slid, "trajectory", "x").last().unwrap();
        assert_close(last, (-2.0_f64).exp(), 1e-6);
        let typed = previewed(task(&decay(0.02), sections));
        assert_eq!(column(&typed, "trajectory", "time").last(), Some(&2000.0));
    }
}

#[test]
fn a_run_that_fails_is_drawn_as_far_as_it_got() {
    for sections in ["[simulate]\nuntil = 4", "[data]\nuntil = 4"] {
        let shown = previewed(task("x' = x^2; x(0) = 1", sections));
        assert!(shown.failure.as_ref().unwrap().message.contains("blows up"));
        assert!(shown.notes[0].contains("as far as it got"));
        let times = column(&shown, "trajectory", "time");
        assert_eq!(times.last(), Some(&4.0));
        for (&time, &x) in times.iter().zip(column(&shown, "trajectory", "x")) {
            match time {
                ..0.99 => assert_close(x, 1.0 / (1.0 - time), 1e-5),
                1.001.. => assert!(x.is_nan()),
                _ => assert!(
                    x.is_nan() || x < 1e4,
                    "the pole would flatten the rest: {x}"
                ),
            }
        }
    }
}

#[test]
fn a_model_that_stops_cycling_is_still_drawn_and_simulated() {
    let model = PREDATOR_PREY.replace("a = 2", "a = 0.7");
    let data = "[solver]\nstep = 0.01\n[data]\ntruth = { m = 0.3, h = 0.3 }\n";
    let shown = previewed(task(&model, &format!("{data}[infer]")));
    let failure = shown.failure.as_ref().unwrap().to_string();
    assert!(failure.contains("does not keep cycling") && !failure.contains("Simulate it"));
    assert!(*column(&shown, "trajectory", "y").last().unwrap() < 0.01);
    let simulated = run(&study(&model, data));
    assert!(simulated.notes[0].contains("No data could be simulated"));
}

#[test]
fn long_data_keep_their_spike_and_what_is_left_out_is_said() {
    let rows =
        (0..30_000).map(|row| format!("{row},{}\\n", if row == 12_347 { 9 } else { row % 2 }));
    let data = format!("[data]\ntext = \"t,x\\n{}\"", rows.collect::<String>());
    let shown = previewed(task("x' = 0; x(0) = 1", &data));
    let x = column(&shown, "data", "x");
    assert!(x.len() < 12_000 && [0.0, 1.0, 9.0].iter().all(|value| x.contains(value)));
    assert!(shown.notes[0].contains("30,000 rows"));

    let long = "[simulate]\nuntil = 1e5\n[solver]\nstep = 0.01";
    let shown = previewed(task("x' = -x + noise(); x(0) = 0", long));
    assert!(shown.notes[0].contains("only the beginning"));
}

#[test]
fn the_first_plot_is_the_preview_without_its_prior_curves() {
    let model = "x' = -k*x; x(0) = 1; k ~ lognormal(0, 1); observe y ~ normal(x, 0.1)";
    let task = task(model, "[data]\nuntil = 5\n[infer]");
    let first = run_inline(async |context| task.first_plot(context).await).unwrap();
    let mut whole = previewed(task).tables;
    assert!(whole.shift_remove("prior_curves").is_some());
    assert_eq!(first.tables, whole);
}
