//! The user's XDG directories.

use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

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
