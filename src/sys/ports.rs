//! The ports on which some process of this machine listens. Nothing here opens a socket.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::environment::Environment;
use super::tool::Tool;

pub fn held() -> Result<BTreeSet<u16>> {
    if cfg!(target_os = "linux") {
        // A kernel without IPv6 has no tables for it.
        let tables = ["tcp", "tcp6", "udp", "udp6"].map(|name| std::fs::read_to_string(format!("/proc/net/{name}")));
        return Ok(tables.iter().flatten().flat_map(|table| table.lines()).filter_map(in_kernel_table).collect());
    }
    let listing = Tool::new("/usr/sbin/netstat", Path::new("/"), &Environment::default()).args(["-an"]).output();
    let listing = listing.context("cannot list the ports that are in use")?;
    Ok(String::from_utf8_lossy(&listing.stdout).lines().filter_map(in_netstat).collect())
}

/// The state is 0A for TCP that listens, and 07 for UDP that is bound.
fn in_kernel_table(row: &str) -> Option<u16> {
    let [_, local, _, "0A" | "07", ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok()
}

fn in_netstat(row: &str) -> Option<u16> {
    let [_, _, _, local, "*.*", ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    local.rsplit_once('.')?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_held_while_something_listens() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        assert!(held().unwrap().contains(&listener.local_addr().unwrap().port()));
        assert_eq!(in_kernel_table("1: 0100007F:1F90 0100007F:C350 06 0:0"), None);
        assert_eq!(in_netstat("tcp4  0  0  127.0.0.1.8080  *.*  LISTEN"), Some(8080));
        assert_eq!(in_netstat("tcp4  0  0  127.0.0.1.8080  127.0.0.1.50000  TIME_WAIT"), None);
    }
}
