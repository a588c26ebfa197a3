//! Has `go test` name every test, and replay no result.

use std::path::PathBuf;

use crate::lang::toolchain::{CheckRun, Install, Lockfile, ProvisionRecord, Site, Toolchain};
use crate::model::hash::short_hash;
use crate::model::names::Names;
use crate::sys::dirs;

impl Toolchain for super::Go {
    fn install(&self, site: &Site, _: &mut ProvisionRecord, lockfile: &Lockfile) -> anyhow::Result<Option<Install>> {
        Ok(lockfile.install_if_changed(site, "vendor", "go mod vendor"))
    }

    fn before_check(&self, run: &mut CheckRun) -> anyhow::Result<()> {
        // Setting the variable hides what `go env -w` saved, so that has to go into it.
        if run.env.get("GOFLAGS").is_none_or(|flags| flags.is_empty()) {
            let on_macos = || dirs::home().map(|home| home.join("Library/Application Support"));
            let base = if cfg!(target_os = "macos") { on_macos() } else { dirs::config() };
            let file = run.env.get("GOENV").map(PathBuf::from).or(base.ok().map(|base| base.join("go/env")));
            let saved = file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
            saved.lines().filter_map(|line| line.strip_prefix("GOFLAGS=")).for_each(|it| run.env.set("GOFLAGS", it));
        }
        // A plain `-v` would also make `go build` and `go run` print; `-count` turns off the cache of results.
        run.env.prepend("GOFLAGS", " ", "-test.v=true -test.count=1");
        if run.setting.has(Names("go.mod go.work")) {
            // A Makefile may replace GOFLAGS. This variable is part of a result's key, and of no build's.
            run.env.append("GODEBUG", ",", format!("gitloop={}", short_hash(run.reports.to_string_lossy().as_bytes())));
        }
        run.cap_workers("GOMAXPROCS");
        Ok(())
    }
}
