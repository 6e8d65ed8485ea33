//! The `HOME` that lasts between the commands of a rule with `keep_home`.

use std::io;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::ambient::{self, PrivateDir};
use crate::gate::Gate;
use crate::workspace::Workspace;

/// Its real path, in the state directory, which no grant reaches. It is made if need be.
///
/// What one command leaves there, the next may run. So it is shared only within one tenant, workspace and table, and
/// among conversations whose variables give them the same view.
pub(super) fn kept_home(gate: &Gate, workspace: &Workspace) -> io::Result<PathBuf> {
    let conversation = gate.conversation();
    let root = workspace.real_path().as_os_str().as_encoded_bytes();
    let owner = serde_json::to_vec(&(conversation.tenant(), root, &gate.config().name, conversation.vars()))?;
    let state = ambient::state_dir().ok_or_else(|| io::Error::other("set HOME or XDG_STATE_HOME for the host"))?;
    let home = state.join("homes").join(hex::encode(&Sha256::digest(owner)[..16]));
    PrivateDir::open(&home).map(|_| ambient::real_path(&home))
}
