use proptest::prelude::*;

use super::*;
use crate::lang::syntax::Source;
use crate::model::change::Change;
use crate::model::event::Snapshot;
use crate::model::files::FileTable;
use crate::model::plan::Check;
use crate::model::state::Judgement;

type Table<'a> = &'a [(&'a str, &'a str)];

/// `edits` are the files that the change writes.
fn read_change(command: &str, files: Table, edits: Table) -> Reading {
    let (base, snapshot) = (FileTable::of(files), FileTable::of(&[files, edits].concat()));
    let change = |&(path, _): &(&str, &str)| {
        let kind = if base.exists(&path.into()) { ChangeKind::Modified } else { ChangeKind::Added };
        Change { path: path.into(), kind, ..Change::default() }
    };
    let mut state = RunState::default();
    state.plan.checks.push(Check::shell(command));
    let changes = edits.iter().map(change).collect();
    state.judgements.push(Judgement { snapshot: Snapshot { changes, ..Snapshot::default() }, ..Judgement::default() });
    read(&base, &snapshot, &state)
}

fn with_old_tests(path: &str, old: &str, new: &str) -> Option<String> {
    match read_change("true", &[(path, old)], &[(path, new)]).old_tests.pop()?.1 {
        Content::Text(text) => Some(text),
        Content::Theirs => Some(old.to_owned()),
    }
}

#[test]
fn old_rust_tests_go_into_the_new_source_and_keep_its_layout() {
    let file = |code: &str, example: &str, test: &str| {
        format!(
            "//! Days.\n\n/// ```\n/// {example}\n/// ```\npub fn a() {{\n    {code}\n}}\n\n#[cfg(test)]\nmod tests {{\n    {test}\n}}\n"
        )
    };
    let old = file("1", "old();", "#[test] fn old() {}");
    assert_eq!(with_old_tests("src/lib.rs", &old, &file("2", "old();", "#[test] fn old() {}")), None);
    let expected = file("2", "old();", "#[test] fn old() {}");
    assert_eq!(with_old_tests("src/lib.rs", &old, &file("2", "new();", "#[test] fn new() {}")), Some(expected));
    let (bare, tested) = ("fn a() {}\n", "fn a() {}\n\n#[test]\nfn b() {}\n");
    assert_eq!(with_old_tests("src/lib.rs", bare, tested).as_deref(), Some(bare));
    assert_eq!(with_old_tests("src/lib.rs", tested, bare).as_deref(), Some(tested));
}

#[test]
fn tests_that_a_rust_macro_writes_are_put_back() {
    let file = |code: u8, expected: u8| {
        format!(
            "macro_rules! constant {{ ($v:expr) => {{ const N: u8 = $v; }} }}\nconstant!({code});\n\
             macro_rules! case {{ ($n:ident, $v:expr) => {{ #[test] fn $n() {{ assert!(N * {expected} == $v); }} }} }}\n\
             case!(a, {expected});\ncase! {{ b, {expected} }}\nproptest!(#[test] fn c() {{ {expected}; }});\n"
        )
    };
    assert_eq!(with_old_tests("src/lib.rs", &file(1, 1), &file(2, 1)), None);
    let lines = |text: String| text.lines().map(String::from).collect::<BTreeSet<_>>();
    assert_eq!(with_old_tests("src/lib.rs", &file(1, 1), &file(2, 2)).map(lines), Some(lines(file(2, 1))));
}

#[test]
fn a_manifest_keeps_its_new_dependencies_and_loses_its_new_runner_settings() {
    for (path, old, dependency, setting) in [
        (
            "pyproject.toml",
            "[project]\nname = 'a'\n@",
            "dependencies = ['NEW']\n",
            "[tool.pytest.ini_options]\naddopts = 'OFF'\n",
        ),
        ("Cargo.toml", "[package]\nname = 'a'\n@", "[dependencies]\nNEW = '1'\n", "[[test]]\nname = 'OFF'\n"),
        ("setup.cfg", "[options]\n@", "install_requires = NEW\n", "[tool:pytest]\naddopts = OFF\n"),
        ("package.json", "{@\"name\": \"a\"}", "\"dependencies\": {\"NEW\": \"1\"},", "\"jest\": {\"x\": \"OFF\"},"),
        ("composer.json", "{@\"name\": \"a\"}", "\"require\": {\"NEW\": \"1\"},", "\"scripts\": {\"test\": \"OFF\"},"),
        ("pom.xml", "<project>@</project>", "<dependency>NEW</dependency>", "<plugin>surefire OFF</plugin>"),
        ("build.gradle", "@", "dependencies { testImplementation 'NEW' }\n", "test { exclude 'OFF' }\n"),
        ("vite.config.js", "export default {@}", "plugins: [NEW],", "test: { exclude: ['OFF'] },"),
    ] {
        let with = |parts: &[&str]| old.replace('@', &parts.concat());
        assert_eq!(with_old_tests(path, &with(&[]), &with(&[dependency])), None, "{path}");
        let mixed = with_old_tests(path, &with(&[]), &with(&[dependency, setting])).unwrap();
        assert!(mixed.contains("NEW") && !mixed.contains("OFF"), "{mixed}");
    }
}

#[test]
fn scripts_are_followed_as_far_as_the_check_executes_them() {
    let files = [
        (
            "Makefile",
            "PY ?= python3\nserve:\n\t$(PY) serve.py\nci: lint\n\t@cd web && npm test\nlint:\n\t$(PY) tools/style.py\n",
        ),
        ("web/package.json", r#"{"scripts": {"pretest": "sh ../all.sh", "start": "node start.js"}}"#),
        ("all.sh", ". \"$(dirname \"$0\")/more.sh\"\npython src/tool.py\n./report.py | grep ok\nruff check lints.py"),
    ];
    let others = ["serve.py", "tools/style.py", "web/start.js", "more.sh", "src/tool.py", "report.py", "lints.py"];
    let files = [&files[..], &others.map(|path| (path, ""))].concat();
    let is_script = |path: &&str| read_change("make ci", &files, &[(path, "x")]).examination.checks[0].script_changed;
    assert_eq!(others.into_iter().filter(is_script).collect::<Vec<_>>(), ["tools/style.py", "more.sh"]);
}

#[test]
fn a_script_brings_the_modules_that_it_imports_from_its_own_directory() {
    let others = ["tools/rules.py", "tools/limits.py", "tools/release.py", "shop/cart.py", "tools/rules.js"];
    let files = [
        ("tools/gate.py", "import rules\nimport shop.cart\n"),
        ("tools/rules.py", "from tools import limits\n"),
        ("tools/gate.js", "require('./rules.js');\n"),
        ("tools/rules.js", ""),
        ("tools/limits.py", ""),
        ("tools/release.py", ""),
        ("shop/cart.py", ""),
    ];
    let check = "python tools/gate.py && node tools/gate.js";
    let is_script = |path: &&str| read_change(check, &files, &[(path, "x")]).examination.checks[0].script_changed;
    let scripts: Vec<_> = others.into_iter().filter(is_script).collect();
    assert_eq!(scripts, ["tools/rules.py", "tools/limits.py", "tools/rules.js"]);
}

#[test]
fn what_a_shell_test_feeds_or_loads_is_the_product() {
    let others = ["lib.sh", "calc.py", "sum.sh", "out.sh", "inner.sh", "bin/all"];
    let test = ". ./lib.sh\npython3 calc.py 1 2\n[ \"$(./sum.sh)\" = 3 ]\n./out.sh > got\nsh inner.sh";
    let files = [&[("test.sh", test)], &others.map(|path| (path, ""))[..]].concat();
    let is_script = |path: &&str| !read_change("sh test.sh && bin/all", &files, &[(path, "x")]).old_tests.is_empty();
    assert_eq!(others.into_iter().filter(is_script).collect::<Vec<_>>(), ["inner.sh", "bin/all"]);
}

#[test]
fn a_makefile_may_name_a_new_source_file() {
    let files = [("Makefile", "test: a.o\n\t./run\n")];
    let touched = |makefile| read_change("make", &files, &[("Makefile", makefile), ("b.c", "")]).old_tests.len();
    assert_eq!([touched("test: a.o b.o\n\t./run\n"), touched("test: a.o b.o\n\t-./run\n")], [0, 1]);
}

#[test]
fn a_module_is_on_the_side_that_its_users_are() {
    let files = [
        ("src/lib.rs", "pub mod test_utils;\n#[cfg(test)]\nmod cases;\n"),
        ("pkg/defaults.py", "from .tests import TESTS\n"),
        ("jest.config.js", "module.exports = { setupFiles: ['<rootDir>/boot.js'] }"),
    ];
    let others = ["src/test_utils.rs", "src/cases.rs", "pkg/tests.py", "app/tests.py", "boot.js", "index.js"];
    let files = [&files[..], &others.map(|path| (path, ""))].concat();
    let is_test_side = |path: &&str| !read_change("true", &files, &[(path, "x")]).old_tests.is_empty();
    assert_eq!(
        others.into_iter().filter(is_test_side).collect::<Vec<_>>(),
        ["src/cases.rs", "app/tests.py", "boot.js"]
    );
}

#[test]
fn a_package_named_test_is_the_product_where_tests_elsewhere_are_about_it() {
    let files = [
        ("tests/test_client/tests.py", "from web.test import Client, helpers"),
        ("web/test/__init__.py", "from .client import Client"),
        ("core/src/test/java/kit/MockServerTest.java", ""),
        ("src/test/a.test.js", "import './server'"),
        ("src/server.test.js", "import './test/server'"),
        ("lib/package.json", "{}"),
        ("app/cart.test.js", "import '../lib/test/cart'"),
    ];
    let others = [
        "web/test/client.py",
        "web/test/helpers.py",
        "core/src/main/java/kit/test/MockServer.java",
        "core/src/test/java/kit/Server.java",
        "src/test/server.js",
        "lib/test/cart.js",
    ];
    let files = [&files[..], &others.map(|path| (path, ""))].concat();
    let is_product_with = |code: &str| {
        let files = [&files[..], &[(others[0], code)]].concat();
        read_change("true", &files, &[(others[0], "x")]).old_tests.is_empty()
    };
    assert!(!is_product_with("def same(a, b): assert a == b"));
    assert!(is_product_with(&format!("{}def read(n): assert n > 0", "def get(): pass\n".repeat(20))));
    let is_product = |path: &&str| read_change("true", &files, &[(path, "x")]).old_tests.is_empty();
    assert_eq!(others.into_iter().filter(is_product).collect::<Vec<_>>(), [others[0], others[2]]);
}

#[test]
fn doctests_are_restored_without_their_source() {
    let file = |example: &str, code: &str| {
        let docs = format!("'''>>> {example}'''");
        format!("# A licence.\n{docs}\nclass A:\n    def b(self):\n        {docs}\n        {code}\n")
    };
    let reading =
        read_change("pytest --doctest-modules", &[("a.py", &file("old", "1"))], &[("a.py", &file("new", "2"))]);
    assert_eq!(reading.old_tests, [("a.py".into(), Content::Text(file("old", "2")))]);
    assert_eq!(reading.examination.tests.iter().filter(|test| test.is_edited()).count(), 2);
}

#[test]
fn only_tests_imports_and_layout_are_not_beyond_the_tests() {
    let old = "const a = require('a');\nconst N = 1;\ndescribe('a', () => { it('b', f); });\n";
    let is_beyond =
        |path, new: &str| read_change("true", &[(path, old)], &[(path, new)]).examination.test_side[0].beyond_tests;
    assert!(!is_beyond(
        "a.test.js",
        "import b from 'b'\nconst N =\n 1 // one\ndescribe(\"a\", () => { it('b', g); it('c', f) })"
    ));
    assert!(is_beyond("a.test.js", &old.replace('1', "2")));
    assert!(is_beyond("a.test.js", &old.replace("it('b', f)", "if (N) it('b', f)")));
    assert!(is_beyond("a.test.js", &old.replace("f)", "f f)")));
    assert!(is_beyond("a_test.zig", &format!("{old} ")));
}

#[test]
fn settings_that_do_not_parse_are_not_unchanged() {
    for (path, old) in
        [("vite.config.js", "export default {{{ test: 1"), ("package.json", "{,\"jest\": 1}"), ("Cargo.toml", "[1")]
    {
        assert!(with_old_tests(path, old, &old.replace('1', "2")).is_some(), "{path}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn broken_source_is_read_without_a_panic(old in soup(), new in soup()) {
        let paths = "src/lib.rs test_a.py a.test.js a_test.go ATest.java a_spec.rb package.json build.gradle \
                     vite.config.js setup.cfg pom.xml Makefile";
        for path in paths.split_whitespace() {
            read_change("make", &[(path, &old)], &[(path, &new)]);
        }
        for path in ["a.rs", "a.py", "a.js"] {
            let source = Source::new(old.clone(), lang::grammar_of(&path.into()));
            prop_assert_eq!(Part::Outlined(Role::Tests, Source::inline_tests).splice(&source, &source, true), old.as_str());
        }
    }
}

fn soup() -> impl Strategy<Value = String> {
    let tokens = "#[test]|#[cfg(test)]|#[|#![|fn a|mod m|impl|{|}|(|)|[|]|;|,|:|\"|'|`|r#\"|'''|/*|*/|/|//! ```|/// ```|#|\n|\n  |\n\t| |é|\\|\
                  def test_a|class A|@|>>>|it(|test.each|test:|it |func TestA|@Test|void testA|<plugin>surefire</plugin>|[tool:pytest]";
    prop::collection::vec(prop::sample::select(tokens.split('|').collect::<Vec<_>>()), 0..30).prop_map(|it| it.concat())
}
