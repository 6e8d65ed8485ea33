//! The native half of toolmoat's Node package.
