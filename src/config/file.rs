//! TOML settings: `.gitloop.toml`, the user's config, and a spec's `+++` front matter.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use toml::Spanned;

use super::paths::Project;
use super::settings::{AgentChoice, Given, INHERITED_TIMEOUT, Setting, Settings, given, shell_check};
use super::source::Document;
use crate::model::agent::AgentDefinition;
use crate::model::error::Problem;
use crate::model::gate::BUILT_IN_GATES;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, Expectation, LockScope, Metric, Pattern, Prerequisite, UserGate};
use crate::model::sandbox::Sandbox;
use crate::model::text::nearest;

type Result<T> = std::result::Result<T, Problem>;
type Written<T> = Option<Spanned<T>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    allow: Written<List>,
    deny: Written<List>,
    budget: Written<Number>,
    uncounted: Written<List>,
    max_passes: Written<Number>,
    check: Written<List>,
    require: Written<List>,
    agent: Written<String>,
    agent_cmd: Written<String>,
    model: Written<String>,
    review: Written<String>,
    fallback: Written<List>,
    setup: Written<List>,
    setup_inputs: Written<List>,
    copy: Written<List>,
    outputs: Written<List>,
    timeout: Written<toml::Value>,
    agent_timeout: Written<toml::Value>,
    stable: Written<Number>,
    refactor: Written<bool>,
    jobs: Written<Number>,
    nested_projects: Written<bool>,
    continue_session: Written<bool>,
    max_cost: Written<Number>,
    max_time: Written<toml::Value>,
    notify: Written<String>,
    sandbox: Written<toml::Value>,
    writable: Written<List>,
    after: Written<List>,
    checks: Tables<CheckTable>,
    gates: Tables<GateTable>,
    answers: BTreeMap<String, Spanned<String>>,
    agents: BTreeMap<String, AgentDefinition>,
}

type Tables<T> = BTreeMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [checks.unit], with a `run` key")]
struct CheckTable {
    run: Written<String>,
    lock: Written<String>,
    cwd: Written<String>,
    inputs: Written<List>,
    success: Written<String>,
    expect_failing: Written<List>,
    hidden: bool,
    always: bool,
    metric: Written<String>,
    at_least: Written<Number>,
    at_most: Written<Number>,
    timeout: Written<toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [gates.one-file], with a `run` key")]
struct GateTable {
    run: Written<String>,
    question: Written<String>,
}

/// A list of strings, or one string alone.
struct List(Vec<String>);

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Strings;
        impl<'de> Visitor<'de> for Strings {
            type Value = List;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string or a list of strings")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<List, E> {
                Ok(List(vec![text.to_owned()]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> std::result::Result<List, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(List)
            }
        }
        deserializer.deserialize_any(Strings)
    }
}

/// A number, in quotes or not.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Number(f64);

impl TryFrom<toml::Value> for Number {
    type Error = String;

    fn try_from(value: toml::Value) -> std::result::Result<Self, String> {
        let quoted = || value.as_str()?.trim().parse().ok();
        let number = value.as_float().or(value.as_integer().map(|whole| whole as f64)).or_else(quoted);
        number.filter(|number| number.is_finite()).map(Self).ok_or_else(|| format!("{value} is not a number"))
    }
}

fn reviewer(name: String) -> Result<String> {
    match name.trim() {
        "manual" => Err(Problem::usage("`review` names an agent, and `manual` is none").hint("leave `review` out")),
        name => Ok(name.to_owned()),
    }
}

/// Reads the TOML at `range` of the document.
pub fn read(document: &Document, range: Range<usize>, project: Project) -> Result<Settings> {
    let reader = TomlReader { document, start: range.start, project };
    reader.settings(toml::from_str(&document.text[range]).map_err(|error| reader.explain(&error))?)
}

struct TomlReader<'a> {
    document: &'a Document,
    start: usize,
    project: Project<'a>,
}

impl TomlReader<'_> {
    fn settings(&self, file: File) -> Result<Settings> {
        if let (Some(_), Some(command)) = (&file.agent, &file.agent_cmd) {
            return Err(self.problem(command, "`agent` and `agent_cmd` are both set").hint("keep one of the two"));
        }
        let named = self.read(file.agent, |name| text("agent", name).map(AgentChoice::named))?;
        let command = self.read(file.agent_cmd, |command| text("agent_cmd", command).map(AgentChoice::Command))?;
        let checks = in_order(file.checks).into_iter().map(|(name, table)| self.check(&name, table));
        let checks = checks.collect::<Result<Vec<_>>>()?;
        let gates = in_order(file.gates).into_iter().map(|(name, table)| self.gate(&name, table));
        let answers = file.answers.into_iter().map(|(gate, choice)| (gate, self.with_origin(choice)));
        let after = self.read(file.after, |names| texts("after", names))?.into_iter().flat_map(|it| {
            it.value.into_iter().map(move |name| Prerequisite { name, origin: it.origin.clone(), is_from_yaml: false })
        });
        Ok(Settings {
            after: after.collect(),
            allow: self.patterns(file.allow)?,
            deny: self.patterns(file.deny)?,
            budget: self.read(file.budget, |number| count("budget", number.0).map(u64::from))?,
            uncounted: self.patterns(file.uncounted)?,
            max_passes: self.read(file.max_passes, |number| count("max_passes", number.0))?,
            check: self.read(file.check, commands)?,
            named_checks: checks
                .first()
                .map(|first| first.origin.clone())
                .and_then(|origin| given(checks.into_iter().map(|check| check.value).collect(), origin)),
            require: self.read(file.require, |names| texts("require", names))?,
            agent: named.or(command),
            model: self.read(file.model, |model| text("model", model))?,
            fallback: self.read(file.fallback, |names| texts("fallback", names))?,
            review: self.read(file.review, reviewer)?,
            agents: file.agents,
            setup: self.read(file.setup, |list| Ok(list.0.into_iter().filter(|it| !it.trim().is_empty()).collect()))?,
            setup_inputs: self.patterns(file.setup_inputs)?,
            copy: self.patterns(file.copy)?,
            outputs: self.patterns(file.outputs)?,
            timeout: self.read(file.timeout, |value| duration("timeout", &value))?,
            agent_timeout: self.read(file.agent_timeout, |value| duration("agent_timeout", &value))?,
            stable: self.read(file.stable, |number| count("stable", number.0))?,
            refactor: self.read(file.refactor, Ok)?,
            jobs: self.read(file.jobs, |number| count("jobs", number.0))?,
            nested_projects: self.read(file.nested_projects, Ok)?,
            continue_session: self.read(file.continue_session, Ok)?,
            max_cost: self.read(file.max_cost, |number| cost("max_cost", number.0))?,
            max_time: self.read(file.max_time, |value| duration("max_time", &value))?,
            notify: self.read(file.notify, Ok)?,
            sandbox: self.read(file.sandbox, |value| sandbox(&value))?,
            writable: self.read(file.writable, |paths| texts("writable", paths))?,
            gates: gates.collect::<Result<_>>()?,
            answers: answers.collect(),
            ..Settings::default()
        })
    }

    fn check(&self, name: &Spanned<String>, table: CheckTable) -> Result<Given<Check>> {
        let run = self.command("checks", name, table.run)?;
        let lock = self.value(table.lock, |word| {
            Ok(match text("lock", word)?.as_str() {
                "repo" => LockScope::Repo,
                "worktree" => LockScope::Worktree,
                name => LockScope::Named(name.to_owned()),
            })
        })?;
        let expected = self.value(table.expect_failing, |names| texts("expect_failing", names))?;
        let [at_least, at_most] = [table.at_least, table.at_most].map(|it| it.map(|number| number.into_inner().0));
        let metric = self.value(table.metric, |pattern| metric(pattern, at_least, at_most))?;
        if metric.is_none() && at_least.or(at_most).is_some() {
            return Err(self
                .problem(name, "`at_least` and `at_most` need a `metric` to compare with")
                .hint(r"add a regular expression that finds the number, such as metric = 'TOTAL.* (\d+)%'"));
        }
        let check = Check {
            name: name.get_ref().clone(),
            lock: lock.unwrap_or_default(),
            cwd: self.value(table.cwd, |typed| self.directory(&typed))?.unwrap_or_default(),
            inputs: self.patterns(table.inputs)?.map(|inputs| inputs.value).unwrap_or_default(),
            success: self.value(table.success, |pattern| regex("success", &pattern).map(|_| pattern))?,
            expect_failing: expected.filter(|names| !names.is_empty()).map_or(Expectation::None, Expectation::Exactly),
            hidden: table.hidden,
            always: table.always,
            metric,
            timeout: self.value(table.timeout, |value| duration("timeout", &value))?.unwrap_or(INHERITED_TIMEOUT),
            ..shell_check(run)
        };
        Ok(Given { value: check, origin: self.origin(name) })
    }

    fn gate(&self, name: &Spanned<String>, table: GateTable) -> Result<Given<UserGate>> {
        if BUILT_IN_GATES.iter().any(|(built_in, _)| built_in.eq_ignore_ascii_case(name.get_ref())) {
            return Err(self.problem(name, format!("`{name}` is a built-in gate")).hint("give yours another name"));
        }
        let run = self.command("gates", name, table.run)?;
        let question = self.value(table.question, |question| text("question", question))?;
        let question = question.unwrap_or_else(|| format!("The gate `{name}` did not pass. Go on?"));
        Ok(Given { value: UserGate { name: name.get_ref().clone(), run, question }, origin: self.origin(name) })
    }

    fn command(&self, section: &str, name: &Spanned<String>, run: Written<String>) -> Result<String> {
        if name.get_ref().trim().is_empty() || name.get_ref().contains(char::is_control) {
            return Err(self.problem(name, "this name cannot be typed").hint("use letters, digits and hyphens"));
        }
        let missing = || self.problem(name, format!("[{section}.{name}] has no command")).hint("add run = \"…\"");
        self.value(run, |command| text("run", command))?.ok_or_else(missing)
    }

    fn directory(&self, typed: &str) -> Result<RepoPath> {
        let text = self.project.pattern(typed, "")?.text;
        Ok(if text == "." { RepoPath::default() } else { text.trim_matches('/').into() })
    }

    fn patterns(&self, list: Written<List>) -> Result<Setting<Vec<Pattern>>> {
        let origin = list.as_ref().map(|list| self.origin(list)).unwrap_or_default();
        self.read(list, |list| list.0.iter().map(|typed| self.project.pattern(typed, &origin)).collect())
    }

    fn read<T, U>(&self, written: Written<T>, check: impl FnOnce(T) -> Result<U>) -> Result<Setting<U>> {
        let Some(written) = written else { return Ok(None) };
        let at = self.start + written.span().start;
        let value = check(written.into_inner()).map_err(|problem| self.document.locate(at, problem))?;
        Ok(given(value, self.document.origin(at)))
    }

    fn value<T, U>(&self, written: Written<T>, check: impl FnOnce(T) -> Result<U>) -> Result<Option<U>> {
        Ok(self.read(written, check)?.map(|given| given.value))
    }

    fn with_origin<T>(&self, written: Spanned<T>) -> Given<T> {
        Given { origin: self.origin(&written), value: written.into_inner() }
    }

    fn origin<T>(&self, written: &Spanned<T>) -> String {
        self.document.origin(self.start + written.span().start)
    }

    fn problem<T>(&self, written: &Spanned<T>, message: impl fmt::Display) -> Problem {
        self.document.problem(self.start + written.span().start, message)
    }

    fn explain(&self, error: &toml::de::Error) -> Problem {
        let at = self.start + error.span().map_or(0, |span| span.start);
        // serde names an unknown key, and the known ones, only in its message.
        let Some((key, known)) = error.message().strip_prefix("unknown field `").and_then(|rest| rest.split_once('`'))
        else {
            let problem = self.document.problem(at, error.message());
            let line = self.document.text.get(..at).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
            if line.trim_end_matches([' ', '=']) == "checks" {
                return problem.hint("did you mean `check`? `checks` holds tables, such as [checks.unit]");
            }
            return problem.hint("this is TOML: key = \"text in straight quotes\", key = 12 or key = [\"a\", \"b\"]");
        };
        let known: Vec<_> = known.split('`').skip(1).step_by(2).collect();
        let is_misplaced =
            toml::from_str::<File>("_ = 0").is_err_and(|top| top.message().contains(&format!(" `{key}`")));
        let hint = match nearest(key, known.iter().copied()) {
            _ if is_misplaced => format!("`{key}` is a top-level key: move it above the first [table]"),
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the keys here are {}", known.join(", ")),
        };
        self.document.problem(at, format!("unknown key `{key}`")).hint(hint)
    }
}

fn in_order<T>(tables: Tables<T>) -> Vec<(Spanned<String>, T)> {
    let mut tables: Vec<_> = tables.into_iter().collect();
    tables.sort_by_key(|(name, _)| name.span().start);
    tables
}

pub fn text(key: &str, text: String) -> Result<String> {
    if text.trim().is_empty() {
        return Err(Problem::usage(format!("`{key}` is empty")).hint("give it a value, or leave it out"));
    }
    Ok(text.trim().to_owned())
}

fn texts(key: &str, list: List) -> Result<Vec<String>> {
    list.0.into_iter().map(|item| text(key, item)).collect()
}

fn commands(list: List) -> Result<Vec<Check>> {
    if list.0.is_empty() {
        return Err(Problem::usage("`check` lists no command").hint("add one, or leave it out to have it detected"));
    }
    Ok(texts("check", list)?.into_iter().map(shell_check).collect())
}

pub fn count(key: &str, number: f64) -> Result<u32> {
    if !(1.0..=f64::from(u32::MAX)).contains(&number) || number.fract() != 0.0 {
        return Err(Problem::usage(format!("`{key}` cannot be {number}"))
            .hint(format!("give a whole number from 1 to {}", u32::MAX)));
    }
    Ok(number as u32)
}

pub fn cost(key: &str, dollars: f64) -> Result<f64> {
    if !dollars.is_finite() || dollars <= 0.0 {
        return Err(Problem::usage(format!("`{key}` cannot be {dollars}")).hint("give US dollars above 0, such as 2.5"));
    }
    Ok(dollars)
}

fn sandbox(value: &toml::Value) -> Result<Sandbox> {
    let typed = value.as_str().unwrap_or_default();
    typed.parse().map_err(|hint: &str| Problem::usage(format!("`sandbox` cannot be {value}")).hint(hint))
}

fn duration(key: &str, value: &toml::Value) -> Result<Duration> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    let parsed = value.as_str().and_then(|text| humantime::parse_duration(&text.trim().to_lowercase()).ok());
    parsed.filter(|length| !length.is_zero() && *length <= YEAR).ok_or_else(|| {
        Problem::usage(format!("`{key}` cannot be {value}"))
            .hint("give a length of time with its unit, above zero and up to a year: \"90s\", \"30m\" or \"1h 30m\"")
    })
}

/// Only parsed, since compiling it would slow every command that never uses it.
fn regex(key: &str, pattern: &str) -> Result<regex_syntax::hir::Hir> {
    regex_syntax::parse(pattern).map_err(|error| {
        let explained = error.to_string();
        let cause = explained.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Problem::usage(format!("`{key}` is not a valid regular expression: {cause}"))
            .hint("write it in 'single quotes', with a backslash before any bracket that stands for itself")
    })
}

fn metric(pattern: String, at_least: Option<f64>, at_most: Option<f64>) -> Result<Metric> {
    if regex("metric", &pattern)?.properties().explicit_captures_len() == 0 {
        return Err(Problem::usage("`metric` has no group to hold the number")
            .hint(r"put the number in parentheses, as in 'TOTAL.* (\d+)%'"));
    }
    match (at_least, at_most) {
        (None, None) => Err(Problem::usage("`metric` has no goal").hint("add at_least = N or at_most = N")),
        (Some(least), Some(most)) if least > most => {
            Err(Problem::usage(format!("no number is at least {least} and at most {most}")).hint("swap the two"))
        }
        _ => Ok(Metric { pattern, at_least, at_most }),
    }
}
