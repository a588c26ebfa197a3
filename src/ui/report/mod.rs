//! A run for a reviewer: one self-contained page, or a pull request's body.

mod chart;
mod content;
mod grounds;
mod list;
pub mod markdown;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};

pub use content::Report;
pub use list::ListReport;
pub use markdown::{list_markdown, markdown};

pub fn html(report: &Report) -> Result<String> {
    render(include_str!("page.html"), report)
}

pub fn list_html(list: &ListReport) -> Result<String> {
    render(include_str!("list.html"), serde_json::json!({"list": list}))
}

/// Each template's name ends in `.html`, so every value is escaped.
fn render(page: &str, values: impl serde::Serialize) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_global("style", minijinja::Value::from_safe_string(include_str!("page.css").into()));
    templates.add_template("head.html", include_str!("head.html"))?;
    templates.add_template("tasks.html", include_str!("tasks.html"))?;
    Ok(templates.render_named_str("page.html", page, Serde(values))? + "\n")
}
