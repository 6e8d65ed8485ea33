//! All use of ambient authority: paths, the environment, the wall clock, name look-ups and threads.
//!
//! Everything here acts on a name that the operator chose, or that a rule has permitted.
#![expect(clippy::disallowed_methods, reason = "this module is where ambient authority lives")]

mod net;
mod paths;
mod private_dir;
pub mod programs;
mod random;
mod threads;

pub use net::{connect_loopback, listen_on_loopback, look_up, system_roots};
pub use paths::{
    absolute, cache_dir, file_id, file_size, has_name_starting, holds_home, home, is_entry, now, open, open_dir, read,
    read_all, real_path, state_dir, symlink_aliases, unix_time, variable,
};
pub use private_dir::PrivateDir;
pub use random::random_bytes;
pub(crate) use random::unique_number;
pub use threads::{background, spawn_callback, spawn_thread};
