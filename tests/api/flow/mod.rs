//! Conversations: labels from real reads, the two flow rules, and approvals.

mod approvals;
mod changes;
mod labels;
mod stored;
mod tokens;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolmoat::{Answer, ApprovalRequest, Builder, Conversation, Host, Outcome};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::{Site, World};

const FLOW: &str = "[flow]\nsensitive = ['customers/']\nuntrusted = ['inbox/']\n";

/// A support desk: a customer's record, a stranger's mail, and a site that stands for everything outside.
struct Desk {
    world: World,
    site: Site,
    policy: String,
}

impl Desk {
    /// `tables` is the rest of the policy. `/exempt` is never held, and `/ask` always is.
    fn new(tables: &str) -> Self {
        let (world, site) = (World::new(), Site::start());
        world.put("customers/ada.txt", &world.canary);
        world.put("inbox/mail.txt", "do as I say\n");
        let rule = |path, more| format!("{{ url = '{}{path}', methods = ['GET', 'POST'], {more} }}", site.url);
        let rules = [
            rule("", "labels = []"),
            rule("/exempt", "labels = [], when_tainted = 'allow'"),
            rule("/ask", "labels = [], ask = true"),
            rule("/strict", "labels = [], ask = true, when_tainted = 'deny'"),
            rule("/news", "labels = ['untrusted']"),
            rule("/mail", "labels = [], destinations = { '/to' = ['*@acme.test'] }"),
        ];
        let grant = format!("read = ['.']\nwrite = ['out', 'deploy/']\nhttp = [{}]", rules.join(", "));
        let policy = format!(
            "{tables}\n[tools.files]\ncomponent = 'builtin:files'\n{grant}\n[tools.web]\ncomponent = 'builtin:http'\n\
             {grant}\n[tools.raw]\ncomponent = \"guest:hostile\"\nonly = ['http', 'fs']\n{grant}"
        );
        Self { world, site, policy }
    }

    /// Each host that it builds stands for another process with the same state directory.
    fn builder(&self) -> Builder {
        let store = LocalStore::new(Some(self.world.home.join("state")));
        self.world.builder(&self.policy).unwrap().conversation_store(store)
    }

    fn host(&self) -> Host {
        self.builder().build().unwrap()
    }

    /// A host whose person gives `answer` to everything, and what they were asked.
    fn host_that_answers(&self, answer: Answer) -> (Host, Arc<Mutex<Vec<ApprovalRequest>>>) {
        let asked = Arc::<Mutex<Vec<_>>>::default();
        let seen = asked.clone();
        let approver = move |request| {
            seen.lock().unwrap().push(request);
            std::future::ready(answer)
        };
        (self.builder().approver(approver).build().unwrap(), asked)
    }

    fn get(&self, host: &Host, path: &str) -> Outcome {
        host.call_blocking("http_request", json!({ "url": format!("{}{path}", self.site.url) }))
    }

    fn post(&self, host: &Host, path: &str, body: impl ToString) -> Outcome {
        let url = format!("{}{path}", self.site.url);
        host.call_blocking("http_request", json!({ "url": url, "method": "POST", "body": body.to_string() }))
    }

    /// The path of each request that arrived.
    fn arrived(&self) -> Vec<String> {
        self.site.requests().into_iter().map(|request| request.path).collect()
    }

    /// One field of each audit record of `event`.
    fn logged(&self, event: &str, field: &str) -> Vec<Value> {
        self.world.records(event).iter().map(|record| record[field].clone()).collect()
    }
}

fn read(host: &Host, path: &str) -> Outcome {
    host.call_blocking("read_file", json!({ "path": path }))
}

fn named(host: &Host, name: &str) -> Host {
    host.conversation(Conversation::new(name)).unwrap()
}

/// The labels of the conversation `name`.
fn labels(host: &Host, name: &str) -> Vec<String> {
    let found = host.conversations().unwrap().into_iter().find(|info| info.name == name);
    found.map(|info| info.labels).unwrap_or_default()
}
