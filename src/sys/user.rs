//! Unix users, and the permissions of what we create for them.

use std::sync::OnceLock;

use rustix::fs::{Mode, RawMode};

static OWN_UMASK: OnceLock<Mode> = OnceLock::new();

pub fn id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn name_of(id: u32) -> String {
    nix::unistd::User::from_uid(id.into()).ok().flatten().map_or_else(|| format!("uid {id}"), |user| user.name)
}

pub fn name() -> String {
    name_of(id())
}

/// Lets everything that we create from now on have these permission bits.
///
/// libgit2 ignores `core.sharedRepository`. Changing modes afterwards would leave a moment in which a teammate's
/// commit fails on our new object directory; the umask leaves none.
pub fn share(bits: u32) {
    let own = *OWN_UMASK.get_or_init(|| rustix::process::umask(Mode::empty()));
    rustix::process::umask(own - Mode::from_raw_mode(bits as RawMode));
}

/// The user's own umask, where [`share`] has replaced it. Their commands run with this one.
pub fn own_umask() -> Option<Mode> {
    OWN_UMASK.get().copied()
}
