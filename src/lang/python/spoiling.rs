//! Spoiling Python. A decorator sees each value as it is returned, and so knows its type.

use crate::lang::spoiler::{Function, Insertions, Spoiler};
use crate::model::names::Names;
use crate::model::spoiling::Way;

pub const SPOILER: Spoiler = Spoiler {
    extensions: Names("py"),
    query: include_str!("code.scm"),
    header: "# ruff: noqa\n# flake8: noqa\n# mypy: ignore-errors\n# pylint: skip-file\n# isort: skip_file\n# fmt: off\n",
    helper: include_str!("spoil.py.in"),
    insertions,
    missing_names: &[
        "ImportError",
        "ModuleNotFoundError",
        "NameError",
        "AttributeError",
        "NotImplementedError",
        "unexpected keyword argument",
        "positional argument",
        "= hasattr(",
    ],
    ..Spoiler::NONE
};

fn insertions(function: &Function, way: Way) -> Option<Insertions> {
    let way = match way {
        Way::OtherValue => "value",
        Way::Nothing if function.results.is_empty() => "nothing",
        Way::Nothing => "skip",
        Way::Raise => "raise",
    };
    let before = &function.text[..function.range.start];
    let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
    Some(vec![(function.range.start, format!("@_git_loop_spoil(\"{way}\")\n{indent}"))])
}
