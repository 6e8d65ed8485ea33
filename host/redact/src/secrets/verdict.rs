//! [`Verdict`]: the result of comparing the start of a text with a secret.

/// Whether a text starts with something, and with how many bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Yes(usize),
    No,
    /// The text ends too early to tell.
    Undecided,
}
