use super::{Include, Link, Private, Stamp};
use crate::report::Report;
use crate::study::edit::Draft;
use crate::study::{Files, Study, examples};

const MODEL: &str = "model = \"\"\"\nx' = -k*x\nx(0) = 1\nk ~ uniform(0, 1)\n\"\"\"\n";
const ROWS: &str = "t,x\n0,7319\n1,7319.5\n";
/// It is in every row, and nowhere else.
const READING: &str = "7319";

fn link(text: &str) -> Link {
    Link::new(text, Files::from([("a.csv".into(), ROWS.into())]))
}

fn shared(text: &str) -> String {
    Link::without_own_data(text).unwrap().text
}

fn holds_reading(link: &Link) -> bool {
    link.text.contains(READING) || !link.files.is_empty()
}

#[test]
fn readings_leave_only_by_choice_wherever_they_stand() {
    let above = [
        "# t,x\n# 0,7319\n",
        "title = '''ROWS'''\n",
        "title = '0,7319;1,7319'\n",
        "data = '''ROWS'''\n",
        "data = { text = '''ROWS''' }\n",
        "data.text = '''ROWS'''\n",
        "'data.text' = '''ROWS'''\n",
        "readings = [7319]\n",
        "7319 = 1\n",
        "seed = 1 # 7319\r\n",
    ];
    let below = [
        "[data]\nfile = 'a.csv'",
        "[data]\ntext = '''ROWS'''",
        "[data]\ncsv = '''ROWS'''",
        "[data]\nfile = '''ROWS'''",
        "[data]\nrows = [[0, 7319], [1, 7319]]",
        "[data]\ntime = [0, 7319]",
        "[data]\ntimes = [0, 7319]\nx = [1, 2]",
        "[data]\ncolumns = { x = ['7319', '7319.5'] }",
        "[data]\ntruth = { 0 = 7319, 1 = 7319 }",
        "[data]\nonly = { 'sample #' = ['patient 7319'] }",
        "[data]\ninputs = { weight = [70, 7319] }",
        "[data]\ninputs.heat = { times = [0, 1], values = [7319, 2] }",
        "[data.inputs.heat]\ntimes = 0\nvalues = 7319",
        "[data]\nlevels = { weight = [70, 7319, 64] }",
        "[data]\nmissing = [-999, '<7319']",
        "[data]\nmeasured = [7319]",
        "[data]\nlower_limit = { x = 7319 }",
        "[data]\nmodel = '''x' = -x; x(0) = 1 # 7319'''",
        "[data]\nomit = [ # 7319\n 2, # 7319\n]",
        "[data] # 7319",
        "[data.text]\nx = 7319",
        "[[data]]\nx = 7319",
        "[[data.row]]\nx = 7319",
        "[dat]\ntext = '''ROWS'''",
        "[infer]\ndata = '''ROWS'''",
        "[learn]\nlibrary = ['''ROWS''']",
        "[sweep]\nvary = '''ROWS'''",
        "[sweep]\nvary = { x = [7319] }",
        "[sweep]\nvary = { 'data.text' = ['''ROWS'''] }",
        "[sweep]\nvary = { data = [{ text = '''ROWS''' }] }",
        "[sweep]\nvary = { 'data.file' = ['a.csv'] }",
        "[sweep]\nvary = { 'model.k' = ['1 # 7319'] }",
        "[sweep.variants.mine]\n'data.text' = '''ROWS'''",
        "#| [sweep]\n#| vary = { 'data.text' = ['0,7319'] }",
        "#| [infer]\n#| draws = 5 # 7319",
        "#| 0,7319",
        "[data]\ntext = '''ROWS",
    ];
    let in_model = ["# 0,7319", "ROWS", "readings = [7319, 7319.5]"];
    let studies = (above.iter().map(|text| format!("{text}{MODEL}")))
        .chain(below.iter().map(|text| format!("{MODEL}{text}")))
        .chain(
            in_model
                .iter()
                .map(|text| MODEL.replace("x(0)", &format!("{text}\nx(0)"))),
        );
    for text in studies {
        let whole = link(&text.replace("ROWS", ROWS));
        let private = whole.private_parts();
        let needed = private.iter().map(Private::needs).max().expect(&text);
        for include in [Include::Nothing, Include::Notes, Include::Data] {
            let leaves = whole
                .disclosed(include)
                .is_ok_and(|link| holds_reading(&link));
            assert_eq!(leaves, include >= needed, "{include:?} of {text}");
        }
        match whole.disclosed(Include::Nothing) {
            Ok(link) => assert_eq!(link.private_parts(), [], "{}", link.text),
            Err(_) => assert!(
                matches!(private[..], [Private::Model | Private::Text]),
                "{text}"
            ),
        }
    }
}

#[test]
fn every_example_leaves_as_it_is_under_any_task() {
    for text in examples::texts() {
        let mut draft = Draft::parse(text).unwrap();
        draft.set_task("simulate");
        for text in [text, &draft.to_string()] {
            assert_eq!(link(text).private_parts(), [], "{text}");
            assert_eq!(shared(text), text);
        }
    }
}

#[test]
fn an_examples_table_is_private_once_it_is_changed() {
    let example = examples::texts()
        .find(|text| text.contains("\n1900,"))
        .unwrap();
    let changed = example.replace("\n1900,", "\n1899,7319,1\n1900,");
    assert_eq!(link(&changed).private_parts(), [Private::Table]);
    assert!(!shared(&changed).contains(READING));
}

#[test]
fn of_every_key_only_those_that_copy_cells_are_private() {
    let text = include_str!("../../../tests/fixtures/study-1.toml");
    let key = |key: &str| Private::Key(format!("data.{key}"));
    let private = [
        Private::File("a.csv".into()),
        Private::Table,
        key("only"),
        key("missing"),
        key("measured"),
        key("times"),
        Private::Comments,
    ];
    assert_eq!(link(text).private_parts(), private);
    let shared = Study::parse(&shared(text)).unwrap();
    let whole = Study::parse(text).unwrap();
    assert_eq!(shared.data.as_ref().unwrap().mapping.missing.0, ["-999"]);
    assert_eq!(
        Study {
            data: None,
            ..shared
        },
        Study {
            data: None,
            ..whole
        }
    );
}

#[test]
fn prose_stays_and_a_paragraph_with_a_number_goes_whole() {
    let data = "[data]\nfile = 'plate #2.csv' # Mine.\ncolumns = { x = ['1', '2', '3'] }\n";
    let text = format!("# About it.\n{MODEL}# name,x\n  # Jane,7319\n{data}");
    assert_eq!(shared(&text), format!("# About it.\n{MODEL}{data}"));
}

#[test]
fn a_study_without_its_table_asks_for_a_file() {
    for key in ["text", "csv", "file"] {
        let study = Study::parse(&shared(&format!("{MODEL}[data]\n{key} = '''{ROWS}'''")));
        assert_eq!(study.unwrap().data.unwrap().file.unwrap(), "data.csv");
    }
}

#[test]
fn the_stamp_goes_only_with_all_that_gave_the_numbers() {
    let has_stamp = |text: &str| {
        let stamp = Some(Stamp::of(&Report::default(), false));
        let whole = Link {
            stamp,
            ..link(&format!("{MODEL}{text}"))
        };
        whole.disclosed(Include::Nothing).unwrap().stamp.is_some()
    };
    assert!(has_stamp("# From page 3."));
    assert!(!has_stamp("[data]\nfile = 'a.csv'"));
    assert!(!has_stamp("[data]\ntext = 't,x'"));
}
