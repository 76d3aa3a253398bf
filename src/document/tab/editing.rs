//! Changing the open study, which is saved at each change.

use super::state::Tab;
use crate::document::browser::Navigation;
use crate::document::contents::Contents;
use crate::document::entry::{Shelf, title};
use crate::document::example;
use crate::document::history::Step;
use crate::document::notice::Notice;
use crate::document::open::{OpenStudy, Replaced, Status};
use crate::document::result::SavedResult;
use crate::error::{Error, Result};
use crate::study::edit::Draft;
use bytes::Bytes;
use std::sync::Arc;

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
