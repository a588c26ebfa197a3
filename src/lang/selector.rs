//! How a runner is told to run only some of its tests. Each language's folder has a [`Selector`] for each runner.

use std::collections::BTreeSet;
use std::path::Path;

use crate::model::names::Names;
use crate::model::plan::CommandLine;
use crate::model::test_id::TestId;
use crate::model::text::shell_word;
use crate::shell::line;

#[derive(Debug)]
pub struct Selector {
    /// The runner's name.
    pub runner: &'static str,
    /// Given the tests and the directory of the probes. It may let more tests through than were asked for. Where a
    /// check has several runners, each is given the ids of them all.
    pub filter: fn(&[TestId], &Path) -> Filter,
    /// The words that run one test from the directory of the check that has this command.
    pub command: fn(&CommandLine, &TestId) -> Vec<String>,
}

/// Changes to a check's environment, so that they also reach a runner that a script starts.
#[derive(Debug, Default, PartialEq)]
pub struct Filter {
    pub variables: Vec<(&'static str, String)>,
    /// Variables that hold options, and what is added to each.
    pub options: Vec<(&'static str, String)>,
    pub shim: Option<Shim>,
}

/// For a runner that reads no variable: a script that comes first on `PATH`, and adds arguments.
#[derive(Debug, Default, PartialEq)]
pub struct Shim {
    pub program: &'static str,
    /// Scripts in a project that stand for the program. They are not looked up on `PATH`.
    pub wrappers: Names,
    /// The subcommands that get the arguments. With none, every call does.
    pub subcommands: Names,
    /// Subcommands that only find fault with the source, and are left out.
    pub linters: Names,
    pub arguments: Vec<String>,
    /// The arguments belong after `--`.
    pub follow_dashes: bool,
}

impl Filter {
    /// For a runner whose probe selects the tests.
    pub fn in_probe(_: &[TestId], _: &Path) -> Self {
        Self::default()
    }

    pub fn of_shim(shim: Shim) -> Self {
        Self { shim: Some(shim), ..Self::default() }
    }
}

impl Shim {
    pub fn script(&self) -> String {
        let (start, program, arguments) = (include_str!("leave-path.sh"), self.program, self.quoted_arguments());
        let dashes = if self.follow_dashes { r#"case " $* " in *" -- "*) ;; *) set -- "$@" -- ;; esac; "# } else { "" };
        let mut cases = String::new();
        for linter in self.linters.iter() {
            cases += &format!("    {linter}) exit 0 ;;\n");
        }
        let wanted =
            if self.subcommands.is_empty() { "*".into() } else { Vec::from_iter(self.subcommands.iter()).join(" | ") };
        format!(
            r#"{start}subcommand=
for word; do
    case $word in [+-]*) ;; *) subcommand=$word; break ;; esac
done
case $subcommand in
{cases}    {wanted}) {dashes}set -- "$@" {arguments} ;;
esac
exec {program} "$@"
"#
        )
    }

    pub fn quoted_arguments(&self) -> String {
        Vec::from_iter(self.arguments.iter().map(|word| shell_word(word))).join(" ")
    }
}

/// What each item gives, with no repeats.
pub fn joined<T>(items: impl IntoIterator<Item = T>, separator: &str, text: impl Fn(T) -> String) -> String {
    let texts: BTreeSet<_> = items.into_iter().map(text).collect();
    Vec::from_iter(texts).join(separator)
}

/// The tests whose name is one plain word, and so can stand unquoted in any filter.
pub fn with_plain_names(tests: &[TestId]) -> impl Iterator<Item = &TestId> {
    tests.iter().filter(|test| is_plain(test.name()))
}

pub fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_')
}

/// `text` as a regular expression, in the syntax that all dialects share.
pub fn literal(text: &str) -> String {
    text.chars().flat_map(|it| r"\^$.|?*+()[]{}".contains(it).then_some('\\').into_iter().chain([it])).collect()
}

/// The command's words up to the first of `programs`, such as `uv run pytest`; else those of `usual`. Then `arguments`.
pub fn started_as(command: &CommandLine, programs: Names, usual: &str, arguments: &[&str]) -> Vec<String> {
    let own = line::commands(&command.to_string()).into_iter().flatten().find_map(|command| {
        let last = command.words.iter().position(|word| programs.has(line::file_name(&word.text)))?;
        command.words[..=last].iter().all(|word| word.is_literal()).then(|| command.texts()[..=last].to_vec())
    });
    let start = own.unwrap_or_else(|| usual.split(' ').map(String::from).collect());
    start.into_iter().chain(arguments.iter().map(|&word| word.into())).collect()
}
