//! Reads and creates symbolic links.
//!
//! The view judges a link whenever it follows one, so no link is a danger to the view itself. But other programs follow
//! links too, and judge nothing. So a tool may only make a link that leads somewhere in its own view.

use rustix::fs::FileType;
use rustix::io::Errno;
use toolmoat_policy::DenialKind;
use toolmoat_policy::workspace::Access;

use super::beneath::type_of;
use super::error::{FsError, Result};
use super::path::{self, Name};
use super::resolve::{Last, MAX_PATH, ResolveError};
use super::resolver::{Kind, Resolver};
use super::view::View;

const CLIMBS_LATE: &str = "would be a link with `..` after a name in its target, and where that leads can change \
    later; put `..` only at the start";
const LEAVES: &str = "would be a link to something outside the workspace that this command is not given";
const STANDS_IN: &str = "as a link would bring a hidden or protected name into being beneath it; use a real \
    directory";

impl Resolver<'_> {
    fn check_target(self, name: Name<'_>, link: &str, target: &str) -> Result<()> {
        match self.try_resolve(Name { base: path::parent(link), path: target, typed: true }, Last::Follow, Access::Read)
        {
            Err(ResolveError::Denied(refusal) | ResolveError::DeniedPastLink(refusal))
                if refusal.kind == DenialKind::OutsideWorkspace && self.command.is_some() =>
            {
                if self.command_reads(link, target) {
                    Ok(())
                } else {
                    Err(self.refuse(name, DenialKind::UnsafeLink, LEAVES))
                }
            }
            Err(ResolveError::Denied(refusal) | ResolveError::DeniedPastLink(refusal)) => {
                Err(self.deny(name, refusal.through_link()))
            }
            Err(ResolveError::Failed(
                error @ (FsError::Aborted(_) | FsError::Os(Errno::NAMETOOLONG | Errno::ILSEQ)),
            )) => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether the link would lead to a program or a library that the command can read, as in a virtual environment.
    fn command_reads(self, link: &str, target: &str) -> bool {
        let real = crate::ambient::real_path(&self.workspace.real_path().join(path::parent(link)).join(target));
        // A relative target that climbs out would lead elsewhere once its directory has moved.
        let stays = target.starts_with('/') || path::as_written(path::parent(link), path::names(target)).is_some();
        stays && self.command.is_some_and(|command| (command.reads_outside)(&real))
    }

    /// Whether a link to `target` may come to be at `link`, by creation or by a rename.
    pub(super) fn check_new_link(self, name: Name<'_>, link: &str, target: &str) -> Result<()> {
        self.check_target(name, link, target)?;
        if path::names(target).skip_while(|name| *name == "..").any(|name| name == "..") {
            return Err(self.refuse(name, DenialKind::UnsafeLink, CLIMBS_LATE));
        }
        self.check_link_name(name, link)
    }

    /// Refuses a link where the parent of a guarded path would be.
    /// A link `.github` to a directory that holds `workflows` would create `.github/workflows`.
    pub(super) fn check_link_name(self, name: Name<'_>, link: &str) -> Result<()> {
        if self.workspace.rules.leads_to_guarded(link.as_ref()) {
            Err(self.refuse(name, DenialKind::UnsafeLink, STANDS_IN))
        } else {
            Ok(())
        }
    }
}

impl View {
    /// A link's target as it is stored, if the link leads somewhere in the view.
    pub fn read_link(&self, name: Name<'_>) -> Result<String> {
        let resolver = self.resolver();
        let found = self.metadata(name, Last::Keep)?;
        if type_of(found.existing()?) != FileType::Symlink {
            return Err(Errno::INVAL.into());
        }
        // What is judged is the text that was read, and not whatever the link says a moment later.
        let target = self.workspace.entry(&found.path)?.read_link()?;
        resolver.check_target(name, &found.path, &target)?;
        Ok(target)
    }

    /// Creates a link to `target` at `name`.
    pub fn create_link(&self, target: &str, name: Name<'_>) -> Result<()> {
        self.locked(|approved| {
            let found = self.resolver().resolve(name, Last::Keep, Access::Write)?;
            let permit = self.permit(name, &found.path, Kind::Either)?;
            if found.stat.is_some() {
                return Err(Errno::EXIST.into());
            } else if target.is_empty() || found.wants_dir {
                return Err(Errno::NOENT.into());
            } else if target.len() >= MAX_PATH {
                return Err(Errno::NAMETOOLONG.into());
            }
            self.resolver().check_new_link(name, &found.path, target)?;
            self.budget.charge_write(target.len() as u64)?;
            let path = self.audit_approved(approved, permit, &format!("create it as a link to {target:?}"))?;
            let entry = self.workspace.entry(path)?;
            Ok(rustix::fs::symlinkat(target, entry.dir(), entry.name)?)
        })
    }
}
