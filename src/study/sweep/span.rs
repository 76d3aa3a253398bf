//! One length of run for all the cases that do not give their own.

use super::cases::Case;
use crate::error::Result;
use crate::math::{fingerprint, significant};
use crate::work::Context;
use indexmap::IndexMap;

/// The quickest case runs for at most this many of its own spans, so that a case that barely moves cannot stall it.
const MOST_SPANS: f64 = 1000.0;

/// Has each run as long as the slowest would, and says so if that is a change.
pub async fn share(cases: &mut [Case], context: &Context) -> Result<Option<String>> {
    let mut known = IndexMap::new();
    let mut open = Vec::new();
    for study in cases.iter_mut().filter_map(|case| case.study.as_mut().ok()) {
        let mut data = study.data.clone();
        data.iter_mut().for_each(|data| data.seed = None);
        let key = fingerprint(&(&study.model, data, &study.simulate, study.verb() as u8));
        if !known.contains_key(&key) {
            context.pause().await?;
            known.insert(key, study.natural_span(study.verb()));
        }
        open.extend(known[&key].map(|_| study));
    }
    let spans = known.values().flatten().copied();
    let shortest = spans.clone().fold(f64::INFINITY, f64::min);
    let longest = spans.fold(0.0, f64::max);
    if shortest >= longest {
        return Ok(None);
    }
    let span = longest.min(MOST_SPANS * shortest);
    open.into_iter().for_each(|study| study.hold_span(span));
    Ok(Some(format!(
        "So that they can be compared, the cases all ran for the same time, {}. `until` sets another.",
        significant(span, 6)
    )))
}
