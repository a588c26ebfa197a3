use super::*;
use crate::model::files::FileTable;
use crate::model::test_id::TestId;
use crate::rules::globs::Globs;

/// The files that the first of `files` reaches, itself and manifests aside.
fn reached(files: &[(&'static str, &str)]) -> Vec<&'static str> {
    let reach = from_test(&lang::project(&FileTable::of(files)), &files[0].0.into(), |_| false);
    let is_manifest = |path: &str| [".json", ".toml", ".mod"].iter().any(|end| path.ends_with(end));
    files[1..].iter().map(|(path, _)| *path).filter(|&path| !is_manifest(path) && reach.covers(&path.into())).collect()
}

#[test]
fn python_imports_are_followed_through_a_facade_in_a_src_layout() {
    let files = [
        ("tests/test_a.py", "import os, shop\nfrom unittest import mock\nmock.patch('shop.net.ready')\n"),
        ("tests/conftest.py", "from shop.db import (\n  rows,  # the table\n  keys as k,\n)\n"),
        ("src/shop/__init__.py", "from .dates import days\n"),
        ("src/shop/dates.py", "def days():\n    from . import zones\n"),
        ("src/shop/zones.py", ""),
        ("src/shop/net.py", ""),
        ("src/shop/db/rows.py", "try: from ..text import *\n"),
        ("src/shop/db/keys.py", ""),
        ("src/shop/text.py", ""),
        ("src/shop/money.py", ""),
    ];
    assert_eq!(reached(&files), files[1..9].iter().map(|(path, _)| *path).collect::<Vec<_>>());
}

#[test]
fn a_module_loaded_by_name_brings_its_whole_package() {
    let files = [
        ("tests/test_a.py", "import shop"),
        ("shop/__init__.py", "importlib.import_module(name)"),
        ("shop/plugins/a.py", ""),
        ("tools/b.py", ""),
    ];
    assert_eq!(reached(&files), ["shop/__init__.py", "shop/plugins/a.py"]);
}

#[test]
fn a_test_that_imports_none_of_the_project_reaches_all_of_it() {
    let files = [("api/tests/test_a.py", "import os"), ("api/pyproject.toml", ""), ("api/a.py", ""), ("web/b.py", "")];
    assert_eq!(reached(&files), ["api/a.py"]);
}

#[test]
fn data_is_found_by_the_strings_that_name_it() {
    let files = [
        ("tests/test_a.py", "import a\nHERE / 'cases' / 'one.txt'\nload(\"rate.txt\")"),
        ("a.py", ""),
        ("tests/cases/one.txt", ""),
        ("tests/data/rate.txt", ""),
        ("tests/data/other.txt", ""),
    ];
    assert_eq!(reached(&files), ["a.py", "tests/cases/one.txt", "tests/data/rate.txt"]);
}

#[test]
fn typescript_is_followed_through_aliases_indexes_and_workspaces() {
    let files = [
        ("app/test/a.test.ts", "import { a } from '../src/index.js'\nimport { it } from \"vitest\""),
        ("app/package.json", r#"{"name": "app"}"#),
        ("app/tsconfig.json", "{\n// shared\n\"extends\": \"../base\",\n}"),
        ("base.json", r#"{"compilerOptions": {"paths": {"@/*": ["./app/src/*"], /* end */}}}"#),
        ("app/src/index.ts", "export * from '@/lib'\nconst b = require('@org/days/zones')\nimport '@org/built'"),
        ("app/src/lib/index.tsx", ""),
        ("app/src/unused.ts", ""),
        ("days/package.json", r#"{"name": "@org/days", "exports": {"./*": {"import": "./src/*.ts"}}}"#),
        ("days/src/zones.ts", ""),
        ("days/src/unused.ts", ""),
        ("built/package.json", r#"{"name": "@org/built", "main": "dist/index.js"}"#),
        ("built/src/any.ts", ""),
    ];
    assert_eq!(reached(&files), ["app/src/index.ts", "app/src/lib/index.tsx", "days/src/zones.ts", "built/src/any.ts"]);
}

#[test]
fn an_unknown_alias_or_a_computed_import_brings_the_package() {
    for import in ["import x from '~/x'", "require('./' + name)", "import('../dist/x.js')"] {
        let source = format!("import '../a.js'\n{import}");
        let files =
            [("p/test/a.test.js", &*source), ("p/package.json", "{}"), ("p/a.js", ""), ("p/b.js", ""), ("c.js", "")];
        assert_eq!(reached(&files), ["p/a.js", "p/b.js"], "{import}");
    }
}

#[test]
fn go_reaches_its_package_and_those_it_imports() {
    let files = [
        ("dates/a_test.go", "package dates"),
        ("go.mod", "module example.com/shop\n"),
        ("dates/a.go", "import (\n\t\"fmt\"\n\tz \"example.com/shop/zones\"\n)"),
        ("zones/z.go", "//go:embed table/*.txt\n"),
        ("zones/table/utc.txt", ""),
        ("zones/z_test.go", ""),
        ("money/m.go", ""),
    ];
    assert_eq!(reached(&files), ["dates/a.go", "zones/z.go", "zones/table/utc.txt"]);
}

#[test]
fn a_crate_reaches_its_path_dependencies() {
    let files = [
        ("app/tests/a.rs", ""),
        ("Cargo.toml", "[workspace.dependencies]\ncore = { path = 'core' }"),
        ("app/Cargo.toml", "[dependencies]\ncore.workspace = true"),
        ("app/src/lib.rs", ""),
        ("core/Cargo.toml", "[dependencies]\nbits.path = '../bits'\n[dev-dependencies]\nother.path = '../other'"),
        ("core/src/lib.rs", ""),
        ("bits/src/lib.rs", ""),
        ("other/src/lib.rs", ""),
    ];
    assert_eq!(reached(&files), ["app/src/lib.rs", "core/src/lib.rs", "bits/src/lib.rs"]);
}

#[test]
fn another_language_reaches_its_whole_build() {
    let files = [("jvm/a/src/test/ATest.java", ""), ("jvm/pom.xml", ""), ("jvm/b/B.java", ""), ("web/c.js", "")];
    assert_eq!(reached(&files), ["jvm/pom.xml", "jvm/b/B.java"]);
}

fn id(runner: &str, spelling: &str) -> TestId {
    (crate::lang::RUNNERS.named(runner).unwrap().identify)(spelling)
}

/// Which of `paths` are in bounds for a failure: `free` ones, and those of which only a few may change.
fn in_bounds(files: &[(&str, &str)], test: &TestId, trace: &str, paths: &str) -> [String; 2] {
    let scope::Scope { allow, quota } = scope::of_failure(&FileTable::of(files), &RepoPath::default(), test, trace);
    let [allow, among, except] = [allow, quota.among, quota.except].map(|patterns| Globs::anchored(&patterns));
    let paths = || files.iter().map(|(path, _)| *path).chain(paths.split_whitespace());
    let those = |rule: &dyn Fn(&RepoPath) -> bool| paths().filter(|&it| rule(&it.into())).collect::<Vec<_>>().join(" ");
    [those(&|it| allow.covers(it)), those(&|it| !allow.covers(it) && among.covers(it) && !except.covers(it))]
}

#[test]
fn a_failure_brings_its_fixtures_and_what_lies_beside_its_sources() {
    let files = [
        ("tests/test_a.py", "import shop.dates, helpers\nopen('data/rate.txt')"),
        ("tests/test_b.py", ""),
        ("tests/__init__.py", ""),
        ("tests/conftest.py", "pass"),
        ("tests/helpers.py", "pass"),
        ("tests/data/rate.txt", "1"),
        ("tests/data/other.txt", ""),
        ("tests/__snapshots__/test_a.ambr", ""),
        ("tests/__snapshots__/test_b.ambr", ""),
        ("shop/dates.py", "open(ROOT / 'config/zones.toml')"),
        ("shop/dates.pyi", ""),
        ("shop/holidays.json", ""),
        ("shop/templates/day.html", ""),
        ("shop/money.py", ""),
        ("shop/money.pyi", ""),
        ("shop/db/rows.py", ""),
        ("plugins/traced.py", ""),
        ("config/zones.toml", ""),
        ("docs/changes.rst", ""),
        ("README.md", ""),
    ];
    let new = "shop/new.py shop/test_new.py shop/db/new.py tests/test_new.py new.py";
    let [free, rationed] =
        in_bounds(&files, &id("pytest", "tests/test_a.py::test_x"), "plugins/traced.py:3: in load", new);
    let fixtures = "tests/conftest.py tests/helpers.py tests/data/rate.txt tests/__snapshots__/test_a.ambr";
    assert_eq!(free, format!("tests/test_a.py {fixtures} docs/changes.rst"));
    let beside = "shop/dates.pyi shop/holidays.json shop/templates/day.html";
    assert_eq!(rationed, format!("shop/dates.py {beside} plugins/traced.py config/zones.toml shop/new.py"));
}

#[test]
fn a_whole_crate_leaves_out_its_other_tests_and_the_crates_inside_it() {
    let files = [
        ("Cargo.toml", "[package]\n[workspace]"),
        ("src/lib.rs", "mod tests { fn sums_prices() {} }"),
        ("src/tax.rs", "// as in sums_prices"),
        ("src/tax/tests.rs", ""),
        ("tests/cli.rs", ""),
        ("xtask/Cargo.toml", "[package]"),
        ("xtask/src/main.rs", ""),
        ("README.md", ""),
        (".github/ci.yml", ""),
    ];
    assert_eq!(in_bounds(&files, &id("cargo test", "tests::sums_prices"), "", ""), ["src/lib.rs", "src/tax.rs"]);
}

#[test]
fn a_test_is_found_by_its_name_where_its_id_has_no_path_from_the_root() {
    let files = FileTable::of(&[
        ("a/test/cart.test.js", "describe('cart', () => it('sums prices'))"),
        ("b/test/cart.test.js", "it('prices')"),
        ("cart/total_test.go", "func TestTotal(t *testing.T) {}"),
        ("cart/tax_test.go", "func TestTotalTax(t *testing.T) {}"),
        ("src/test/java/CartTest.java", "void total() {}"),
        ("src/test/java/BillTest.java", "void total() {}"),
        ("tests/test_cart.py", "def test_total(self):"),
    ]);
    let root = RepoPath::default();
    let project = lang::project(&files);
    let index = locate::Index::new(&project, &root);
    for (runner, test, file) in [
        ("node", "cart › sums prices", "a/test/cart.test.js"),
        ("mocha", "cart sums prices", "a/test/cart.test.js"),
        ("vitest", "test/cart.test.js > prices", "b/test/cart.test.js"),
        ("go test", "TestTotal/two_items", "cart/total_test.go"),
        ("maven", "shop.CartTest.total", "src/test/java/CartTest.java"),
        ("unittest", "test_cart.CartTest.test_total", "tests/test_cart.py"),
    ] {
        assert_eq!(index.test_file(&id(runner, test), &[]), Some(file.into()), "{test}");
    }
    let traced = index.mentioned_in("at Object.<anonymous> (b/test/cart.test.js:3:9)");
    assert_eq!(index.test_file(&id("node", "adds 1 and 2"), &traced), Some("b/test/cart.test.js".into()));
}

/// The first of `files` fails. Gives the others that a fix may change.
fn may_change(files: &[(&str, &str)]) -> String {
    let [free, rationed] = in_bounds(files, &TestId::new("sums", files[0].0, "sums", ""), "", "");
    let changeable = format!("{free} {rationed}");
    let others = files[1..].iter().map(|(path, _)| *path);
    others.filter(|path| changeable.split(' ').any(|it| it == *path)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_test_reaches_the_files_whose_names_it_uses() {
    // A path that starts with `!` is out of bounds.
    let projects: &[&[(&str, &str)]] = &[
        &[
            ("src/test/java/CartTest.java", "class CartTest { void sums() { new Cart(Rows.ALL); } }"),
            ("src/test/java/Rows.java", "class Rows {}"),
            ("!src/test/java/BillTest.java", "class BillTest { Bill bill; Cart cart; }"),
            ("src/main/java/Cart.java", "class Cart extends Base { Rates rates; }"),
            ("src/main/java/Base.java", "abstract class Base {}"),
            ("src/main/java/tax/Rates.java", "interface Rates {}"),
            ("src/main/java/tax/Table.java", "abstract class Table implements Rates {}"),
            ("src/main/java/tax/Flat.java", "class Flat extends Table {}"),
            ("!src/main/java/Bill.java", "class Bill extends Base { Cart cart; }"),
            ("src/main/resources/rates.csv", ""),
            ("!pom.xml", ""),
        ],
        &[
            ("src/test/kotlin/CartTest.kt", "class CartTest {\n  fun sums() = total(LIMIT).shown()\n}\n"),
            ("src/main/kotlin/a.kt", "fun total(limit: Int): Cents = TODO()\n"),
            ("src/main/kotlin/b.kt", "const val LIMIT = 3\n"),
            ("src/main/kotlin/c.kt", "fun Any.shown() = 1\n"),
            ("src/main/kotlin/d.kt", "data class Cents(val n: Int)\n"),
            ("src/main/kotlin/e.kt", "operator fun Cents.plus(n: Int) = this\n"),
            ("!src/main/kotlin/f.kt", "object Bill {\n  fun total() = 1\n}\n"),
            ("!build.gradle.kts", ""),
            ("!gradle/kotlin.gradle", ""),
        ],
        &[
            ("Tests/CartTests/CartTests.swift", "func sums() { Basket().total(\"a\".slug) }"),
            ("Sources/Cart/a.swift", "struct Basket {}"),
            ("Sources/Cart/b.swift", "extension Basket: Equatable {}"),
            ("Sources/Cart/c.swift", "extension String {\n var slug: String { self }\n}"),
            ("!Sources/Cart/d.swift", "enum Bill: Equatable {}\nextension String {\n func bold() {}\n}"),
            ("!Package.swift", ""),
        ],
        &[
            ("Shop.Tests/CartTests.cs", "class CartTests { void sums() { new Basket().Doubled(); } }"),
            ("Shop/a.cs", "namespace Shop; record Basket;"),
            ("Shop/b.cs", "static class More { static int Doubled(this object it) => 2; }"),
            ("!Shop/c.cs", "namespace Shop; class Bill { int Doubled() => 2; }"),
            ("!Shop/Shop.csproj", ""),
            ("!Directory.Build.props", ""),
        ],
        &[
            ("tests/cart_test.c", "#include \"../src/all.h\"\nCASE(sums) { return total(); }\nint main(void) {}"),
            ("src/all.h", "int total(void);\nchar *bill(void);\n"),
            ("src/a.c", "int total(void) { return rates[0]; }"),
            ("src/b.c", "int rates[] = {1};"),
            ("!src/c.c", "char *bill(void) { return 0; }"),
            ("!src/main.c", "int main(void) { return total(); }"),
            ("!CMakeLists.txt", ""),
        ],
        &[
            ("spec/cart_spec.rb", "require 'shop/setup'\nit('sums') { Shop::Cart.new }"),
            ("lib/shop/setup.rb", ""),
            ("lib/shop/a.rb", "module Shop\n  class Cart\n    include Priced\n  end\nend"),
            ("lib/shop/b.rb", "module Priced\n  def price; end\nend"),
            ("!lib/shop/c.rb", "module Shop\n  class Bill\n  end\nend"),
            ("!Gemfile", ""),
        ],
        &[
            ("tests/CartTest.php", "<?php use Shop\\Cart; function sums() { cents(1); }"),
            ("src/Cart.php", "<?php class Cart {}"),
            ("src/functions.php", "<?php function cents($n) {}"),
            ("!src/Bill.php", "<?php class Bill {}"),
            ("!composer.json", ""),
        ],
        &[
            ("test/cart_test.exs", "test \"sums\" do\n Shop.Cart.total()\nend"),
            ("lib/cart.ex", "defmodule Shop.Cart do\nend"),
            ("!lib/bill.ex", "defmodule Shop.Bill do\nend"),
            ("!mix.exs", "defmodule Shop.MixProject do\nend"),
        ],
        &[
            ("test/cart.bats", "@test \"sums\" {\n run \"$DIR/lib/cart.sh\"\n}"),
            ("lib/cart.sh", "cents 1"),
            ("lib/money.sh", "cents() { :; }"),
            ("!lib/bill.sh", "bill() { :; }"),
            ("!Makefile", ""),
        ],
        &[("test/sums.bats", "source lib/a.sh\nrun bin/shop"), ("lib/a.sh", ""), ("bin/shop", ""), ("shop/b.py", "")],
        // A framework starts code that no test names, and a test that names nothing gets at its code some other way.
        &[
            ("src/test/java/CartTest.java", "@SpringBootTest class CartTest { Cart sums() {} }"),
            ("src/main/java/Cart.java", "class Cart {}"),
            ("src/main/java/Routes.java", "class Routes {}"),
            ("!build.gradle", ""),
        ],
        &[
            ("tests/sums_test.c", "int main(void) { return system(\"./shop\"); }"),
            ("src/a.c", ""),
            ("!CMakeLists.txt", ""),
        ],
    ];
    for project in projects {
        let files: Vec<_> = project.iter().map(|&(path, text)| (path.trim_start_matches('!'), text)).collect();
        let expected: Vec<_> = project[1..].iter().map(|(path, _)| *path).filter(|it| !it.starts_with('!')).collect();
        assert_eq!(may_change(&files), expected.join(" "));
    }
}

#[test]
fn build_files_are_in_bounds_where_no_test_can_be_named() {
    let files = [("Cargo.toml", "[package]"), ("src/lib.rs", "")];
    assert_eq!(in_bounds(&files, &TestId::default(), "", "")[1], "Cargo.toml src/lib.rs");
}
