//! `max_cost` and `max_time`, where they are for a whole list.

use std::time::Duration;

use anyhow::Result;

use crate::engine::run::driver::Driver;
use crate::model::event::Event;
use crate::model::list::{Caps, SharedCaps};
use crate::rules::caps;
use crate::store::run_list::RunList;

impl Driver<'_> {
    /// Puts on record what the list's other runs have used by now. Returns whether that was news.
    pub(in crate::engine::run) fn update_shared_caps(&mut self) -> Result<bool> {
        let (layout, state) = (&self.workspace.layout, &self.record.state);
        let list = state.start.member.as_ref().map(|it| &it.list).filter(|it| it.shares_cost || it.shares_time);
        let Some(all) = list.and_then(|list| RunList::load(layout, list)) else { return Ok(false) };
        let (list, latest, own) = (&all.list, all.caps(), state.caps());
        let caps = Caps {
            max_cost: if list.shares_cost { latest.max_cost } else { own.max_cost },
            max_time: if list.shares_time { latest.max_time } else { own.max_time },
            set_at: latest.set_at,
        };
        let others = || all.tasks.iter().filter(|task| task.run.run != state.start.run);
        let mut shared = SharedCaps { caps, ..SharedCaps::default() };
        if list.shares_cost && caps.max_cost.is_some() {
            shared.cost = others().filter_map(|task| task.run.usage.total.cost).fold(0.0, |sum, cost| sum + cost);
        }
        if list.shares_time && caps.max_time.is_some() {
            let spans = others().flat_map(|task| &task.member.work_spans).chain(&state.work_spans).copied().collect();
            shared.time = caps::time_covered(spans).saturating_sub(state.worked);
        }
        let known = state.shared_caps;
        let is_news = (caps.max_cost, caps.max_time) != (own.max_cost, own.max_time)
            || (shared.cost - known.cost).abs() > 1e-9
            || shared.time.abs_diff(known.time) > Duration::from_millis(100);
        if is_news { self.append(Event::CapsShared(shared)).map(|()| true) } else { Ok(false) }
    }
}
