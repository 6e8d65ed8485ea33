//! Drives real components through the embedding API, in this process.

mod foreign;
mod http;
mod lock;
mod arguments;
mod embedding;
mod loading;
mod process;
