use std::time::Instant;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::specs::FIXTURES;
use super::*;

const MARKS: [&str; 32] = [
    "`",
    "```",
    "\n",
    "\n\n",
    "- ",
    "  ",
    "**",
    "_",
    "~~",
    "|",
    ":",
    "[",
    "]",
    "(",
    ")",
    "<",
    ">",
    "#",
    "é",
    "—",
    "İ",
    "\\",
    "..",
    "/",
    "'",
    "\"",
    "---\n",
    "+++\n",
    "9999999999999999999999",
    "{",
    ",",
    "\t",
];

/// Runs of the fixtures' lines, with marks dropped in anywhere.
fn damaged_spec() -> impl Strategy<Value = String> {
    let lines: Vec<_> = FIXTURES.iter().flat_map(|fixture| fixture.split_inclusive('\n')).collect();
    let runs = prop::collection::vec((0..lines.len(), 1..12_usize), 1..4);
    (runs, prop::collection::vec((any::<prop::sample::Index>(), select(&MARKS[..])), 0..10)).prop_map(
        move |(runs, marks)| {
            let runs = runs.into_iter().flat_map(|(start, length)| lines.iter().skip(start).take(length));
            let mut text: Vec<char> =
                runs.filter(|line| !line.starts_with("===")).flat_map(|line| line.chars()).collect();
            for (place, mark) in marks {
                let at = place.index(text.len() + 1);
                text.splice(at..at, mark.chars());
            }
            text.into_iter().collect()
        },
    )
}

fn assert_sound(case: &Case) {
    match case.resolve() {
        Err(error) => assert!(error.is::<Problem>(), "{error}"),
        Ok(plan) => {
            let mut patterns = plan.limits.allow.iter().chain(&plan.limits.deny);
            assert!(patterns.all(|it| !it.text.is_empty() && it.text.split('/').all(|part| part != "..")));
            assert!(plan.limits.budget > 0 && !plan.checks.is_empty());
            assert!(plan.checks.iter().all(|check| !check.name.trim().is_empty() && !check.timeout.is_zero()));
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_spec_gives_a_sound_plan_or_a_problem(text in damaged_spec()) {
        assert_sound(&spec(text));
    }

    #[test]
    fn so_do_any_bytes(bytes in prop::collection::vec(any::<u8>(), 0..200), fence in select(&["", "+++\n", "---\n"][..])) {
        assert_sound(&spec([fence.as_bytes(), &bytes, b"\n", fence.as_bytes()].concat()));
    }

    #[test]
    fn so_does_any_path_in_a_flag(marks in prop::collection::vec(select(&MARKS[..]), 0..8)) {
        assert_sound(&Case { cwd: "shop", flags: Flags { allow: vec![marks.concat()], ..Flags::default() }, ..Case::default() });
    }
}

#[test]
fn four_times_the_text_takes_nothing_like_sixteen_times_as_long() {
    let seconds = |title: &str, piece: &str, times: usize| {
        let case = spec(format!("# T\n## {title}\n{}", piece.repeat(times)));
        let start = Instant::now();
        assert_sound(&case);
        start.elapsed()
    };
    for title in ["Allowed files", "Budget", "Verification", "Acceptance criteria"] {
        for piece in ["- `a/b.py` 1\n", "`pytest a`, ", "`test_a` 1 line\n", "(`a/b` ", "Verify: `make`\n"] {
            // On a busy machine any one timing can be slow.
            let is_linear =
                |_| seconds(title, piece, 1000) < seconds(title, piece, 250) * 9 + Duration::from_millis(50);
            assert!((0..4).any(is_linear), "{title}: {piece}");
        }
    }
}
