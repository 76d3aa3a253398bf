//! A study that is given another file keeps a choice only where it still means the same.

use crate::support::study;
use isocline::study::edit::{Attach, Attached, Draft};
use isocline::study::{Files, Study};
use isocline::work::{Task, run_inline};

const MODEL: &str = "x' = -x; x(0) = 1";
const DECAY: &str = "day,x\n0,9\n1,7\n2,5\n3,4\n4,3\n";

fn attach(model: &str, keys: &str, old: Option<&str>, new: &str) -> (Attached, Study) {
    let text = study(model, &format!("[data]\nfile = 'old.csv'\n{keys}"));
    let task = Attach {
        text: text.clone(),
        files: Files::from_iter(old.map(|old| ("old.csv".into(), old.to_owned().into()))),
        name: "new.csv".into(),
        bytes: new.to_owned().into(),
    };
    let attached = run_inline(async |context| task.run(context).await).unwrap();
    let mut draft = Draft::parse(&text).unwrap();
    attached.apply(&mut draft);
    (attached, Study::parse(&draft.to_string()).unwrap())
}

/// `left` are the keys that remain. Whatever differs from `keys` must have been told.
#[track_caller]
fn check<'a>(keys: &str, old: impl Into<Option<&'a str>>, new: &str, left: &str) {
    let (attached, after) = attach(MODEL, keys, old.into(), new);
    let expected = study(MODEL, &format!("[data]\nfile = 'new.csv'\n{left}"));
    assert_eq!(
        after.data,
        Study::parse(&expected).unwrap().data,
        "{attached:?}"
    );
    assert_eq!(attached.kept.is_empty(), left.is_empty(), "{attached:?}");
    assert!(left != keys || attached.dropped.is_empty(), "{attached:?}");
    assert!(!left.is_empty() || !attached.dropped.is_empty());
}

#[test]
fn the_same_bytes_or_the_file_that_was_lacking_keep_everything() {
    let keys = "from = 1\nomit = [4]\nmissing = [7]\ngroup = []\nstart = 0\nat_events = 'before'";
    check(keys, DECAY, DECAY, keys);
    check(keys, None, DECAY, keys);
    check(keys, None, "day,other\n0,1\n1,2\n", "");
    check("from = 20", None, DECAY, "");
}

#[test]
fn row_numbers_give_way_to_a_time() {
    let keys = "time = '(row number)'";
    let old = "x\n9\n7\n5\n4\n";
    check(keys, old, "x\n9\n7\n5\n4\n3\n", keys);
    check(
        &format!("{keys}\nto = 2"),
        old,
        "hours,x\n0,9\n2,7\n4,5\n6,4\n",
        "",
    );
    check(keys, old, "x\n1\n2\n3\n8\n", "");
}

#[test]
fn a_window_stays_with_its_own_data_and_clock() {
    let keys = "from = 1\nto = 3\nstart = 0\nat_events = 'after'";
    check(
        keys,
        DECAY,
        &format!("{DECAY}5,2\n").replace("1,7", "1,6"),
        keys,
    );
    check(
        keys,
        DECAY,
        &DECAY
            .replace(',', ";")
            .replace('\n', ",0\n")
            .replace("x,0", "x"),
        keys,
    );
    check(keys, DECAY, "day,x\n0,1\n1,2\n2,4\n3,8\n4,16\n", "");
    let dated = "date,x\n2024-03-05,9\n2024-03-06,7\n2024-03-07,5\n";
    let earlier = dated.replace("x\n", "x\n2024-03-01,12\n");
    check("from = 1", dated, &earlier, "");
    check("from = 2024-03-06", dated, &earlier, "from = 2024-03-06");
    check(
        "from = 2024-03-06",
        dated,
        &dated.replace("2024", "2025"),
        "",
    );
}

#[test]
fn a_line_that_was_set_aside_is_followed_and_forgotten_once_mended() {
    let keys = "omit = [3, 5]\nignore = { x = [4] }";
    let titled = format!("Pond\n{DECAY}");
    check(keys, DECAY, &titled, "omit = [4, 6]\nignore = { x = [5] }");
    check(
        keys,
        DECAY,
        &DECAY.replace("1,7", "1,6").replace("2,5", "2,6"),
        "omit = [5]",
    );
    let stray = DECAY.replace("1,7", "1,7,5");
    check("omit = [3]", &stray[..], DECAY, "");
    check(
        "omit = [3]",
        &stray[..],
        &format!("{stray}5,2\n"),
        "omit = [3]",
    );
}

#[test]
fn a_code_means_missing_only_while_it_cannot_be_a_value() {
    let keys = "missing = [999]";
    let old = DECAY.replace("2,5", "2,999");
    check(keys, &old[..], &format!("{old}5,999\n"), keys);
    check(keys, &old[..], &format!("{old}5,980\n6,999\n"), "");
    check(keys, &old[..], "day,x\n0,1010\n1,999\n2,950\n", "");
    check(
        "missing = [999, 'lost']",
        &old[..],
        "day,x\n0,1\n1,lost\n2,999\n",
        "missing = ['lost']",
    );
}

#[test]
fn one_series_is_an_answer_about_the_labels_that_were_there() {
    let keys = "group = []";
    let old = "day,x,site\n0,9,a\n1,7,a\n2,5,b\n3,4,b\n";
    check(keys, old, &format!("{old}4,3,b\n"), keys);
    check(keys, old, &format!("{old}0,8,b\n1,6,b\n"), "");
    let stacked = "day,x\n0,9\n1,7\n2,5\n0,8\n1,6\n2,4\n";
    check(
        keys,
        stacked,
        "day,x,rep\n0,9,1\n1,7,1\n2,5,1\n0,8,2\n1,6,2\n2,4,2\n",
        "",
    );
}

#[test]
fn a_column_is_kept_wherever_its_header_is() {
    let keys = "time = 'Time'\ncolumns = { x = 'OD' }";
    let old = "Time (h),OD,pH\n0,1,7\n1,2,7\n";
    check(keys, old, "OD,Time (h)\n5,0\n6,3\n", keys);
    check(
        keys,
        old,
        "Time (min),OD\n0,5\n3,6\n",
        "columns = { x = 'OD' }",
    );
    check(keys, old, "Time (h),OD,x\n0,1,4\n1,2,5\n", "time = 'Time'");
    check(
        "columns = { x = 2 }",
        old,
        "Time (h),pH,OD\n0,7,1\n1,7,2\n",
        "",
    );
    check(
        "sheet = 'Run 2'\nheader = 1",
        old,
        "Pond\nday,y\n0,1\n1,2\n",
        "",
    );
    let long = "day,kind,n\n0,hare,1\n1,hare,2\n0,lynx,3\n1,lynx,4\n";
    check(
        "columns = { x = 'hare' }",
        long,
        &long.replace(",2\n", ",5\n"),
        "columns = { x = 'hare' }",
    );
    check(
        "columns = { x = 'hare' }",
        long,
        &long.replace("hare", "vole"),
        "",
    );
}

#[test]
fn what_uneven_rows_cover_is_asked_again_for_other_rows() {
    let model = "C' = 1; C(0) = 0; observe x ~ poisson(change(C, over = 1))";
    let old = "day,x\n1,3\n2,4\n3,2\n6,5\n7,1\n";
    let (same, after) = attach(model, "", Some(old), &old.replace("2,4", "2,6"));
    assert_eq!((after.model.trim(), same.kept.len()), (model, 1));
    let (other, after) = attach(model, "", Some(old), "day,x\n7,30\n14,41\n21,28\n");
    assert_eq!(after.model.trim(), model.replace(", over = 1", ""));
    assert_eq!(other.dropped, ["the interval in `change(C, over = 1)`"]);
    let (_, after) = attach(model, "", Some(DECAY), old);
    assert_eq!(after.model.trim(), model, "even rows raised no question");
}
