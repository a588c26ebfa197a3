//! `report`, as a page and as Markdown.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::harness::*;

const HOSTILE: &str = "</pre></td><img src=x onerror=alert(1)> [link](javascript:x) | ``` **bold** @team";

fn both_forms(project: &Project) -> [String; 2] {
    [&["report"][..], &["report", "--markdown"]].map(|args| project.plain(args).exits(0).out)
}

#[test]
fn a_green_run_shows_its_criteria_gates_and_diff() {
    let project = Project::red();
    project.start("require = ['test_total']", &[&format!("{FIX}; {STRAY}")]).gate("bounds");
    project.plain(&["answer", "revert", "--why", "tax is for later"]).exits(GREEN);

    let [page, markdown] = both_forms(&project);
    for words in ["Add up exactly", "Exit: green, on pass 1", "1 failed, 2 passed", "3 passed", "tax is for later"] {
        assert!(page.contains(words) && markdown.contains(words), "no `{words}` in:\n{markdown}");
    }
    assert!(markdown.contains("| test_total | ❌ failed | ✅ passed |"), "{markdown}");
    assert!(markdown.contains("- **B revert**") && !markdown.contains("**A allow**"), "{markdown}");
    assert!(page.contains("Failing tests, by pass; base: 1; 1: 0") && page.contains("budget of 50; base: 0; 1: 2"));
    assert!(page.contains(r#"<tr class="added"><td><td>2<td>    return sum(prices) + 0"#), "{page}");
    assert!(page.contains("# tidy"), "the pass's own diff has what was reverted");
    assert!(!["<script", "<link", " src=", "url("].iter().any(|fetches| page.contains(fetches)));
}

#[test]
fn an_earlier_pass_never_vouches_for_an_unchecked_one() {
    let project = Project::red();
    project.start("require = ['test_tax']", &[&attempt(2), STRAY]).gate("bounds");
    project.plain(&["report", "--markdown"]).says("| test_tax | ✅ passed | not run |").says("- **C stop**");
}

#[test]
fn other_peoples_text_stays_text() {
    let project = Project::red();
    let title = "# A <img src=x> title \u{202e}\n\n<script>alert(1)</script>\n";
    project.commit(&[("spec.md", title), ("hostile", HOSTILE)]);
    let agent =
        "cp hostile '<img src=y>|.txt'; (cat hostile; printf '\\n\\n> \\033[2J'; cat hostile) > LOOP-QUESTION.md";
    let agent = project.agent(&[agent, "echo >> README.md"]);
    project
        .plain(&["start", "spec.md", "--check", "cat hostile; false", "--max-passes", "2", "--agent-cmd", agent])
        .exits(GATE);
    project.plain(&["answer", "retry", "--why", HOSTILE]).exits(CAP);

    let [page, markdown] = both_forms(&project);
    assert!(page.contains("&lt;img src=x onerror") && !page.contains("<img") && !page.contains("<script"), "{page}");
    assert!(!page.contains(['\x1b', '\u{202e}']) && !markdown.contains(['\x1b', '\u{202e}']));
    let mut is_code = false;
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Html(html) => assert!(html.starts_with("<details>") || html.starts_with("</details>"), "{html}"),
            Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                panic!("{event:?}\n{markdown}")
            }
            Event::Start(tag) => is_code = matches!(tag, Tag::CodeBlock(_)),
            Event::Text(text) => assert!(is_code || !text.contains("@team"), "{text}"),
            _ => {}
        }
    }
}

#[test]
fn secrets_paths_and_hidden_checks_stay_behind() {
    let mut project = Project::red();
    project.env.insert("SHOP_API_KEY".into(), "Zq81mWv03kLp92xTb7".into());
    project.commit(&[(".gitignore", ".env\n")]);
    project.write(&[(".env", "DB_PASSWORD=hunter2hunter2\n")]);
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let settings = "copy = ['.env']\nmax_passes = 1\n[checks.seen]\nrun = 'echo $HOME/notes; false'\n\
                    [checks.held]\nrun = 'echo holdout-$((6*7)); false'\nhidden = true";
    let agent = format!("echo \"# $SHOP_API_KEY $(cat .env) {token} $PWD/cart $HOME/x\" >> cart/total.py");
    project.start(settings, &[&agent]).exits(CAP);

    let [page, markdown] = both_forms(&project);
    let machine = project.home.parent().unwrap().file_name().unwrap().to_str().unwrap();
    for leak in ["Zq81mWv03", "hunter2", &token, "holdout-", machine] {
        assert!(!page.contains(leak) && !markdown.contains(leak), "`{leak}` is in:\n{page}");
    }
    assert!(page.contains("[secret:SHOP_API_KEY] DB_PASSWORD=[secret:DB_PASSWORD] [secret]"), "{page}");
    assert!(markdown.contains("| a hidden check | ❌ red | ⚠️ inconclusive |"), "{markdown}");
}

#[test]
fn a_huge_change_makes_a_bounded_report() {
    let project = Project::red();
    let agent = "seq 60000 > a.txt; seq 50000 | tr -d '\\n' > b.txt; head -c 9000 /dev/zero > c.bin; \
                 echo small > d.txt; mkdir many; for n in $(seq 400); do seq 30 > many/$n; done";
    project.quick_start("allow = ['.']", &[agent]).gate("budget");

    let [page, markdown] = both_forms(&project);
    assert!(page.len() < 400_000 && markdown.len() < 10_000, "{} and {}", page.len(), markdown.len());
    for words in ["<td>small", "binary or very large", "not shown", "Files not shown: 104"] {
        assert!(page.contains(words), "no `{words}`");
    }
}

#[test]
fn it_goes_to_a_file_or_a_browser() {
    let mut project = Project::red();
    project.plain(&["report"]).exits(USAGE).says("git loop start");
    project.quick_start("", &[FIX]).exits(GREEN);
    let page = project.plain(&["report"]).out;

    assert_eq!(project.sh("cd cart; git loop report total -o ../../scratch/page.html"), "");
    assert_eq!(project.read("../scratch/page.html"), page);
    assert_eq!(project.json(&["report"])["text"], page);
    project.plain(&["report", "-o", "nowhere/page.html"]).exits(USAGE).says("cannot write");

    project.env.insert("BROWSER".into(), r#"sh -c 'tail -1 "$0" > "$SCRATCH/seen"'"#.into());
    project.plain(&["report", "--open"]).exits(0);
    assert_eq!(project.await_file("seen"), "</html>");
    project.env.insert("BROWSER".into(), "no-such-browser".into());
    project.plain(&["report", "--open"]).exits(USAGE).says("report.html").says("$BROWSER");
}
