//! Seeded random sessions, checked after every step against a model of what the user has a right to expect.
//!
//! `DOCUMENT_SESSIONS` sets how many there are, and `DOCUMENT_SEED` the first one's seed.

use crate::browser::Profile;
use crate::user::{READING, User, expected_file, file, reading, study};
use futures::FutureExt;
use futures::executor::block_on;
use isocline::document::{Contents, Shelf, Status, Step};
use isocline::study::Files;
use isocline::study::examples::GALLERY;
use isocline::study::link::{Include, Link};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

const SESSIONS: u64 = 40;
const STEPS: usize = 150;
const MOST_TABS: usize = 3;
/// Few names, so that a file is often a correction of another.
const FILE_NAMES: [&str; 3] = ["a.csv", "b.csv", "c.csv"];
/// In milliseconds: within one step of typing, a pause, and long enough for unused files to be removed.
const PAUSES: [f64; 3] = [100.0, 2_000.0, 3_600_000.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    Edit,
    Drop,
    DropAndReloadAtOnce,
    Paste,
    Starter,
    Run,
    Undo,
    Redo,
    OpenExample,
    OpenFile,
    OpenSaved,
    FollowLink,
    Back,
    Forward,
    Reload,
    SecondTab,
    Delete,
    Restore,
    EmptyTrash,
    Share,
}

use Action::*;

/// Those listed twice are twice as likely.
const ACTIONS: [Action; 25] = [
    Edit,
    Edit,
    Edit,
    Drop,
    Drop,
    DropAndReloadAtOnce,
    Paste,
    Starter,
    Run,
    Undo,
    Undo,
    Redo,
    OpenExample,
    OpenFile,
    OpenSaved,
    OpenSaved,
    FollowLink,
    Back,
    Forward,
    Reload,
    SecondTab,
    Delete,
    Restore,
    EmptyTrash,
    Share,
];

/// Studies by id, read straight from storage and not by the code under test.
type Stored = BTreeMap<String, (String, Files)>;

fn stored(profile: &Profile, prefix: &str) -> Stored {
    #[derive(serde::Deserialize)]
    struct Entry {
        text: String,
        files: Vec<(String, String)>,
    }
    let blobs = profile.blobs.borrow();
    let read = |(key, json): (&String, &String)| {
        let id = key.strip_prefix(prefix)?;
        let Entry { text, files } = serde_json::from_str(json).unwrap();
        let files = files.into_iter();
        let files = files.filter_map(|(name, hash)| Some((name, blobs.get(&hash)?.clone())));
        Some((id.to_owned(), (text, files.collect())))
    };
    profile.items.borrow().iter().filter_map(read).collect()
}

fn version(contents: &Contents) -> (String, Files) {
    (contents.text.clone(), (*contents.files).clone())
}

fn holds_readings(fragment: &str) -> bool {
    let Ok(link) = Link::decode(fragment) else {
        return false;
    };
    !link.files.is_empty() || link.text.contains(READING)
}

struct Session {
    random: Xoshiro256PlusPlus,
    profile: Rc<Profile>,
    users: Vec<User>,
    /// Makes each edit and file unlike any other.
    count: usize,
    links: Vec<String>,
    /// Every version that each study has had.
    versions: BTreeMap<String, BTreeSet<(String, Files)>>,
    /// The studies that have been run with the file that they have now.
    fitted: BTreeSet<String>,
    /// The actions that found something to act on.
    taken: BTreeSet<Action>,
}

impl Session {
    fn new(seed: u64) -> Self {
        let user = User::new();
        Self {
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            profile: user.window.profile.clone(),
            users: vec![user],
            count: 0,
            links: Vec::new(),
            versions: BTreeMap::new(),
            fitted: BTreeSet::new(),
            taken: BTreeSet::new(),
        }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.random_range(0..limit as u32) as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())].clone())
    }

    fn listed(&self) -> Stored {
        stored(&self.profile, "isocline.study.")
    }

    fn step(&mut self) {
        self.count += 1;
        let action = self.pick(&ACTIONS).unwrap();
        let who = self.below(self.users.len());
        let pause = self.pick(&PAUSES).unwrap();
        self.users[who].wait(pause);
        println!("{}: tab {who}: {action:?}", self.count);

        let before = self.listed();
        let id_before = self.users[who].tab.id();
        let version_before = version(&self.users[who].tab.contents());
        let known = self.versions.entry(id_before.clone()).or_default();
        known.insert(version_before);
        let Some(may_change) = self.act(action, who) else {
            return;
        };
        self.taken.insert(action);
        // As the page does, unless the next step comes first.
        if self.random.random() {
            self.users[who].tab.write_address();
        }
        block_on(self.users[who].tab.store_files());

        let after = self.listed();
        for (id, study) in before
            .iter()
            .filter(|(id, _)| Some(*id) != may_change.as_ref())
        {
            assert_eq!(after.get(id), Some(study), "another study has changed");
        }
        self.fitted.retain(|id| {
            let files = |studies: &Stored| studies.get(id).map(|study| study.1.clone());
            after.contains_key(id) && (action == Run || files(&after) == files(&before))
        });
        self.check_history(action, who, &id_before);
        self.check_files();
        self.check_addresses();
    }

    /// Gives the one saved study that the action may change, or nothing if the action was not possible.
    fn act(&mut self, action: Action, who: usize) -> Option<Option<String>> {
        let count = self.count;
        let name = self.pick(&FILE_NAMES).unwrap();
        let choice = self.below(1000);
        let user = &self.users[who];
        let id = user.tab.id();
        let before = user.tab.contents();
        let saved = |shelf| {
            let entries = user.list(shelf);
            entries
                .get(choice % entries.len().max(1))
                .map(|it| it.id.clone())
        };
        let mut may_change = Some(id.clone());
        match action {
            Edit => match choice % 3 {
                0 => user.set("seed", count as i64),
                1 => user.set("title", format!("Study {count}")),
                _ => user.tab.type_model(&format!("z' = -{count}*z; z(0) = 1")),
            },
            Drop | Paste => {
                let name = if action == Paste { "pasted.txt" } else { name };
                let is_other_data = expected_file(&before.text).is_some_and(|it| it.0 != name);
                may_change.take_if(|id| is_other_data && self.fitted.contains(id));
                user.drop_file(name, count);
                assert_eq!(user.file(), Some(file(count)));
                if choice.is_multiple_of(4) {
                    user.step(Step::Undo);
                    assert_eq!(user.tab.contents(), before, "Undo did not undo a drop");
                    user.step(Step::Redo);
                    assert_eq!(user.file(), Some(file(count)));
                }
            }
            DropAndReloadAtOnce => {
                let key = user.tab.key();
                let attaching = user
                    .tab
                    .attach(&key, name, file(count), reading(name, count));
                assert!(attaching.now_or_never().is_none());
                assert_eq!(
                    user.tab.contents(),
                    before,
                    "a file showed before it was stored"
                );
                may_change = None;
                self.users[who].reload();
            }
            Starter => {
                expected_file(&before.text)?;
                may_change.take_if(|id| self.fitted.contains(id));
                user.start_from_data(&format!("Starter {count}"));
            }
            Run => {
                user.run("It ran.");
                self.fitted.insert(user.tab.id());
            }
            Undo | Redo => {
                let step = if action == Undo {
                    Step::Undo
                } else {
                    Step::Redo
                };
                user.tab.can_step(step).then(|| user.step(step))?;
            }
            Delete => {
                may_change = Some(saved(Shelf::Studies)?);
                user.tab
                    .store
                    .shelve(may_change.as_ref()?, Shelf::Trash)
                    .unwrap();
            }
            _ => {
                may_change = None;
                let target = match action {
                    OpenSaved => Some(saved(Shelf::Studies)?),
                    Restore => Some(saved(Shelf::Trash)?),
                    _ => None,
                };
                self.act_without_editing(action, who, target, choice)?;
            }
        }
        Some(may_change)
    }

    fn act_without_editing(
        &mut self,
        action: Action,
        who: usize,
        target: Option<String>,
        choice: usize,
    ) -> Option<()> {
        let link = self.pick(&self.links.clone());
        let user = &self.users[who];
        let shown = user.tab.contents();
        let was_saved = user.tab.status() == Status::Saved;
        match action {
            OpenExample => user.open_example(GALLERY[choice % GALLERY.len()].1),
            OpenFile => {
                let text = study(&format!("File {}", self.count));
                // Some have their data typed in.
                let data = format!("[data]\ntext = \"time,x\\n0,{READING}\"\n");
                user.open(&(text + if choice.is_multiple_of(2) { &data } else { "" }));
            }
            OpenSaved => {
                let id = target?;
                user.open_saved(&id);
                assert_eq!(version(&user.tab.contents()), self.listed()[&id]);
            }
            FollowLink => {
                let link = link?;
                user.enter_address(&link);
                assert_eq!(user.tab.contents().link(), Link::decode(&link).unwrap());
                if choice.is_multiple_of(2) && was_saved {
                    user.travel(-1);
                    assert_eq!(
                        user.tab.contents(),
                        shown,
                        "Back did not find the study whole"
                    );
                }
            }
            Back | Forward => {
                user.travel(if action == Back { -1 } else { 1 })
                    .then_some(())?;
                assert_ne!(user.tab.status(), Status::Superseded);
            }
            Reload => {
                self.users[who].reload();
                let found = self.users[who].tab.contents();
                assert!(!was_saved || found == shown, "a reload lost work");
            }
            SecondTab => {
                let second = user.second_tab();
                assert!(
                    !was_saved || second.tab.contents() == shown,
                    "a second tab differs"
                );
                match self.users.len() {
                    MOST_TABS => self.users[(who + 1) % MOST_TABS] = second,
                    _ => self.users.push(second),
                }
            }
            Restore => user.tab.store.shelve(&target?, Shelf::Studies).unwrap(),
            EmptyTrash => block_on(user.tab.store.empty_trash()),
            Share => {
                let include = [Include::Nothing, Include::Data][choice % 2];
                let link = shown.link().disclosed(include).unwrap().encode().unwrap();
                assert!(
                    include == Include::Data || !holds_readings(&link),
                    "a link holds data"
                );
                self.links.push(link);
            }
            _ => unreachable!(),
        }
        Some(())
    }

    /// Undo and Redo lead only to versions of the study that they end in.
    fn check_history(&mut self, action: Action, who: usize, id_before: &str) {
        let tab = &self.users[who].tab;
        let is_copy = matches!(action, Edit | Drop | Paste | Run | Undo | Redo)
            && !self.versions.contains_key(&tab.id());
        if is_copy {
            self.versions
                .insert(tab.id(), self.versions[id_before].clone());
        }
        let is_new = self
            .versions
            .entry(tab.id())
            .or_default()
            .insert(version(&tab.contents()));
        assert!(
            !(is_new && matches!(action, Undo | Redo)),
            "Undo reached another study"
        );
        if matches!(action, OpenExample | OpenFile | Starter) {
            assert!(!tab.can_step(Step::Undo), "opening is a step to undo");
        }
    }

    /// Every study has the file that it was given, on the screen and in storage, and what shows as saved is stored.
    fn check_files(&self) {
        let listed = self.listed();
        let deleted = stored(&self.profile, "isocline.trash.");
        let shown: Vec<_> = self
            .users
            .iter()
            .map(|it| version(&it.tab.contents()))
            .collect();
        for (text, files) in listed.values().chain(deleted.values()).chain(&shown) {
            if let Some((name, bytes)) = expected_file(text) {
                assert_eq!(
                    files.get(&name),
                    Some(&bytes),
                    "a study lacks its own file:\n{text}"
                );
            }
        }
        for (user, shown) in self.users.iter().zip(&shown) {
            let status = user.tab.status();
            assert!(!matches!(status, Status::Saving | Status::NotSaved));
            if status == Status::Saved {
                assert_eq!(
                    listed.get(&user.tab.id()),
                    Some(shown),
                    "not as saved as it says"
                );
            }
        }
    }

    fn check_addresses(&self) {
        for user in &self.users {
            let addresses = user.window.addresses.borrow();
            assert!(
                !addresses.iter().any(|it| holds_readings(it)),
                "an address holds data"
            );
        }
    }
}

#[test]
fn no_step_changes_another_study_loses_a_file_or_leaks_data() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first = setting("DOCUMENT_SEED", 0);
    let mut taken = BTreeSet::new();
    for seed in first..first + setting("DOCUMENT_SESSIONS", SESSIONS) {
        println!("DOCUMENT_SEED={seed}");
        let mut session = Session::new(seed);
        for _ in 0..STEPS {
            session.step();
        }
        taken.extend(session.taken);
    }
    assert_eq!(taken, ACTIONS.into());
}
