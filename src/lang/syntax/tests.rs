use super::*;
use crate::model::examination::Mark;

fn source(extension: &str, text: &str) -> Source {
    Source::new(text.to_owned(), crate::lang::grammar_of(&format!("a.{extension}").as_str().into()))
}

/// A skipped test is shown as `(name)`, and one that is expected to fail as `!name`.
fn tests_in(source: &Source) -> String {
    let shown = source.tests(&"a".into()).into_iter().map(|test| test.definition).map(|test| match test.mark {
        Some(Mark::Skip) => format!("({})", test.name),
        Some(Mark::ExpectedToFail) => format!("!{}", test.name),
        None => test.name,
    });
    shown.collect::<Vec<_>>().join("|")
}

/// The extension and the text; its tests, functions and imports; its numbers of assertions and of calls to skip.
type Sample = (&'static str, &'static str, [&'static str; 3], [usize; 2]);

const SAMPLES: &[Sample] = &[
    (
        "py",
        r#"import os.path, shop as s
from ..a import (b, c as d)
s = '''
def test_no(): pass
'''
@patch.dict("os.environ", MODE="xfail", X=".skip")
def test_a():
    assert 1
    def test_inner(): pass
@pytest.mark.skipif(x)
class T:
    async def test_b(self): self.assertEqual(1, 1)
@mark.xfail(
  strict=True)
# why
@other
def test_c():
    if x: pytest.skip("no")
def test_d():
    """Later."""
    pytest.skip("no")
"#,
        ["test_a|(test_b)|!test_c|(test_d)", "test_a|test_inner|test_b|test_c|test_d", "os.path|shop|..a|..a"],
        [2, 2],
    ),
    ("py", "pytestmark = [pytest.mark.skip]\ndef test_a(): pass", ["(test_a)", "test_a", ""], [0, 0]),
    (
        "rs",
        r##"use a::b;
// #[test] fn no() {}
const A: char = '{';
mod m {
    #[tokio::test(flavor = "ignore")] async fn a<'x>() { assert!(r#"}"#); }
    #[test] /* why */ #[ignore = "slow"] fn b() {}
    #[should_panic] #[test] fn c() { fn d() {} }
}
proptest! { #[test] fn e(x in 0..1) { } }"##,
        ["a|(b)|!c|e", "a|b|c|d", "a::b"],
        [1, 0],
    ),
    (
        "js",
        r#"import a from './a'; export * from "b"; const c = require('c' + d);
function helper() { /['(]/.test('no'); }
it('runs the "use\u0041" hook\'s', () => { expect(`${a ? `(` : ''}`).toBe('it.skip'); });
test.skip.each([[1]])('b %i', f);
test(`c ${a ? `}` : b} d`, { skip: true }, f);
test('e ' + name, { skip: false }, function () { if (x) this.skip(); assert.ok(1) });
describe.skip('group', () => { it('f', () => {}) });
it.fails('g', f); it.todo('h'); test.describe('i', () => { test.step('no', f) });"#,
        ["runs the \"useA\" hook's|(b %i)|(c ${ab} d)|e ${name}|(f)|!g|(h)", "helper", "./a|b|c${d}"],
        [2, 1],
    ),
    ("ts", "import type { A } from 'a'\nconst f = <T>(a: T) => <A>a\nit.each<A>([])('a', f)", ["a", "f", "a"], [0, 0]),
    ("tsx", "xit('a', () => { expect(<A b={1}>it's</A>) })", ["(a)", "", ""], [1, 0]),
    (
        "go",
        "package a\nimport (z \"a/b\"; `c`)\nfunc TestMain(m *M) {}\nfunc Testify() {}\n\
         func (s *S) TestA() { t.Fatal(`\nfunc TestNo() {}`) }\nfunc TestB(t *T) { t.Skip() }\nfunc ExampleC() {}\n",
        ["TestA|(TestB)|ExampleC", "TestMain|Testify|TestA|TestB|ExampleC", "a/b|c"],
        [1, 1],
    ),
    (
        "java",
        r#"package a; import static a.B.c;
class A { @Test @Tag("Disabled") void a() { assumeTrue(x); assertEquals(1, 1); } @Disabled @org.Test void b() {} void helper() {}
  public void testC() {} @Nested @Disabled class B { @ParameterizedTest void d(int x) {} } }"#,
        ["a|(b)|testC|(d)", "a|b|helper|testC|d", "a.B.c"],
        [1, 1],
    ),
    (
        "kt",
        "package a\nimport a.B\nclass A {\n  @Test\n  fun `a b`() = runTest { assertEquals(1, 1) }\n  @Test @Ignore\n  fun c() {}\n  \
         fun helper() { assumeTrue(x) }\n}\nclass B : FunSpec({\n  \"d\" { x shouldBe 1 }\n  xtest(\"e ${f}\") { }\n})\n",
        ["a b|(c)|d|(e ${f})", "a b|c|helper", "a.B"],
        [2, 1],
    ),
    (
        "swift",
        "@testable import A\nclass A: XCTestCase {\n  @available(*, deprecated)\n  func testA() { XCTAssertEqual(1, 1) }\n  func testB() throws { throw XCTSkip() }\n  \
         func testHelper(x: Int) {}\n}\n@Test(\".disabled(\") func c() { #expect(true) }\n@Suite(.disabled()) struct S {\n  @Test func d() {}\n}\n",
        ["testA|(testB)|c|(d)", "testA|testB|testHelper|c|d", "A"],
        [2, 1],
    ),
    (
        "cs",
        r#"using A.B; class A { [Fact(DisplayName = "Skip = 1")] void B() => Assert.Equal(1, 1); [Theory(Skip = "x")] void C() {}
  void Helper() { Assert.Ignore(); } } [Ignore("x")] class D { [Test, Order(1)] void E() {} }"#,
        ["B|(C)|(E)", "B|C|Helper|E", "A.B"],
        [2, 1],
    ),
    (
        "cpp",
        "#include \"a.h\"\nTEST(A, b) { EXPECT_EQ(1, 1); }\nTEST_F(A, DISABLED_c) {}\nTEST_CASE(\"d e\", \"[tag]\") { SKIP(); }\n\
         int *helper() { return 0; }\nvoid test_f(void) { assert(1); }",
        ["b|(DISABLED_c)|(d e)|test_f", "helper|test_f", "a.h"],
        [2, 1],
    ),
    (
        "rb",
        "require 'a'\ndescribe A do\n  it 'isn\\'t' do\n    expect(1).to eq 1\n  end\n  xit(\"b #{c}\") { }\n  context 'x', :skip do\n    \
         it('d') { }\n  end\n  it('e', pending: 'x') { }\nend\nclass T\n  def test_f\n    skip\n  end\n  def helper; end\nend\n",
        ["isn't|(b ${c})|(d)|!e|(test_f)", "test_f|helper", "a"],
        [1, 1],
    ),
    (
        "php",
        "<?php use A\\B;\nclass T { function testA() { $this->assertSame(1, 1); }\n/** @test */\nfunction b() { $this->markTestSkipped(); }\n\
         #[Test] function c() {} function helper() {} }\nit('d', fn () => 1)->skip();",
        ["testA|(b)|c|(d)", "testA|b|c|helper", "A\\B"],
        [1, 1],
    ),
    (
        "bats",
        "load helper\nsetup() { :; }\n@test \"a { b\" {\n  [ 1 = 1 ]\n}\n@test 'c' {\n  skip\n  assert_output x\n}\n",
        ["a { b|(c)", "setup", "helper"],
        [2, 1],
    ),
];

#[test]
fn each_language_gives_each_capture() {
    let differences = SAMPLES.iter().filter_map(|&(extension, text, names, counts)| {
        let source = source(extension, text);
        let names_of = |kind| source.all(kind).map(|it| it.name.as_str()).collect::<Vec<_>>().join("|");
        let found = [tests_in(&source), names_of(Capture::Function), names_of(Capture::Import)];
        let counted = [
            source.all(Capture::Assertion).count(),
            source.all(Capture::SkipCall).chain(source.all(Capture::Assumption)).count(),
        ];
        let is_right = source.is_readable() && found == names && counted == counts;
        (!is_right).then(|| format!("{extension}: {found:?} {counted:?}, readable: {}", source.is_readable()))
    });
    assert_eq!(differences.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_query_compiles() {
    for grammar in crate::lang::facts().flat_map(|facts| facts.grammars) {
        assert!(
            grammar
                .compiled(grammar.query)
                .capture_names()
                .iter()
                .map(|name| Capture::named(name))
                .filter(|it| *it == Some(Capture::Function))
                .count()
                == 1,
            "{:?}",
            grammar.extensions
        );
    }
}

fn body(extension: &str, code: &str) -> String {
    let frame = match extension {
        "py" => "def test_a():\n    @\n",
        "js" => "it('a', () => { @ })",
        "rs" => "#[test] fn a() { @ }",
        "go" => "package a\nfunc ExampleA() {\n@\n}\n",
        "rb" => "def test_a\n@\nend\n",
        "bats" => "@test 'a' {\n@\n}\n",
        _ => unreachable!(),
    };
    let (before, after) = frame.rsplit_once('@').unwrap();
    source(extension, &format!("{before}{code}{after}")).tests(&"a".into()).remove(0).definition.body
}

#[test]
fn what_a_formatter_changes_does_not_count() {
    for (extension, one, other) in [
        ("py", "f('it\\'s', [1])  # why", "f(\n\"it's\",\n[1,],\n)"),
        ("py", "assert a == b; c", "'''Why.'''\n    assert (\n a == \\\n b\n)\n    c"),
        ("js", "f(x => 'a', {b}); g()", "f((x) => `a`, { b, },) /* why */\ng();"),
        ("rs", "assert_eq!(a, [1]);", "assert_eq!(\na, // why\n[1,],\n);"),
        ("go", "a(); b(1)", "a()\nb(\n1,\n)"),
        ("rb", "f('a')", "f(\"a\") # why"),
        ("bats", "a 'b'; c", "a \\\n \"b\"\nc"),
    ] {
        assert_eq!(body(extension, one), body(extension, other), "{one}");
    }
}

#[test]
fn what_changes_the_meaning_counts() {
    for (extension, one, other) in [
        ("py", "f('a b')", "f('ab')"),
        ("py", "f('a')", "f(b'a')"),
        ("py", "f('\\n')", "f('\\\\n')"),
        ("py", "(a + b) * c", "a + b * c"),
        ("py", "f((1,))", "f((1))"),
        ("py", "assert a, b", "assert (a, b)"),
        ("py", "assert f()", "assert f"),
        ("py", "if a:\n        b\n    c", "if a:\n        b\n        c"),
        ("js", "f(`${a}`)", "f('${a}')"),
        ("js", "f(/ /)", "f(/  /)"),
        ("js", "f(<a> </a>)", "f(<a></a>)"),
        ("js", "return\nf()", "return f()"),
        ("rs", "vec![1; 2]", "vec![1, 2]"),
        ("rs", "f(' ')", "f('\t')"),
        ("rs", "f(r#\"a \"b\"#)", "f(r#\"a \"c\"#)"),
        ("go", "f()\n// Output: 1", "f()\n// Output: 2"),
        ("rb", "f('#{a}')", "f(\"#{a}\")"),
        ("rb", "f(<<~A)\n a b\nA", "f(<<~A)\n a  b\nA"),
        ("rb", "f(%q(a b))", "f(%q(a c))"),
        ("bats", "a; b", "a b"),
        ("js", "f(1 1 /* a */)", "f(1 1 /* b */)"),
    ] {
        assert_ne!(body(extension, one), body(extension, other), "{one}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_never_unchanged() {
    let test = "it('a', f)\n";
    let deep = format!("{test}{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let huge = format!("{test}{}", "// padding\n".repeat(100_000));
    for (extension, text) in [("js", &*deep), ("js", &huge), ("js", "it('a', () => {"), ("zig", test)] {
        let source = source(extension, text);
        assert!(!source.is_readable());
        assert_eq!(source.beside_tests(std::iter::once(0..text.len())), None);
    }
}

#[test]
fn the_deepest_file_that_is_read_fits_the_stack() {
    let source = source("js", &format!("it('a', {}{})", "[".repeat(490), "]".repeat(490)));
    assert_eq!(tests_in(&source), "a");
}

#[test]
fn an_error_within_a_line_hides_no_test() {
    let source = source("rs", "fn f() { let a = b c; }\n#[test]\nfn a() {}");
    assert!(source.is_readable());
    assert_eq!(tests_in(&source), "a");
}
