//! Drives real components through the embedding API, in this process.

mod files;
mod foreign;
mod http;
mod lock;
mod arguments;
mod embedding;
mod loading;
mod process;
mod sdk;
mod workspace;
