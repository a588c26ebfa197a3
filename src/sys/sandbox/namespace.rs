//! A mount namespace of our own. It needs Linux 5.12.

use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use rustix::fs::CWD;
use rustix::mount::{self, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::access::{Access, Rules};
use super::ssh::Replacement;

/// The working directory stays on its old mount, so a command has to be started in one that is given by path.
pub fn enter(rules: &Rules, replacements: &[Replacement]) -> Result<()> {
    unshare().context("cannot create a namespace")?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)
        .context("cannot mount in a namespace")?;
    // Cloned before anything is read-only, so that each of their mounts keeps the flags that it has outside.
    let writable = |(path, access)| (access == Access::Writable).then(|| clone_mounts(path));
    let clones: Vec<_> = rules.iter().map(writable).collect();
    for ((path, _), clone) in rules.iter().zip(clones) {
        let mounted = match clone {
            Some(clone) => clone.and_then(|clone| attach(&clone, path)),
            None => make_read_only(path),
        };
        // Another run's worktree may have been cleaned since it was listed.
        if path.exists() {
            mounted.with_context(|| format!("cannot mount {}", path.display()))?;
        }
    }
    replacements.iter().try_for_each(|Replacement { original, copy }| {
        mount::mount_bind(copy.as_os_str(), original.as_os_str())
            .with_context(|| format!("cannot mount {}", original.display()))
    })
}

fn unshare() -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    // In a user namespace root could no longer `chown`, or read other users' private files.
    let flags = if user.is_root() { UnshareFlags::NEWNS } else { UnshareFlags::NEWNS | UnshareFlags::NEWUSER };
    // SAFETY: only unsharing the table of file descriptors is unsafe, and these flags leave it alone.
    unsafe { unshare_unsafe(flags) }?;
    if user.is_root() {
        return Ok(());
    }
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
    fs::write("/proc/self/gid_map", format!("{0} {0} 1", group.as_raw()))
}

fn clone_mounts(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok(mount::open_tree(CWD, path, flags)?)
}

fn attach(mounts: &OwnedFd, path: &Path) -> io::Result<()> {
    Ok(mount::move_mount(mounts, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// Unlike a read-only remount, this reaches the mounts below `path` too.
fn make_read_only(path: &Path) -> io::Result<()> {
    if path != Path::new("/") {
        mount::mount_bind_recursive(path, path)?;
    }
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (flags, size) = (libc::AT_RECURSIVE, size_of_val(&change));
    // SAFETY: both pointers are valid during the call, and the kernel only reads through them.
    match unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &change, size) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
