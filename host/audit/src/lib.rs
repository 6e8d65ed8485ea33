//! The hash-chained audit log of toolmoat.
