//! Finds a call its tool, a place among the running calls, and a thread.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::oneshot;

use super::{Host, crew};
use crate::call::{self, Entrance, Failure, GLANCE, Pass, Scope, Stop};
use crate::{Call, Outcome};

/// Cancels a call whose future is dropped.
struct Abandon(Arc<Scope>);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl Host {
    /// Like [`call`](Self::call), with progress and cancellation.
    pub async fn run(&self, mut call: Call) -> Outcome {
        let (scope, entrance) = self.begin(&mut call);
        let _guard = Abandon(scope.clone());
        let (host, (reply, receiver)) = (self.clone(), oneshot::channel());
        match entrance {
            Ok(Entrance::Now(pass)) => host.hand_off(scope.clone(), Ok(pass), call, reply),
            Err(stop) => host.hand_off(scope.clone(), Err(stop), call, reply),
            // In a task of its own, so that a call which is dropped while it waits is still logged.
            Ok(Entrance::Later(turn)) => {
                let scope = scope.clone();
                self.0.service.background.spawn(async move {
                    let pass = wait(&scope, turn).await;
                    host.hand_off(scope, pass, call, reply);
                });
            }
        }
        let lost = || call::execute(&scope, Err(Failure::error("the host failed in this call")), Value::Null);
        receiver.await.unwrap_or_else(|_| lost())
    }

    /// Like [`call_blocking`](Self::call_blocking), with progress and cancellation.
    pub fn run_blocking(&self, mut call: Call) -> Outcome {
        let (scope, entrance) = self.begin(&mut call);
        let pass = entrance.and_then(|entrance| match entrance {
            Entrance::Now(pass) => Ok(pass),
            Entrance::Later(turn) => call::drive(&scope, async { Ok(turn.await?) })
                .map_err(|error| error.downcast().unwrap_or(Stop::Cancelled)),
        });
        self.finish(&scope, pass.as_ref().map(drop).map_err(Stop::clone), call)
    }

    fn begin(&self, call: &mut Call) -> (Arc<Scope>, Result<Entrance, Stop>) {
        let host = &self.0;
        let grant = host.catalog.route(&call.tool).map_or(&host.service.no_grant, |route| &host.grants[route.grant]);
        (Scope::new(&host.identity, grant, call), host.service.admission.enter(&host.identity.key))
    }

    /// Has another thread finish the call.
    fn hand_off(self, scope: Arc<Scope>, pass: Result<Pass, Stop>, call: Call, reply: oneshot::Sender<Outcome>) {
        let background = self.0.service.background;
        match pass {
            Ok(pass) => {
                let deliver = move |outcome| {
                    drop(pass);
                    _ = reply.send(outcome);
                };
                crew::run(background, move || self.finish(&scope, Ok(()), call), deliver);
            }
            // Nothing bounds how many are turned away, so they queue for the runtime's threads.
            Err(stop) => _ = background.spawn_blocking(move || drop(reply.send(self.finish(&scope, Err(stop), call)))),
        }
    }

    /// The caller holds the call's [`Pass`] until this returns.
    fn finish(&self, scope: &Arc<Scope>, admitted: Result<(), Stop>, call: Call) -> Outcome {
        let catalog = &self.0.catalog;
        let route = catalog.route(&call.tool).ok_or_else(|| Failure::error(catalog.no_such_tool(&call.tool)));
        call::execute(scope, route.and_then(|route| Ok(admitted.map(|()| route)?)), call.arguments)
    }
}

async fn wait(scope: &Scope, mut turn: oneshot::Receiver<Pass>) -> Result<Pass, Stop> {
    loop {
        scope.check()?;
        if let Ok(pass) = tokio::time::timeout(4 * GLANCE, &mut turn).await {
            return pass.map_err(|_| Stop::Cancelled);
        }
    }
}
