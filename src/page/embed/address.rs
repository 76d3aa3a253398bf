//! The address at which the whole app opens on an embed's study.

use crate::browser;
use crate::state::Lab;
use isocline::error::Result;
use isocline::study::link::Include;
use leptos::prelude::*;

/// Of the study as it stands. A published embed includes its data, which its host has already given to every reader.
pub fn address_of(lab: Lab, include: Include) -> Result<String> {
    let (contents, own_stamp) = untrack(|| (lab.document.contents(), lab.run.stamp()));
    let mut link = contents.link();
    let arrived_by = contents.origin.link.as_ref();
    link.stamp = own_stamp.or_else(|| arrived_by?.stamp_for(&link.text, &link.files).cloned());
    let fragment = link.disclosed(include)?.encode()?;
    Ok(format!("{}#{fragment}", browser::address()))
}
