//! Hands a tool the conversation's variables that its table is granted.

use toolmoat_policy::data::{self, Request};
use toolmoat_policy::{Capability, Denial, DenialKind};

use super::call::{Gate, Refused};

/// Bytes of a name that a denial repeats. No variable has a longer one.
const MAX_QUOTED: usize = 64;

impl Gate {
    /// The value of the variable `name`, if the conversation has set it. The operator chose it, so it brings no label.
    pub fn variable(&self, name: &str) -> Result<Option<String>, Refused> {
        if name.len() > MAX_QUOTED {
            let reason = format!("a variable's name has at most {MAX_QUOTED} bytes");
            return Err(self.deny(Denial::new(Capability::Variable, DenialKind::InvalidRequest, name, reason)));
        }
        let permit = data::decide(&self.config().data, Request::Variable(name.to_owned()));
        permit.map(|_| self.conversation().vars().get(name).cloned()).map_err(|denial| self.deny(denial))
    }
}
