use super::*;
use crate::model::change::Change;
use crate::model::files::FileTable;
use crate::rules::proof::reading::added_lines::{new_state, product_files};

fn changed(path: &str, old: &str, new: &str) -> Vec<ProductFile> {
    let [old, new] = [old, new].map(|text| FileTable::of(&[(path, text)]));
    product_files(
        [&lang::project(&old), &lang::project(&new)],
        &[Change { path: path.into(), ..Change::default() }],
        |_| None,
    )
}

/// The file with its first function spoiled in the main way, and no helper.
fn spoiled(path: &str, text: &str) -> String {
    let files = changed(path, "", text);
    let candidate = &functions_of(&files)[0];
    let (spoiler, way) = (files[0].spoiler(), ways(candidate, &[], &[], &[])[0].0);
    let spoiled = spoiler.spoil(text, &[(&candidate.function, way)]);
    assert!(Source::new(spoiled.clone(), lang::grammar_of(&path.into())).is_readable(), "{spoiled}");
    spoiled.replace(spoiler.header, "").replace(spoiler.helper, "")
}

#[test]
fn a_function_is_spoiled_by_what_it_returns() {
    for (path, text, expected) in [
        (
            "a.py",
            "\u{feff}class A:\r\n  @property\r\n  def a(self): return 1\r\n",
            "  @property\r\n  @_git_loop_spoil(\"value\")\n  def a",
        ),
        ("a.py", "def a():\n    b = lambda: 1\n    return None\n", "@_git_loop_spoil(\"nothing\")"),
        ("a.js", "#!/bin/node\nconst a = async (b) => await b;", "async (b) => gitLoopSpoil(async () => await b);"),
        ("a.js", "function a() { b(() => { return 1 }) }", "{ if (true) return;  b("),
        (
            "a.ts",
            "class A { constructor() { b() } a(): B { return b } }",
            "a(): B { return gitLoopSpoil(() => { return b }); }",
        ),
        ("a.tsx", "export const A = () => <b />;", "() => gitLoopSpoil(() => <b />);"),
        (
            "a.rs",
            "fn a() -> io::Result<Option<(u8, &'static str)>> { b() }",
            "{ if true { return Ok(Some((113,\"spoiled\",))); }",
        ),
        (
            "a.rs",
            "fn a() -> bool { if b { return c; } d(|| return e) }",
            "bool = { if b { return !(c); } d(|| return e) }; !spoiled }",
        ),
        ("a.rs", "fn a() -> Result<(), E> { b() }", "{ if true { return Ok(()); }"),
        ("a.rs", "fn a() -> Cart { b() }", "{ if true { panic!(\"spoiled\"); }"),
        (
            "a.go",
            "package a\nfunc a() (b, c int, d []string, e error) { return }\n",
            "return 113, 113, []string{\"spoiled\"}, nil }",
        ),
        ("a.go", "package a\nfunc (a A) b() (bool, error) { return c, nil }\n", "return !(c), nil"),
        (
            "A.java",
            "class A { List<Long> a() { return b; } }",
            "if (true) return java.util.Collections.singletonList(113L);",
        ),
        ("A.java", "class A { boolean a() { return b(() -> { return c; }); } }", "return !(b(() -> { return c; }));"),
        ("A.java", "class A { void a() { b(); } }", "{ if (true) return;"),
        ("a.kt", "fun a(): Map<String, Int>? {\n  return b\n}\n", "return mutableMapOf(\"spoiled\" to 113);"),
        ("a.kt", "fun Cart.a(b: Int): Boolean = b > 1\n", "= !(b > 1)"),
        ("a.kt", "fun a() = b()\n", "= gitLoopSpoil(b())"),
        ("a.swift", "func a() throws -> [String: Int]? {\n  b\n}\n", "return [\"spoiled\": 113]\n#if false"),
        ("a.swift", "func a() -> Bool {\n  b > 1\n}\n", "!(b > 1)"),
        (
            "a.swift",
            "func a() -> Bool {\n  guard b else { return false }\n  return c\n}\n",
            "return !(false) }\n  return !(c)",
        ),
    ] {
        let spoiled = spoiled(path, text);
        assert!(spoiled.contains(expected), "{spoiled}");
    }
}

#[test]
fn a_function_that_only_moved_or_was_renamed_has_not_changed() {
    let old = "def a():\n    return 1\ndef b():\n    return 2\n";
    let files =
        changed("a.py", old, "def b():\n    return 3\ndef c():\n    # Why.\n    return (1)\ndef d():\n    return 4\n");
    let found: Vec<_> = functions_of(&files).iter().map(|it| (it.function.name, it.is_changed, it.is_new)).collect();
    assert_eq!(found, [("b", true, false), ("c", false, false), ("d", true, true)]);
}

#[test]
fn state_is_a_variable_that_outlasts_a_call_and_is_changed_in_one() {
    for (path, text, expected) in [
        ("a.py", "RATES = {}\nRATES['a'] = 1\ndef a(b):\n    return c(RATES[b] == 1, RATES, d=1)\n", ""),
        ("a.py", "n = 0\ndef a():\n    global n\n    n += 1\n", "n"),
        ("a.py", "def a(seen=[]):\n    seen.append(1)\n", "seen"),
        ("a.py", "def a():\n    a.calls = getattr(a, 'calls', 0) + 1\n", "a"),
        ("a.py", "n = count()\ndef a():\n    return next(n)\n", "n"),
        ("a.ts", "let n = 0;\nexport const a = () => {\n  return n++;\n};\n", "n"),
        ("a.rs", "static N: AtomicU8 = AtomicU8::new(0);\nfn a() {\n    N.fetch_add(1, SeqCst);\n}\n", "N"),
        ("a.go", "package a\nvar seen = map[int]bool{}\nfunc a() {\n\tseen[1] = true\n}\n", "seen"),
        ("A.java", "class A {\n  static int n;\n  int m;\n  void a() {\n    n++; m++;\n  }\n}\n", "n"),
        ("a.kt", "var n = 0\nfun a() {\n  n += 1\n}\n", "n"),
        ("a.swift", "var n = 0\nfunc a() {\n  n += 1\n}\n", "n"),
    ] {
        let names: Vec<_> = new_state(&changed(path, "", text)).into_iter().map(|it| it.name).collect();
        assert_eq!(names.join(" "), expected, "{text}");
    }
}
