//! The runner's part of `package.json` and of Vite's configuration.

use crate::lang::part::splice_json;
use crate::lang::syntax::outline::Outline;
use crate::lang::syntax::{Capture, Source};
use crate::model::names::Names;

pub fn package_json(host: &str, donor: &str, _forward: bool) -> String {
    splice_json(host, donor, Names("scripts jest vitest mocha ava tap c8 nyc"))
}

/// What is inside each `test: { … }`, or all of a file that cannot be read.
pub fn vite_config(source: &Source) -> Outline {
    let mut outline = Outline::default();
    match source.is_readable() {
        true => source
            .all(Capture::Settings)
            .for_each(|it| outline.add("", "test", it.range.start + 1..it.range.end - 1, None)),
        false => outline.add("", "test", 0..source.text.len(), None),
    }
    outline
}

pub fn linter_settings(host: &str, donor: &str, _forward: bool) -> String {
    splice_json(host, donor, Names("eslintConfig eslintIgnore prettier stylelint xo standard"))
}
