//! Requests that carry a conversation's token: whose they are, and the upkeep of those conversations.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::time::sleep;
use toolmoat::tokens::Ticket;
use toolmoat::{Error, Host};

use crate::server::{Catalog, Server};

/// How long a call may outlive a conversation that expired, or that another replica ended.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// The sender of a request, as its token showed. Nothing else in a request names a conversation or a tenant.
pub struct Holder {
    ticket: Ticket,
    pub host: Host,
    /// That of the policy from which `host` was made.
    catalog: Weak<Catalog>,
    checked: Instant,
}

impl Holder {
    /// `None` if `token` stands for no conversation.
    pub async fn of(server: &Arc<Server>, token: &str) -> Result<Option<Arc<Self>>, Error> {
        let token = token.to_owned();
        let look_up = move |server: &Server| {
            let (catalog, checked) = (server.catalog.load_full(), Instant::now());
            let Some(ticket) = catalog.tokens.redeem(&token)? else { return Ok(None) };
            let host = catalog.tokens.host(&ticket)?;
            Ok(Some(Arc::new(Self { ticket, host, catalog: Arc::downgrade(&catalog), checked })))
        };
        server.with_store(look_up).await
    }

    /// Its conversation's id.
    pub fn conversation(&self) -> &Arc<str> {
        &self.ticket.id
    }

    /// Whether the token should be looked up again before a call begins.
    pub fn is_stale(&self, server: &Server) -> bool {
        self.checked.elapsed() >= CHECK_INTERVAL || !self.is_under(&server.catalog.load())
    }

    /// Its host under the policy that is in force now. This may block.
    pub fn current_host(&self, server: &Server) -> Result<Host, Error> {
        let catalog = server.catalog.load_full();
        if self.is_under(&catalog) { Ok(self.host.clone()) } else { catalog.tokens.host(&self.ticket) }
    }

    fn is_under(&self, catalog: &Arc<Catalog>) -> bool {
        std::ptr::eq(self.catalog.as_ptr(), Arc::as_ptr(catalog))
    }
}

/// Cancels the calls of conversations that have ended, and sweeps the store. It never returns.
pub async fn keep_up(server: Arc<Server>) {
    tokio::join!(repeat(&server, CHECK_INTERVAL, cancel_ended), repeat(&server, SWEEP_INTERVAL, sweep));
}

async fn repeat(server: &Arc<Server>, interval: Duration, work: fn(&Server) -> Result<(), Error>) {
    loop {
        if let Err(error) = server.with_store(work).await {
            server.warn(&error);
        }
        sleep(interval).await;
    }
}

/// It goes on after a failure of the store, since an expiry shows without that.
fn cancel_ended(server: &Server) -> Result<(), Error> {
    let (catalog, mut result) = (server.catalog.load_full(), Ok(()));
    for id in server.calls.conversations() {
        match catalog.tokens.is_live(&id) {
            Ok(true) => {}
            Ok(false) => server.calls.cancel_conversation(&id),
            Err(error) => result = Err(error),
        }
    }
    result
}

fn sweep(server: &Server) -> Result<(), Error> {
    server.catalog.load_full().tokens.sweep()
}
