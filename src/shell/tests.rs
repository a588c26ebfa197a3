use proptest::prelude::*;

use super::line;
use super::parser::{Command, Construct, parse};
use crate::model::plan::CommandLine;

fn shown(command: &Command) -> String {
    let assignments = command.assignments.iter().map(|(name, values)| {
        format!("{name}={}", values.iter().map(|value| value.text.as_str()).collect::<Vec<_>>().join("+"))
    });
    let words = command.words.iter().map(|word| word.text.clone());
    let redirections = command.redirections.iter().map(|(operator, target)| format!("{operator}{}", target.text));
    let parts = assignments.chain(words).chain(redirections).chain(command.followed_by.clone());
    parts.collect::<Vec<_>>().join(",")
}

#[test]
fn a_script_gives_its_simple_commands_without_quotes() {
    for (script, expected) in [
        (r#"CI=1 pytest -k 'a && b' "x \" y" a\ b"#, vec![r#"CI=1,pytest,-k,a && b,x " y,a b"#]),
        ("a && b 2>&1 | c >out -v || d &", vec!["a,&&", "b,2>&1,|", "c,-v,>out,||", "d,&"]),
        ("go test \\\n ./... # all", vec!["go,test,./..."]),
        (r#"echo "is $(cat "a b") $X" `pwd`"#, vec!["cat,a b", "pwd", r#"echo,is $(cat "a b") $X,`pwd`"#]),
        ("for f in a *.sh; do sh $f; done <in", vec!["f=a+*.sh,<in", "sh,$f,<in"]),
        ("export A=1 B; C=(x y); D= E=2", vec!["A=1,export,B", "C=x+y", "D=", "E=2"]),
        ("[[ -f a && $B == c ]] && [ x = y ]", vec!["[[,-f,a,&&,$B,==,c,]],&&", "[,x,=,y,]"]),
        ("case $a in x|y) b;; esac", vec!["b"]),
        ("sh <<'E' >log\nmake\nE", vec!["sh,>log,<<make\n"]),
        ("cat <<E | sh\nmake\nE", vec!["cat,<<make\n,|", "sh"]),
        ("find . -exec sh {} \\;", vec!["find,.,-exec,sh,{},;"]),
        ("timeout 5 bash -ec 'cd a && make'", vec!["timeout,5,bash,-ec,cd a && make", "cd,a,&&", "make"]),
    ] {
        assert_eq!(line::commands(script).unwrap().iter().map(shown).collect::<Vec<_>>(), expected, "{script}");
    }
}

#[test]
fn a_command_knows_what_it_stands_in() {
    let script = "f() { while a; do ! (b \"$(c)\"); done | d; }";
    let commands = parse(script).unwrap().commands;
    let within: Vec<_> = commands[1].within.iter().map(|(construct, _)| construct.clone()).collect();
    use Construct::*;
    assert_eq!(within, [Function("f".into()), Group, Pipeline, Loop, Negation, Subshell, Substitution]);
    assert_eq!(&script[commands[2].range.clone()], "b \"$(c)\"");
}

#[test]
fn what_is_broken_unfinished_or_too_deep_does_not_parse() {
    let deep = format!("{}a{}", "( ".repeat(5000), " )".repeat(5000));
    for script in ["echo 'a", "a &&", "if a; then b", "cat <<E\nx", "(a", "a )", "sh -c 'a &&'", &deep] {
        assert!(line::commands(script).is_none(), "{script}");
    }
}

#[test]
fn a_word_expands_only_where_the_shell_would_expand_it() {
    let value_of = |name: &str| ["HOME", "V"].contains(&name).then(|| format!("<{name}>"));
    let script = r#"x ~/a "~/a" a~ $V/a "a ${V}b" '$V' \$V ${U:-d} ${V:-d} $U/a "$(pwd)/a" "$V $V""#;
    let command = parse(script).unwrap().commands.pop().unwrap();
    let words: Vec<_> = command.words[1..].iter().map(|word| word.expand(value_of)).collect();
    assert_eq!(words.join(","), "<HOME>/a,~/a,a~,<V>/a,a <V>b,$V,$V,d,<V>,*/a,*/a,<V> <V>");
}

#[test]
fn only_plain_chains_are_split() {
    let split = |command: &str| line::steps(&CommandLine::Shell(command.into())).map(|steps| steps.join(","));
    assert_eq!(split("cd a && x -k 'a && b' 2>&1 && (x || y)").unwrap(), "cd a,x -k 'a && b' 2>&1,(x || y)");
    assert_eq!(split("a && b 2>&1 | c &&\n [[ d && e ]]").unwrap(), "a,b 2>&1 | c,[[ d && e ]]");
    for command in ["x", "a && b || c", "a && b; c", "if a && b\nthen c\nfi", "a && b # c", "a & b && c", "a && b &"] {
        assert_eq!(split(command), None, "{command}");
    }
}

#[test]
fn a_line_has_the_same_words_however_it_is_given() {
    let as_words = |words: &[&str]| line::words(&CommandLine::Words(words.iter().map(|&it| it.into()).collect()));
    let expected = ["x", "-k", "a b"];
    assert_eq!(line::words(&CommandLine::Shell("x  -k 'a b'".into())), expected);
    assert_eq!(as_words(&expected), expected);
    assert_eq!(as_words(&["sh", "-c", "x -k \"a b\""]), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn every_range_lies_in_the_text(script in soup()) {
        if let Some(parsed) = parse(&script) {
            for range in parsed.commands.iter().map(|command| &command.range).chain(&parsed.steps).chain(&parsed.comments) {
                prop_assert!(script.get(range.clone()).is_some());
            }
        }
    }
}

fn soup() -> impl Strategy<Value = String> {
    let tokens = "a, ,é,\n,&&,||,|,;,(,),$(,${,},{ ,\",',`,\\,#,<<E,E,>,<,=,$a,~,for a in ,do ,done,[ , ],sh -c ";
    prop::collection::vec(prop::sample::select(tokens.split(',').collect::<Vec<_>>()), 0..12).prop_map(|it| it.concat())
}
