//! Conversations: what a model has read so far, and the approvals that wait for a person.
//!
//! A model's context outlives connections and processes, so all of this is kept in a [`ConversationStore`] and read
//! from there for each decision. Labels only rise, until the operator ends the conversation. Whenever the store fails,
//! so does the read or the action that needed it.

mod approval;
mod desk;
mod handle;
mod issued;
mod local_store;
mod records;
mod state_record;
mod store;
#[cfg(test)]
mod tests;
mod token;
mod waiting;

pub use approval::{Answer, ApprovalRequest, Approver, Raised};
pub(crate) use desk::STORED;
pub use desk::{ConversationInfo, Desk};
pub use handle::{Conversation, DEFAULT};
pub use issued::{Issued, Terms};
pub use local_store::LocalStore;
pub(crate) use state_record::StateRecord;
pub use store::ConversationStore;
pub(crate) use waiting::{Standing, TooMany, new_id};
