//! Lists of tasks, from text to plans, on a project that is held in memory.

mod leftovers;
mod marking;
mod planning;
mod reading;

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::*;
use crate::config::{Flags, Needs, Request};
use crate::model::files::FileTable;
use crate::model::plan::Plan;

fn source(name: &str, bytes: impl AsRef<[u8]>) -> Source {
    Source { shown: name.into(), in_repo: Some(name.into()), bytes: bytes.as_ref().to_vec() }
}

/// Each sample, by its path in a project, with the tasks that it has.
fn samples() -> Vec<(Source, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/plans");
    let bytes = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let expected: BTreeMap<String, Value> = serde_json::from_slice(&bytes("expected.json")).unwrap();
    expected.into_iter().map(|(name, tasks)| (source(name.split_once('/').unwrap().1, bytes(&name)), tasks)).collect()
}

fn as_json(list: &TaskList) -> Value {
    list.tasks
        .iter()
        .map(|it| json!({"title": it.title, "done": it.done, "after": it.after, "files": it.files}))
        .collect()
}

fn request(file: &Source, flags: Flags, config: Option<&str>) -> Request<'static> {
    static FILES: LazyLock<FileTable> = LazyLock::new(|| {
        let paths =
            ["pytest.ini", "README.md", "shop/cart.py", "shop/db/rows.py", "tests/test_cart.py", "specs/a/design.md"];
        FileTable::of(&paths.map(|path| (path, "")))
    });
    Request {
        files: &*FILES,
        spec: Some(file.clone()),
        repo_config: config.map(|text| source(crate::config::REPO_CONFIG, text)),
        user_config: None,
        flags,
        root: Path::new("/home/dev/shop"),
        cwd: "".into(),
        needs: Needs::Everything,
    }
}

fn plans_of(file: &Source, flags: Flags, config: Option<&str>) -> anyhow::Result<Vec<Plan>> {
    plans(&read(file)?, request(file, flags, config))
}

#[test]
fn each_format_reads_as_its_tool_means_it() {
    for (file, expected) in samples() {
        assert_eq!(as_json(&read(&file).unwrap()), expected, "{}", file.shown);
    }
}

#[test]
fn each_sample_makes_these_runs() {
    let runs = |(file, _): (Source, Value)| {
        let plans = plans_of(&file, Flags::default(), Some("check = 'pytest'")).unwrap();
        let checks: Vec<_> = plans[0].checks.iter().map(|check| check.name.as_str()).collect();
        assert!(plans.iter().all(|plan| plan.checks == plans[0].checks && plan.spec.as_ref() == Some(&file.shown)));
        assert!(plans.iter().all(|plan| plan.limits.protected.contains(&file.shown.as_str().into())));
        let runs: Vec<_> = plans.iter().map(|plan| format!("{} {}", plan.title, plan.limits.budget)).collect();
        format!("{}: {}", checks.join(", "), runs.join("; "))
    };
    assert_eq!(
        samples().into_iter().map(runs).collect::<Vec<_>>(),
        [
            "pytest: Spot products that run low 200; Checkpoint - The suite is green 200",
            "pytest: Refund records 200; Effects on the shop 400",
            "pytest: Stop shop/dates.py from losing the last day of a range 200; Refuse a quantity of zero in the cart 200",
            "pytest: Drop a saved product 200; Move the whole list to the cart 200",
            "pytest -q, ruff check shop: Take the coupon off the cart 200; Print the saving on the receipt 200; Verify acceptance criteria 200",
            "pytest: Pay with a card 600",
            "pytest: Postage bands 200; Postage in the total 200",
            "pytest: Tax in the cart total 200; Invoice numbers 200; Print an invoice 200",
        ]
    );
}
