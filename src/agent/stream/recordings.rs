//! Replays what the real CLIs printed.

use std::fs;
use std::path::Path;

use super::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/agents");

/// A recording, what it used, why it failed, and what was denied.
const EXPECTED: [(&str, &str, Option<Cause>, &[&str]); 29] = [
    ("aider/auth-error.log", "", Some(Cause::BadKey), &[]),
    ("aider/denied.log", "1000 tokens in, 50 out, $0.003", None, &[]),
    ("aider/edit.log", "1000 tokens in, 50 out, $0.003", None, &[]),
    ("aider/rate-limit.log", "", Some(Cause::Limit), &[]),
    ("claude/auth-error.jsonl", "0 tokens in, 0 out, $0.00", Some(Cause::BadKey), &[]),
    ("claude/denied.jsonl", "3000 tokens in, 150 out, $0.015", None, &["Bash git commit --allow-empty -m x"]),
    ("claude/edit.jsonl", "3000 tokens in, 150 out, $0.015", None, &[]),
    ("claude/hook-denied.jsonl", "5000 tokens in, 250 out, $0.025", None, &["Edit other.txt"]),
    ("claude/rate-limit.jsonl", "0 tokens in, 0 out, $0.00", Some(Cause::Limit), &[]),
    ("claude/resume.jsonl", "1000 tokens in, 50 out, $0.005", None, &[]),
    ("claude/server-error.jsonl", "0 tokens in, 0 out, $0.00", Some(Cause::Other), &[]),
    ("codex/auth-error.jsonl", "", Some(Cause::BadKey), &[]),
    ("codex/denied.jsonl", "4000 tokens in, 200 out", None, &[]),
    ("codex/edit.jsonl", "3000 tokens in, 150 out", None, &[]),
    ("codex/rate-limit.jsonl", "", Some(Cause::Limit), &[]),
    ("codex/resume.jsonl", "2000 tokens in, 100 out", None, &[]),
    ("codex/server-error.jsonl", "", Some(Cause::Other), &[]),
    ("codex/usage-limit.jsonl", "", Some(Cause::Limit), &[]),
    ("gemini/auth-error.jsonl", "0 tokens in, 0 out", Some(Cause::BadKey), &[]),
    ("gemini/denied.jsonl", "3000 tokens in, 150 out", None, &["run_shell_command git commit --allow-empty -m x"]),
    ("gemini/edit.jsonl", "3000 tokens in, 150 out", None, &[]),
    ("gemini/rate-limit.jsonl", "0 tokens in, 0 out", Some(Cause::Limit), &[]),
    ("gemini/server-error.jsonl", "0 tokens in, 0 out", Some(Cause::Other), &[]),
    ("gemini/usage-limit.jsonl", "0 tokens in, 0 out", Some(Cause::Limit), &[]),
    ("opencode/auth-error.jsonl", "", Some(Cause::BadKey), &[]),
    ("opencode/denied.jsonl", "3000 tokens in, 150 out, $0.0112", None, &["bash git commit --allow-empty -m x"]),
    ("opencode/edit.jsonl", "3000 tokens in, 150 out, $0.0112", None, &[]),
    ("opencode/rate-limit.jsonl", "", Some(Cause::Limit), &[]),
    ("opencode/server-error.jsonl", "", Some(Cause::Other), &[]),
];

fn recording(name: &str) -> String {
    fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap()
}

fn read(name: &str, output: &str, earlier: Option<Usage>) -> StreamReader {
    let dialect = serde_json::from_value(name.split('/').next().into()).unwrap();
    let mut reader = StreamReader::new(dialect, Path::new("/home/dev/wt"), earlier, Arc::default());
    output.lines().for_each(|line| reader.stdout(line));
    reader.end(None);
    reader
}

/// Each `resume` went on from that agent's `edit`.
fn replay(name: &str) -> StreamReader {
    let earlier = name.contains("resume").then(|| replay(&name.replace("resume", "edit")).transcript.usage);
    read(name, &recording(name), earlier)
}

#[test]
fn every_recording_gives_its_outcome_tokens_and_cost() {
    let files = walkdir::WalkDir::new(FIXTURES).min_depth(2).into_iter().count();
    assert_eq!(files, EXPECTED.len(), "a recording is missing from the table");
    for (name, usage, cause, denied) in EXPECTED {
        let transcript = replay(name).transcript;
        assert_eq!(transcript.usage.to_string(), usage, "{name}");
        assert_eq!(transcript.refusal.as_ref().map(|refusal| refusal.cause), cause, "{name}");
        assert_eq!(transcript.denied, denied, "{name}");
        assert!(cause.is_some() || transcript.session.is_some(), "{name}");
        assert!(!transcript.last_output().is_empty() && !transcript.last_output().contains("{\""), "{name}");
    }
}

#[test]
fn each_tool_call_is_one_readable_line() {
    for (name, calls) in [
        ("claude/edit.jsonl", ["→ Read hello.txt", "→ Edit hello.txt"]),
        ("codex/edit.jsonl", ["→ edit hello.txt", "→ run cat hello.txt"]),
        ("gemini/edit.jsonl", ["→ read_file hello.txt", "→ replace hello.txt"]),
        ("opencode/edit.jsonl", ["→ read hello.txt", "→ edit hello.txt"]),
    ] {
        let expected = ["Working on it.", calls[0], "Working on it.", calls[1], "Done: hello.txt now says goodbye."];
        assert_eq!(replay(name).take_lines(), expected);
    }
}

#[test]
fn an_error_that_the_model_only_talks_about_is_none() {
    let talk = "You’ve hit your usage limit. unexpected status 401 Unauthorized: invalid API key. Rate limit exceeded";
    for name in ["claude/edit.jsonl", "codex/edit.jsonl", "gemini/edit.jsonl", "opencode/edit.jsonl"] {
        let output = format!("{talk}\n{}", recording(name).replace("Done: hello.txt now says goodbye.", talk));
        assert_eq!(read(name, &output, None).transcript.refusal, None, "{name}");
    }
    let output = recording("aider/edit.log").replace("goodbye", "litellm.RateLimitError: Rate limit exceeded");
    assert_eq!(read("aider", &output, None).transcript.refusal, None);
}

#[test]
fn an_error_that_a_retry_gets_past_is_none() {
    for (agent, kind, lines) in [("claude", "jsonl", 3), ("codex", "jsonl", 3), ("aider", "log", 12)] {
        let retries =
            recording(&format!("{agent}/rate-limit.{kind}")).lines().take(lines).collect::<Vec<_>>().join("\n");
        assert!(read(agent, &retries, None).transcript.refusal.is_some(), "{agent}");
        let output = format!("{retries}\n{}", recording(&format!("{agent}/edit.{kind}")));
        assert_eq!(read(agent, &output, None).transcript.refusal, None, "{agent}");
    }
}

#[test]
fn a_bad_key_is_known_before_the_retries_run_out() {
    let is_hopeless_after = |name: &str, output: &str, lines: usize| {
        read(name, &output.lines().take(lines).collect::<Vec<_>>().join("\n"), None).transcript.is_hopeless
    };
    let claude = recording("claude/auth-error.jsonl");
    assert!(is_hopeless_after("claude", &claude, 2));
    let logged_in = claude.replace("ANTHROPIC_API_KEY", "none");
    assert!(!is_hopeless_after("claude", &logged_in, 2) && is_hopeless_after("claude", &logged_in, 4));
    assert!(is_hopeless_after("codex", &recording("codex/auth-error.jsonl"), 4));
}

#[test]
fn codex_is_not_left_to_sleep_through_a_limit() {
    let after = |message: &str| {
        let event = serde_json::json!({ "type": "error", "message": format!("Reconnecting... 1/5 ({message})") });
        read("codex", &event.to_string(), None).transcript.is_hopeless
    };
    assert!(after("exceeded retry limit, last status: 429 Too Many Requests"));
    assert!(!after("Rate limit reached. Please try again in 1.2s") && !after("stream disconnected"));
}

#[test]
fn a_subscriptions_limit_says_when_it_lifts_in_either_unit() {
    for resets_at in ["1798770000", "1798770000000"] {
        let event = format!(
            r#"{{"type":"rate_limit_event","rate_limit_info":{{"status":"rejected","resetsAt":{resets_at}}}}}"#
        );
        let output = format!("{event}\n{}", recording("claude/rate-limit.jsonl"));
        let refusal = read("claude", &output, None).transcript.refusal.unwrap();
        assert_eq!((refusal.cause, refusal.lifts.unwrap().as_second()), (Cause::Limit, 1_798_770_000));
    }
}

#[test]
fn claudes_tokens_include_requests_that_only_the_figures_by_model_have() {
    let output = recording("claude/edit.jsonl").replace(r#""inputTokens":3000"#, r#""inputTokens":4000"#);
    assert_eq!(read("claude", &output, None).transcript.usage.input_tokens, Some(4000));
}

#[test]
fn aiders_reports_add_up_however_they_are_wrapped() {
    let output = "Tokens: 12k sent, 2.5k cache write, 9.1k cache hit, 1.2k received.\nCost: $0.05 message, $0.05 session.\n\
                  Tokens: 800 sent, 50 received. Cost: $0.01 \nmessage, $0.06 session.\n";
    assert_eq!(read("aider", output, None).transcript.usage.to_string(), "12800 tokens in, 1250 out, $0.06");
}
