//! A failure that the user waived for one run, or a project left unchecked, is not asked about again in those that wait for it.

use anyhow::Result;

use crate::engine::run::driver::Driver;
use crate::model::event::Event;
use crate::model::finding_key::FindingKey;
use crate::model::gate::Excuse;
use crate::store::record::Record;
use crate::store::run_list::RunList;

/// Copies the waivers of the runs at the positions `after`.
pub fn copy_from(driver: &mut Driver<'_>, list: &RunList, after: &[u32]) -> Result<()> {
    let mut waivers: Vec<Excuse> = Vec::new();
    for task in after.iter().filter_map(|&position| list.at(position)) {
        let earlier = Record::open(driver.workspace.layout.run(&task.run.run))?.state;
        // The name of a hidden check's test must not be copied to where it would be pushed.
        let is_visible = |key: &FindingKey| key.check().is_none_or(|check| !earlier.plan.hides(check));
        let is_passed_on = |key: &FindingKey| matches!(key, FindingKey::Waived(..) | FindingKey::Unchecked(_));
        for excuse in earlier.excuses.iter().filter(|it| is_passed_on(&it.key) && is_visible(&it.key)) {
            if !driver.record.state.is_excused(&excuse.key) && !waivers.contains(excuse) {
                waivers.push(excuse.clone());
            }
        }
    }
    if waivers.is_empty() { Ok(()) } else { driver.append(Event::WaiversTaken(waivers)) }
}
