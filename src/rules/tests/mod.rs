//! `decide` and the proof rules, on runs that exist only as events. No repository, process or clock is involved.

mod decide;
mod proof;
mod scenario;

use scenario::Scenario;

/// Each row is what it shows, a run, and the gates that the run meets and how it ends.
#[track_caller]
fn assert_rows<const N: usize>(rows: [(&str, Scenario, &str); N]) {
    let wrong = rows.into_iter().filter_map(|(title, scenario, expected)| {
        let found = scenario.stops();
        (found != expected).then(|| format!("{title}\n  expected: {expected}\n     found: {found}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
