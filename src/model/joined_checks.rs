//! The checks of nested projects, which are in a run's plan only while its change touches those projects.

use super::plan::Check;
use super::state::RunState;

impl RunState {
    pub fn has_joined(&self, check: &str) -> bool {
        self.plan.nested_projects && self.plan_as_read.check(check).is_none()
    }

    pub fn joined_checks(&self) -> Vec<Check> {
        self.plan.checks.iter().filter(|check| self.has_joined(&check.name)).cloned().collect()
    }

    /// The latest snapshot is then judged from the start.
    pub(super) fn join_checks(&mut self, checks: &[Check]) {
        self.replace_joined(checks);
        if let Some(judgement) = self.judgements.last_mut() {
            (judgement.trials, judgement.examination) = Default::default();
        }
    }

    /// The joined checks go too, since a new base may have moved their projects. They join again where needed.
    pub(super) fn forget_baseline(&mut self) {
        self.base_trials.clear();
        self.replace_joined(&[]);
    }

    pub(super) fn drop_check(&mut self, name: &str) {
        let result = self.latest_results().into_iter().find(|result| result.name == name).cloned().unwrap_or_default();
        let (dropped, others): (Vec<_>, Vec<_>) = self.joined_checks().into_iter().partition(|it| it.name == name);
        self.replace_joined(&others);
        if let Some(judgement) = self.judgements.last_mut() {
            judgement.dropped_checks.extend(dropped.into_iter().map(|check| (check, result.clone())));
        }
    }

    fn replace_joined(&mut self, checks: &[Check]) {
        let earlier = self.joined_checks();
        self.plan.checks.retain(|check| !earlier.contains(check));
        self.plan.checks.extend_from_slice(checks);
        for gone in earlier.iter().filter(|check| !checks.contains(check)) {
            self.keep_results(|name| name != gone.name);
        }
    }
}
