//! The user's XDG directories.

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

use super::environment::Environment;
use super::user;

fn xdg() -> Result<Xdg> {
    Xdg::new().context("cannot find a home directory; set HOME")
}

pub fn home() -> Result<PathBuf> {
    Ok(xdg()?.home_dir().to_owned())
}

/// `$XDG_CONFIG_HOME`
pub fn config() -> Result<PathBuf> {
    Ok(xdg()?.config_dir())
}

/// `$XDG_DATA_HOME/git-loop`
pub fn data() -> Result<PathBuf> {
    Ok(xdg()?.data_dir().join("git-loop"))
}

/// This user's folder of `/var/tmp`, made if need be. `None` where that fails, or somebody else has taken its name.
pub fn lasting_temporary() -> Option<PathBuf> {
    let directory = Path::new("/var/tmp").canonicalize().ok()?.join(format!("git-loop-{}", user::id()));
    // It is usually there already.
    let _ = DirBuilder::new().mode(0o700).create(&directory);
    let found = directory.symlink_metadata();
    found.is_ok_and(|it| it.is_dir() && it.uid() == user::id() && it.mode() & 0o077 == 0).then_some(directory)
}

/// Fills in the start of a path as a shell with `env` would: `~`, `$NAME`, `${NAME}` or `${NAME:-default}`.
///
/// `None` where the variable has no value and no default.
pub fn expand(path: &str, env: &Environment) -> Option<PathBuf> {
    let value = |name: &str| env.get(name).filter(|value| !value.is_empty());
    let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let (start, rest): (OsString, _) = match path.strip_prefix("${").and_then(|it| it.split_once('}')) {
        Some((variable, rest)) => match variable.split_once(":-") {
            Some((name, default)) => (value(name).or_else(|| Some(expand(default, env)?.into()))?, rest),
            None => (value(variable)?, rest),
        },
        None if first == "~" => (value("HOME")?, rest),
        None => (first.strip_prefix('$').map_or(Some(first.into()), value)?, rest),
    };
    Some([start, rest.into()].into_iter().collect::<OsString>().into())
}

/// An absolute path, as it can be typed where the user stands.
pub fn from_here(path: &std::path::Path) -> PathBuf {
    std::env::current_dir().ok().and_then(|here| pathdiff::diff_paths(path, here)).unwrap_or_else(|| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_start_with_the_home_directory_or_a_variable() {
        let mut env = Environment::default();
        [("HOME", "/home/me"), ("SET", "/set"), ("EMPTY", "")].iter().for_each(|(name, value)| env.set(name, value));
        for (path, expected) in [
            ("~/.bot", Some("/home/me/.bot")),
            ("${SET:-~/.cache}/bot", Some("/set/bot")),
            ("${EMPTY:-~/.cache}/bot", Some("/home/me/.cache/bot")),
            ("$SET/bot", Some("/set/bot")),
            ("${EMPTY}/bot", None),
            ("~bot/$SET", Some("~bot/$SET")),
            ("/opt/bot", Some("/opt/bot")),
        ] {
            assert_eq!(expand(path, &env), expected.map(PathBuf::from), "{path}");
        }
    }
}
