//! Drives real components through the embedding API, in this process.

mod process;
