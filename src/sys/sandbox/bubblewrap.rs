//! bubblewrap, for systems that grant namespaces to it alone, and for older kernels.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::access::{Access, Rules};
use super::ssh::Replacement;

pub fn words(rules: &Rules, replacements: &[Replacement], directory: &Path) -> Vec<OsString> {
    let bind = |flag: &str, source: &OsStr, target: &OsStr| [flag.into(), source.to_owned(), target.to_owned()];
    let mut words: Vec<OsString> = ["bwrap", "--dev-bind", "/", "/"].map(OsString::from).into();
    for (path, access) in rules.iter() {
        // A plain `--bind` would disable the devices under it.
        let flag = if access == Access::Writable { "--dev-bind-try" } else { "--ro-bind-try" };
        words.extend(bind(flag, path.as_os_str(), path.as_os_str()));
    }
    words.extend(replacements.iter().flat_map(|it| bind("--ro-bind", &it.copy, &it.original)));
    words.extend(["--chdir".into(), directory.into(), "--".into()]);
    words
}
