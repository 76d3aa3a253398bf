//! Which rows are replicates of each other. Series that overlap in time or are labelled apart are never run together
//! without a word: either one set of columns tells them apart, or the user is asked.

use super::cell::Kind;
use super::columns::Layout;
use super::factors::Factor;
use super::labels::Labels;
use super::question::{ask, listed, set, words};
use super::reading::Reading;
use super::times::Times;
use super::{RESTARTS, names};
use crate::error::Result;
use crate::math::count;

/// Every set of the candidates is tried, so they must be few.
const MOST_CANDIDATES: usize = 6;
/// As in site, plot and year. With more, almost any rows could be told apart.
const MOST_LABEL_COLUMNS: u32 = 3;
/// A column with more than half as many labels as this in as many rows is a measurement.
const LABEL_SAMPLE: usize = 4000;
/// Shuffled rows ascend for about two rows at a time, so stacked series must be longer than this on average.
const SHORTEST_RUN: usize = 8;
/// Shorter runs will do when one row in [`REPEATING`] repeats a time, since shuffling does not explain that.
const SHORTEST_REPEATED_RUN: usize = 3;
const REPEATING: usize = 4;
/// Stacked series cover their span of time this many times at least. One mistyped time covers it barely more than once.
const LEAST_COVER: f64 = 1.2;

/// The rows in use, each with its time and, in a long layout, what it measures.
struct Points {
    /// In the file's order.
    all: Vec<Point>,
    /// The rows of each set of points that agree in time and variable.
    ties: Vec<Vec<usize>>,
}

#[derive(Clone, Copy)]
struct Point {
    row: usize,
    variable: u32,
    time: f64,
    /// Counts up at each dose and after it, among neighbours that share a time. Such rows repeat nothing.
    turn: u32,
}

impl Points {
    fn of(layout: &Layout, times: &Times, is_dose: &[bool]) -> Self {
        let variable = |row: usize| match &layout.variables {
            Some((_, labels)) => Some(labels.ids[row])
                .filter(|&id| layout.sources.iter().any(|source| source.label == Some(id))),
            None => Some(0),
        };
        let timed = times.blocks[0]
            .values
            .iter()
            .enumerate()
            .filter(|(_, time)| !time.is_nan());
        let mut all: Vec<Point> = timed
            .filter_map(|(row, &time)| {
                Some(Point {
                    row,
                    variable: variable(row)?,
                    time: time + 0.0,
                    turn: 0,
                })
            })
            .collect();
        for tie in all.chunk_by_mut(|a, b| a.time == b.time) {
            let mut doses = 0;
            for point in tie {
                let own = u32::from(is_dose[point.row]);
                point.turn = 2 * doses + own;
                doses += own;
            }
        }
        let mut sorted = all.clone();
        let kind = |point: &Point| (point.variable, point.turn);
        sorted.sort_by(|a, b| kind(a).cmp(&kind(b)).then(a.time.total_cmp(&b.time)));
        let ties = sorted
            .chunk_by(|a, b| (kind(a), a.time) == (kind(b), b.time))
            .filter(|tie| tie.len() > 1);
        Self {
            ties: ties
                .map(|tie| tie.iter().map(|point| point.row).collect())
                .collect(),
            all,
        }
    }

    /// How many rows repeat the time of another in their own group.
    fn repeats(&self, labels: &Labels) -> usize {
        let mut last_seen = vec![usize::MAX; labels.names.len()];
        let mut repeats = 0;
        for (tie, rows) in self.ties.iter().enumerate() {
            for &row in rows {
                let group = labels.ids[row] as usize;
                repeats += usize::from(last_seen[group] == tie);
                last_seen[group] = tie;
            }
        }
        repeats
    }

    /// Whether too many rows share a time for them to be one series with a few slips.
    fn repeat_often(&self) -> bool {
        let repeats: usize = self.ties.iter().map(|rows| rows.len() - 1).sum();
        repeats * REPEATING >= self.all.len()
    }

    /// The first and last time of each group, the earliest group first.
    fn spans(&self, labels: &Labels) -> Vec<(f64, f64)> {
        let mut spans = vec![(f64::INFINITY, f64::NEG_INFINITY); labels.names.len()];
        for point in &self.all {
            let span = &mut spans[labels.ids[point.row] as usize];
            *span = (span.0.min(point.time), span.1.max(point.time));
        }
        spans.sort_by(|a, b| a.0.total_cmp(&b.0));
        spans.retain(|(first, last)| first <= last);
        spans
    }

    /// Whether one group begins before another has ended.
    fn overlap(&self, labels: &Labels) -> bool {
        self.spans(labels)
            .windows(2)
            .any(|pair| pair[1].0 <= pair[0].1)
    }

    /// Whether the runs look like series laid one after another. Shuffled rows go back at every other step, and one
    /// mistyped time goes back only a little way.
    fn are_stacked(&self, runs: &Labels) -> bool {
        let length = |labels| {
            self.spans(labels)
                .iter()
                .map(|(first, last)| last - first)
                .sum::<f64>()
        };
        let whole = Labels::single(runs.ids.len());
        let shortest = if self.repeat_often() {
            SHORTEST_REPEATED_RUN
        } else {
            SHORTEST_RUN
        };
        runs.names.len() * shortest <= self.all.len() && length(runs) > LEAST_COVER * length(&whole)
    }

    /// Numbered runs, a new one wherever a variable's time goes back.
    fn restarts(&self, rows: usize) -> Labels {
        let mut labels = Labels::single(rows);
        let mut latest = std::collections::BTreeMap::new();
        for point in &self.all {
            let (run, time) = latest.entry(point.variable).or_insert((0, point.time));
            *run += u32::from(point.time < *time);
            *time = point.time;
            labels.ids[point.row] = *run;
        }
        labels.names = (0..=labels.ids.iter().copied().max().unwrap_or(0))
            .map(|run| (run + 1).to_string())
            .collect();
        labels
    }
}

struct Candidate {
    columns: Vec<usize>,
    labels: Labels,
    /// How many of the columns are named like a group.
    named: usize,
    /// Whether the rows themselves show several series, which each column could label. Otherwise one may fit by luck.
    credible: bool,
}

/// The group of each row, and what tells the groups apart.
pub struct Groups {
    pub labels: Labels,
    pub by: Grouping,
    pub factors: Vec<Factor>,
}

pub enum Grouping {
    /// None for a single series.
    Columns(Vec<usize>),
    Restarts,
}

impl Reading<'_> {
    pub fn groups(&self, layout: &Layout, times: &Times) -> Result<Groups> {
        let frame = &self.frame;
        let factors = self.factors(layout)?;
        let columns = match self.mapping.group.as_ref().map(|words| &words.0[..]) {
            Some([word]) if word == RESTARTS => {
                self.roles.borrow_mut().group = vec![RESTARTS.into()];
                self.note("A new replicate begins wherever the time goes back.".into());
                let labels =
                    Points::of(layout, times, &self.dose_rows(layout)).restarts(frame.len());
                self.check_factors(&factors, &labels)?;
                return Ok(Groups {
                    labels,
                    by: Grouping::Restarts,
                    factors,
                });
            }
            Some(words) => words
                .iter()
                .filter(|word| !word.is_empty())
                .map(|word| frame.named_by("group", word))
                .collect::<Result<_>>()?,
            None if !factors.is_empty() => self.groups_of_factors(layout, times, &factors)?,
            None if self.wanted.timed => self.guess_groups(layout, times)?,
            None => Vec::new(),
        };
        let groups = self.crossed_labels(&columns)?;
        if groups.names.len() > 1 {
            self.note_spellings(&groups);
            self.note(format!(
                "{} are told apart by {}.",
                count(groups.names.len(), "replicate"),
                listed(frame.titles(&columns))
            ));
        }
        self.roles.borrow_mut().group = frame.titles(&columns);
        self.check_factors(&factors, &groups)?;
        Ok(Groups {
            labels: groups,
            by: Grouping::Columns(columns),
            factors,
        })
    }

    fn crossed_labels(&self, columns: &[usize]) -> Result<Labels> {
        let mut groups = Labels::single(self.frame.len());
        for &column in columns {
            groups = groups.crossed(&self.filled_labels(column, "tells replicates apart")?);
        }
        Ok(groups)
    }

    /// The factors' own columns where those tell the series apart, and otherwise the columns that the rows suggest.
    ///
    /// Levels that follow one another in time may be phases of one series, so they are not split unasked.
    fn groups_of_factors(
        &self,
        layout: &Layout,
        times: &Times,
        factors: &[Factor],
    ) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        let mut finest_first: Vec<_> = factors.iter().collect();
        finest_first.sort_by_key(|factor| std::cmp::Reverse(factor.labels.names.len()));
        for factor in finest_first {
            if factor
                .change_within(&self.crossed_labels(&columns)?)
                .is_some()
            {
                columns.push(factor.column);
            }
        }
        if !self.wanted.timed {
            return Ok(columns);
        }
        let levels = self.crossed_labels(&columns)?;
        let points = Points::of(layout, times, &self.dose_rows(layout));
        let are_series = points.overlap(&levels);
        let has_id = self.nonmem.is_some_and(|table| table.id.is_some());
        if are_series && !has_id && points.repeats(&levels) == 0 {
            return Ok(columns);
        }
        let mut groups = self.guess_groups(layout, times)?;
        for column in columns.into_iter().filter(|_| are_series) {
            let known = self.crossed_labels(&groups)?;
            if known.crossed(&self.labels(column)).names.len() > known.names.len() {
                groups.push(column);
            }
        }
        Ok(groups)
    }

    /// The spare columns that could be labels of series that overlap in time.
    fn group_candidates(&self, layout: &Layout, times: &Times, points: &Points) -> Vec<Candidate> {
        let frame = &self.frame;
        let taken = layout.columns();
        let spare =
            (0..frame.width()).filter(|&column| !taken.contains(&column) && !times.uses(column));
        let mut spare: Vec<(usize, bool)> = spare
            .map(|column| (column, names::is_group(&frame.headers[column])))
            .collect();
        spare.sort_by_key(|&(column, named)| (!named, frame.kinds[column] != Kind::Text));
        let is_ordered = points.ties.is_empty()
            && (points.all.is_sorted_by(|a, b| a.time <= b.time)
                || points.all.is_sorted_by(|a, b| a.time >= b.time));
        let repeat_often = points.repeat_often();
        let are_several = repeat_often || points.are_stacked(&points.restarts(frame.len()));
        let candidates = spare
            .into_iter()
            .filter(|&(column, _)| !is_ordered || self.numbers_replicates(column))
            .filter_map(|(column, named)| {
                // Labels repeat, which the first rows of most measurements show that they do not.
                if !named
                    && Labels::of(frame.cells(column).take(LABEL_SAMPLE))
                        .names
                        .len()
                        > LABEL_SAMPLE / 2
                {
                    return None;
                }
                let labels = self.labels(column);
                let in_blocks = labels.ids.is_sorted();
                let can_label =
                    (2..=frame.len() / 2).contains(&labels.names.len()) && points.overlap(&labels);
                let credible = in_blocks
                    || (named && are_several)
                    || (frame.kinds[column] == Kind::Text && repeat_often)
                    || self.numbers_replicates(column);
                can_label.then(|| Candidate {
                    columns: vec![column],
                    labels,
                    named: named.into(),
                    credible,
                })
            });
        candidates.take(MOST_CANDIDATES).collect()
    }

    /// Whether a column holds words, or numbers that count up from 0 or 1 as labels do.
    fn looks_like_labels(&self, column: usize) -> bool {
        let names = self.labels(column).names;
        let counts = |first: usize| {
            let range = first..first + names.len();
            names
                .iter()
                .all(|name| name.parse().is_ok_and(|number| range.contains(&number)))
        };
        self.frame.kinds[column] == Kind::Text || counts(0) || counts(1)
    }

    /// Whether both its header and its cells say that a column tells replicates apart.
    fn numbers_replicates(&self, column: usize) -> bool {
        names::is_replicate(&self.frame.headers[column]) && self.looks_like_labels(column)
    }

    /// Whether a column is headed like labels of groups, and not like a measurement of them.
    pub fn names_labels(&self, column: usize) -> bool {
        let header = &self.frame.headers[column];
        match self.frame.kinds[column] {
            Kind::Text => names::is_group(header),
            _ if names::is_population(header) => self.looks_like_labels(column),
            _ => names::is_about_groups(header),
        }
    }

    /// Labels on rows that would also make one series. Under `replicate` they are separate series, but under `batch`
    /// or `treatment` they may be phases of one.
    fn labelled_groups(&self, layout: &Layout, times: &Times) -> Result<Vec<usize>> {
        let frame = &self.frame;
        let taken = layout.columns();
        let is_named = |&column: &usize| {
            !taken.contains(&column) && !times.uses(column) && self.names_labels(column)
        };
        let divides =
            |&column: &usize| (2..=frame.len() / 2).contains(&self.labels(column).names.len());
        let columns: Vec<usize> = (0..frame.width())
            .filter(is_named)
            .filter(divides)
            .collect();
        let titles = frame.titles(&columns);
        match columns[..] {
            [] => Ok(columns),
            [column] if self.numbers_replicates(column) => Ok(columns),
            _ => {
                let each = titles
                    .iter()
                    .map(|title| set(format!("Yes, by {title}"), &["group"], title));
                let message = format!(
                    "the rows have several labels under {}. Are they replicates, each with its own start?",
                    listed(&titles)
                );
                Err(ask(
                    message,
                    each.chain([set("No, it is all one series", &["group"], words(&[]))]),
                ))
            }
        }
    }

    pub fn guess_groups(&self, layout: &Layout, times: &Times) -> Result<Vec<usize>> {
        if let Some(id) = self.nonmem.and_then(|table| table.id) {
            return Ok(vec![id]);
        }
        let frame = &self.frame;
        let points = Points::of(layout, times, &self.dose_rows(layout));
        let repeats = points.repeats(&Labels::single(frame.len()));
        let mut singles = self.group_candidates(layout, times, &points);
        singles.retain(|single| {
            single.credible || (repeats > 0 && points.repeats(&single.labels) == 0)
        });
        let mut fits = separating(&singles, &points);
        // Labels that name the visit leave each group a single time, which is no series.
        let spans_time = |labels: &Labels| {
            points
                .spans(labels)
                .iter()
                .any(|(first, last)| first < last)
        };
        if spans_time(&Labels::single(frame.len())) {
            fits.retain(|fit| spans_time(&fit.labels));
        }
        if fits.iter().any(|fit| fit.credible) {
            fits.retain(|fit| fit.credible);
        }
        if let [fit] = &fits[..]
            && fit.credible
        {
            // By name, so that the replicates' names do not depend on the order of the columns.
            let mut columns = fit.columns.clone();
            columns.sort_by_key(|&column| names::key(&frame.headers[column]));
            return Ok(columns);
        }
        let runs = points.restarts(frame.len());
        let is_stacked = points.are_stacked(&runs);
        singles.retain(|single| points.repeats(&single.labels) < repeats);
        let offered = if fits.is_empty() { &singles } else { &fits };
        if offered.is_empty() && !is_stacked {
            if repeats > 0 {
                self.note(
                    "Rows with the same time are repeated measurements of one series.".into(),
                );
            }
            return self.labelled_groups(layout, times);
        }
        let by_column = offered.iter().map(|candidate| {
            let titles = frame.titles(&candidate.columns);
            set(titles.join(" and "), &["group"], words(&titles))
        });
        let by_time = (is_stacked && fits.is_empty()).then(|| {
            set(
                "A new one begins where the time goes back",
                &["group"],
                RESTARTS,
            )
        });
        let fault = match (
            points.ties.first(),
            runs.ids.iter().position(|&run| run > 0),
        ) {
            (Some(rows), _) => format!(
                "lines {} and {} have the same time",
                frame.line(rows[0]),
                frame.line(rows[1])
            ),
            (None, Some(row)) => format!("the time goes back on line {}", frame.line(row)),
            (None, None) => "several series seem to be mixed".into(),
        };
        let choices = by_column.chain(by_time).chain([set(
            "Nothing: it is all one series",
            &["group"],
            words(&[]),
        )]);
        Err(ask(
            format!("{fault}. What tells the replicates apart?"),
            choices,
        ))
    }
}

/// The smallest sets of up to three columns under which no time repeats, one for each way of dividing the rows.
fn separating(singles: &[Candidate], points: &Points) -> Vec<Candidate> {
    let mut sets: Vec<u32> = (1..1 << singles.len())
        .filter(|set: &u32| set.count_ones() <= MOST_LABEL_COLUMNS)
        .collect();
    sets.sort_by_key(|set| set.count_ones());
    let mut enough = Vec::new();
    let mut fits = Vec::<Candidate>::new();
    for set in sets {
        if enough.iter().any(|smaller| set & smaller == *smaller) {
            continue;
        }
        let members: Vec<&Candidate> = singles
            .iter()
            .enumerate()
            .filter(|(index, _)| set >> index & 1 == 1)
            .map(|(_, single)| single)
            .collect();
        let labels = members[1..]
            .iter()
            .fold(members[0].labels.clone(), |labels, member| {
                labels.crossed(&member.labels)
            });
        if points.repeats(&labels) > 0 {
            continue;
        }
        enough.push(set);
        let mut columns: Vec<usize> = members.iter().map(|member| member.columns[0]).collect();
        columns.sort_unstable();
        let named = members.iter().map(|member| member.named).sum();
        let credible = members.iter().all(|member| member.credible);
        let fit = Candidate {
            columns,
            labels,
            named,
            credible,
        };
        match fits
            .iter_mut()
            .find(|other| other.labels.ids == fit.labels.ids)
        {
            Some(same) if fit.named > same.named => *same = fit,
            Some(_) => {}
            None => fits.push(fit),
        }
    }
    fits
}
