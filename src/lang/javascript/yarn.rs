//! Yarn's Plug'n'Play map gives the place of each package, even in the shared cache, relative to the project.

use std::path::{Path, PathBuf};

use crate::sys::relocation::without_dots;

const KEY: &str = "\"packageLocation\": \"";

/// The map of the project in `from`, for a copy of it in `to`. Places inside `checkout` move with the project.
pub fn move_map(map: &str, checkout: &Path, from: &Path, to: &Path) -> String {
    let moved = |location: &str| {
        // `.yarn/__virtual__/<name>/<n>/<rest>` stands for `<rest>`, n levels above `.yarn`.
        let (head, start, rest) = match location.split_once("__virtual__/") {
            Some((above, tail)) => {
                let [name, levels, rest] = tail.splitn(3, '/').collect::<Vec<_>>()[..] else { return None };
                (Some(format!("{above}__virtual__/{name}")), above, "../".repeat(levels.parse().ok()?) + rest)
            }
            None => (None, "", location.to_owned()),
        };
        let target = Some(without_dots(&from.join(start).join(rest))).filter(|it| !it.starts_with(checkout))?;
        let (levels, rest) = relative_path(&without_dots(&to.join(start)), &target)?;
        Some(match head {
            Some(head) => format!("{head}/{levels}/{}/", rest.display()),
            None => format!("{}{}/", "../".repeat(levels), rest.display()),
        })
    };
    let lines = map.split_inclusive('\n').map(|line| {
        let location = line.split_once(KEY).and_then(|(_, rest)| rest.split('"').next());
        location.and_then(|old| Some(line.replacen(old, &moved(old)?, 1))).unwrap_or_else(|| line.to_owned())
    });
    lines.collect()
}

/// How many levels to go up from `start`, and the path down from there to `target`.
fn relative_path(start: &Path, target: &Path) -> Option<(usize, PathBuf)> {
    start.ancestors().enumerate().find_map(|(levels, above)| Some((levels, target.strip_prefix(above).ok()?.into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_in_the_shared_cache_stay_where_they_are() {
        for (old, new) in [
            ("./packages/a/", "./packages/a/"),
            ("../../.yarn/cache/ms.zip/ms/", "../../../.yarn/cache/ms.zip/ms/"),
            ("./.yarn/__virtual__/v-1/3/.yarn/cache/v.zip/v/", "./.yarn/__virtual__/v-1/4/.yarn/cache/v.zip/v/"),
            ("./.yarn/__virtual__/a-1/1/packages/a/", "./.yarn/__virtual__/a-1/1/packages/a/"),
        ] {
            let line = |location: &str| format!("  {KEY}{location}\",\\\n");
            let (from, to) = (Path::new("/home/code/app"), Path::new("/home/data/runs/fix"));
            assert_eq!(move_map(&line(old), from, from, to), line(new));
        }
    }
}
