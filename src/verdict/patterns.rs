//! A check's own patterns, `success` and `metric`, looked for as the output goes by.

use anyhow::{Context, Result};
use regex::{Regex, RegexBuilder};

use crate::model::plan::Check;

pub struct PatternMatches {
    success: Option<Regex>,
    metric: Option<Regex>,
    pub has_succeeded: bool,
    /// The last value that was printed.
    pub value: Option<f64>,
}

impl PatternMatches {
    pub fn new(check: &Check) -> Result<Self> {
        let compile = |setting: &str, pattern: &str| {
            let compiled = RegexBuilder::new(pattern).multi_line(true).build();
            compiled.with_context(|| format!("the `{setting}` of `{}` is not a regular expression", check.name))
        };
        Ok(Self {
            success: check.success.as_ref().map(|success| compile("success", success)).transpose()?,
            metric: check.metric.as_ref().map(|metric| compile("metric", &metric.pattern)).transpose()?,
            has_succeeded: check.success.is_none(),
            value: None,
        })
    }

    pub fn read(&mut self, text: &str) {
        if !self.has_succeeded {
            self.has_succeeded = self.success.as_ref().is_some_and(|success| success.is_match(text));
        }
        if let Some(metric) = self.metric.as_ref().filter(|metric| metric.is_match(text)) {
            let values = metric.captures_iter(text).filter_map(|found| number(found.get(1).or(found.get(0))?.as_str()));
            self.value = values.last().or(self.value);
        }
    }

    /// Gives patterns that span lines their chance.
    pub fn read_whole(&mut self, output: &str) {
        let value = self.value;
        self.read(output);
        self.value = value.or(self.value);
    }
}

/// Reads `1,200` as twelve hundred and `87,5` as a fraction.
fn number(text: &str) -> Option<f64> {
    let text = text.trim().trim_end_matches('%');
    let groups_thousands = text.split(',').skip(1).all(|group| group.split('.').next().is_some_and(|it| it.len() == 3));
    let text = text.replace(',', if groups_thousands { "" } else { "." }).replace('_', "");
    text.parse().ok().filter(|value: &f64| value.is_finite())
}
