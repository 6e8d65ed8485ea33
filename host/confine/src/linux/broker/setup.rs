//! What the broker knows of its command.

use std::sync::Arc;

use crate::linux::filter::{Features, Reads};
use crate::linux::floor::Floor;
use crate::linux::index::Index;
use crate::linux::private::Private;
use crate::linux::spares::Spares;
use crate::linux::view::View;
use crate::loopback::Loopback;

pub struct Setup {
    pub features: Features,
    pub reads: Reads,
    pub index: Index,
    pub view: Arc<View>,
    pub floor: Arc<Floor>,
    pub private: Private,
    pub spares: Spares,
    pub loopback: Loopback,
    /// The most bytes in a file. The kernel applies that limit to the command's own calls only.
    pub file_size: u64,
}
