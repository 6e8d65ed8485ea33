//! A draft: the component that `toolmoat dev` makes after an edit, without running componentize-py or jco.
//!
//! Those take many seconds, nearly all of it to compile their interpreter. So they build a *base* once: the interpreter,
//! and a slot in its saved memory that holds [`MARK`] and then spaces. A draft is a copy of the base whose slot holds
//! eight digits of length and then the author's source. To the host it is an ordinary component.

use std::fs;
use std::path::Path;

use toolmoat_component::Manifest;

use super::project::Project;
use super::{javascript, python};
use crate::Failure;
use crate::new::Language;

const MARK: &[u8] = b"toolmoat-slot";
const SLOT: usize = 4 << 20;
const LENGTH_DIGITS: usize = 8;

/// Writes a draft to `out`. Gives `false` for a project that can only be built in full.
pub fn write(project: &Project, out: &Path) -> Result<bool, Failure> {
    let base = project.work_file("base.wasm");
    let source = match project.language {
        Language::Python if python::has_sdk(project) => {
            let inputs = python::base_inputs(project)?;
            project.unless_current("base", &base, &inputs, || python::componentize(project, "draft", &base))?;
            python::sources(project, SLOT)?
        }
        Language::Javascript if javascript::has_sdk(project) => {
            javascript::run_step(project, "draft", out)?;
            let inputs = javascript::base_inputs(project)?;
            project.unless_current("base", &base, &inputs, || javascript::run_step(project, "base", &base))?;
            fs::read(project.work_file("draft.js"))?
        }
        _ => return Ok(false),
    };
    let mut component = fs::read(&base)?;
    let Some(slot) = find_slot(&mut component).filter(|_| LENGTH_DIGITS + source.len() <= SLOT) else {
        return Ok(false);
    };
    let (length, rest) = slot.split_at_mut(LENGTH_DIGITS);
    length.copy_from_slice(format!("{:0LENGTH_DIGITS$}", source.len()).as_bytes());
    rest[..source.len()].copy_from_slice(&source);
    fs::write(out, component)?;
    Ok(true)
}

/// Whether a draft runs. One whose source does not load lists a single tool, whose description says why.
pub fn runs(manifest: &Manifest) -> Result<bool, Failure> {
    match manifest.tools.first().map(|tool| (&*tool.name, &tool.description)) {
        Some(("toolmoat_does_not_load", why)) => Err(Failure::failed(format!("the project does not load\n{why}"))),
        Some(("toolmoat_needs_a_full_build", _)) => Ok(false),
        _ => Ok(true),
    }
}

/// The mark also stands in the base's own source, but only the slot has nothing but spaces after it.
fn find_slot(component: &mut [u8]) -> Option<&mut [u8]> {
    let spaces = vec![b' '; SLOT - MARK.len()];
    let start =
        memchr::memmem::find_iter(component, MARK).find(|at| component[at + MARK.len()..].starts_with(&spaces))?;
    Some(&mut component[start..start + SLOT])
}
