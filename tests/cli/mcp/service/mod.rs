//! The admin routes, the tokens of conversations, and replicas that share a store.

mod approvals;
mod forms;
mod replicas;
mod tokens;

use std::path::PathBuf;

use toolmoat_tests::Site;

use super::wire::{Listening, Response};
use super::*;

const ADMIN: &str = "the-back-end-knows-this";

/// A help desk with the tenants `ada` and `bob`. Reading `inbox.txt` stops requests to `/send`, and `/refunds` always
/// needs approval.
struct HelpDesk {
    world: World,
    site: Site,
}

/// A conversation, as the back end was given it.
struct Chat {
    id: String,
    bearer: String,
}

impl HelpDesk {
    fn new() -> Self {
        let desk = Self { world: World::new(), site: Site::start() };
        desk.world.put("../keys/admin", format!("{ADMIN}\r\n"));
        desk.world.put("../desk-secret", "the host's own value");
        for tenant in ["ada", "bob"] {
            for file in ["who.txt", "inbox.txt", "tickets/1", "tickets/2"] {
                desk.world.put(&format!("{tenant}/{file}"), format!("{file} of {tenant}"));
            }
        }
        desk.grant("['who.txt', 'inbox.txt', 'tickets/${ticket}', 'admin']", "");
        desk
    }

    fn grant(&self, read: &str, tables: &str) {
        let url = &self.site.url;
        let policy = format!(
            "[conversation]\nvars = ['ticket']\n[flow]\nuntrusted = ['inbox.txt']\notherwise = 'deny'\n\
             [secrets]\ndesk = {{ file = 'desk-secret' }}\n\
             [tools.files]\ncomponent = 'builtin:files'\nread = {read}\n\
             [tools.http]\ncomponent = 'builtin:http'\nhttp = [\n\
             {{ url = '{url}/send', methods = ['POST'], labels = [], headers = {{ x-key = '${{desk}}' }} }},\n\
             {{ url = '{url}/tickets/${{ticket}}' }},\n\
             {{ url = '{url}/refunds', methods = ['POST'], labels = [], ask = true }}]\n{tables}"
        );
        grant(&self.world, &policy);
    }

    fn serve(&self, args: &[&str]) -> Listening {
        let file = self.world.home.join("keys/admin");
        Listening::start(&self.world, &[&["--admin-token-file", file.to_str().unwrap()], args].concat())
    }

    fn post_to(&self, path: &str) -> Value {
        call(1, "http_request", json!({ "method": "POST", "url": format!("{}{path}", self.site.url) }))
    }

    /// The files of one kind of record in the local store. The server's own conversation has one too.
    fn stored(&self, kind: &str) -> Vec<PathBuf> {
        let files = std::fs::read_dir(self.world.home.join("state/toolmoat").join(kind)).into_iter().flatten();
        files
            .flatten()
            .filter(|file| !file.file_name().to_string_lossy().starts_with('.'))
            .map(|it| it.path())
            .collect()
    }
}

impl Listening {
    /// The status and the body of an admin request.
    fn admin(&self, line: &str, body: impl ToString) -> (u16, Value) {
        let response = self.send(line, &[("authorization", &format!("Bearer {ADMIN}"))], body.to_string().as_bytes());
        (response.status, response.text().parse().unwrap_or_default())
    }

    #[track_caller]
    fn begin(&self, terms: Value) -> Chat {
        let (status, made) = self.admin("POST /conversations", terms);
        assert_eq!(status, 201, "{made}");
        Chat { id: made["id"].as_str().unwrap().into(), bearer: format!("Bearer {}", made["token"].as_str().unwrap()) }
    }

    #[track_caller]
    fn begin_for(&self, tenant: &str) -> Chat {
        self.begin(json!({ "tenant": tenant, "workspace": tenant }))
    }

    fn end(&self, chat: &Chat) -> u16 {
        self.admin(&format!("DELETE /conversations/{}", chat.id), "").0
    }

    fn waiting(&self, query: &str) -> Vec<Value> {
        self.admin(&format!("GET /approvals{query}"), "").1.as_array().unwrap().clone()
    }

    fn decide(&self, approval: &Value, body: impl ToString) -> u16 {
        self.admin(&format!("POST /approvals/{}", approval["id"].as_str().unwrap()), body).0
    }
}

impl Chat {
    fn token(&self) -> &str {
        &self.bearer["Bearer ".len()..]
    }

    fn post(&self, server: &Listening, headers: &[(&str, &str)], message: &Value) -> Response {
        server.post(&[&[("authorization", self.bearer.as_str())], headers].concat(), message)
    }

    fn status(&self, server: &Listening) -> u16 {
        self.post(server, &[], &request(1, "ping", json!({}))).status
    }

    #[track_caller]
    fn ask(&self, server: &Listening, message: &Value) -> String {
        text(&self.post(server, &[], message).next()).to_owned()
    }

    #[track_caller]
    fn read(&self, server: &Listening, path: &str) -> String {
        self.ask(server, &read(1, path))
    }

    #[track_caller]
    fn is_denied(&self, server: &Listening, message: &Value) -> bool {
        let reply = self.post(server, &[], message).next();
        assert_eq!(reply["result"]["isError"], text(&reply).starts_with("denied"), "{reply}");
        reply["result"]["isError"] == true
    }
}

/// Waits for the reply to a `wait` that has reported its progress, and says whether it was cancelled.
fn was_cancelled(mut running: Response) -> bool {
    let reply = std::iter::repeat_with(|| running.next()).find(|message| message.get("id").is_some()).unwrap();
    text(&reply).contains("cancelled")
}
