use super::*;
use crate::model::agent::{Agent, NamedAgent};
use crate::model::plan::LockScope;

fn repo(text: &'static str) -> Case {
    Case { repo: Some(text), ..Case::default() }
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

#[test]
fn a_stronger_list_replaces_but_denials_add_up() {
    let case = Case {
        repo: Some("allow = 'docs/'\ndeny = ['b.py']\nbudget = 30\nmax_passes = 2\ncheck = 'make'"),
        user: Some("deny = ['c.py']\nmax_passes = 9\nstable = 3"),
        flags: Flags { deny: strings(&["a.py"]), ..Flags::default() },
        ..spec("+++\nbudget = 10\n+++\n# T\n## Allowed files\n- shop/\n## Budget\n20 lines\n")
    };
    assert_eq!(case.outcome(), "allow shop/; deny a.py b.py c.py; budget 10; check make");
    let plan = case.plan();
    assert_eq!((plan.max_passes, plan.stable), (2, 3));
    let origins = ["allow", "deny", "stable"].map(|key| plan.origins[key].as_str());
    assert_eq!(origins, ["spec.md:6", "--deny, .gitloop.toml:2, config.toml:1", "config.toml:3"]);
}

#[test]
fn named_checks_run_in_order_unless_a_stronger_level_gives_a_check() {
    let tables = "timeout = '2m'\n[checks.z]\nrun = 'pytest'\nlock = 'db'\n[checks.a]\nrun = 'ruff'\ntimeout = '5s'\ncwd = './shop/'";
    let with_flag = |check| Case { flags: Flags { checks: strings(&[check]), ..Flags::default() }, ..repo(tables) };
    let hidden = "+++\n[checks.held]\nrun = 'pytest ~/held'\nhidden = true\n+++\n# T\n## Verify\n`pytest -q`\n";
    assert_outcomes([
        (repo(tables), "check z, a"),
        (with_flag("make"), "check make"),
        (with_flag("a"), "check a"),
        (Case { repo: Some(tables), ..spec(hidden) }, "check pytest -q, held"),
    ]);
    let [first, second] = repo(tables).plan().checks.try_into().unwrap();
    assert_eq!((first.timeout.as_secs(), second.timeout.as_secs(), second.cwd), (120, 5, "shop".into()));
    let plan = with_flag("pytest").plan();
    assert_eq!((&plan.checks[0].lock, plan.other_checks.len()), (&LockScope::Named("db".into()), 2));
}

#[test]
fn a_model_goes_only_to_the_agent_it_was_set_for() {
    let agent = |name: Option<&str>| {
        let flags = Flags { agent: name.map(String::from), ..Flags::default() };
        Case { user: Some("agent = 'one'\nmodel = 'big'"), flags, ..Case::default() }.plan().agent
    };
    let named = |name: &str, model: Option<&str>| {
        Some(Agent::Named(NamedAgent { name: name.into(), model: model.map(String::from), ..NamedAgent::default() }))
    };
    assert_eq!([agent(None), agent(Some("two"))], [named("one", Some("big")), named("two", None)]);
    assert_eq!(Case::default().plan().agent, None);
}

#[test]
fn bad_settings_name_the_line_and_the_way_out() {
    assert_outcomes(
        [
            ("\nbugdet = 1", "error: .gitloop.toml:2: unknown key `bugdet`…did you mean `budget`?"),
            ("max-passes = 1", "error: did you mean `max_passes`?"),
            ("[checks.a]\nrun = 'x'\nhiden = true", "error: :3:…did you mean `hidden`?"),
            ("[checks.a]\nrun = 'x'\nbudget = 3", "error: move it above"),
            ("[agents.mine]\nrnu = 'x'", "error: did you mean `run`?"),
            ("[checks.a]\nlock = 'db'", "error: [checks.a] has no command"),
            ("checks = ['pytest']", "error: did you mean `check`?"),
            ("[checks]\nunit = 'pytest'", "error: [checks.unit]"),
            ("budget = 0", "error: `budget` cannot be 0"),
            ("budget = -3", "error: cannot be -3"),
            ("stable = 1.5", "error: whole number"),
            ("budget = 'lots'", "error: not a number"),
            ("budget = '120'", "budget 120"),
            ("timeout = 30", "error: with its unit"),
            ("timeout = '0s'", "error: above zero"),
            ("max_cost = nan", "error: not a number"),
            ("check = []", "error: lists no command"),
            ("check = ' '", "error: `check` is empty"),
            ("check = “pytest”", "error: straight quotes"),
            ("allow = ['../x']", "error: `../x` is outside the repository"),
            ("deny = ['/etc/passwd']", "error: outside the repository"),
            ("allow = ['a/[b']", "error: not a valid glob"),
            ("allow = ['!a']", "error: negated"),
            ("agent = 'a'\nagent_cmd = 'b'", "error: both set"),
            ("[checks.a]\nrun = 'x'\nsuccess = '('", "error: not a valid regular expression"),
            ("[checks.a]\nrun = 'x'\nmetric = '\\d+'\nat_least = 1", "error: no group"),
            ("[checks.a]\nrun = 'x'\nmetric = '(\\d+)'", "error: no goal"),
            ("[checks.a]\nrun = 'x'\nat_most = 1", "error: need a `metric`"),
            ("[gates.bounds]\nrun = 'x'", "error: built-in gate"),
            ("[answers]\nbound = 'revert'", "error: :2:…did you mean `bounds`?"),
            ("[answers]\nbounds = 'raise'", "error: allow, revert, stop"),
            ("[gates.mine]\nrun = 'x'\n[answers]\nmine = 'continue'\nno_change = 'Stop'", ""),
        ]
        .map(|(text, expected)| (repo(text), expected)),
    );
}

#[test]
fn a_path_in_a_flag_starts_where_it_was_typed() {
    let typed =
        |cwd, path| Case { cwd, flags: Flags { allow: strings(&[path]), ..Flags::default() }, ..Case::default() };
    assert_outcomes([
        (typed("shop", "dates.py"), "allow shop/dates.py"),
        (typed("shop", "."), "allow shop"),
        (typed("shop", "../docs/"), "allow docs/"),
        (typed("shop", "tests/new.py"), "allow tests/new.py"),
        (typed("shop", ":/new.py"), "allow new.py"),
        (typed("shop", "/home/dev/shop/docs"), "allow docs"),
        (typed("", "/docs//a/./b"), "allow docs/a/b"),
        (typed("", "shop\\db\\rows.py"), "allow shop/db/rows.py"),
        (typed("", "/home/dev/shopping/a"), "error: --allow: …outside"),
        (typed("shop", "../../a"), "error: outside"),
        (typed("shop", ""), "error: empty"),
    ]);
}
