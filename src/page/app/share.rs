//! A link to the study. The user's own data go into it only when they tick the box.

use super::export::SaveStudy;
use crate::browser;
use crate::parts::disclosure::Disclosure;
use crate::parts::forms::Copyable;
use crate::parts::problem::Problem;
use crate::state::Lab;
use isocline::math::with_separators;
use isocline::study::link::{COMFORTABLE, Include, Link};
use leptos::prelude::*;

#[component]
pub fn Share(lab: Lab) -> impl IntoView {
    let whole = lab.document.contents().link();
    let include = RwSignal::new(Include::Nothing);
    let disclosure = view! { <Disclosure whole=whole.clone() include noun="link" /> };
    let body = move || {
        let stamp = lab.run.stamp();
        let has_result = stamp.is_some();
        let link = Link {
            stamp,
            ..whole.clone()
        }
        .disclosed(include.get());
        let (fragment, link) = match link.and_then(|link| Ok((link.encode()?, link))) {
            Ok(made) => made,
            Err(error) => {
                return view! { <Problem lab error /><p><SaveStudy lab /></p> }.into_any();
            }
        };
        let url = format!("{}#{fragment}", browser::address());
        let result = match (link.stamp, has_result) {
            (Some(_), _) => {
                "It carries a fingerprint of your result, so whoever runs it is told whether they got your numbers."
            }
            (None, true) => "It does not record your result, which rests on what is left out.",
            (None, false) => {
                "Run the study first, and a link that holds all it needs will tell others whether they got your numbers."
            }
        };
        let long = (url.len() > COMFORTABLE).then(|| {
            let warning = format!(
                "At {} characters, mail and chat tools may cut it. A file is safer.",
                with_separators(url.len())
            );
            view! { <p>{warning}</p><p><SaveStudy lab /></p> }
        });
        view! { <Copyable text=url label="Link" code=true /><p class="hint">{result}</p>{long} }
            .into_any()
    };
    view! {
        <p class="hint">"The study travels inside the link. Nothing is uploaded."</p>
        {disclosure}
        {body}
        <p class="hint" hidden=!browser::is_local(&browser::address())>
            "This copy of Isocline is on your computer. Others can put the part from # on after the address of theirs."
        </p>
    }
    .into_any()
}
