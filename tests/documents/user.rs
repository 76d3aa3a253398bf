//! What a user does in one tab, as the calls that the page makes for it.

use crate::browser::{Profile, Window};
use bytes::Bytes;
use futures::executor::block_on;
use isocline::document::{Browser, Contents, Entry, Navigation, SavedResult, Shelf, Step, Tab};
use isocline::report::Report;
use isocline::study::edit::Draft;
use isocline::table::Table;
use std::rc::Rc;

/// Every file holds this, and nothing else does.
pub const READING: &str = "0.987654";
/// Says which file a study should have. It is not a setting, so a link without the file lacks it too.
const FILE_NUMBER: &str = "data.expected";

pub fn file(number: usize) -> Bytes {
    format!("time,x\n0,{READING}\n1,{number}\n").into()
}

/// What the page does to a study's text so that it reads a new file.
pub fn reading(name: &str, number: usize) -> impl FnOnce(&mut Draft) {
    move |draft| {
        draft.remove("data");
        draft.set("data.file", name);
        draft.set(FILE_NUMBER, number as i64);
    }
}

/// The name and bytes of the file that was given to the study with this text.
pub fn expected_file(text: &str) -> Option<(String, Bytes)> {
    let draft = Draft::parse(text).unwrap();
    let number = draft.number(FILE_NUMBER)? as usize;
    Some((draft.string("data.file")?.into(), file(number)))
}

pub fn study(title: &str) -> String {
    format!("title = \"{title}\"\nmodel = \"x' = -k*x; x(0) = 1; k = 1\"\n")
}

pub struct User {
    pub window: Rc<Window>,
    pub tab: Tab,
}

impl User {
    pub fn new() -> Self {
        Self::at(&Rc::default(), "")
    }

    pub fn at(profile: &Rc<Profile>, fragment: &str) -> Self {
        let window = Window::new(profile, fragment);
        let tab = block_on(Tab::arrive(window.clone(), fragment)).unwrap();
        Self { window, tab }
    }

    pub fn second_tab(&self) -> Self {
        Self::at(&self.window.profile, &self.window.fragment())
    }

    pub fn reload(&mut self) {
        let fragment = self.window.fragment();
        self.tab = block_on(Tab::arrive(self.window.clone(), &fragment)).unwrap();
        block_on(self.tab.store.prune());
    }

    /// Back is -1 and Forward 1. Whether there was anywhere to go.
    pub fn travel(&self, by: isize) -> bool {
        let place = self.window.place.get().checked_add_signed(by);
        let Some(place) = place.filter(|&it| it < self.window.addresses.borrow().len()) else {
            return false;
        };
        self.window.place.set(place);
        block_on(self.tab.go_to(&self.window.fragment())).unwrap();
        true
    }

    pub fn enter_address(&self, fragment: &str) {
        self.window.navigate(fragment, Navigation::Push);
        block_on(self.tab.go_to(fragment)).unwrap();
    }

    pub fn wait(&self, milliseconds: f64) {
        self.window.profile.clock.update(|now| now + milliseconds);
    }

    pub fn text(&self) -> String {
        self.tab.contents().text
    }

    pub fn draft(&self) -> Draft {
        Draft::parse(&self.text()).unwrap()
    }

    pub fn set(&self, key: &str, value: impl Into<toml_edit::Value>) {
        let mut draft = self.draft();
        draft.set(key, value);
        self.tab.set_text("", draft.to_string());
    }

    pub fn step(&self, step: Step) {
        self.tab.step(step);
        block_on(self.tab.store_files());
    }

    pub fn open(&self, text: &str) {
        block_on(
            self.tab
                .open(Contents::new(text.into(), Default::default())),
        );
    }

    pub fn open_example(&self, text: &str) {
        block_on(self.tab.open(Contents::example(text)));
    }

    pub fn open_saved(&self, id: &str) {
        block_on(self.tab.open_saved(id)).unwrap();
    }

    pub fn drop_file(&self, name: &str, number: usize) {
        let key = self.tab.key();
        block_on(
            self.tab
                .attach(&key, name, file(number), reading(name, number)),
        )
        .unwrap();
    }

    pub fn start_from_data(&self, title: &str) {
        let mut starter = Draft::parse(&study(title)).unwrap();
        for key in ["data.file", FILE_NUMBER] {
            if let Some(value) = self.draft().get(key) {
                starter.set(key, value);
            }
        }
        let files = (*self.tab.contents().files).clone();
        block_on(
            self.tab
                .start_from_data(Contents::new(starter.to_string(), files)),
        );
    }

    pub fn run(&self, headline: &str) {
        let table = Table::new().with_numbers("x", [0.5, f64::INFINITY]);
        let report = Report {
            headline: headline.into(),
            tables: [("draws".into(), table.with_text("name", ["a", "é"]))].into(),
            ..Report::default()
        };
        let Contents { text, files, .. } = self.tab.contents();
        let result = SavedResult::new(&report, &text, &files, false, self.window.now());
        block_on(self.tab.save_result(&self.tab.key(), result));
    }

    pub fn list(&self, shelf: Shelf) -> Vec<Entry> {
        self.tab.store.list(shelf).unwrap()
    }

    pub fn stored(&self, entry: &Entry) -> Contents {
        block_on(self.tab.store.contents(entry))
    }

    /// Each listed study's title and the bytes of its file, by title.
    pub fn studies(&self) -> Vec<(String, Option<Bytes>)> {
        let row = |entry: &Entry| {
            (
                entry.title(),
                self.stored(entry).files.values().next().cloned(),
            )
        };
        let mut rows: Vec<_> = self.list(Shelf::Studies).iter().map(row).collect();
        rows.sort();
        rows
    }

    pub fn file(&self) -> Option<Bytes> {
        self.tab.contents().files.values().next().cloned()
    }
}
