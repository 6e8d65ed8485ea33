//! What a conversation may send, given what it has read: [`decide`], and the labels of files, [`FileLabels`].

mod decide;
mod destinations;
pub(crate) mod files;
mod json;
mod links;
mod user_text;

pub(crate) use decide::handling;
pub use decide::{Cause, Decision, Outgoing, Reason, acts, decide, decide_command, reads_body};
pub use destinations::{MAX_BODY, MAX_DESTINATION, MAX_DESTINATIONS};
pub use files::FileLabels;
pub use user_text::{MAX_TYPED, UserText};

pub use crate::label::{Label, Labels};
pub use crate::model::FlowSettings as Settings;
pub use crate::terms::{Destinations, Handling, Terms};
