//! [`Tokens`]: from a bearer token to the host of the conversation that it stands for.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolmoat_core::ambient;
use toolmoat_core::conversation::{ApprovalRequest, Desk};
pub use toolmoat_core::conversation::{Issued, Terms};
use toolmoat_core::error::{Error, ErrorKind};

use crate::conversation::Conversation;
use crate::host::Host;
use crate::tenant::Tenant;

/// A tenant that is unused for this long is closed at the next sweep, and its secrets leave the memory.
const IDLE_TIME: Duration = Duration::from_secs(10 * 60);

/// The conversations that tokens stand for, under one policy. Every method may block.
///
/// This is for `toolmoat-mcp`, and makes no compatibility promise. A token is looked up in the store each time, so only
/// the open tenants are kept here.
pub struct Tokens {
    host: Host,
    max_tenants: usize,
    /// Each with the time of its last use.
    tenants: Mutex<HashMap<Terms, (Host, Instant)>>,
}

/// What a token stood for when it was looked up.
pub struct Ticket {
    /// The conversation's name.
    pub id: Arc<str>,
    terms: Terms,
}

impl Tokens {
    /// The tokens of `host`, with up to `max_tenants` tenants kept open.
    pub fn new(host: Host, max_tenants: usize) -> Self {
        Self { host, max_tenants, tenants: Mutex::default() }
    }

    /// Begins a conversation, once its terms and variables have proved usable. A relative workspace lies in the policy's.
    pub fn issue(&self, mut terms: Terms, vars: &BTreeMap<String, String>, ttl: Duration) -> Result<Issued, Error> {
        let rules = &self.host.0.instance.policy.rules;
        rules.check_vars(vars).map_err(|cause| Error::new(ErrorKind::Conversation, cause))?;
        terms.workspace = terms.workspace.map(|dir| self.real_workspace(&dir)).transpose()?;
        self.tenant(&terms)?;
        self.desk().issue(&terms, vars, ttl)
    }

    /// `None` if the token is unknown, has expired, or its conversation was ended.
    pub fn redeem(&self, token: &str) -> Result<Option<Ticket>, Error> {
        Ok(self.desk().redeem(token)?.map(|(id, terms)| Ticket { id: id.into(), terms }))
    }

    /// The host whose calls belong to the ticket's conversation.
    pub fn host(&self, ticket: &Ticket) -> Result<Host, Error> {
        let (mut terms, declared) = (ticket.terms.clone(), &self.host.0.instance.policy.rules.secrets);
        // A reload may have dropped a secret, which no rule can use then.
        terms.secrets.retain(|name, _| declared.contains_key(name));
        self.tenant(&terms)?.conversation(Conversation::issued(&ticket.id))
    }

    /// Whether the token of the conversation `id` still works.
    pub fn is_live(&self, id: &str) -> Result<bool, Error> {
        self.desk().is_live(id)
    }

    /// Ends the conversation `id` with its token, jobs and approvals, and says whether there was one.
    pub fn end(&self, id: &str) -> Result<bool, Error> {
        self.desk().tenant_of(id)?.map_or(Ok(false), |tenant| self.host.end_conversation_of(Some(&tenant), id))
    }

    /// The `limit` oldest approvals that wait, of one tenant and one conversation where those are given.
    pub fn approvals(
        &self,
        tenant: Option<&str>,
        conversation: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ApprovalRequest>, Error> {
        self.desk().oldest_approvals(tenant, conversation, limit)
    }

    /// Closes idle tenants, and removes the conversations and approvals that have expired.
    pub fn sweep(&self) -> Result<(), Error> {
        let idle = Vec::from_iter(self.tenants.lock().extract_if(|_, (_, used)| used.elapsed() >= IDLE_TIME));
        drop(idle);
        self.desk().sweep_expired(|tenant, id| self.host.end_conversation_of(Some(tenant), id).map(drop))
    }

    fn desk(&self) -> &Desk {
        &self.host.0.instance.service.desk
    }

    fn real_workspace(&self, given: &Path) -> Result<PathBuf, Error> {
        let root = &self.host.0.instance.root;
        let path = root.join(given);
        let real = ambient::real_path(&path);
        // A back end builds this path from a user's name, which may be empty or `..`.
        let cause = if given.as_os_str().is_empty() || given.components().any(|part| part == Component::ParentDir) {
            "name a directory, without `..`".to_owned()
        } else if let Err(error) = ambient::open_dir(&real) {
            format!("{error}; create the directory first")
        } else if real != follow_shared_links(&path, root) {
            format!("a link leads it to {real:?}, and a tool may have made that; remove it, or give the real path")
        } else if real.to_str().is_none() {
            format!("it leads to {real:?}, which is not UTF-8; rename that")
        } else {
            return Ok(real);
        };
        Err(Error::new(ErrorKind::Workspace, format!("{given:?} cannot be the workspace: {cause}")))
    }

    /// A workspace that was replaced is opened again.
    fn tenant(&self, terms: &Terms) -> Result<Host, Error> {
        let kept = self.tenants.lock().get_mut(terms).map(|(host, used)| {
            *used = Instant::now();
            host.clone()
        });
        if let Some(host) = kept.filter(|host| host.check_workspace().is_ok()) {
            return Ok(host);
        }
        let host = self.open(terms)?;
        // Declared first, so that it is closed after the lock is released.
        let _evicted;
        let mut tenants = self.tenants.lock();
        tenants.insert(terms.clone(), (host.clone(), Instant::now()));
        if tenants.len() > self.max_tenants {
            let oldest = tenants.iter().min_by_key(|(_, (_, used))| *used).map(|(terms, _)| terms.clone());
            _evicted = oldest.and_then(|oldest| tenants.remove(&oldest));
        }
        Ok(host)
    }

    fn open(&self, Terms { tenant, workspace, secrets }: &Terms) -> Result<Host, Error> {
        let tenant = secrets.iter().fold(Tenant::new(tenant), |tenant, (name, value)| tenant.secret(name, value));
        let host = self.host.tenant(workspace.iter().fold(tenant, Tenant::workspace))?;
        // Whoever can write above a workspace could otherwise lead its conversations anywhere.
        let opened = host.0.instance.handles.first().map(|handles| handles.workspace.real_path());
        if let Some((given, opened)) = workspace.as_deref().zip(opened).filter(|(given, opened)| given != opened) {
            let message = format!("the workspace {given:?} has become a link to {opened:?}; restore the directory");
            return Err(Error::new(ErrorKind::Workspace, message));
        }
        Ok(host)
    }
}

/// `path` with only those links followed that are also on the way to `root`, which the operator chose. Any other may lie
/// in the workspace of some conversation.
fn follow_shared_links(path: &Path, root: &Path) -> PathBuf {
    let shared = path.components().zip(root.components()).take_while(|(own, other)| own == other).count();
    let mut followed = ambient::real_path(&PathBuf::from_iter(path.components().take(shared)));
    followed.extend(path.components().skip(shared));
    followed
}
