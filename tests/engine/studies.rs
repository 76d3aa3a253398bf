//! The study file, simulated data, and the command line.

use crate::support::{PREDATOR_PREY, assert_close, attempt, column, error_of, run, study};
use isocline::math::sd;
use std::process::Command;

const DECAY: &str = "x' = -k*x; x(0) = 10; k ~ lognormal(0, 1); half = log(2)/k; observe y = 2*x";

#[test]
fn a_wrong_study_is_refused_with_its_cause() {
    let cases = [
        (
            "[simulate]\nuntill = 5",
            "line 6, column 1: There is no key `untill` here. Did you mean `until`?",
        ),
        ("[simulat]", "Did you mean `simulate`?"),
        (
            "[data]\nfiel = 'a'",
            "line 6, column 1: There is no key `fiel` here. Did you mean `file`?",
        ),
        ("[data]\ntme = 'a'", "Did you mean `time`?"),
        ("[solver]\nmethod = 'tsit'", "Did you mean `tsit5`?"),
        ("[simulate]\nuntil = 'long'", "expected a number"),
        ("[simulate\n", "not valid TOML"),
        ("[simulate]\nuntil = -1", "must be after the start"),
        ("[simulate]\nuntil = 1e9\nevery = 1", "limit of 1,000,000"),
        ("[simulate]\ngrid = 0.1", "needs a bounded prior"),
        ("[solver]\nstep = 0", "must be above 0"),
        (
            "[solver]\nstep = 1e-9\nmethod = 'euler'\n[simulate]\nuntil = 10",
            "limit of 1e8",
        ),
        ("[data]\nfile = 'gone.csv'", "needs the file `gone.csv`"),
        ("[data]\ntruth = { K = 1 }\nuntil = 1", "Did you mean `k`?"),
        ("[data]\ntimes = [1]\nuntil = 2", "both `times` and `until`"),
        ("[infer]", "no data"),
    ];
    for (sections, expected) in cases {
        let error = error_of(&study(DECAY, sections));
        assert!(error.contains(expected), "{sections}: {error}");
    }
    assert!(error_of("format = 2\nnew_key = 1").contains("newer version"));
}

#[test]
fn simulated_data_follow_their_truth_times_and_noise() {
    let clean = run(&study(
        DECAY,
        "[data]\ntruth = { k = 0.5, 'x(0)' = 3 }\ntimes = [2, 1]",
    ));
    assert_eq!(column(&clean, "data", "time"), [1.0, 2.0]);
    assert_close(column(&clean, "data", "y")[1], 6.0 * (-1.0_f64).exp(), 1e-8);
    assert_eq!(column(&clean, "truth", "value"), [0.5, 2.0_f64.ln() / 0.5]);

    let data = |more: &str| {
        column(
            &run(&study(
                DECAY,
                &format!("[data]\nuntil = 4\nevery = 0.001\n{more}"),
            )),
            "data",
            "y",
        )
        .to_vec()
    };
    let exact = data("");
    let noise = |more| {
        sd(&data(more)
            .iter()
            .zip(&exact)
            .map(|(noisy, exact)| noisy - exact)
            .collect::<Vec<_>>())
    };
    assert_close(noise("noise = 0.3"), 0.3, 0.05);
    assert_close(noise("relative_noise = 0.1"), 0.1 * sd(&exact), 0.05);
    assert_ne!(data("noise = 1\nseed = 2"), data("noise = 1"));
}

#[test]
fn without_states_each_row_is_a_run_with_its_own_draws() {
    let report = run(&study(
        "a ~ uniform(1, 3); draw z ~ normal(0, a); observe u = z; observe v = -z",
        "[data]\nrows = 4000",
    ));
    assert_close(sd(column(&report, "data", "u")), 2.0, 0.05);
    assert!(
        column(&report, "data", "u")
            .iter()
            .zip(column(&report, "data", "v"))
            .all(|(u, v)| *u == -v)
    );
}

#[test]
fn the_command_line_saves_the_same_result_with_any_number_of_threads() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("command-line");
    let file = "x_amp,y_amp,period,note\n0.9,0.5,30,mine\n";
    let text = study(
        PREDATOR_PREY,
        "[data]\nfile = 'data.csv'\n[simulate]\ngrid = 0.04\nuntil = 2000",
    );
    drop(std::fs::remove_dir_all(&folder));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("study.toml"), &text).unwrap();
    std::fs::write(folder.join("data.csv"), file).unwrap();
    let expected = crate::support::run_with(&text, &[("data.csv", file.as_bytes())]);
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    for workers in ["1", "3"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isocline"));
        let output = command
            .arg("run")
            .arg(folder.join("study.toml"))
            .arg("--out")
            .arg(&folder)
            .args(["--workers", workers])
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains(&expected.digest()),
            "{output:?}"
        );
        assert_eq!(read("bank.csv"), expected.tables["bank"].to_csv());
    }
    assert!(read("grid.svg").contains("<svg") && read("checks.json").contains("\"passed\": true"));
    assert_eq!(
        read("data.csv"),
        file,
        "the user's own file must be left as it was"
    );
}

#[test]
fn clocks_that_may_not_be_the_users_are_pointed_out() {
    let with_event = |time: u32| {
        study(
            &format!("x' = -x; x(0) = 1; at t = {time}: x = 2"),
            "[data]\ntext = \"year,x\\n2000,1\\n2004,2\"",
        )
    };
    assert!(error_of(&with_event(2)).contains("never happens: the run starts at t = 2000"));
    let notes = run(&with_event(2010)).notes;
    assert!(
        notes[0].contains("after the last row") && notes[1].contains("first row, t = 2000"),
        "{notes:?}"
    );
    assert!(!run(&with_event(2002)).notes.concat().contains("event"));
}

#[test]
fn a_stochastic_model_is_previewed_over_data_of_any_span() {
    for span in [85.0, 99.0, 100.0, 0.043] {
        let text = study(
            "x' = -x + noise(); x(0) = 5",
            &format!("[data]\ntext = \"t,x\\n0,5\\n{span},1\""),
        );
        let preview = isocline::study::Preview {
            text,
            ..Default::default()
        };
        let report = isocline::work::run_inline(async |context| {
            isocline::work::Task::run(preview, context).await
        });
        assert_close(
            *report.unwrap().tables["trajectory"]
                .numbers("time")
                .unwrap()
                .last()
                .unwrap(),
            span,
            0.01,
        );
    }
}

#[test]
fn simulated_data_without_times_last_as_long_as_a_run() {
    let report = run(&study("x' = -k*x; x(0) = 1; k = 0.5", "[data]"));
    assert_eq!(column(&report, "data", "time").len(), 101);
    let alone = run(&study("x' = -k*x; x(0) = 1; k = 0.5", ""));
    assert_eq!(
        column(&report, "data", "time").last(),
        column(&alone, "trajectory", "time").last()
    );
}

#[test]
fn a_dose_that_starts_at_zero_fits_its_own_simulated_data() {
    let model =
        "C' = exp(-t) - k*C; C(0) = 0; k ~ lognormal(0, 1); observe C ~ lognormal(log(C), 0.1)";
    let report = run(&study(
        model,
        "[data]\ntruth = { k = 0.3 }\nuntil = 10\nevery = 1\n[infer]\ndraws = 400",
    ));
    assert_close(column(&report, "parameters", "median")[0], 0.3, 0.1);
}

#[test]
fn a_prior_too_large_to_have_a_variance_gives_no_trusted_result() {
    let model = "x' = k*(rest - x); k ~ lognormal(log(1e-300), 1); rest ~ normal(1e300, 2); x(0) ~ normal(2, 2)
                 observe x ~ normal(x, 1)";
    let outcome = attempt(
        &study(
            model,
            "[data]\ntext = \"t,x\\n0,1\\n1,2\\n2,3\"\n[infer]\ndraws = 40",
        ),
        &[],
    );
    assert!(
        outcome.is_err()
            || outcome.is_ok_and(|report| report.checks.iter().any(|check| !check.passed))
    );
}
