//! Start from my data: from a file as it comes to a study that runs with no further question.

use crate::support::{column, run_with, shared_file};
use isocline::data::Quantity;
use isocline::error::{Choice, Result};
use isocline::model::syntax::{Token, tokens};
use isocline::report::Report;
use isocline::study::starter::{Starter, Survey, TEMPLATES, columns_needed};
use isocline::study::{Files, Preview, Study};
use isocline::work::{Task, run_inline};

const OPEN_STUDY: &str = "model = \"z' = -z; z(0) = 1\"\n[data]\nfile = 'f'\n";
/// No file here needs more, so a further one is a question that is asked for ever.
const MOST_QUESTIONS: usize = 3;

/// Gives the first answer to each question, as the dialog would.
fn answering<T>(
    answers: &mut Vec<Choice>,
    attempt: impl Fn(Vec<Choice>) -> Result<T>,
) -> Result<T> {
    loop {
        match attempt(answers.clone()) {
            Err(error) if error.is_question() => answers.push(error.choices[0].clone()),
            outcome => return outcome,
        }
        assert!(answers.len() <= MOST_QUESTIONS, "{answers:?}");
    }
}

/// The study for the suggested columns, or for those with these titles.
fn start(file: &[u8], title: &str, titles: &[&str]) -> Result<String> {
    let files = Files::from([("f".into(), file.to_vec().into())]);
    let mut answers = Vec::new();
    let offered = answering(&mut answers, |answers| {
        let survey = Survey {
            text: OPEN_STUDY.into(),
            files: files.clone(),
            answers,
        };
        run_inline(async |context| survey.run(context).await)
    })?;
    let titled = |title: &&str| offered.iter().find(|it| it.title == *title).expect(title);
    let columns: Vec<Quantity> = match titles {
        [] => offered
            .iter()
            .filter(|it| it.is_suggested)
            .cloned()
            .collect(),
        titles => titles.iter().map(titled).cloned().collect(),
    };
    let template = TEMPLATES
        .iter()
        .find(|it| it.contains(&format!("title = \"{title}\"")));
    answering(&mut answers, |answers| {
        let starter = Starter {
            text: OPEN_STUDY.into(),
            files: files.clone(),
            answers,
            template: template.expect(title).to_string(),
            columns: columns.clone(),
        };
        run_inline(async |context| starter.run(context).await)
    })
}

#[track_caller]
fn fitted(file: impl AsRef<[u8]>, title: &str, titles: &[&str]) -> Report {
    checked(start(file.as_ref(), title, titles).unwrap(), file)
}

/// With few draws, which are enough to place a mean.
#[track_caller]
fn roughly_fitted(file: &str, title: &str, titles: &[&str]) -> Report {
    let text = start(file.as_ref(), title, titles).unwrap();
    checked(text.replace("[infer]", "[infer]\ndraws = 400"), file)
}

#[track_caller]
fn checked(text: String, file: impl AsRef<[u8]>) -> Report {
    let report = run_with(&text, &[("f", file.as_ref())]);
    let failed: Vec<_> = report.checks.iter().filter(|check| !check.passed).collect();
    assert!(failed.is_empty(), "{text}\n{failed:?}");
    report
}

#[track_caller]
fn assert_covers(report: &Report, name: &str, truth: f64) {
    let names = report.tables["parameters"].text("name").unwrap();
    let row = names.iter().position(|it| it == name).expect(name);
    let [mean, sd] = ["mean", "sd"].map(|it| column(report, "parameters", it)[row]);
    assert!(
        (mean - truth).abs() < 3.5 * sd && sd < 0.2 * truth,
        "{name} is {mean} ± {sd}"
    );
}

/// Spread like a standard normal, with no pattern from row to row.
fn noise(row: usize) -> f64 {
    let uniform = |salt: f64| (43_758.545 * (12.9898 * row as f64 + salt).sin()).rem_euclid(1.0);
    2.0 * (uniform(1.0) + uniform(2.0) + uniform(3.0) - 1.5)
}

fn table(header: &str, rows: usize, row: impl Fn(usize, f64) -> String) -> String {
    let lines = (0..rows).map(|index| format!("{index},{}\n", row(index, index as f64)));
    format!("{header}\n{}", lines.collect::<String>())
}

fn logistic(first: f64, time: f64) -> f64 {
    1.0 / (1.0 + (1.0 / first - 1.0) * (-0.6 * time).exp())
}

const GROWTH: &str = "Logistic growth";
const INCIDENCE: &str = "An outbreak, from new cases";

#[test]
fn growth_is_fitted_whatever_its_first_value_and_its_noise() {
    for (first, fixed, relative) in [
        (0.002, 0.01, 0.0),
        (0.02, 0.0, 0.01),
        (0.02, 0.001, 0.0),
        (1e-4, 0.0, 0.15),
    ] {
        let file = table("hours,OD", 25, |row, time| match logistic(first, time) {
            _ if row == 0 && fixed > first => "-0.002".into(),
            value => format!("{:.6}", value + (fixed + relative * value) * noise(row)),
        });
        let report = fitted(file, GROWTH, &[]);
        assert_covers(&report, "r", 0.6);
        assert_covers(&report, "K", 1.0);
    }
}

#[test]
fn relaxation_is_fitted_far_from_zero() {
    let file = table("min,Temperature (K)", 30, |row, time| {
        format!(
            "{:.3}",
            343.1 + 2.0 * (-0.2 * time).exp() + 0.02 * noise(row)
        )
    });
    assert_covers(&fitted(file, "Relaxation", &[]), "k", 0.2);
}

#[test]
fn priors_hold_no_reading_of_the_file() {
    let file = table("day,a,b", 40, |_, time| {
        format!(
            "{:.2},{:.2}",
            4567.0 + 1234.0 * (0.7 * time).cos(),
            37.7 + 12.3 * (0.7 * time).sin()
        )
    });
    for template in TEMPLATES {
        let title = Study::parse(template).unwrap().title;
        let model = Study::parse(&start(file.as_bytes(), &title, &[]).unwrap())
            .unwrap()
            .model;
        let numbers = tokens(&model).filter(|(token, _)| *token == Token::Number);
        for number in numbers.map(|(_, bytes)| &model[bytes]) {
            let figures = number.replace('.', "").trim_matches('0').len();
            assert!(
                figures <= 1 || template.contains(number),
                "{number} in {model}"
            );
        }
    }
}

#[test]
fn each_question_is_asked_once_and_its_answer_is_in_the_study() {
    let file = "t,Conc (mg/l)\n0,OVER\n1,6.1\n2,3.6\n3,2.2\n4,-999\n5,0.8\n6,<0.05\n";
    let text = start(file.as_bytes(), "Relaxation", &[]).unwrap();
    assert!(
        text.contains("upper_limit = { \"Conc (mg/l)\" = 6.1 }")
            && text.contains("missing = [-999"),
        "{text}"
    );
    let uneven = "day,cases\n1,2\n2,5\n3,9\n6,30\n7,12\n8,5\n";
    let text = start(uneven.as_bytes(), INCIDENCE, &[]).unwrap();
    assert!(text.contains("change(N - S, over = 1)"), "{text}");
}

#[test]
fn a_column_that_does_not_suit_a_model_is_refused_by_name() {
    let totals = table("day,cases", 30, |_, time| {
        format!("{:.0}", 900.0 * logistic(0.01, time))
    });
    let error = start(totals.as_bytes(), INCIDENCE, &[]).unwrap_err();
    assert!(
        error.message.contains("`cases` looks like a running total"),
        "{error}"
    );
    let error = start(b"t,volts\n0,-3\n1,-2\n2,-1.5\n", GROWTH, &[]).unwrap_err();
    assert!(error.message.contains("`volts`"), "{error}");
}

#[track_caller]
fn assert_every_starter_opens(file: &[u8], name: &str, columns: usize) {
    for template in TEMPLATES.iter().filter(|it| columns_needed(it) <= columns) {
        let title = Study::parse(template).unwrap().title;
        let preview = Preview {
            text: start(file, &title, &[])
                .unwrap_or_else(|error| panic!("{name}, {title}: {error}")),
            files: Files::from([("f".into(), file.to_vec().into())]),
            ..Preview::default()
        };
        let previewed = run_inline(async |context| preview.run(context).await);
        assert_eq!(previewed.err(), None, "{name}, {title}");
    }
}

#[test]
fn every_starter_opens_on_every_layout() {
    for file in [
        "t,species,n\n0,Hares,30\n0,Foxes,4\n1,Hares,47\n1,Foxes,6\n2,Hares,20\n2,Foxes,9\n",
        "species,0,1,2\nhare,30,47,20\nlynx,4,6,9\n",
        "t,hare,t,lynx\n0,30,0,4\n1,47,1,6\n2,20,2,9\n",
        "t,a rep 1,a rep 2,b rep 1,b rep 2\n0,30,31,4,5\n1,47,45,6,7\n2,20,22,9,8\n",
        "jar,day,prey,wasps\na,3,30,4\na,4,47,6\na,5,20,9\nb,3,31,5\nb,4,45,7\nb,5,22,8\n",
        "1900 30.5 4\n1901 47.2 6\n1902 20.1 9\n",
        "week;S;beta\n202351;30;4\n202352;47;6\n202401;20;9\n",
    ] {
        assert_every_starter_opens(file.as_bytes(), file, 2);
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ISOCLINE_SHARED")]
fn every_starter_opens_on_published_files() {
    for (name, columns) in [
        ("blowflies", 1),
        ("C1", 2),
        ("C9", 2),
        ("ebola_data", 1),
        ("hudson-bay-lynx-hare", 2),
        ("influenza_england_1978_school", 2),
        ("parus", 1),
        ("theophylline", 1),
        ("VeilleuxMS_fig11a", 2),
    ] {
        assert_every_starter_opens(
            &shared_file(&format!("data/series/{name}.csv")),
            name,
            columns,
        );
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ISOCLINE_SHARED")]
fn an_apt_starter_passes_its_checks_on_a_published_file() {
    let file = |name: &str| shared_file(&format!("data/series/{name}.csv"));
    fitted(
        file("hudson-bay-lynx-hare"),
        "Predator and prey",
        &["Hare", "Lynx"],
    );
    fitted(
        file("influenza_england_1978_school"),
        "An outbreak, from the number ill",
        &[],
    );
}

#[test]
fn growth_has_a_rate_for_each_treatment_and_a_start_for_each_flask() {
    let mut file = String::from("flask,Medium,hours,OD\n");
    for (flask, (medium, pace)) in [("rich", 1.0), ("poor", 0.5)]
        .repeat(2)
        .into_iter()
        .enumerate()
    {
        for hour in (0..24).step_by(2) {
            let od = logistic(0.02, pace * hour as f64) + 0.004 * noise(24 * flask + hour);
            file += &format!("{flask},{medium},{hour},{od:.4}\n");
        }
    }
    let report = roughly_fitted(&file, "Growth under treatments", &[]);
    assert_covers(&report, "r[rich]", 0.6);
    assert_covers(&report, "r[poor]", 0.3);
}

#[test]
fn drug_levels_take_their_dose_from_the_file_in_either_form() {
    let level = |time: f64| 50.0 / 4.0 / 0.85 * ((-0.15 * time).exp() - (-time).exp());
    let times = [0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0];
    let [beside, in_rows] = [
        ("hours,Dose (mg),conc\n", 50),
        ("hours,AMT,conc\n0,50,\n", 0),
    ]
    .map(|(head, dose)| {
        let rows = times.iter().enumerate().map(|(row, &time)| {
            format!(
                "{time},{dose},{:.3}\n",
                level(time) * (1.0 + 0.02 * noise(row))
            )
        });
        head.to_owned() + &rows.collect::<String>()
    });
    let report = roughly_fitted(&beside, "Drug levels", &["conc"]);
    assert_covers(&report, "ke", 0.15);
    assert_covers(&report, "V", 4.0);
    let [beside, in_rows] = [beside, in_rows].map(|file| {
        let text = start(file.as_bytes(), "Drug levels", &["conc"]).unwrap();
        let values =
            "[simulate]\nvalues = { ke = 0.15, faster = 0.85, V = 4, sigma = 0.1, cv = 0.1 }";
        let report = run_with(&text.replace("[infer]", values), &[("f", file.as_bytes())]);
        column(&report, "fit", "log_likelihood")[0]
    });
    assert!((beside - in_rows).abs() < 1e-4, "{beside} and {in_rows}");
}
