//! Models and study files, from the examples and the manual.

use crate::harness::fuzz;
use crate::mutate::{self, below, pick};
use isocline::error::{Error, Result};
use isocline::math::Rng;
use isocline::model::Model;
use isocline::report::Report;
use isocline::study::edit::{Draft, TASKS};
use isocline::study::link::Link;
use isocline::study::{Estimate, Files, Preview, Run, Study, inspect::Inspect};
use isocline::work::{Task, run_inline};
use std::path::Path;
use std::time::Duration;

/// What the examples do not show.
const RARE_MODELS: [&str; 3] = [
    "x' = -k*x + u + s*w; x(0) ~ normal(1, 1, min = 0); w = noise(); s = 0.1; k ~ beta(2, 2)\ninput u\n\
     at t = 1, 2: x = x + 1\ndraw z ~ student_t(3, 0, 1)\nobserve y ~ negative_binomial(abs(x + z), 2)",
    "a ~ exponential(1); b ~ gamma(a, 1, max = 9); require a < b\nobserve x ~ binomial(9, if(a > 1, 0.2, 0.5))\n\
     observe y ~ bernoulli(tanh(b))",
    "dx/dt = f - x*g; x(0) = 1\nf, g = nn(x, t, hidden = [3, 2], activation = rbf)\nobserve y ~ poisson(x)",
];
const RARE_SECTIONS: [&str; 6] = [
    "[data]\nfile = 'a.csv'\ntime = 't'\nstart = 0\nfrom = 0\nto = 9\nomit = [3]\n[infer]\ndraws = 40\nchains = 4\nuntil = 9",
    "[data]\nfile = 'a.csv'\n[infer]\nmethod = 'npe'\nsimulations = 100\nrounds = 2\ndraws = 40\n[infer.flow]\n\
     hidden = [4]\nepochs = 1\nbatch = 32\nrate = 0.01\nvalidation = 0.2\ntransforms = 1\nensemble = 1",
    "[data]\nfile = 'a.csv'\n[infer]\nmethod = 'knn'\nsimulations = 60\nneighbours = 5\npairs = 50\ndraws = 40",
    "[solver]\nmethod = 'euler'\nstep = 0.1\ntolerance = 1e-4\n[simulate]\nuntil = 4\nevery = 0.5\ngrid = 0.5",
    "[data]\ntruth = { k = 1 }\ntimes = [1, 2, 3]\nnoise = 0.1\nrelative_noise = 0.1\nseed = 2\n[infer]\ndraws = 40",
    "[simulate]\n[sweep]\nrepeats = 2\nvary = { 'simulate.until' = [1, 2], 'model.s' = [0.1, 1] }",
];

fn texts(path: &Path) -> Vec<String> {
    let Ok(entries) = path.read_dir() else {
        let is_study = path.extension().is_some_and(|kind| kind == "toml");
        return Vec::from_iter(is_study.then(|| std::fs::read_to_string(path).unwrap()));
    };
    let mut texts: Vec<_> = entries
        .flat_map(|entry| texts(&entry.unwrap().path()))
        .collect();
    texts.sort();
    texts
}

/// The examples, without the comments on which changes would be wasted.
fn examples() -> Vec<String> {
    let bare = |text: &String| {
        text.split_inclusive('\n')
            .filter(|line| !line.starts_with('#'))
            .collect()
    };
    texts(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"))
        .iter()
        .map(bare)
        .collect()
}

fn files() -> Files {
    [(
        "a.csv".into(),
        "t,x,y,u\n0,1,1,0\n1,2,0,1\n2,3,1,1\n3,2,,0\n4,1,1,0\n5,2,1,0\n".into(),
    )]
    .into()
}

/// Stops the task after a moment, as a user could: most studies would take seconds. Now and then one gets longer.
fn briefly<T: Task>(task: T, rng: &mut Rng) -> Result<T::Output> {
    let moment = Duration::from_millis(if below(rng, 100) == 0 { 300 } else { 5 });
    run_inline(async |context| task.run(&context.within(moment, Error::stopped())).await)
}

pub fn draw(report: Report) {
    isocline::plot::figures_of_result(&report.tables, &Default::default())
        .iter()
        .for_each(|figure| drop(figure.to_svg()));
}

#[test]
fn model() {
    let model_of = |text: &String| Study::parse(text).unwrap().model;
    let mut samples: Vec<String> = examples().iter().map(model_of).collect();
    samples.sort();
    samples.dedup();
    samples.extend(RARE_MODELS.repeat(3).into_iter().map(String::from));
    let read = |input: &[u8], rng: &mut Rng| {
        let source = &*String::from_utf8_lossy(input);
        if let Err(error) = Model::parse(source) {
            let is_about_the_whole = error.message.starts_with("The model is");
            let is_placed = error
                .place
                .is_some_and(|place| source.get(place.bytes(source)).is_some());
            assert!(
                is_about_the_whole || is_placed && error.hint.is_some(),
                "{error}"
            );
            return false;
        }
        let tasks = [
            "",
            "",
            "[data]\nfile = 'a.csv'\n[infer]\ndraws = 40",
            "[data]\nfile = 'a.csv'\n[learn]",
        ];
        let mut draft = Draft::parse(pick(rng, &tasks)).unwrap();
        draft.set("model", source);
        _ = briefly(
            Preview {
                text: draft.to_string(),
                files: files(),
                ..Preview::default()
            },
            rng,
        );
        _ = briefly(
            Run {
                text: draft.to_string(),
                files: files(),
                all_checks: false,
            },
            rng,
        );
        true
    };
    fuzz("model", 1000, |rng| mutate::text(&samples, rng), read);
}

#[test]
fn study() {
    let mut samples = examples();
    let decay =
        "model = \"x' = -k*x; x(0) = 1; k ~ uniform(0, 2); s = 1; observe y ~ normal(x, s)\"";
    samples.extend(
        RARE_SECTIONS
            .repeat(4)
            .iter()
            .map(|sections| format!("format = 1\nseed = 1\n{decay}\n{sections}\n")),
    );
    let read = |input: &[u8], rng: &mut Rng| {
        let text = String::from_utf8_lossy(input).into_owned();
        if let Ok(link) = Link::without_own_data(&text) {
            Draft::parse(&link.text).expect("what is shared is valid TOML");
        }
        if let Ok(mut draft) = Draft::parse(&text) {
            draft.set_task(pick(rng, &TASKS));
            draft.set_file("a.csv");
            draft.set("data.truth.k", 1);
            Draft::parse(&draft.to_string()).expect("an edit leaves valid TOML");
        }
        if let Err(error) = Study::parse(&text) {
            assert!(
                error
                    .place
                    .is_none_or(|place| text.get(place.bytes(&text)).is_some())
            );
            return false;
        }
        let files = files();
        match below(rng, 8) {
            0 => _ = briefly(Inspect { text, files }, rng),
            1 => {
                _ = briefly(
                    Estimate {
                        text,
                        files,
                        workers: 2,
                    },
                    rng,
                )
            }
            2 => {
                _ = briefly(
                    Preview {
                        text,
                        files,
                        ..Preview::default()
                    },
                    rng,
                )
                .map(|previewed| {
                    draw(Report {
                        tables: previewed.tables,
                        ..Report::default()
                    })
                })
            }
            _ => {
                _ = briefly(
                    Run {
                        text,
                        files,
                        all_checks: below(rng, 4) == 0,
                    },
                    rng,
                )
                .map(draw)
            }
        }
        true
    };
    fuzz("study", 400, |rng| mutate::text(&samples, rng), read);
}
