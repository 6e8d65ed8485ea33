//! Reads and creates symbolic links.
//!
//! The view judges a link whenever it follows one, so no link is a danger to the view itself. But other programs follow
//! links too, and judge nothing. So a guest may only make a link that leads somewhere in its own view.

use rustix::fs::FileType;
use rustix::io::Errno;
use toolmoat_policy::workspace::{self as policy, Access};

use super::beneath::type_of;
use super::fault::{Fault, Result};
use super::path::{self, Name};
use super::resolve::{Last, MAX_PATH, Miss};
use super::view::{Kind, Sight, View};

const CLIMBS_LATE: &str = "would be a link with `..` after a name in its target, and where that leads can change \
    later; put `..` only at the start";
const STANDS_IN: &str = "as a link would bring a hidden or protected name into being beneath it; use a real \
    directory";

impl Sight<'_> {
    /// The target as it is stored, if the link leads somewhere in the view.
    pub(super) fn read_link(self, name: Name<'_>) -> Result<String> {
        let found = self.resolve(name, Last::Keep, Access::Read)?;
        if type_of(found.existing()?) != FileType::Symlink {
            return Err(Errno::INVAL.into());
        }
        // What is judged is the text that was read, and not whatever the link says a moment later.
        let target = self.shared.entry(&found.path)?.read_link()?;
        self.check_target(name, &found.path, &target)?;
        Ok(target)
    }

    fn check_target(self, name: Name<'_>, link: &str, target: &str) -> Result<()> {
        match self.look(Name { base: path::parent(link), path: target, typed: true }, Last::Follow, Access::Read) {
            Err(Miss::Denied(denial) | Miss::DeniedPastLink(denial)) => {
                Err(self.log(policy::restate(denial, &name.to_string(), true)))
            }
            Err(Miss::Failed(fault @ (Fault::Trap(_) | Fault::Os(Errno::NAMETOOLONG | Errno::ILSEQ)))) => Err(fault),
            _ => Ok(()),
        }
    }

    /// Whether a link to `target` may come to be at `link`, by creation or by a rename.
    pub(super) fn check_new_link(self, name: Name<'_>, link: &str, target: &str) -> Result<()> {
        self.check_target(name, link, target)?;
        if path::names(target).skip_while(|name| *name == "..").any(|name| name == "..") {
            return Err(self.refuse(name, CLIMBS_LATE));
        }
        self.check_link_name(name, link)
    }

    /// A link `.github` to a directory that holds `workflows` would create `.github/workflows`.
    pub(super) fn check_link_name(self, name: Name<'_>, link: &str) -> Result<()> {
        if self.shared.rules.leads_to_guarded(link.as_ref()) { Err(self.refuse(name, STANDS_IN)) } else { Ok(()) }
    }
}

impl View {
    pub(super) fn create_link(&self, target: &str, name: Name<'_>) -> Result<()> {
        let _turn = self.take_turn()?;
        let found = self.sight().resolve(name, Last::Keep, Access::Write)?;
        let permit = self.permit(name, &found.path, Kind::Either)?;
        if found.stat.is_some() {
            return Err(Errno::EXIST.into());
        } else if target.is_empty() || found.wants_dir {
            return Err(Errno::NOENT.into());
        } else if target.len() >= MAX_PATH {
            return Err(Errno::NAMETOOLONG.into());
        }
        self.sight().check_new_link(name, &found.path, target)?;
        self.charge_bytes(target.len() as u64)?;
        let path = self.announce(permit)?;
        let entry = self.shared.entry(path)?;
        Ok(rustix::fs::symlinkat(target, entry.dir(), entry.name)?)
    }
}
