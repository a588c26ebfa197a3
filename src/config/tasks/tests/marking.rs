//! Marking tasks as done.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Takes the keys of these tasks from `then`, and marks them in `now`.
fn marked(then: &str, tasks: &[usize], now: &str) -> String {
    let list = read(&source("list", then)).unwrap();
    let keys: Vec<_> = tasks.iter().map(|it| list.tasks[*it].as_given()).collect();
    mark_done(&"list".into(), now.as_bytes(), &keys).map_or_else(|it| it.message, |it| String::from_utf8(it).unwrap())
}

#[test]
fn each_format_gets_its_own_mark() {
    let parent = "- [ ] 1. P\n  - [ ] 1.1 A\n  - [-] 1.2 B\n  - [ ]* 1.3 C";
    for (text, tasks, expected) in [
        (
            "### Task 1: A\n- [ ] a\n  * [ ] b\n```\n- [ ] c\n```",
            &[0][..],
            "### Task 1: A\n- [x] a\n  * [x] b\n```\n- [ ] c\n```",
        ),
        ("### Task 1: Été\n### Task 2 — B", &[0, 1, 0], "### Task 1: [x] Été\n### Task 2 [x] — B"),
        ("### 1. [~] A\n### 2. [ ] B", &[0], "### 1. [x] A\n### 2. [ ] B"),
        (parent, &[0], "- [ ] 1. P\n  - [x] 1.1 A\n  - [-] 1.2 B\n  - [ ]* 1.3 C"),
        (parent, &[0, 1], "- [x] 1. P\n  - [x] 1.1 A\n  - [x] 1.2 B\n  - [ ]* 1.3 C"),
        ("- [X] A\n- [\u{a0}] B\u{200b}", &[0, 1], "- [X] A\n- [x] B\u{200b}"),
        (
            r#"{"userStories":[{"passes" :false,"title":"A"},{"title":"B"}]}"#,
            &[0, 1],
            r#"{"userStories":[{"passes" :true,"title":"A"},{"passes": true, "title":"B"}]}"#,
        ),
        (
            r#"{"a":{"tasks":[{"title":"A","status":"done"}]},"b":{"tasks":[{"title":"A","status":"pending","subtasks":[{"status":"review"},{"status":"cancelled"}]}]}}"#,
            &[0],
            r#"{"a":{"tasks":[{"title":"A","status":"done"}]},"b":{"tasks":[{"title":"A","status":"done","subtasks":[{"status":"done"},{"status":"cancelled"}]}]}}"#,
        ),
    ] {
        assert_eq!(marked(text, tasks, text), expected);
        assert_eq!(marked(text, tasks, expected), expected);
    }
}

#[test]
fn a_key_outlasts_changes_to_the_other_tasks() {
    let twins = "- [ ] A\n- [ ] Check\n- [ ] B\n- [ ] Check\n- [ ] C";
    for (then, task, now, expected) in [
        (
            "- [ ] T001 A\n- [ ] T002 Use T001",
            1,
            "- [ ] T001 N\n- [x] T002 A\n- [ ] T003 Use T002",
            "- [ ] T001 N\n- [x] T002 A\n- [x] T003 Use T002",
        ),
        ("## P\n- [ ] A", 0, "## O\n- [ ] A\n## P\n- [ ] A", "## O\n- [ ] A\n## P\n- [x] A"),
        ("- [ ] A\n- [ ] A", 1, "- [ ] A\n- [ ] A", "- [ ] A\n- [x] A"),
        (twins, 3, "- [ ] B\n- [ ] Check\n- [ ] C", "- [ ] B\n- [x] Check\n- [ ] C"),
        (
            twins,
            1,
            "- [ ] Check\n- [ ] A\n- [ ] Check\n- [ ] B\n- [ ] Check",
            "- [ ] Check\n- [ ] A\n- [x] Check\n- [ ] B\n- [ ] Check",
        ),
        (twins, 1, "- [ ] A\n- [ ] B\n- [ ] Check\n- [ ] C", "list no longer has the task \"Check\""),
        (twins, 0, "Nothing is left.", "list no longer has the task \"A\""),
    ] {
        assert_eq!(marked(then, &[task], now), expected);
    }
}

fn encoded(text: &str, encoding: usize) -> Vec<u8> {
    let units = || std::iter::once(0xfeff).chain(text.encode_utf16());
    match encoding {
        0 => text.into(),
        1 => format!("\u{feff}{text}").into(),
        2 => units().flat_map(u16::to_le_bytes).collect(),
        _ => units().flat_map(u16::to_be_bytes).collect(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn ticking_changes_only_the_marks(sample in 0..8usize, chosen: [bool; 4], encoding in 0..4usize, end in "\n|\r\n|\r") {
        let text = String::from_utf8(samples().swap_remove(sample).0.bytes).unwrap().replace("the ", "thé 🛒\u{a0}");
        let dressed = |text: &str| encoded(&text.replace('\n', &end), encoding);
        let list = read(&source("list", dressed(&text))).unwrap();
        let keys: Vec<_> = list.tasks.iter().zip(chosen).filter(|(_, it)| *it).map(|(task, _)| task.as_given()).collect();
        let plain = String::from_utf8(mark_done(&"list".into(), text.as_bytes(), &keys).unwrap()).unwrap();
        let bytes = mark_done(&"list".into(), &dressed(&text), &keys).unwrap();
        prop_assert_eq!(&bytes, &dressed(&plain));

        let marks = [("[x]", "[ ]"), ("true", "false"), ("\"done\"", "\"pending\""), ("\"in-progress\"", "\"pending\"")];
        let unmarked = |text: &str| marks.iter().fold(text.to_owned(), |text, (done, open)| text.replace(done, open));
        prop_assert_eq!(unmarked(&plain), unmarked(&text));
        let again = parse(&Document::of(&source("list", bytes)).unwrap()).unwrap().swap_remove(0).list;
        for ((before, after), is_chosen) in list.tasks.iter().zip(&again.tasks).zip(chosen) {
            prop_assert_eq!((after.done, &after.key), (before.done || is_chosen, &before.key));
        }
    }

    #[test]
    fn any_mix_of_marks_is_read_or_refused(text in r"(( {0,5}(- \[[ x]\]\*? |#{1,3} |```|---|<!--)?(Task 1:? |T00[12] |[12]\.[12]? |\[P\] |é|\(depends on (T002|1)\)|\*\*|`){0,3})\n){0,12}") {
        let file = source("list", &text);
        if let Ok(list) = read(&file) {
            let keys: Vec<_> = list.tasks.iter().map(|task| task.as_given()).collect();
            prop_assert!(mark_done(&"list".into(), &file.bytes, &keys).is_ok());
            prop_assert!(list.groups.iter().enumerate().all(|(position, group)| group.after.iter().all(|it| *it < position)));
            prop_assert!((0..list.groups.len()).all(|it| brief::of(&list, it, "list", &[])[0].contains("one part of the list")));
        }
    }
}
