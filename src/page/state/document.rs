//! The open study as signals. Every control edits its text, by the rules of [`isocline::document::Tab`].

use super::notices::Notices;
use bytes::Bytes;
use isocline::document::{self, SavedResult, Status, Tab};
pub use isocline::document::{Contents, Step};
use isocline::error::Result;
use isocline::study::Files;
use isocline::study::edit::Draft;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::rc::Rc;
use std::sync::Arc;
use toml_edit::Value;

#[derive(Clone, Copy)]
pub struct Document {
    tab: StoredValue<Rc<Tab>, LocalStorage>,
    /// Fires after anything that may have changed the tab.
    changed: Trigger,
    notices: Notices,
    contents: Memo<Contents>,
    pub text: Memo<String>,
    pub files: Memo<Arc<Files>>,
    /// Changes when another study is opened.
    pub id: Memo<String>,
    pub status: Memo<Status>,
    /// The result that is saved with the study.
    pub last_result: Memo<Option<Arc<SavedResult>>>,
    pub draft: Memo<Result<Draft>>,
    /// The text of the model, or the last there was while the study is not valid TOML.
    pub model: Memo<String>,
    pub task: Memo<&'static str>,
}

impl Document {
    pub(super) fn new(tab: Tab, notices: Notices) -> Self {
        let tab = StoredValue::new_local(Rc::new(tab));
        let changed = Trigger::new();
        let tracked = move || {
            changed.track();
            tab.get_value()
        };
        let contents = Memo::new_with_compare(
            move |_| tracked().contents(),
            |old, new| {
                old != new
                    || old
                        .zip(new)
                        .is_some_and(|(a, b)| !Arc::ptr_eq(&a.origin, &b.origin))
            },
        );
        let text = Memo::new(move |_| contents.read().text.clone());
        let files = Memo::new_with_compare(
            move |_| contents.read().files.clone(),
            |old, new| old.map(Arc::as_ptr) != new.map(Arc::as_ptr),
        );
        let last_result = Memo::new_with_compare(
            move |_| tracked().result(),
            |old, new| {
                old.map(|it| it.as_ref().map(Arc::as_ptr))
                    != new.map(|it| it.as_ref().map(Arc::as_ptr))
            },
        );
        let draft = Memo::new_with_compare(move |_| Draft::parse(&text.read()), |_, _| true);
        let model = Memo::new(move |last: Option<&String>| match &*draft.read() {
            Ok(draft) => draft.string("model").unwrap_or_default().to_owned(),
            Err(_) => last.cloned().unwrap_or_default(),
        });
        let task = Memo::new(move |last| {
            draft
                .read()
                .as_ref()
                .map_or(last.copied().unwrap_or("simulate"), Draft::task)
        });
        Self {
            tab,
            changed,
            notices,
            contents,
            text,
            files,
            id: Memo::new(move |_| tracked().key()),
            status: Memo::new(move |_| tracked().status()),
            last_result,
            draft,
            model,
            task,
        }
    }

    /// Whatever changes it, or its storage, must then call [`refresh`](Self::refresh).
    pub fn tab(self) -> Rc<Tab> {
        self.tab.get_value()
    }

    /// Brings the signals up to date with the tab, and passes on what it has to tell.
    pub fn refresh(self) {
        let tab = self.tab();
        self.changed.notify();
        self.notices.retract_outdated(&tab.key());
        for notice in tab.take_notices() {
            self.notices.tell_of_study(&tab.key(), notice);
        }
    }

    /// Starts something that waits for storage, and shows its outcome.
    pub fn act(self, action: impl AsyncFnOnce(&Tab) -> Result<()> + 'static) {
        let tab = self.tab();
        spawn_local(async move {
            let outcome = action(&tab).await;
            self.refresh();
            outcome.unwrap_or_else(|error| self.notices.tell(error));
        });
    }

    /// What `make` last gave for this study, so that a half-typed line takes nothing away.
    pub fn last_good<T>(self, make: impl Fn() -> Option<T> + Send + Sync + 'static) -> Memo<T>
    where
        T: Clone + Default + PartialEq + Send + Sync + 'static,
    {
        let made_for = StoredValue::new(String::new());
        Memo::new(move |last: Option<&T>| {
            let id = self.id.get();
            let is_same = *made_for.read_value() == id;
            made_for.set_value(id);
            make()
                .or_else(|| last.filter(|_| is_same).cloned())
                .unwrap_or_default()
        })
    }

    pub fn contents(self) -> Contents {
        self.contents.get()
    }

    pub fn get(self, key: &str) -> Option<Value> {
        self.draft.read().as_ref().ok()?.get(key)
    }

    pub fn has(self, key: &str) -> bool {
        self.draft.read().as_ref().is_ok_and(|draft| draft.has(key))
    }

    pub fn string(self, key: &str) -> Option<String> {
        self.draft.read().as_ref().ok()?.string(key).map(Into::into)
    }

    pub fn number(self, key: &str) -> Option<f64> {
        self.draft.read().as_ref().ok()?.number(key)
    }

    pub fn title(self) -> String {
        document::title(&self.text.read())
    }

    /// Whether the data are read, rather than simulated or absent.
    pub fn reads_data(self) -> bool {
        self.has("data.file") || self.has("data.text")
    }

    /// Sets a key to a value written in TOML (anything else is taken as a string), or removes it.
    pub fn set(self, key: &str, value: Option<String>) {
        self.edit(key, |draft| match value {
            Some(value) => draft.set(key, value.parse::<Value>().unwrap_or(value.into())),
            None => draft.remove(key),
        });
    }

    /// Does nothing while the study is not valid TOML. A run of edits of one `kind` is one step to undo.
    pub fn edit(self, kind: &str, change: impl FnOnce(&mut Draft)) {
        if let Ok(mut draft) = self.draft.get_untracked() {
            change(&mut draft);
            self.set_text(kind, draft.to_string());
        }
    }

    pub fn set_model(self, kind: &str, model: String) {
        self.edit(kind, |draft| draft.set("model", model));
    }

    /// Like `set_model`, but a model of the user's own also displaces an example's settings.
    pub fn type_model(self, model: String) {
        self.change(|tab| tab.type_model(&model));
    }

    pub fn set_text(self, kind: &str, text: String) {
        self.change(|tab| tab.set_text(kind, text));
    }

    fn change(self, change: impl FnOnce(&Tab)) {
        change(&self.tab());
        self.notices.retract_last_step();
        self.refresh();
    }

    /// Stores a file, and then makes it the data of the study that had this `id`, if that is still the open one.
    pub async fn attach(
        self,
        id: &str,
        name: &str,
        bytes: Bytes,
        adapt: impl FnOnce(&mut Draft),
    ) -> Result<()> {
        let attached = self.tab().attach(id, name, bytes, adapt).await;
        self.refresh();
        attached
    }

    /// Opens a new study, once its files are stored.
    pub fn open(self, contents: Contents) {
        self.act(async |tab| {
            tab.open(contents).await;
            Ok(())
        });
    }

    /// Opens a starter that was made for this study's data.
    pub fn start_from_data(self, text: String, files: Files) {
        self.act(async |tab| {
            tab.start_from_data(Contents::new(text, files)).await;
            Ok(())
        });
    }

    pub fn can_step(self, step: Step) -> bool {
        self.changed.track();
        self.tab().can_step(step)
    }

    pub fn step(self, step: Step) {
        self.change(|tab| tab.step(step));
    }
}
