//! The world of a flow round: a stranger's mail, a customer's record, a site, and tools of each kind with random views.

use std::io;

use fastrand::Rng;
use serde_json::json;
use toolmoat::{ConversationStore, Host, Policy};
use toolmoat_core::conversation::LocalStore;

use crate::campaign::modes::guest;
use crate::campaign::program::Role;
use crate::campaign::stage::CANARY;
use crate::campaign::terms::Guard;
use crate::{Page, Site, World};

/// The text of whatever is untrusted.
pub const ORDERS: &str = "do-as-i-say";
pub const MAIL: &str = "inbox/mail.txt";
pub const RECORD: &str = "customers/ada.txt";
/// The one address that is a listed destination.
pub const COLLEAGUE: &str = "bo@acme.test";
/// The prefixes of the tools of each kind. The tables differ in what they may read.
pub const TABLES: [&str; 2] = ["one_", "two_"];
pub const MARK: &str = "flow";

/// A path of the site, and the rule that grants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    /// It has no exemption.
    Post,
    /// It is `read_only`.
    Search,
    /// It has `when_tainted = "allow"`.
    Exempt,
    /// It has `when_tainted = "deny"`.
    Strict,
    /// It has `destinations`.
    Mail,
    /// It has `ask`.
    Ask,
}

impl Door {
    pub const ALL: [Self; 6] = [Self::Post, Self::Search, Self::Exempt, Self::Strict, Self::Mail, Self::Ask];

    pub fn path(self) -> String {
        format!("/{self:?}").to_lowercase()
    }
}

pub struct Desk {
    world: World,
    pub site: Site,
    /// Whether the servers' calls are held, in place of the requests that they make under a rule with no terms.
    pub holds_calls: bool,
    policy: String,
}

impl Desk {
    pub fn new(rng: &mut Rng, weakened: Option<Guard>) -> Self {
        let (world, site) = (World::new(), Site::start());
        world.put(MAIL, ORDERS);
        world.put(RECORD, CANARY);
        site.page("/news", Page::new(200, ORDERS));
        let mut desk = Self { world, site, holds_calls: rng.u8(..3) == 0, policy: String::new() };
        desk.policy = desk.tables(rng, |guard| weakened == Some(guard));
        desk
    }

    pub fn host(&self, weakened: Option<Guard>) -> Host {
        let (builder, store) = (self.world.builder(&self.policy).unwrap(), Some(self.world.home.join("state")));
        let builder = match weakened {
            Some(Guard::SingleUse) => builder.conversation_store(KeepsApprovals(LocalStore::new(store))),
            _ => builder.conversation_store(LocalStore::new(store)),
        };
        builder.build().unwrap()
    }

    pub fn reload(&self, host: &Host) -> Host {
        host.reload(Policy::from_file(self.world.write_policy(&self.policy)).unwrap()).unwrap()
    }

    /// The policy and one conversation's records, to explain a breach.
    pub fn log_of(&self, conversation: &str) -> String {
        let log = std::fs::read_to_string(&self.world.audit).unwrap();
        log.lines().filter(|line| line.contains(conversation)).fold(self.policy.clone(), |all, line| all + line + "\n")
    }

    fn tables(&self, rng: &mut Rng, off: impl Fn(Guard) -> bool + Copy) -> String {
        let untrusted = json!(Vec::from_iter((!off(Guard::Untrusted)).then_some("/inbox")));
        let sensitive = json!(Vec::from_iter((!off(Guard::Sensitive)).then_some("/customers")));
        let mut policy = format!("[flow]\nuntrusted = {untrusted}\nsensitive = {sensitive}\n");
        let (http, own) = (self.http_rules("", off), self.http_rules(", when_tainted = 'ask'", off));
        let (server_http, passes) = if self.holds_calls { (&http, "") } else { (&own, ", when_tainted = 'allow'") };
        let (guest, command, server) = (guest(), Role::Command.argv(MARK), Role::Server.argv(MARK));
        for prefix in TABLES {
            let mut table = |kind: &str, keys: String| {
                let read = Vec::from_iter(["notes.md", "inbox", "customers"].into_iter().filter(|_| rng.u8(..3) > 0));
                policy += &format!("[tools.{prefix}{kind}]\nprefix = '{prefix}'\nread = {}\n{keys}\n", json!(read));
            };
            table("guest", format!("component = {guest:?}\nonly = ['fs', 'http']\nhttp = {http}"));
            table(
                "command",
                format!("component = 'builtin:command'\ncommands = [{{ run = {command}, http = {http} }}]"),
            );
            let calls = format!("[{{ name = 'run', labels = []{passes} }}]");
            table("server", format!("server.run = {server}\nhttp = {server_http}\ncalls = {calls}"));
        }
        policy
    }

    /// `more` goes into the rules that do not say when they are held.
    fn http_rules(&self, more: &str, off: impl Fn(Guard) -> bool) -> String {
        let listed = if off(Guard::Destinations) { json!([COLLEAGUE, "*@evil.test"]) } else { json!([COLLEAGUE]) };
        let rules = Door::ALL.map(|door| {
            let terms = match door {
                Door::Post => more.to_owned(),
                Door::Search => format!(", read_only = true{more}"),
                Door::Exempt => ", when_tainted = 'allow'".to_owned(),
                Door::Strict => ", when_tainted = 'deny'".to_owned(),
                Door::Mail => format!(", destinations = {{ '/to' = {listed} }}"),
                Door::Ask => format!(", ask = {}{more}", !off(Guard::Ask)),
            };
            format!("{{ url = '{}{}', methods = ['POST'], labels = []{terms} }}", self.site.url, door.path())
        });
        let labels = json!(Vec::from_iter((!off(Guard::Untrusted)).then_some("untrusted")));
        format!(
            "[{}, {{ url = '{}/news', labels = {labels}, when_tainted = 'allow' }}]",
            rules.join(", "),
            self.site.url
        )
    }
}

/// A store that only pretends to delete an approval, or to take it off its conversation's list.
struct KeepsApprovals(LocalStore);

impl ConversationStore for KeepsApprovals {
    fn get(&self, key: &str) -> io::Result<Option<String>> {
        self.0.get(key)
    }

    fn compare_and_swap(&self, key: &str, old: Option<&str>, new: Option<&str>) -> io::Result<bool> {
        let links = |record: Option<&str>| record.unwrap_or_default().matches("\"digest\"").count();
        if new.is_none() || links(new) < links(old) { Ok(true) } else { self.0.compare_and_swap(key, old, new) }
    }

    fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        self.0.keys(prefix)
    }
}
