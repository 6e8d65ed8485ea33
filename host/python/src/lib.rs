//! The Python package of toolmoat.
