//! PHP's programs, and the scripts of `composer.json`.

use serde_json::Value;

use crate::model::names::Names;
use crate::shell::programs::{Call, Programs, Task, Tasks};

pub const PROGRAMS: Programs = Programs {
    launchers: Names("php"),
    test_runners: Names("phpunit artisan:test"),
    linters: Names("phpstan phpcs php:-l"),
    complete_alone: Names("phpunit"),
    ..Programs::NONE
};

pub fn tasks(call: &Call) -> Option<Tasks> {
    (call.program == "composer").then_some(())?;
    // Composer refuses a manifest that does not parse, and then runs nothing.
    let text = call.files.text(&call.directory.join("composer.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_str(&text).unwrap_or_default();
    let task = |name: &String| {
        let script = manifest["scripts"].get(name)?;
        let lines =
            script.as_array().map_or(std::slice::from_ref(script), Vec::as_slice).iter().filter_map(Value::as_str);
        // `@php x` runs PHP, and `@lint` another script.
        let scripts = lines.map(|line| line.strip_prefix('@').map_or(line.into(), |rest| format!("composer {rest}")));
        Some(Task { name: name.clone(), directory: call.directory.clone(), scripts: scripts.collect() })
    };
    Some(Tasks { tasks: call.arguments.iter().filter_map(task).collect(), are_in_a_manifest: true, ..Tasks::default() })
}
