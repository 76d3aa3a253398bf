//! The saved state: a study's text and its files. Every control edits that text, and every edit can be undone.

use isocline::error::Result;
use isocline::study::Files;
use isocline::study::edit::Draft;
use isocline::study::link::Link;
use leptos::prelude::*;
use std::sync::Arc;
use toml_edit::Value;

/// Each step holds a copy of the study's text.
const MOST_UNDO_STEPS: usize = 200;
/// Edits of one kind that come closer together than this many milliseconds are undone as one.
const ONE_STEP: f64 = 900.0;

#[derive(Clone)]
pub struct Contents {
    pub text: String,
    pub files: Arc<Files>,
    pub origin: Arc<Origin>,
}

/// Where a study came from. It stays the same through edits.
pub struct Origin {
    /// Differs for every study that is opened.
    pub id: String,
    /// The example or link that it began as, whose data are no secret.
    pub link: Option<Link>,
    /// It came by a link, which anyone could have made.
    pub is_strangers: bool,
}

impl Contents {
    pub fn new(text: String, files: Files) -> Self {
        Self {
            text,
            files: Arc::new(files),
            origin: Arc::new(Origin {
                id: fresh_id(),
                link: None,
                is_strangers: false,
            }),
        }
    }

    pub fn linked(link: Link) -> Self {
        Self::begun_as(link, true)
    }

    /// An example, or what the page around an embed gave it.
    pub fn trusted(link: Link) -> Self {
        Self::begun_as(link, false)
    }

    fn begun_as(link: Link, is_strangers: bool) -> Self {
        let text = link.text.clone();
        let files = Arc::new(link.files.clone());
        Self {
            text,
            files,
            origin: Arc::new(Origin {
                id: fresh_id(),
                link: Some(link),
                is_strangers,
            }),
        }
    }

    /// Whether it still is the example or link that it began as.
    pub fn untouched(&self) -> bool {
        self.origin
            .link
            .as_ref()
            .is_some_and(|link| link.text == self.text && link.files == *self.files)
    }

    fn example(&self) -> Option<Draft> {
        let link = self
            .origin
            .link
            .as_ref()
            .filter(|_| !self.origin.is_strangers)?;
        Draft::parse(&link.text).ok()
    }

    /// The draft's text. If it still has an example's title, that is replaced, and the opening comments go with it.
    fn retitled(&self, mut draft: Draft, title: &str) -> String {
        if self
            .example()
            .is_none_or(|example| example.string("title") != draft.string("title"))
        {
            return draft.to_string();
        }
        draft.set("title", title);
        draft
            .to_string()
            .split_inclusive('\n')
            .skip_while(|line| line.starts_with('#'))
            .collect()
    }

    /// The study with the file that it reads, if any, and no other.
    pub fn link(&self) -> Link {
        Link::new(self.text.clone(), (*self.files).clone())
    }

    /// The study without any data of the user's own. Text that is not TOML could hide some, so it is an error.
    pub fn link_without_own_data(&self) -> Result<Link> {
        let mut draft = Draft::parse(&self.text)?;
        let public = self.origin.link.as_ref();
        let first = public
            .and_then(|link| Draft::parse(&link.text).ok())
            .unwrap_or_default();
        if draft.has("data.text") && draft.string("data.text") != first.string("data.text") {
            draft.remove("data.text");
            draft.set("data.file", "data.csv");
        }
        let files = public
            .filter(|link| link.files == *self.files)
            .map(|link| link.files.clone());
        Ok(Link::new(draft.to_string(), files.unwrap_or_default()))
    }
}

pub fn fresh_id() -> String {
    format!(
        "{:x}",
        getrandom::u64().expect("browsers have a source of randomness")
    )
}

#[derive(Default)]
struct History {
    past: Vec<Contents>,
    future: Vec<Contents>,
    last_kind: String,
    /// In milliseconds.
    last_time: f64,
}

/// A way through the history.
#[derive(Clone, Copy)]
pub enum Step {
    Undo,
    Redo,
}

#[derive(Clone, Copy)]
pub struct Document {
    contents: RwSignal<Contents>,
    history: RwSignal<History>,
    pub text: Memo<String>,
    pub files: Memo<Arc<Files>>,
    /// Changes when another study is opened.
    pub id: Memo<String>,
    pub draft: Memo<Result<Draft>>,
    /// The text of the model, or the last there was while the study is not valid TOML.
    pub model: Memo<String>,
    pub task: Memo<&'static str>,
}

impl Document {
    pub fn new(contents: Contents) -> Self {
        let contents = RwSignal::new(contents);
        let text = Memo::new(move |_| contents.read().text.clone());
        let files = Memo::new_with_compare(
            move |_| contents.read().files.clone(),
            |old, new| old.map(Arc::as_ptr) != new.map(Arc::as_ptr),
        );
        let id = Memo::new(move |_| contents.read().origin.id.clone());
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
            contents,
            history: RwSignal::default(),
            text,
            files,
            id,
            draft,
            model,
            task,
        }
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
        self.string("title")
            .filter(|title| !title.trim().is_empty())
            .unwrap_or("Untitled study".into())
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

    /// Like `set_model`, but an edit that leaves no line of an example's equations also clears what was there for them.
    pub fn type_model(self, model: String) {
        let contents = self.contents.get_untracked();
        let old = self.model.get_untracked();
        let old: Vec<_> = old.lines().filter(|line| !line.trim().is_empty()).collect();
        let is_replaced = old.len() > 1 && !model.lines().any(|line| old.contains(&line));
        let (Some(example), Ok(mut draft)) = (
            contents.example().filter(|_| is_replaced),
            self.draft.get_untracked(),
        ) else {
            return self.set_model("typing", model);
        };
        draft.set("model", model);
        let has_own_data = ["data.file", "data.text", "data.model"]
            .iter()
            .any(|key| draft.has(key));
        let spent = if has_own_data {
            &["solver", "simulate"][..]
        } else {
            &["solver", "data", "simulate", "infer"]
        };
        for &key in spent.iter().chain(&["sweep"]) {
            if example.get(key).map(|it| it.to_string()) == draft.get(key).map(|it| it.to_string())
            {
                draft.remove(key);
            }
        }
        self.set_text("typing", contents.retitled(draft, "My model"));
    }

    pub fn set_text(self, kind: &str, text: String) {
        if text != *self.text.read_untracked() {
            self.change(
                kind,
                Contents {
                    text,
                    ..self.contents.get_untracked()
                },
            );
        }
    }

    /// Makes this file the study's data.
    pub fn attach(self, name: String, bytes: bytes::Bytes) {
        let mut contents = self.contents.get_untracked();
        if let Ok(mut draft) = self.draft.get_untracked() {
            draft.set_file(&name);
            contents.text = contents.retitled(draft, &name);
        }
        self.change(
            "",
            Contents {
                files: Arc::new([(name, bytes)].into_iter().collect()),
                ..contents
            },
        );
    }

    pub fn open(self, contents: Contents) {
        self.change("", contents);
    }

    fn change(self, kind: &str, contents: Contents) {
        let before = std::mem::replace(&mut *self.contents.write(), contents);
        let now = js_sys::Date::now();
        self.history.update(|history| {
            if kind.is_empty() || kind != history.last_kind || now - history.last_time > ONE_STEP {
                history.past.push(before);
                history
                    .past
                    .drain(..history.past.len().saturating_sub(MOST_UNDO_STEPS));
            }
            history.future.clear();
            history.last_kind = kind.into();
            history.last_time = now;
        });
    }

    pub fn can_step(self, step: Step) -> bool {
        let history = self.history.read();
        match step {
            Step::Undo => !history.past.is_empty(),
            Step::Redo => !history.future.is_empty(),
        }
    }

    pub fn step(self, step: Step) {
        self.history.update(|history| {
            let (from, to) = match step {
                Step::Undo => (&mut history.past, &mut history.future),
                Step::Redo => (&mut history.future, &mut history.past),
            };
            if let Some(contents) = from.pop() {
                to.push(std::mem::replace(&mut *self.contents.write(), contents));
            }
            history.last_kind.clear();
        });
    }
}
