//! Particular ways in which work has been, or could be, lost.

use crate::browser::Profile;
use crate::user::{User, file, reading, study};
use futures::FutureExt;
use futures::executor::block_on;
use isocline::document::{Contents, Notice, Refusal, SavedResult, Shelf, Status, Step, Store, Tab};
use isocline::study::Files;
use isocline::study::edit::Draft;
use isocline::study::examples::{self, GALLERY};
use isocline::study::link::{Link, Stamp};
use std::rc::Rc;

const DAY: f64 = 86_400_000.0;

/// A user with a study named First, fitted to file 1 as `a.csv`.
fn fitted() -> User {
    let user = User::new();
    user.drop_file("a.csv", 1);
    user.start_from_data("First");
    user.run("The first result.");
    user
}

fn headline(user: &User) -> Option<String> {
    Some(user.tab.result()?.summary.headline.clone())
}

#[test]
fn a_second_file_and_starter_leave_the_first_study_whole_and_no_stray_entry() {
    for (name, reloads) in [
        ("b.csv", false),
        ("a.csv", false),
        ("b.csv", true),
        ("a.csv", true),
    ] {
        let mut user = fitted();
        let first = user.tab.id();
        user.drop_file(name, 2);
        user.set("data.time", "time");
        if reloads {
            user.reload();
        }
        user.start_from_data("Second");
        let both = [
            ("First".into(), Some(file(1))),
            ("Second".into(), Some(file(2))),
        ];
        assert_eq!(user.studies(), both, "{name}");
        assert_eq!(user.list(Shelf::Trash), []);
        user.open_saved(&first);
        assert_eq!(user.file(), Some(file(1)));
        assert_eq!(headline(&user).unwrap(), "The first result.");
    }
}

#[test]
fn a_starter_takes_no_file_from_a_study_that_was_worked_on_with_it() {
    for work in [
        |user: &User| user.run("Again."),
        |user: &User| user.set("seed", 2),
    ] {
        let user = fitted();
        user.drop_file("a.csv", 2);
        work(&user);
        user.start_from_data("Second");
        assert_eq!(user.studies()[0], ("First".into(), Some(file(2))));
    }
}

#[test]
fn a_file_of_another_name_goes_into_a_copy_which_undo_takes_away() {
    let user = fitted();
    user.drop_file("b.csv", 2);
    assert_eq!((user.studies().len(), headline(&user)), (2, None));
    user.step(Step::Undo);
    assert_eq!(user.studies(), [("First".into(), Some(file(1)))]);
    assert_eq!(user.file(), Some(file(1)));
    user.step(Step::Redo);
    assert_eq!((user.studies().len(), user.file()), (2, Some(file(2))));
}

#[test]
fn a_replaced_file_can_be_restored_days_later() {
    let mut user = fitted();
    user.drop_file("a.csv", 2);
    user.run("Corrected.");
    user.wait(3.0 * DAY);
    user.reload();
    let earlier = &user.list(Shelf::Trash)[0];
    user.tab.store.shelve(&earlier.id, Shelf::Studies).unwrap();
    user.open_saved(&earlier.id);
    assert_eq!(user.file(), Some(file(1)));
    assert_eq!(headline(&user).unwrap(), "The first result.");
}

#[test]
fn undo_stays_in_its_own_study_and_reopening_makes_no_conflict() {
    let user = User::new();
    user.open(&study("A"));
    user.set("seed", 1);
    user.set("seed", 2);
    let (a, edited) = (user.tab.id(), user.text());
    user.open(&study("B"));
    user.set("seed", 3);
    (0..4).for_each(|_| user.step(Step::Undo));
    assert_eq!(user.text(), study("B"));
    user.open_saved(&a);
    assert_eq!(user.text(), edited);
    user.set("seed", 4);
    (0..3).for_each(|_| user.step(Step::Undo));
    assert_eq!(user.text(), study("A"));
    user.set("seed", 5);
    assert_eq!((user.studies().len(), user.tab.take_notices()), (2, vec![]));
}

#[test]
fn an_address_finds_the_saved_study_here_and_is_a_link_elsewhere() {
    let user = fitted();
    let bookmark = user.window.fragment();
    user.set("seed", 7);
    user.wait(400.0 * DAY);
    block_on(user.tab.store.prune());
    let later = User::at(&user.window.profile, &format!("{bookmark})."));
    assert_eq!(later.tab.contents(), user.tab.contents());
    let elsewhere = User::at(&Rc::default(), &bookmark);
    assert_eq!(
        (elsewhere.draft().string("title"), elsewhere.file()),
        (Some("First"), None)
    );
    assert_eq!(Link::decode(&bookmark).unwrap().text, elsewhere.text());
}

#[test]
fn an_address_with_only_an_id_says_so_elsewhere() {
    let user = User::new();
    user.open("model = ");
    let elsewhere = User::new().window;
    let error = block_on(Tab::arrive(elsewhere, &user.window.fragment()))
        .err()
        .unwrap();
    assert!(error.message.contains("not saved in this browser"));
    assert_eq!(user.second_tab().text(), "model = ");
}

#[test]
fn a_link_with_data_is_saved_once_and_keeps_its_stamp_over_a_reload() {
    let stamp = Stamp {
        digest: "0".into(),
        all_checks: false,
        engine: "1".into(),
    };
    let link = Link {
        stamp: Some(stamp),
        ..fitted().tab.contents().link()
    };
    let fragment = link.encode().unwrap();
    let mut user = User::at(&Rc::default(), &fragment);
    user.enter_address(&fragment);
    user.reload();
    assert_eq!(user.studies().len(), 1);
    let origin = user.tab.contents().origin;
    assert!(origin.is_strangers && origin.link == Some(link));
}

#[test]
fn an_example_that_is_only_opened_is_not_saved_and_is_still_one_after_a_reload() {
    let mut user = User::new();
    for text in examples::texts() {
        user.open_example(text);
        user.reload();
        assert_eq!(user.text(), text);
        assert!(!user.tab.contents().origin.is_strangers);
    }
    assert!(user.window.profile.items.borrow().is_empty());
}

#[test]
fn an_edited_examples_title_gives_way_to_a_file_after_a_reload() {
    let mut user = User::new();
    user.set("seed", 2);
    user.reload();
    user.drop_file("a.csv", 1);
    assert!(user.text().starts_with("format = 1\ntitle = \"a.csv\""));
    user.drop_file("b.csv", 2);
    assert_eq!(user.draft().string("title"), Some("b.csv"));
}

const OWN_MODEL: &str = "u' = -u\nu(0) = 1\n";

fn model_of(text: &str) -> String {
    Draft::parse(text).unwrap().string("model").unwrap().into()
}

#[test]
fn an_example_depends_on_its_final_model_and_not_on_the_edits() {
    for (_, example) in GALLERY {
        let model = model_of(example);
        let after = |edits: &[&str]| {
            let user = User::new();
            user.open_example(example);
            edits.iter().for_each(|edit| user.tab.type_model(edit));
            user.text()
        };
        assert_eq!(after(&["", &model]), *example);
        assert_eq!(after(&[OWN_MODEL, &model]), *example);
        let shortened = model.rmatch_indices('\n').map(|(at, _)| &model[..at]);
        let line_by_line: Vec<_> = shortened.chain(["", OWN_MODEL]).collect();
        let own = after(&[OWN_MODEL]);
        assert_eq!(after(&line_by_line), own);
        assert!(own.contains("My model") && !own.starts_with('#'));
    }
}

#[test]
fn an_examples_settings_come_back_across_a_reload_or_another_edit() {
    let mut user = User::new();
    let example = user.text();
    user.tab.type_model("");
    assert!(!user.text().contains("truth"));
    user.reload();
    user.set("seed", 2);
    user.tab.type_model(&model_of(&example));
    assert_eq!(user.text(), example.replace("seed = 1", "seed = 2"));
}

#[test]
fn two_tabs_keep_both_sets_of_edits() {
    let one = fitted();
    let two = one.second_tab();
    two.set("title", "Two");
    assert_eq!(one.tab.status(), Status::Superseded);
    one.set("title", "One");
    assert_eq!(one.tab.take_notices(), [Notice::Conflict]);
    assert_eq!(
        one.studies(),
        [("One".into(), Some(file(1))), ("Two".into(), Some(file(1)))]
    );
    assert_eq!(one.second_tab().text(), one.text());
}

#[test]
fn a_run_in_another_tab_counts_as_work_on_the_file() {
    let one = User::new();
    one.drop_file("a.csv", 1);
    one.second_tab().run("Fitted.");
    one.drop_file("b.csv", 2);
    assert_eq!(one.studies()[0], ("a.csv".into(), Some(file(1))));
}

#[test]
fn undoing_a_drop_leaves_the_study_to_a_tab_that_has_run_it() {
    let one = User::new();
    one.drop_file("a.csv", 1);
    one.second_tab().run("Fitted.");
    one.step(Step::Undo);
    assert_eq!(one.tab.status(), Status::Unedited);
    assert_eq!(one.studies(), [("a.csv".into(), Some(file(1)))]);
}

#[test]
fn a_starter_does_not_bring_back_a_file_that_was_removed_for_good() {
    let user = fitted();
    user.drop_file("a.csv", 2);
    block_on(user.tab.store.empty_trash());
    user.start_from_data("Second");
    assert_eq!(user.studies()[0], ("First".into(), Some(file(2))));
}

#[test]
fn a_slow_file_never_lands_in_a_study_that_was_opened_meanwhile() {
    let user = fitted();
    let key = user.tab.key();
    let mut slow = user
        .tab
        .attach(&key, "b.csv", file(2), reading("b.csv", 2))
        .boxed_local();
    assert!((&mut slow).now_or_never().is_none());
    user.open(&study("Other"));
    assert!(block_on(slow).is_err());
    assert_eq!(
        user.studies(),
        [("First".into(), Some(file(1))), ("Other".into(), None)]
    );
}

#[test]
fn a_deleted_study_is_kept_for_a_month_and_then_goes_with_its_file() {
    let mut user = fitted();
    user.tab.store.shelve(&user.tab.id(), Shelf::Trash).unwrap();
    user.wait((Store::DAYS_IN_TRASH - 1.0) * DAY);
    user.reload();
    assert_eq!(
        (user.tab.status(), user.file()),
        (Status::Deleted, Some(file(1)))
    );
    user.wait(2.0 * DAY);
    block_on(user.tab.store.prune());
    assert!(user.window.profile.items.borrow().is_empty());
    assert!(user.window.profile.blobs.borrow().is_empty());
}

#[test]
fn with_full_storage_work_stays_in_the_tab_and_deleting_makes_room() {
    let user = fitted();
    let first = user.tab.id();
    user.window.profile.is_full.set(true);
    user.open(&study("Unsaved"));
    assert_eq!(user.tab.take_notices(), [Notice::NotSaved(Refusal::Full)]);
    user.open_saved(&first);
    assert!(user.tab.has_unsaved_work());
    assert_eq!(block_on(user.tab.export()).unwrap().len(), 2);
    user.travel(-1);
    assert_eq!(
        (user.text(), user.tab.status()),
        (study("Unsaved"), Status::NotSaved)
    );
    user.tab.store.shelve(&first, Shelf::Trash).unwrap();
    block_on(user.tab.store.empty_trash());
    user.set("seed", 2);
    assert_eq!(user.tab.status(), Status::Saved);
}

#[test]
fn a_refused_file_is_never_called_saved() {
    let user = User::new();
    user.window.profile.refuses_blobs.set(true);
    user.drop_file("a.csv", 1);
    assert_eq!(
        user.tab.take_notices(),
        [Notice::FileNotSaved("a.csv".into())]
    );
    assert_eq!(user.tab.status(), Status::NotSaved);
    user.window.profile.refuses_blobs.set(false);
    user.drop_file("a.csv", 1);
    assert_eq!(user.tab.status(), Status::Saved);
}

#[test]
fn a_file_that_cannot_be_read_once_stays_with_its_study() {
    let mut user = fitted();
    let blobs = user.window.profile.blobs.take();
    user.reload();
    user.set("seed", 2);
    user.window.profile.blobs.replace(blobs);
    user.reload();
    assert_eq!(user.file(), Some(file(1)));
}

#[test]
fn an_archive_restores_every_study_once() {
    let user = fitted();
    user.open(&study("Second"));
    let archive = block_on(user.tab.export()).unwrap();
    let other = User::new();
    assert_eq!(block_on(other.tab.store.import(archive.clone())), Ok(2));
    assert_eq!(block_on(other.tab.store.import(archive)), Ok(0));
    assert_eq!(other.studies(), user.studies());
}

#[test]
fn a_result_comes_back_as_it_was_saved_and_knows_its_study() {
    let mut user = fitted();
    let saved = user.tab.result().unwrap();
    user.set("title", "Renamed");
    user.reload();
    let result = user.tab.result().unwrap();
    assert_eq!(result, saved);
    assert_eq!(result.summary.build, isocline::BUILD);
    assert!(result.is_of_text(&user.text()) && result.is_of_files(&user.tab.contents().files));
    user.set("seed", 2);
    assert!(!result.is_of_text(&user.text()) && !result.is_of_files(&Files::new()));
}

#[test]
fn a_result_of_the_first_format_is_read() {
    let header = include_str!("../fixtures/result-1.txt").trim_end();
    let bytes = [header.as_bytes(), b"\n", &0.5f64.to_le_bytes()].concat();
    let result = SavedResult::decode(&bytes).unwrap();
    assert_eq!(result.summary.build, "0.1.0+0123abcd");
    assert!(!result.summary.checks[0].passed);
    let table = &result.tables["data"];
    assert_eq!(table.numbers("time"), Some(&[0.5][..]));
    assert_eq!(table.meta.calendar.unwrap().text(1.0), "1970-01-02");
    assert_eq!(SavedResult::decode(&bytes[..bytes.len() - 1]), None);
}

#[test]
fn work_that_the_first_release_saved_opens_whole_and_outlasts_pruning() {
    type Texts = std::collections::BTreeMap<String, String>;
    let fixture = include_str!("../fixtures/saved-1.json");
    let mut saved: std::collections::BTreeMap<String, Texts> =
        serde_json::from_str(fixture).unwrap();
    let profile = Rc::new(Profile::default());
    profile.items.replace(saved.remove("localStorage").unwrap());
    let blobs = saved.remove("indexedDB").unwrap().into_iter();
    profile
        .blobs
        .replace(blobs.map(|(hash, text)| (hash, text.into())).collect());
    let mut user = User::at(&profile, "");
    user.open_saved("0123456789abcdef");
    assert_eq!(user.tab.status(), Status::Saved);
    user.set("seed", 2);
    user.wait(400.0 * DAY);
    user.reload();
    user.reload();
    let Contents { text, files, .. } = user.tab.contents();
    assert!(text.contains("k = 0.625") && files["mine.csv"].ends_with(b"0.3123\n"));
    assert_eq!(user.studies().len(), 1);
}
