//! Capping runners' worker pools, so that a check leaves a shared machine usable.

use super::Setting;
use crate::sys::environment::Environment;

pub fn cap(setting: &Setting, env: &mut Environment) {
    let cores = || std::thread::available_parallelism().ok().map(|cores| cores.get() as u32);
    let Some(jobs) = setting.jobs.or_else(|| cores().filter(|&cores| cores >= 4).map(|cores| cores - 1)) else {
        return;
    };
    let jobs = jobs.max(1).to_string();
    for name in ["PYTEST_XDIST_AUTO_NUM_WORKERS", "GOMAXPROCS", "MT_CPU"] {
        env.set_default(name, &jobs);
    }
    env.prepend("GRADLE_OPTS", " ", format!("-Dorg.gradle.workers.max={jobs}"));
    // These variables outrank a project's own setting, which may be 1 because its tests cannot run side by side.
    let cargo = [".cargo/config.toml", ".cargo/config"];
    let vitest = [
        "vitest.config.ts",
        "vitest.config.js",
        "vitest.config.mts",
        "vitest.config.mjs",
        "vite.config.ts",
        "vite.config.js",
    ];
    let is_set = [
        ("CARGO_BUILD_JOBS", setting.mentions(&cargo, "jobs")),
        ("RUST_TEST_THREADS", setting.mentions(&cargo, "RUST_TEST_THREADS")),
        ("NEXTEST_TEST_THREADS", setting.mentions(&[".config/nextest.toml"], "test-threads")),
        // Vitest leaves a core free by itself.
        (
            "VITEST_MAX_WORKERS",
            setting.jobs.is_none() || ["Workers", "Parallelism"].iter().any(|word| setting.mentions(&vitest, word)),
        ),
    ];
    is_set.into_iter().filter(|(_, is_set)| !is_set).for_each(|(name, _)| env.set_default(name, &jobs));
}
