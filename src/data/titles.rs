//! What the file calls each column in use, for the axes of figures.

use super::mapping::ROW_NUMBER;
use super::names::bare;
use super::reading::Roles;
use indexmap::IndexMap;

impl Roles {
    /// By the model's names, and `time`.
    pub(super) fn titles(&self) -> IndexMap<String, String> {
        let time = match &self.time[..] {
            [only] if only == ROW_NUMBER => Some("row".into()),
            [only] => header(only),
            _ => None,
        };
        let columns = self.columns.iter().filter_map(|(name, titles)| {
            let title = match &titles[..] {
                [only] => header(only)?,
                replicates => format!("{name}{}", shared_unit(replicates)?),
            };
            Some((name.clone(), title))
        });
        let time = time.map(|title| ("time".into(), title));
        time.into_iter().chain(columns).collect()
    }
}

/// Nothing for a column that is known only by its position.
fn header(title: &str) -> Option<String> {
    let position = title.strip_prefix("column ");
    let is_position = position.is_some_and(|number| number.parse::<usize>().is_ok());
    (!is_position).then(|| title.into())
}

/// The brackets that end every one of the headers.
fn shared_unit(headers: &[String]) -> Option<&str> {
    let mut units = headers.iter().map(|header| &header[bare(header).len()..]);
    let first = units.next()?;
    units.all(|unit| unit == first).then_some(first)
}
