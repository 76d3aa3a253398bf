//! A link to the study. The user's own data go into it only when they tick the box.

use super::export::SaveStudy;
use crate::browser;
use crate::parts::forms::Copyable;
use crate::parts::problem::Problem;
use crate::state::Lab;
use isocline::error::Result;
use isocline::math::with_separators;
use isocline::study::link::{COMFORTABLE, Link};
use leptos::prelude::*;

#[component]
pub fn Share(lab: Lab) -> impl IntoView {
    let contents = lab.document.contents();
    let whole = contents.link();
    let bare = contents.link_without_own_data();
    let own_data = whole.holds_data() && !bare.as_ref().is_ok_and(Link::holds_data);
    let include = RwSignal::new(false);
    let link = Signal::derive(move || -> Result<Link> {
        if own_data && !include.get() {
            return bare.clone();
        }
        bare.clone()?;
        Ok(Link {
            stamp: lab.run.stamp(),
            ..whole.clone()
        })
    });
    let body = move || {
        let (link, fragment) = match link.get().and_then(|link| Ok((link.encode()?, link))) {
            Ok((fragment, link)) => (link, fragment),
            Err(error) => {
                return view! { <Problem lab error /><p><SaveStudy lab /></p> }.into_any();
            }
        };
        let url = format!("{}#{fragment}", browser::address());
        let data = match (own_data, link.holds_data()) {
            (true, true) => "This link holds your data: anyone who has it can read them. ",
            (true, false) => {
                "Your data are left out, so whoever opens this will be asked for a file. "
            }
            (false, _) => "",
        };
        let result = match (&link.stamp, own_data && !link.holds_data()) {
            (_, true) => "",
            (Some(_), _) => {
                "It carries a fingerprint of your result, so whoever runs it is told whether they got your numbers."
            }
            (None, _) => {
                "Run the study first, and the link will also tell others whether they got your numbers."
            }
        };
        let long = (url.len() > COMFORTABLE).then(|| {
            let warning = format!(
                "At {} characters, mail and chat tools may cut it. A file is safer.",
                with_separators(url.len())
            );
            view! { <p>{warning}</p><p><SaveStudy lab /></p> }
        });
        view! { <Copyable text=url label="Link" code=true /><p>{data}{result}</p>{long} }.into_any()
    };
    view! {
        <p class="hint">"The whole study is inside the link. Nothing is uploaded."</p>
        <label class="row" hidden=!own_data>
            <input type="checkbox" on:change=move |event| include.set(event_target_checked(&event)) />
            "Include my data"
        </label>
        {body}
        <p class="hint" hidden=!browser::is_local(&browser::address())>
            "This copy of Isocline is on your computer. Others can put the part from # on after the address of theirs."
        </p>
    }
    .into_any()
}
