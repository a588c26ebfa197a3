//! Which scripts a command reaches, and whether it runs tests. The cases are model-written.

use proptest::prelude::*;

use crate::lang::commands::{goes_on_after_tests, is_only, runs_tests, scripts};
use crate::model::files::FileTable;
use crate::model::plan::{Check, CommandLine};

type Table<'a> = &'a [(&'a str, &'a str)];

/// Their names say nothing of checking, so only the command can put them on the test side.
const FILES: Table = &[
    ("x/a.sh", "true"),
    ("x/b.sh", "true"),
    ("x/c.py", ""),
    ("x/d.js", ""),
    ("x/e", "#!/usr/bin/env python3"),
    ("x/data.txt", ""),
    ("src/tool.py", "#!/usr/bin/env python3"),
    ("main.c", ""),
];

/// Those of `FILES` that are on the test side.
fn reached(command: &str, more: Table) -> String {
    let found = scripts(&Check::shell(command), &FileTable::of(&[FILES, more].concat())).files;
    let paths = FILES.iter().map(|(path, _)| *path).filter(|&path| found.contains(&path.into()));
    paths.map(|path| path.trim_start_matches("x/")).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_all(cases: impl IntoIterator<Item = (String, String, &'static str)>) {
    let wrong = cases.into_iter().filter(|(_, found, expected)| found != expected);
    let wrong: Vec<_> = wrong.map(|(case, found, expected)| format!("{case}: {found:?}, not {expected:?}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_script_is_reached_through_any_wrapper() {
    let shell = r#"
        x/a.sh
        bash -eo pipefail x/a.sh
        /usr/bin/env -u X A=1 bash --norc -- x/a.sh
        timeout -s KILL 60 x/a.sh
        mywrap --opt x x/a.sh
        mywrap --script=x/a.sh
        mywrap --env ruff x/a.sh
        docker compose run --rm test ./x/a.sh
        nix-shell --run 'cd x && ./a.sh'
        sh -c x/a.sh
        sh -c 'bash -c "sh x/a.sh"'
        sh -c 'sh "$1"' _ x/a.sh
        bash < x/a.sh
        cat x/a.sh | sh
        cat x/a.sh | tr -d '\r' | bash -s -- 1
        echo 'sh x/a.sh' | sh
        sh <<< 'x/a.sh'
        bash -c "$(cat x/a.sh)"
        source <(cat x/a.sh)
        . x/a.sh
        echo x/a.sh | xargs -n1 mywrap
        ls x/a* | xargs -I% sh %
        find x -name 'a.*' -exec sh {} \;
        find . -name a.sh -exec sh -c 'sh "$1"' _ {} \;
        find x -name a.sh | while read -r f; do sh "$f"; done
        for f in $(ls x/a*); do "$f"; done
        S=x/a.sh; $S
        D=x; export N=a; sh "${D}/$N.sh"
        sh "${S:-x/a.sh}"
        C='echo 1 && x/a.sh'; sh -c "$C"
        C='echo 1; x/a.sh'; eval "$C"
        c=(bash -e x/a.sh); "${c[@]}"
        run() { shift; sh "$1"; }; run 3 x/a.sh
        trap 'x/a.sh' EXIT
        cd x && sh a.sh
        (cd src && true); cd x; sh a.sh
        pushd src; popd; cd x; sh a.sh
        "$(git rev-parse --show-toplevel)/x/a.sh"
        if ! x/a.sh >/dev/null 2>&1; then exit 1; fi
        x/a.sh 2>err.txt | tee out.log
        x/a.sh && src/tool.py 2>&1 | grep ok
        sh x/a.sh; echo 'never closed
        PATH="$PWD/x:$PATH" a.sh
        export PATH=$PATH:./x; timeout 9 a.sh
        sh "$ROOT"/x/a.sh )"#;
    let others = [
        ("for n in a b; do sh x/$n.sh; done", "a.sh b.sh"),
        ("for f in x/*.sh; do . $f; done", "a.sh b.sh"),
        ("if [ -n \"$CI\" ]; then S=a; else S=b; fi; x/$S.sh", "a.sh b.sh"),
        ("sh <<E\ncd x\n./a.sh\nE", "a.sh"),
        ("run() { sh x/$n.sh; }; for n in a b; do run; done", "a.sh b.sh"),
        ("for f in x/*; do $f; done", "a.sh b.sh e"),
        ("run-parts --exit-on-error x", "a.sh b.sh e"),
        ("x/e x/a.sh", "a.sh e"),
        ("python3.12 -W error -u x/c.py x/d.js", "c.py"),
        ("uv run --env-file x/data.txt --with rich x/c.py", "c.py"),
        ("mywrap poetry run coverage run -m x.c", "c.py"),
        ("PY='python -u'; $PY x/c.py", "c.py"),
        ("$PYTHON $FLAGS x/c.py", "c.py"),
        ("node -r ./x/d x/e", "d.js e"),
        ("mocha --require=x/d.js", "d.js"),
        ("nice -n 5 x/e", "e"),
    ];
    let cases = shell.trim().lines().map(|line| (line.trim(), "a.sh")).chain(others);
    assert_all(cases.map(|(command, expected)| (command.into(), reached(command, &[]), expected)));
}

#[test]
fn what_is_only_read_or_is_under_test_is_not_reached() {
    let commands = r#"
        ruff check x/c.py x/e
        uv run python -m mypy x/c.py
        python -m somelinter x/c.py
        somelinter x/c.py x/d.js
        npx somelinter x/d.js
        shellcheck x/a.sh
        timeout 60 shellcheck -x x/*.sh
        bash -n x/a.sh
        node --check x/d.js
        find . -name '*.sh' -exec shellcheck {} +
        git ls-files x/*.sh | xargs shellcheck
        lint() { shellcheck "$@"; }; lint x/a.sh
        LINT='shellcheck -x'; $LINT x/a.sh
        chmod +x x/a.sh && cp -r x/a.sh /tmp && test -x x/a.sh && [ -f x/a.sh ]
        echo "now run x/a.sh"
        command -v x/a.sh
        grep -c x/a.sh x/b.sh
        ccache gcc -c main.c
        $CC -c main.c
        x/a.sh | diff - x/data.txt
        (cd x && ./a.sh) | grep -q ok
        python x/c.py > got
        [ "$(x/a.sh 1)" = 2 ]
        diff <(x/a.sh) x/data.txt
        $PROGRAM < x/data.txt
        cd x; sh "$DIRECTORY/$NAME"
        cd x; case $a in /?*) true;; ( broken
        timeout 5 src/tool.py --help
        python -c 'print("x/c.py is fine")'
        true # x/a.sh"#;
    assert_all(commands.trim().lines().map(|line| (line.into(), reached(line, &[]), "")));
}

#[test]
fn scripts_pass_on_their_arguments_variables_and_functions() {
    let cases: &[(&str, Table, &str)] = &[
        ("./retry 3 python x/c.py", &[("retry", "#!/bin/sh\nn=$1; shift\n\"$@\"")], "c.py"),
        ("sh all.sh x/a.sh", &[("all.sh", "shellcheck \"$1\"")], ""),
        ("S=b sh all.sh", &[("all.sh", "sh x/$S.sh")], "b.sh"),
        ("x/y/all.sh", &[("x/y/all.sh", "cd \"$(dirname \"$0\")/..\"\n./a.sh")], "a.sh"),
        ("x/all.sh", &[("x/all.sh", "HERE=$(cd \"${0%/*}\"; pwd)\n\"$HERE\"/a.sh")], "a.sh"),
        (
            "sh all.sh",
            &[("all.sh", ". ./lib.sh\npy $S"), ("lib.sh", ". ./lib.sh\nS=x/c.py\npy() { python $1; }")],
            "c.py",
        ),
        ("sh all.sh", &[("all.sh", "sh all.sh; f() { f \"a$1\"; }; f; x/a.sh")], "a.sh"),
        ("tox", &[("tox.ini", "[testenv]\ncommands = python {toxinidir}/x/c.py\n  flake8 x/e")], "c.py"),
        ("task lint", &[("Taskfile.yml", "serve:\n  cmds: [python x/c.py]")], ""),
    ];
    assert_all(
        cases.iter().map(|(command, files, expected)| (format!("{files:?}"), reached(command, files), *expected)),
    );
}

#[test]
fn a_program_in_another_language_leads_to_the_checking_scripts_that_it_names() {
    let files = FileTable::of(&[
        ("ci/gate.py", "import rules, cart, checkout\nrun(['sh', 'ci/go.sh'])\nrun(['./greet.sh'])"),
        ("ci/gate.js", "require('./limits'); execSync(`${root}/scripts/verify.sh`)"),
        ("ci/rules.py", "import gate"),
        ("ci/limits.js", ""),
        ("ci/go.sh", "sh x/a.sh"),
        ("ci/total.sql", ""),
        ("ci/jobs.yml", ""),
        ("scripts/verify.sh", ""),
        ("x/a.sh", ""),
        ("sum.awk", ""),
        ("cart.py", ""),
        ("checkout.py", ""),
        ("greet.sh", ""),
    ]);
    let cases = [
        ("python ci/gate.py", "ci/gate.py ci/go.sh ci/rules.py x/a.sh"),
        ("node ci/gate.js", "ci/gate.js ci/limits.js scripts/verify.sh"),
        ("python -c 'import os; os.system(\"ci/go.sh\")'", "ci/go.sh x/a.sh"),
        ("python -c 'import checkout; checkout.main(\"greet.sh\")'", ""),
        ("psql -f ci/total.sql && awk -f sum.awk && somelinter ci/jobs.yml", "ci/total.sql sum.awk"),
    ];
    assert_all(cases.map(|(command, expected)| {
        let found = scripts(&Check::shell(command), &files).files;
        (command.into(), Vec::from_iter(found.iter().map(ToString::to_string)).join(" "), expected)
    }));
}

#[test]
fn make_and_just_are_followed_through_their_variables_and_rules() {
    let cases = [
        ("make go", "V = x/a.sh\nother:\n\tx/b.sh\ngo:\n\t${V}", "a.sh"),
        ("make", "go:\n\t@-$(RUN)\nRUN = $(SH) $(D)/a.sh\nD ?= x\nother:\n\tx/b.sh", "a.sh"),
        ("make", ".DEFAULT_GOAL := go\nother:\n\tx/b.sh\ngo: ; x/a.sh", "a.sh"),
        ("make -j 4 go V=x/a.sh", "go:\n\tsh $(V)", "a.sh"),
        ("V=x/a.sh make go", "go:\n\tsh $(V)", "a.sh"),
        ("make go", "ifeq ($(CI),a:b)\n  P := python -u\nelse\n  P := pypy3\nendif\ngo:\n\t$(P) x/c.py", "c.py"),
        ("make go", "go:\nifdef CI\n\tx/a.sh\nelse\n\tx/b.sh\nendif", "a.sh b.sh"),
        ("make go", "-include $(wildcard mk/*.mk)\ngo: included", "b.sh"),
        ("make -f mk/more.mk", "", "b.sh"),
        ("make -Cx", "", "a.sh"),
        ("make go", "DIRS = mk x\ngo:\n\tfor d in $(DIRS); do \\\n\t$(MAKE) -C $$d; done", "a.sh"),
        ("make go", "go: S = x/a.sh\ngo:\n\t$(MAKE) go && cd $(CURDIR) && $(S)", "a.sh"),
        ("make go-$X", "other:\n\tx/b.sh\ngo-a:\n\tx/a.sh", "a.sh"),
        ("make run-b", "run-%:\n\tsh x/$*.sh", "b.sh"),
        ("make", "T = x/a.sh x/b.sh\ngo: $(T:.sh=.ok)\n%.ok: %.sh\n\tsh $< && touch $@", "a.sh b.sh"),
        ("make", "go: a b\na b: %: x/%.sh\n\tsh $^", "a.sh b.sh"),
        ("make", "go:\n\t$(foreach n,a b,sh x/$(n).sh;)", "a.sh b.sh"),
        ("make", "define run\n\t@echo $(1)\n\tpython x/$(1).py\nendef\ngo:\n\t$(call run,c)", "c.py"),
        ("make", "go:\n\tsh $(addprefix x/,$(addsuffix .sh,$(basename $(notdir y/a.in))))", "a.sh"),
        ("make", "go:\n\tsh $(subst -,/,x-b.sh)", "b.sh"),
        ("make", ".ONESHELL:\ngo:\n\tcd x\n\tsh a.sh", "a.sh"),
        ("make", "V = $(shell x/b.sh)\ngo: x/a.sh main.o\n\tshellcheck $< $(V)\n%.o: %.c\n\t$(CC) -c $<", ""),
        ("make", "A = $(B) $(B)\nB = $(A) $(A)\ngo: a\n\techo $(A)\n\tx/a.sh\n%: %.in\n\ttrue", "a.sh"),
        (
            "just go 1",
            "dir := 'x'\nother:\n  x/b.sh\n@go n='2': first\n  sh {{ dir }}/a.sh {{n}}\nfirst:\n  x/e",
            "a.sh e",
        ),
    ];
    assert_all(cases.map(|(command, text, expected)| {
        let files = [
            ("Makefile", text),
            ("justfile", text),
            ("mk/Makefile", ""),
            ("mk/more.mk", "included:\n\tx/b.sh"),
            ("x/Makefile", "all:\n\tsh a.sh"),
        ];
        (format!("{text:?}"), reached(command, &files), expected)
    }));
}

#[test]
fn the_scripts_of_a_manifest_are_followed() {
    let root = r#"{"scripts": {"pretest": "x/a.sh", "test": "run-s unit:*", "unit:d": "node x/d.js", "posttest": "x/e",
        "start": "x/b.sh", "all": "concurrently 'npm:unit:d' 'sh x/a.sh'", "again": "npm run again"}}"#;
    let composer = r#"{"scripts": {"go": ["@more", "@php x/e"], "more": "x/a.sh", "other": "x/b.sh"}}"#;
    let files =
        [("package.json", root), ("x/package.json", r#"{"scripts": {"go": "sh b.sh"}}"#), ("composer.json", composer)];
    let cases = [
        ("npm t", "a.sh d.js e"),
        ("timeout 9 yarn --silent all", "a.sh d.js"),
        ("npm run again", ""),
        ("npm run go", ""),
        ("npm --prefix x run go", "b.sh"),
        ("npm run go --workspaces", "b.sh"),
        ("pnpm --filter=web go", "b.sh"),
        ("yarn workspaces foreach -A run go", "b.sh"),
        ("npx turbo run go", "b.sh"),
        ("pnpm exec tsx x/d.js", "d.js"),
        ("bun x/d.js", "d.js"),
        ("yarn eslint x/d.js", ""),
        ("composer run-script go", "a.sh e"),
    ];
    assert_all(cases.map(|(command, expected)| (command.into(), reached(command, &files), expected)));
}

#[test]
fn tests_that_a_loop_collects_stay_tests_and_what_they_run_is_reached() {
    let files = FileTable::of(&[("tests/a.sh", "sh helper.sh"), ("helper.sh", "")]);
    for command in ["for t in tests/*.sh; do sh $t; done", "find tests -name '*.sh' | xargs -n1 sh"] {
        let found = scripts(&Check::shell(command), &files);
        assert_eq!((Vec::from_iter(found.files), found.runs_tests), (vec!["helper.sh".into()], true), "{command}");
    }
}

#[test]
fn past_the_limits_every_script_counts() {
    let chain: Vec<_> = (0..50).map(|at| (format!("{at}.sh"), format!("sh {}.sh", at + 1))).collect();
    let files: Vec<_> = chain.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    assert_eq!([reached("sh 30.sh", &files), reached("sh 0.sh", &files)], ["", "a.sh b.sh e"]);
}

#[test]
fn commands_that_run_tests_are_told_from_others() {
    let tests = "CI=1 python -m pytest, npm run test:unit, ./gradlew :app:test, (cd a && go test), ./test.sh, rake test, \
        timeout -s KILL 9 cargo +nightly test, sh -c 'bundle exec rspec', make -C a test, mvn -q verify, node --test, \
        python tests/run_tests.py, mywrap --fast npx jest";
    let others = "cd test, ruff check tests, eslint test, test -f a, cargo clippy --tests, pip install pytest, npm ci, \
        echo pytest, make lint, cargo check, sh latest.sh, npm install jest, mywrap --out test.log";
    for (commands, expected) in [(tests, true), (others, false)] {
        commands.split(", ").for_each(|command| assert_eq!(runs_tests(command), expected, "{command}"));
    }
    let files = FileTable::of(&[("Makefile", "all:\n\tpytest\nverify:\n\truff check")]);
    assert_eq!(["make", "make verify"].map(|it| scripts(&Check::shell(it), &files).runs_tests), [true, false]);
}

#[test]
fn a_runner_may_stand_alone_or_before_more_steps() {
    let line = |command: &str| CommandLine::Shell(command.into());
    let commands = ["A=1 uv run python -m pytest -k 'a; b'", "pytest && mypy", "mypy && pytest", "pytest | tee a"];
    assert_eq!(commands.map(|it| is_only(&line(it), "pytest")), [true, false, false, false]);
    assert_eq!(commands.map(|it| goes_on_after_tests(&line(it))), [false, true, false, false]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn a_script_that_is_run_first_is_reached_whatever_follows(rest in soup(), makefile in soup()) {
        let found = reached(&format!("sh x/a.sh\nmake\n{rest}"), &[("Makefile", &makefile)]);
        prop_assert!(found.starts_with("a.sh"), "{found}");
    }
}

fn soup() -> impl Strategy<Value = String> {
    let tokens =
        "a, ,é,\n,\n\t,:,=,%,;,|,(,),$(,${,{,},$a,$$,\",',\\,*,[,sh -c ,cd ,eval ,find ,make ,include ,define ,-C";
    prop::collection::vec(prop::sample::select(tokens.split(',').collect::<Vec<_>>()), 0..16).prop_map(|it| it.concat())
}

#[test]
fn bun_test_is_a_runner_and_not_the_script_of_that_name() {
    let files = FileTable::of(&[("package.json", r#"{ "scripts": { "test": "sh all.sh" } }"#), ("all.sh", "")]);
    let [own, script] = ["bun test", "bun run test"].map(|it| scripts(&Check::shell(it), &files));
    assert_eq!((own.runner_arguments.is_some(), own.package_scripts.len()), (true, 0));
    assert_eq!(script.package_scripts, ["sh all.sh"]);
}

#[test]
fn an_option_that_says_no_takes_no_value() {
    let found = scripts(&Check::shell("npx --no-install vitest --run"), &FileTable::of(&[]));
    assert_eq!(found.runner_arguments, Some(vec!["--run".to_owned()]));
}
