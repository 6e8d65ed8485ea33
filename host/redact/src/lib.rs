//! Credential redaction for toolmoat.
