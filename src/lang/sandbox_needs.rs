//! What a language's tools need in order to work in a sandbox.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use crate::model::names::Names;
use crate::sys::environment::Environment;

#[derive(Debug, PartialEq)]
pub struct SandboxNeeds {
    /// Caches outside the project, such as `${GOPATH:-~/go}/pkg/`. One that ends with `/` is made where it is missing.
    pub caches: Names,
    /// What gives a sandbox build daemons of its own.
    pub daemons: &'static [DaemonVariable],
}

/// In a value, `{directory}` stands for a private directory and `{port}` for a free port.
#[derive(Debug, PartialEq)]
pub enum DaemonVariable {
    Set(&'static str, &'static str),
    /// Adds to a list of options.
    Append(&'static str, &'static str),
    Unset(&'static str),
}

impl SandboxNeeds {
    pub const NONE: Self = Self { caches: Names::NONE, daemons: &[] };

    pub const fn caches(caches: &'static str) -> Self {
        Self { caches: Names(caches), ..Self::NONE }
    }

    /// A daemon inside the sandbox cannot write the checkout, and one outside can. So neither may serve the other side.
    pub fn keep_daemons_apart(&self, directory: &Path, env: &mut Environment) {
        let fill = |value: &str| match value {
            "{port}" => free_port().to_string(),
            _ => value.replace("{directory}", &directory.to_string_lossy()),
        };
        for variable in self.daemons {
            match *variable {
                DaemonVariable::Set(name, value) => env.set(name, fill(value)),
                DaemonVariable::Append(name, value) => env.append(name, " ", fill(value)),
                DaemonVariable::Unset(name) => env.remove(name),
            }
        }
    }
}

/// 0 where there is no loopback, on which no daemon could listen either.
fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr()).map_or(0, |address| address.port())
}
