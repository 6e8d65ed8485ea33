//! [`Server`]: the tools of one `server` table, and the way from a call to a process that may serve it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
use toolmoat_component::{Manifest, verify};
use toolmoat_core::context::POLL_INTERVAL;
use toolmoat_core::gate::Gate;
use toolmoat_core::handles::ToolHandles;
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::{CallError, ToolOutput};
use toolmoat_lock::{Digest, Pin, Tools};

use crate::pool::{Pool, Slot};
use crate::process::Process;

/// How many changes a hint lists.
const SHOWN: usize = 5;

/// One server of one loaded policy. Dropping it stops its processes.
pub struct Server {
    id: u64,
    pool: Arc<Pool>,
    manifest: Manifest,
    digest: Digest,
    /// What each new process must offer, if the lock file pins the server.
    pinned: Option<Tools>,
}

/// What a lock file records of a server. The digest is that of its definitions, and says nothing of its code.
pub fn pin(manifest: &Manifest) -> Pin {
    let tools = verify::tools(manifest);
    let mut sorted = Value::from_iter(tools.clone());
    sorted.sort_all_objects();
    Pin { digest: Digest::of(sorted.to_string().as_bytes()), pulled: None, tools }
}

impl Server {
    /// A server that offers `manifest`. If that comes from a pin, every process is held to it.
    pub fn new(pool: &Arc<Pool>, manifest: Manifest, is_pinned: bool) -> Self {
        static SERVERS: AtomicU64 = AtomicU64::new(0);
        let (id, Pin { digest, tools, .. }) = (SERVERS.fetch_add(1, Ordering::Relaxed), pin(&manifest));
        Self { id, pool: pool.clone(), manifest, digest, pinned: is_pinned.then_some(tools) }
    }

    /// Its tools.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The digest of its tools' definitions.
    pub fn digest(&self) -> &str {
        self.digest.as_str()
    }

    /// Calls `tool` in the process that belongs to its caller, on this thread, once that process has no other call.
    pub fn call(
        &self,
        gate: &Arc<Gate>,
        handles: &Arc<ToolHandles>,
        tool: &str,
        arguments: &Value,
    ) -> Result<ToolOutput, CallError> {
        let (context, slot) = (gate.context(), self.pool.slot(self.id, gate.identity(), &handles.egress)?);
        context.clock().extend(gate.config().server.as_ref().and_then(|rule| rule.timeout).unwrap_or_default());
        // A call that hangs must use up neither the time of those that wait behind it, nor the host's running slots.
        let wait = || loop {
            context.check()?;
            if let Some(slot) = slot.try_lock_for(POLL_INTERVAL) {
                return Ok(slot);
            }
        };
        let mut slot = slot.try_lock().map_or_else(|| context.suspended(wait).flatten(), Ok)?;
        self.make_ready(&mut slot, gate, handles)?;
        let (process, names) = slot.running.as_mut().expect("the slot was made ready");
        let result = match names.get(tool) {
            Some(name) => process.call(gate, name, arguments),
            None => Err(CallError::Host(FailureKind::UnknownTool, format!("the server no longer offers {tool}"))),
        };
        process.report_to(gate);
        let survived = process.is_running();
        slot.note(survived);
        result
    }

    fn make_ready(&self, slot: &mut Slot, gate: &Arc<Gate>, handles: &Arc<ToolHandles>) -> Result<(), CallError> {
        let context = gate.context();
        if let Some((process, _)) = &mut slot.running
            && process.is_ready(context)?
        {
            return Ok(());
        }
        slot.running = None;
        let pause = slot.back_off();
        if !pause.is_zero() {
            context.block_on(async { tokio::time::sleep(pause).await })?;
        }
        let started = Process::start(gate, handles).and_then(|(process, listing)| {
            self.check_pin(gate, &listing.manifest).inspect_err(|_| process.report_to(gate))?;
            Ok((process, listing.names))
        });
        slot.running = Some(started.inspect_err(|_| slot.note(false))?);
        Ok(())
    }

    fn check_pin(&self, gate: &Gate, offered: &Manifest) -> Result<(), CallError> {
        let Some(pinned) = &self.pinned else { return Ok(()) };
        let offered = verify::tools(offered);
        let changes =
            Vec::from_iter(toolmoat_lock::changes(pinned, &offered).iter().take(SHOWN).map(ToString::to_string));
        if changes.is_empty() {
            return Ok(());
        }
        let (table, changes) = (&gate.config().name, changes.join(", "));
        gate.context().hint(format!(
            "[tools.{table}] does not match the lock file: {changes}; run `toolmoat lock` to review the difference"
        ));
        let message = "the server's tools are not the ones that the operator pinned, so it was not called";
        Err(CallError::Host(FailureKind::HostFailed, message.to_owned()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.pool.end_server(self.id);
    }
}
