//! A host chooses how it confines commands once for its process, so each mode gets a process of its own.

use std::env;
use std::process::Command;

use super::stage::CANARY;

const CHOSEN: &str = "TOOLMOAT_CAMPAIGN_MODE";

/// How commands are confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Landlock and seccomp.
    Base,
    /// Those, and namespaces.
    Namespaces,
}

impl Mode {
    /// Both modes.
    pub const ALL: [Self; 2] = [Self::Base, Self::Namespaces];

    /// The mode that this process was started for, if [`again`](Self::again) started it.
    pub fn chosen() -> Option<Self> {
        Self::ALL.into_iter().find(|mode| env::var(CHOSEN).is_ok_and(|name| name == format!("{mode:?}")))
    }

    /// This program once more, in this mode, with the canary in its environment.
    pub fn again(self) -> Command {
        let mut command = Command::new(env::current_exe().unwrap());
        command.env(CHOSEN, format!("{self:?}")).env("HOST_NOTE", CANARY);
        command.env("TOOLMOAT_NAMESPACES", if self == Self::Base { "off" } else { "on" });
        command
    }
}
