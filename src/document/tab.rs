//! One tab: the study on its screen, those that it had open before, and every way from one to another.
//!
//! Each change is made to the open study alone. Whatever brings a file waits until it is stored before showing it.

use super::browser::{Browser, Navigation};
use super::contents::Contents;
use super::entry::{Shelf, title};
use super::history::Step;
use super::notice::Notice;
use super::open::{OpenStudy, Replaced, Status};
use super::result::SavedResult;
use super::store::Store;
use super::{address, example};
use crate::error::{Error, Result};
use crate::study::edit::Draft;
use crate::study::examples::GALLERY;
use crate::study::link::Link;
use bytes::Bytes;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

/// This many earlier studies keep their undo history. Each holds its files and its result in memory.
const MOST_KEPT_OPEN: usize = 12;

pub struct Tab {
    pub store: Store,
    open: RefCell<OpenStudy>,
    /// The most recent last.
    earlier: RefCell<Vec<OpenStudy>>,
    copies: RefCell<Copies>,
    notices: RefCell<Vec<Notice>>,
    /// Counts requests to open a study, so that a slow one never displaces a later one.
    requests: Cell<u64>,
}

/// The keys of the studies that Undo and Redo pass between, where a dropped file went into a copy. Opening any study
/// forgets them.
#[derive(Default)]
struct Copies {
    originals: Vec<String>,
    undone: Vec<String>,
}

impl Copies {
    fn towards(&mut self, step: Step) -> (&mut Vec<String>, &mut Vec<String>) {
        match step {
            Step::Undo => (&mut self.originals, &mut self.undone),
            Step::Redo => (&mut self.undone, &mut self.originals),
        }
    }
}

/// What the tab shows.
impl Tab {
    /// Differs for each study that is open in the tab.
    pub fn key(&self) -> String {
        self.open.borrow().key.clone()
    }

    /// Names the open study's entry, if it has one.
    pub fn id(&self) -> String {
        self.open.borrow().id.clone()
    }

    pub fn contents(&self) -> Contents {
        self.open.borrow().contents.clone()
    }

    pub fn result(&self) -> Option<Arc<SavedResult>> {
        self.open.borrow().result.clone()
    }

    pub fn status(&self) -> Status {
        self.open.borrow_mut().status(&self.store)
    }

    /// Whether closing the tab would lose any study.
    pub fn has_unsaved_work(&self) -> bool {
        !self.unsaved().is_empty()
    }

    fn unsaved(&self) -> Vec<Contents> {
        let mut open = self.open.borrow_mut();
        let mut earlier = self.earlier.borrow_mut();
        let studies = std::iter::once(&mut *open).chain(earlier.iter_mut());
        let if_unsaved = |study: &mut OpenStudy| {
            (study.status(&self.store) == Status::NotSaved).then(|| study.contents.clone())
        };
        studies.filter_map(if_unsaved).collect()
    }

    /// Every listed study, for an archive, and those that the browser would not store as they are in this tab.
    pub async fn export(&self) -> Result<Vec<Link>> {
        let mut studies = self
            .unsaved()
            .iter()
            .map(Contents::link)
            .collect::<Vec<_>>();
        for entry in self.store.list(Shelf::Studies).unwrap_or_default() {
            studies.push(self.store.contents(&entry).await.link());
        }
        match studies.is_empty() {
            true => Err(Error::new(
                "There are no saved studies to put in an archive.",
            )),
            false => Ok(studies),
        }
    }

    pub fn can_step(&self, step: Step) -> bool {
        let has_copy = !self.copies.borrow_mut().towards(step).0.is_empty();
        has_copy || self.open.borrow().history.next(step).is_some()
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.take()
    }
}

/// Opening studies. None of these is a step to undo.
impl Tab {
    pub fn new(browser: Rc<dyn Browser>, contents: Contents) -> Self {
        let store = Store::new(browser);
        Self {
            open: RefCell::new(OpenStudy::new(&store, contents)),
            store,
            earlier: RefCell::default(),
            copies: RefCell::default(),
            notices: RefCell::default(),
            requests: Cell::new(0),
        }
    }

    /// A tab that has just loaded an address. A link that cannot be read is an error, never an example.
    pub async fn arrive(browser: Rc<dyn Browser>, fragment: &str) -> Result<Self> {
        let tab = Self::new(browser, opening_example());
        if !fragment.is_empty() {
            tab.go_to(fragment).await?;
        }
        Ok(tab)
    }

    /// Follows an address that the user entered, or reached by Back or Forward.
    pub async fn go_to(&self, fragment: &str) -> Result<()> {
        let (link, id) = address::split(fragment);
        if let Some(id) = id
            && self.reopen(id, Navigation::Replace).await
        {
            return Ok(());
        }
        let contents = match (link, id) {
            ("", None) => opening_example(),
            ("", Some(_)) => {
                let error =
                    Error::new("This address names a study that is not saved in this browser.");
                return Err(error.hint("Open it where it was made, and use Share or Export there."));
            }
            _ => Contents::linked(Link::decode(link)?),
        };
        // A link with data is saved as it arrives, and following it again should not add a second entry.
        let mut study = OpenStudy::new(&self.store, contents.clone());
        let entry = study.entry(&self.store);
        let saved = self.store.list(Shelf::Studies).unwrap_or_default();
        match saved.iter().find(|it| it.is_same_link(&entry)) {
            Some(same) if study.holds_work() => {
                self.store.put_all(&contents.files).await;
                self.reopen(&same.id, Navigation::Replace).await;
            }
            _ => self.open_new(contents, Navigation::Replace).await,
        }
        Ok(())
    }

    /// Opens an example or a study file, as a new study.
    pub async fn open(&self, contents: Contents) {
        self.open_new(contents, Navigation::Push).await;
    }

    pub async fn open_saved(&self, id: &str) -> Result<()> {
        let navigation = match id == self.id() {
            true => Navigation::Replace,
            false => Navigation::Push,
        };
        let is_found = self.reopen(id, navigation).await;
        is_found
            .then_some(())
            .ok_or(Error::new("That study has been deleted for good."))
    }

    /// Opens a starter made for the open study's data. A file that has only just come was meant for the starter, so
    /// the study that it was dropped on is left as it was before.
    pub async fn start_from_data(&self, starter: Contents) {
        let source = self.key();
        self.open(starter).await;
        if self.status() != Status::Saved {
            return;
        }
        let mut earlier = self.earlier.borrow_mut();
        let Some(study) = earlier.iter_mut().find(|study| study.key == source) else {
            return;
        };
        if study.status(&self.store) != Status::Saved {
            return;
        }
        study.settle_if_run_elsewhere(&self.store);
        if study.is_provisional {
            self.tell(study.unlist(&self.store));
        } else if let Some(Replaced { id, contents }) = study.replaced.take() {
            let title = title(&contents.text);
            study.change("", contents, self.store.browser.now());
            self.tell(study.save(&self.store));
            if study.status(&self.store) == Status::Saved {
                self.store.remove(Shelf::Trash, &id);
                self.tell([Notice::Reverted { title }]);
            }
        }
    }

    fn request(&self) -> u64 {
        self.requests.update(|count| count + 1);
        self.requests.get()
    }

    async fn open_new(&self, contents: Contents, navigation: Navigation) {
        let request = self.request();
        self.store.put_all(&contents.files).await;
        let mut study = OpenStudy::new(&self.store, contents);
        self.tell(study.save(&self.store));
        if request == self.requests.get() {
            self.copies.take();
            self.show(study, navigation);
            self.tell_of_refused_file();
        }
    }

    /// Whether there is a study of this id, in the tab or in storage.
    async fn reopen(&self, id: &str, navigation: Navigation) -> bool {
        let request = self.request();
        self.copies.take();
        let stored = self.store.find(id);
        let is_best = |study: &mut OpenStudy| {
            study.id == id
                && (study.status(&self.store) == Status::NotSaved
                    || stored
                        .as_ref()
                        .is_some_and(|stored| study.is_current(stored)))
        };
        if is_best(&mut self.open.borrow_mut()) {
            self.write_address();
            return true;
        }
        let place = self.earlier.borrow_mut().iter_mut().position(is_best);
        let study = match (place, stored) {
            (Some(place), _) => self.earlier.borrow_mut().remove(place),
            (None, Some(entry)) => OpenStudy::load(&self.store, entry).await,
            (None, None) => return false,
        };
        if request == self.requests.get() {
            self.show(study, navigation);
        }
        true
    }

    fn show(&self, study: OpenStudy, navigation: Navigation) {
        if navigation == Navigation::Push {
            // The address that Back returns to may lag behind the last edits.
            self.write_address();
        }
        let left = self.open.replace(study);
        let mut earlier = self.earlier.borrow_mut();
        earlier.push(left);
        let id = self.id();
        earlier.retain(|study| study.address_id().is_some_and(|other| other != id));
        if earlier.len() > MOST_KEPT_OPEN {
            let can_go = |it: &mut OpenStudy| it.status(&self.store) != Status::NotSaved;
            if let Some(oldest) = earlier.iter_mut().position(can_go) {
                earlier.remove(oldest);
            }
        }
        let fragment = self.open.borrow_mut().fragment();
        self.store.browser.navigate(&fragment, navigation);
    }

    /// Brings the link in the address up to date. Browsers limit how often, so the caller waits for a pause in typing.
    /// The id beside it is always written at once.
    pub fn write_address(&self) {
        let fragment = self.open.borrow_mut().fragment();
        self.store.browser.navigate(&fragment, Navigation::Replace);
    }
}

/// Changing the open study.
impl Tab {
    /// A run of edits of one `kind` is one step to undo.
    pub fn set_text(&self, kind: &str, text: String) {
        if text == self.open.borrow().contents.text {
            return;
        }
        self.copies.borrow_mut().undone.clear();
        self.update(|study| {
            study.settle_if_work(&text);
            study.change(
                kind,
                study.contents.with_text(text),
                self.store.browser.now(),
            );
        });
    }

    /// Sets the model. An example's settings stay only while the model is a version of the example's.
    pub fn type_model(&self, model: &str) {
        let contents = self.contents();
        let text = match contents.example_text() {
            Some(example) => {
                let set_aside = &mut self.open.borrow_mut().set_aside;
                example::with_model(example, &contents.text, model, set_aside)
            }
            None => Draft::parse(&contents.text).ok().map(|mut draft| {
                draft.set("model", model);
                draft.to_string()
            }),
        };
        if let Some(text) = text {
            self.set_text("typing", text);
        }
    }

    /// Stores a file and makes it the data of the study `key`, whose text `adapt` then changes to read it.
    ///
    /// Under the same name it is a correction, and the earlier version goes to the trash. Under another name it is
    /// other data, and goes into a copy of the study.
    pub async fn attach(
        &self,
        key: &str,
        name: &str,
        bytes: Bytes,
        adapt: impl FnOnce(&mut Draft),
    ) -> Result<()> {
        self.store.put(&bytes).await;
        if key != self.key() {
            let error = Error::new(format!(
                "Another study was opened while {name} was being read."
            ));
            return Err(error.hint("Give the file again if you want it in this one."));
        }
        let before = self.contents();
        let after = with_file(&before, name, bytes.clone(), adapt)?;
        if after == before {
            // The browser may have refused this file before.
            self.update(|_| {});
            return Ok(());
        }
        self.copies.borrow_mut().undone.clear();
        let displaced = before.own_data().filter(|data| data.bytes != bytes);
        self.open.borrow_mut().settle_if_run_elsewhere(&self.store);
        let is_provisional = self.open.borrow().is_provisional;
        match displaced {
            Some(data) if data.name.as_deref() != Some(name) && !is_provisional => {
                self.copy_as(after);
                let title = title(&before.text);
                self.tell([Notice::Copied {
                    file: name.into(),
                    title,
                }]);
            }
            Some(_) => {
                self.update(|study| {
                    study.keep_as_replaced(&self.store);
                    study.change("", after, self.store.browser.now());
                });
                self.tell([Notice::Replaced { file: name.into() }]);
            }
            None => self.update(|study| {
                study.is_provisional |= !study.holds_work();
                study.change("", after, self.store.browser.now());
            }),
        }
        self.tell_of_refused_file();
        Ok(())
    }

    fn copy_as(&self, contents: Contents) {
        self.open.borrow_mut().history.forget_future();
        self.copies.borrow_mut().originals.push(self.key());
        let mut copy = OpenStudy::new(&self.store, contents);
        copy.is_provisional = true;
        self.tell(copy.save(&self.store));
        self.show(copy, Navigation::Push);
    }

    pub fn step(&self, step: Step) {
        let Some(next) = self.open.borrow().history.next(step).cloned() else {
            return self.step_across_copy(step);
        };
        self.update(|study| {
            let is_back = |earlier: &mut Replaced| earlier.contents.files == next.files;
            if let Some(earlier) = study.replaced.take_if(is_back) {
                self.store.remove(Shelf::Trash, &earlier.id);
            } else if step == Step::Redo
                && next.files != study.contents.files
                && study.contents.own_data().is_some()
            {
                study.keep_as_replaced(&self.store);
            }
            study.history.step(step, &mut study.contents);
        });
    }

    /// Undoes or redoes the drop that made a copy.
    fn step_across_copy(&self, step: Step) {
        let mut copies = self.copies.borrow_mut();
        let (from, to) = copies.towards(step);
        let Some(key) = from.pop() else { return };
        let Some(place) = self.earlier.borrow().iter().position(|it| it.key == key) else {
            return;
        };
        to.push(self.key());
        let mut study = self.earlier.borrow_mut().remove(place);
        match step {
            Step::Undo if self.open.borrow().is_provisional => {
                self.tell(self.open.borrow_mut().unlist(&self.store));
            }
            Step::Redo if study.status(&self.store) == Status::Unedited => {
                self.tell(study.save(&self.store));
            }
            _ => {}
        }
        self.show(study, Navigation::Replace);
    }

    /// Keeps a result with the study `key` that it came from, which need no longer be the open one.
    pub async fn save_result(&self, key: &str, result: SavedResult) {
        let hash = self.store.put(&result.encode().into()).await;
        if !self.store.has_blob(&hash) {
            if self.status() != Status::NotSaved {
                self.tell([Notice::ResultNotSaved]);
            }
            return;
        }
        let keep = |study: &mut OpenStudy| {
            study.settle();
            study.result = Some(Arc::new(result));
            study.new_result = Some(hash);
        };
        if key == self.key() {
            self.update(keep);
        } else if let Some(study) = self
            .earlier
            .borrow_mut()
            .iter_mut()
            .find(|it| it.key == key)
        {
            keep(study);
            self.tell(study.save(&self.store));
        }
    }

    /// Ends [`Status::Saving`], by storing any file that the open study has and storage lacks.
    pub async fn store_files(&self) {
        let lacking = self.open.borrow_mut().files_to_store(&self.store);
        for bytes in &lacking {
            self.store.put(bytes).await;
            self.tell_of_refused_file();
        }
    }

    /// Changes the open study and saves it.
    fn update(&self, change: impl FnOnce(&mut OpenStudy)) {
        let mut study = self.open.borrow_mut();
        let id_before = study.address_id().map(str::to_owned);
        study.settle_if_run_elsewhere(&self.store);
        change(&mut study);
        self.tell(study.save(&self.store));
        if study.address_id() != id_before.as_deref() {
            self.store
                .browser
                .navigate(&study.fragment(), Navigation::Replace);
        }
    }

    fn tell(&self, notices: impl IntoIterator<Item = Notice>) {
        self.notices.borrow_mut().extend(notices);
    }

    fn tell_of_refused_file(&self) {
        let name = self.open.borrow_mut().refused_file(&self.store);
        self.tell(name.map(Notice::FileNotSaved));
    }
}

fn opening_example() -> Contents {
    Contents::example(GALLERY[0].1)
}

/// A title that came from an example, or from the earlier file, gives way to the new file's name.
fn with_file(
    study: &Contents,
    name: &str,
    bytes: Bytes,
    adapt: impl FnOnce(&mut Draft),
) -> Result<Contents> {
    let mut draft = Draft::parse(&study.text).map_err(|_| {
        Error::new(format!(
            "{name} was not loaded, because the study file is not valid TOML."
        ))
        .hint("Mend it, and give the file again.")
    })?;
    adapt(&mut draft);
    if draft
        .string("title")
        .is_some_and(|title| study.files.contains_key(title))
    {
        draft.set("title", name);
    }
    let text = match study.example_text() {
        Some(example) => example::retitled(example, draft, name),
        None => draft.to_string(),
    };
    Ok(Contents {
        files: Arc::new([(name.into(), bytes)].into()),
        ..study.with_text(text)
    })
}
