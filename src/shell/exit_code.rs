//! Makes a script's exit code tell of the failures that a pipe, or a closing `|| true`, would hide.

use super::parser::{Command, Construct, Script, Stage, parse};
use crate::model::names::Names;

/// What a rewritten script exits with where it would have swallowed a failure and exited 0.
pub const SWALLOWED: i32 = 199;

/// They exit 1 where they find nothing.
const SEARCHES: Names = Names("grep egrep fgrep zgrep rg ag ack pgrep");
/// 128 + SIGPIPE: the next stage had read all that it wanted.
const CLOSED_PIPE: &str = "141";

/// A trap, since `stage || …` would switch `set -e` off inside the stage.
const FOR_PIPES: &str =
    "set -o pipefail; git_loop_tolerate() { trap \"case \\$? in $1) exit 0;; esac\" EXIT; trap 'exit 0' PIPE; }; ";
const FOR_SWALLOWING: &str = "git_loop_keep() { git_loop_kept=$?; return $git_loop_kept; }; ";

pub struct Rewritten {
    /// Its lines have the numbers that they had.
    pub script: String,
    pub needs_pipefail: bool,
    /// It may exit with [`SWALLOWED`].
    pub reports_swallowing: bool,
}

/// `None` where the script hides nothing. Without `exit_code_decides`, a swallowed exit code is left as it is.
pub fn rewrite(text: &str, exit_code_decides: bool) -> Option<Rewritten> {
    let script = text.contains(['|', ';', '\n']).then(|| parse(text))??;
    let has_own_policy = script.commands.iter().any(|it| it.texts().iter().any(|word| word == "pipefail"));
    let stages = if has_own_policy { &[][..] } else { &script.piped[..] };
    let swallowing = if exit_code_decides { swallowing_commands(&script, text) } else { Vec::new() };

    let mut insertions = Vec::new();
    for (index, stage) in stages.iter().enumerate() {
        let tolerated = match is_a_question(&script, index) {
            true => "*".to_owned(),
            false => tolerated_codes(&script.commands[stage.last_command]),
        };
        insertions.push((stage.range.start, format!(" ( git_loop_tolerate '{tolerated}'; ")));
        insertions.push((stage.range.end, " ) ".to_owned()));
    }
    for command in &swallowing {
        // `&& :` keeps `$?` for the command, and keeps `set -e` from ending the script.
        insertions.push((command.range.start, "{ git_loop_keep && :; ( ".to_owned()));
        insertions.push((command.range.end, format!(" ); [ $git_loop_kept = 0 ] || exit {SWALLOWED}; }}")));
    }
    insertions.sort_by_key(|(at, _)| *at);

    let (needs_pipefail, reports_swallowing) = (!stages.is_empty(), !swallowing.is_empty());
    let preludes = [(needs_pipefail, FOR_PIPES), (reports_swallowing, FOR_SWALLOWING)];
    let mut script: String = preludes.iter().filter(|(is_needed, _)| *is_needed).map(|(_, it)| *it).collect();
    let mut copied = 0;
    for (at, inserted) in &insertions {
        script.extend([&text[std::mem::replace(&mut copied, *at)..*at], inserted]);
    }
    script += &text[copied..];
    (!insertions.is_empty()).then_some(Rewritten { script, needs_pipefail, reports_swallowing })
}

/// A pattern for `case`. `xargs` turns the 1 of a search into 123.
fn tolerated_codes(command: &Command) -> String {
    let words = command.texts();
    match words.iter().take(6).position(|word| SEARCHES.has(super::line::file_name(word))) {
        Some(at) if words[..at].iter().any(|word| word == "xargs") => format!("{CLOSED_PIPE}|123"),
        Some(at) if at == 0 || Names("git command env").has(&words[0]) => format!("{CLOSED_PIPE}|1"),
        _ => CLOSED_PIPE.to_owned(),
    }
}

/// Whether the stage's pipeline is asked a question, as in `! a | grep x`, `if a | grep x` or `a | grep x && exit 1`.
/// If a failure of `a` counted there, it would turn a red into a green.
fn is_a_question(script: &Script, stage: usize) -> bool {
    let goes_on = |(one, next): (&Stage, &Stage)| next.follows == Some(one.range.end);
    let mut first = &script.piped[stage];
    while let Some(earlier) = script.piped.iter().find(|earlier| goes_on((earlier, first))) {
        first = earlier;
    }
    let is_negated = script.commands[first.last_command].is_within(&Construct::Negation);
    let mut after = script.commands[first.last_command..].iter().skip_while(|command| command.is_piped());
    let leads_to_failure = after.next().is_some_and(|last| last.followed_by.as_deref() == Some("&&"))
        && after.find(|it| always_fails(it) || it.followed_by.as_deref() == Some("||")).is_some_and(always_fails);
    is_negated || leads_to_failure || script.conditions.iter().any(|it| it.contains(&first.range.start))
}

fn always_fails(command: &Command) -> bool {
    match &command.texts()[..] {
        [program] => program == "false",
        [program, code] => Names("exit return").has(program) && code.parse::<u8>().is_ok_and(|code| code != 0),
        _ => false,
    }
}

/// The closing commands that succeed whatever came before them, such as the `true` of `lint || true`.
fn swallowing_commands<'a>(script: &'a Script, text: &str) -> Vec<&'a Command> {
    let is_in_line = |(construct, range): &(Construct, std::ops::Range<usize>)| {
        *construct == Construct::Subshell || (*construct == Construct::Group && text[range.start..].starts_with('{'))
    };
    let always_succeeds = |command: &Command| {
        (Names("true : echo printf").has(super::line::file_name(command.program())) || command.texts() == ["exit", "0"])
            && command.within.iter().all(is_in_line)
    };
    let commands: Vec<_> = script.commands.iter().filter(|it| !it.is_within(&Construct::Substitution)).collect();
    let closing = commands.windows(2).rev().take_while(|pair| always_succeeds(pair[1]));
    // In `grep x && exit 1 || true`, the failure of `grep` is the good case.
    let may_have_failed = |before: &Command| before.followed_by.as_deref() != Some("&&") && !always_fails(before);
    closing.filter(|pair| may_have_failed(pair[0])).map(|pair| pair[1]).collect()
}
