//! Parses, matches, compares and explains toolmoat policies.
