//! A study on its data's calendar: with each date, in its keys and in its model, as a time.

use super::dates::undated;
use super::format::{Study, Verb};
use super::observed::Observed;
use crate::data::Origin;
use crate::error::{Error, Result, Text};
use crate::infer;
use crate::model::Model;
use crate::table::Calendar;

impl Study {
    /// `model` is the study's own, as it was parsed to find the data.
    pub(super) fn on_calendar(
        &self,
        model: Model,
        observed: Option<&Observed>,
    ) -> Result<(Self, Model)> {
        let calendar = observed.and_then(Observed::calendar);
        let model = match calendar {
            Some(_) => Model::parse_dated(&self.model, calendar)?,
            None => model,
        };
        model.check_dates()?;
        let origin = self.data.as_ref().and_then(|data| data.mapping.origin);
        if calendar.is_none() && matches!(origin, Some(Origin::Date(_))) {
            return Err(undated("data", "origin"));
        }
        if let Some(observed) = observed {
            self.dates.check_after_start(observed.in_time())?;
        }
        let mut study = self.clone();
        if let Some(section) = &mut study.simulate {
            self.dates
                .fill(["simulate", "until"], &mut section.until, calendar)?;
        }
        if let Some(section) = &mut study.infer {
            self.dates
                .fill(["infer", "until"], &mut section.until, calendar)?;
            self.date_holdout(
                "infer",
                &mut section.train,
                &mut section.train_until,
                calendar,
            )?;
        }
        if let Some(section) = &mut study.learn {
            self.dates
                .fill(["learn", "until"], &mut section.until, calendar)?;
            self.date_holdout(
                "learn",
                &mut section.train,
                &mut section.train_until,
                calendar,
            )?;
        }
        if model.walks.is_empty() {
            return Ok((study, model));
        }
        let span = study.span_of_runs(observed);
        let model = Model::parse_over(&self.model, Text::Model, calendar, Some(span))?;
        Ok((study, model))
    }

    /// From the earliest start to the last time that a row or a forecast asks for.
    fn span_of_runs(&self, observed: Option<&Observed>) -> [f64; 2] {
        let series = observed.map(Observed::in_time);
        let starts = series.iter().flat_map(|it| &it.groups).map(|it| it.start);
        let start = starts.reduce(f64::min).unwrap_or(0.0);
        let times = series.iter().flat_map(|it| it.times.iter().flatten());
        let last = times.copied().fold(start, f64::max);
        let until = match self.verb() {
            Verb::Infer => {
                let until = self.infer.as_ref().and_then(|section| section.until);
                Some(start + infer::forecast_span(start, last, until))
            }
            _ => self.simulate.as_ref().and_then(|section| section.until),
        };
        [start, last.max(until.unwrap_or(last))]
    }

    /// A date under `train` becomes the time under `train_until`.
    fn date_holdout(
        &self,
        section: &str,
        train: &mut f64,
        until: &mut Option<f64>,
        calendar: Option<Calendar>,
    ) -> Result<()> {
        if until.is_some() && *train != 1.0 {
            let error = Error::new(format!("`[{section}]` has both `train` and `train_until`."));
            return Err(error.hint("Keep one of them."));
        }
        self.dates.fill([section, "train_until"], until, calendar)?;
        if let [time] = self.dates.times(section, "train", calendar)?[..] {
            *train = 1.0;
            *until = Some(time);
        }
        Ok(())
    }
}
