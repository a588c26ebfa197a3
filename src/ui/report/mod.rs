//! A run for a reviewer: one self-contained page, or a pull request's body.

mod chart;
mod content;
mod grounds;
pub mod markdown;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};

pub use content::Report;
pub use markdown::markdown;

/// The template's name ends in `.html`, so every value is escaped.
pub fn html(report: &Report) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_global("style", minijinja::Value::from_safe_string(include_str!("page.css").into()));
    Ok(templates.render_named_str("page.html", include_str!("page.html"), Serde(report))? + "\n")
}
