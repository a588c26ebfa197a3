//! `resolve`, from text to plan, on projects that are held in memory.

mod detection;
mod leftovers;
mod levels;
mod properties;
mod specs;
mod subprojects;

use super::*;
use crate::model::error::Problem;
use crate::model::files::FileTable;
use crate::model::plan::{Expectation, Pattern, Plan};

const SHOP: [&str; 9] = [
    "pytest.ini",
    "README.md",
    "shop/__init__.py",
    "shop/dates.py",
    "shop/money.py",
    "shop/db/rows.py",
    "docs/guide.md",
    "tests/test_dates.py",
    "app/[id]/page.tsx",
];

#[derive(Clone, Default)]
struct Case {
    files: Option<FileTable>,
    spec: Option<Vec<u8>>,
    repo: Option<&'static str>,
    user: Option<&'static str>,
    flags: Flags,
    cwd: &'static str,
    needs: Option<Needs>,
}

fn table(paths: &[&str]) -> FileTable {
    FileTable(paths.iter().map(|&path| (path.into(), Vec::new())).collect())
}

fn spec(text: impl AsRef<[u8]>) -> Case {
    Case { spec: Some(text.as_ref().to_vec()), ..Case::default() }
}

impl Case {
    fn resolve(&self) -> anyhow::Result<Plan> {
        let source =
            |name: &str, bytes: &[u8]| Source { shown: name.into(), in_repo: Some(name.into()), bytes: bytes.into() };
        resolve(Request {
            files: &self.files.clone().unwrap_or_else(|| table(&SHOP)),
            spec: self.spec.as_ref().map(|bytes| source("spec.md", bytes)),
            repo_config: self.repo.map(|text| source(REPO_CONFIG, text.as_bytes())),
            user_config: self.user.map(|text| source("config.toml", text.as_bytes())),
            flags: self.flags.clone(),
            root: Path::new("/home/dev/shop"),
            cwd: self.cwd.into(),
            needs: self.needs.unwrap_or(Needs::Everything),
        })
    }

    fn plan(&self) -> Plan {
        self.resolve().unwrap()
    }

    /// The plan's limits on one line, or the refusal with its hints.
    fn outcome(&self) -> String {
        let plan = match self.resolve() {
            Ok(plan) => plan,
            Err(error) => {
                let problem = error.downcast::<Problem>().expect("a problem with hints");
                return format!("error: {}\nhint: {}", problem.message, problem.hints.join("\nhint: "));
            }
        };
        let paths = |patterns: &[Pattern]| patterns.iter().map(|it| it.text.clone()).collect::<Vec<_>>().join(" ");
        let given = plan.checks.iter().filter(|_| !plan.origins["check"].starts_with("detected"));
        let checks = given.map(|check| match check.expect_failing {
            Expectation::AsAtBaseline => format!("failing {}", check.name),
            _ => check.name.clone(),
        });
        let parts = [
            ("allow", paths(&plan.limits.allow)),
            ("deny", paths(&plan.limits.deny)),
            ("budget", if plan.limits.budget_is_default { String::new() } else { plan.limits.budget.to_string() }),
            ("check", checks.collect::<Vec<_>>().join(", ")),
            ("require", plan.require.join(", ")),
        ];
        let said = parts.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!("{key} {value}"));
        said.collect::<Vec<_>>().join("; ")
    }
}

/// Each case gives just its outcome; a refusal has to hold each of the parts between the `…` marks.
fn assert_outcomes(cases: impl IntoIterator<Item = (Case, impl AsRef<str>)>) {
    let wrong = cases.into_iter().filter_map(|(case, expected)| {
        let (outcome, expected) = (case.outcome(), expected.as_ref());
        let is_right = match expected.strip_prefix("error: ") {
            Some(parts) => outcome.starts_with("error: ") && parts.split('…').all(|part| outcome.contains(part)),
            None => outcome == expected,
        };
        let text = case.spec.as_deref().or(case.repo.map(str::as_bytes)).unwrap_or_default().escape_ascii();
        (!is_right).then(|| format!("{text}\n   gave: {outcome}\n   want: {expected}\n"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
