//! What a study means: all that decides its numbers, and nothing of how it is written.

use crate::math::fingerprint;
use crate::model::Model;
use crate::study::{Files, Study, Verb};
use xxhash_rust::xxh3::xxh3_128;

/// A hash that two studies share if they must give the same tables. It leaves out titles, comments, the look of figures,
/// the order of keys, defaults that are spelt out, the sections of other tasks, and
/// whether the data are in the text or in a file.
pub fn meaning(text: &str, files: &Files) -> u128 {
    let Ok(mut study) = Study::parse(text) else {
        return fingerprint(&text);
    };
    let verb = study.verb();
    // Learn writes its formulas into the model's own text, comments and all, and gives that as a table.
    if verb != Verb::Learn
        && let Ok(model) = Model::parse(&study.model)
    {
        study.model = model.wording.to_string();
    }
    let table = study.data.as_mut().and_then(|data| {
        let hash = match (&data.text, &data.file) {
            (Some(text), None) => xxh3_128(text.as_bytes()),
            (None, Some(name)) => xxh3_128(files.get(name)?),
            _ => return None,
        };
        data.text = None;
        data.file = None;
        Some(hash)
    });
    // A sweep's cases may each read another file.
    let swept_files: Vec<_> = (study.sweep.iter())
        .flat_map(|_| files.iter().filter(|(name, _)| text.contains(*name)))
        .map(|(name, bytes)| (name, xxh3_128(bytes)))
        .collect();
    // Dates are no part of what a study serialises.
    let dates = format!("{:?}", study.dates);
    let study = Study {
        format: None,
        title: String::new(),
        simulate: (verb == Verb::Simulate).then(|| study.simulate.unwrap_or_default()),
        infer: study.infer.filter(|_| verb == Verb::Infer),
        ..study
    };
    fingerprint(&(study, dates, table, swept_files))
}
