//! The stored form of a conversation's token, and what outlives its conversation.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use toolmoat::tokens::{Terms, Tokens};
use toolmoat::{FailureKind, Status};
use toolmoat_core::ambient::PrivateDir;
use toolmoat_tests::{Checks, repository};

use super::*;

fn begin(tokens: &Tokens, tenant: &str) -> (String, Host) {
    let terms = Terms { tenant: tenant.into(), workspace: Some(tenant.into()), secrets: BTreeMap::new() };
    let issued = tokens.issue(terms, &BTreeMap::new(), Duration::from_secs(600)).unwrap();
    (issued.id, tokens.host(&tokens.redeem(&issued.token).unwrap().unwrap()).unwrap())
}

#[test]
fn a_token_of_version_1_opens_and_a_changed_record_does_not() {
    let (world, site) = (World::new(), Site::start());
    world.put("../secret", "the host's own value");
    let policy = format!(
        "[secrets]\ndesk = {{ file = 'secret' }}\n[tools.web]\ncomponent = 'builtin:http'\n\
         http = [{{ url = '{}', headers = {{ x-key = '${{desk}}' }} }}]",
        site.url
    );
    let store = LocalStore::new(Some(world.home.join("state")));
    let tokens = Tokens::new(world.builder(&policy).unwrap().conversation_store(store).build().unwrap(), 1);
    let redeem_with = |old: &str, new: &str| {
        for kind in ["tokens", "conversations"] {
            let dir = PrivateDir::open(&world.home.join("state").join(kind)).unwrap();
            for file in fs::read_dir(repository().join("tests/compatibility/tokens-1").join(kind)).unwrap().flatten() {
                let text = fs::read_to_string(file.path()).unwrap().replace(old, new);
                dir.replace(file.file_name().to_str().unwrap(), text.as_bytes()).unwrap();
            }
        }
        tokens.redeem(&["tmc", "_07915ecc00", &"5a".repeat(27)].concat())
    };
    let refusal = |old, new| redeem_with(old, new).err().unwrap().to_string();
    assert!(refusal("\"ada\"", "\"bob\"").contains("was changed"));
    assert!(refusal("\"version\":1", "\"version\":2").contains("upgrade"));

    let host = tokens.host(&redeem_with("", "").unwrap().unwrap()).unwrap();
    host.call_blocking("fetch", json!({ "url": site.url })).is(Status::Ok);
    assert_eq!(site.requests()[0].headers["x-key"], "a made-up value");
    assert_eq!(world.records("call")[0]["tenant"], "ada");
}

#[test]
fn a_call_that_outlives_its_conversation_does_not_go_on_without_the_labels() {
    let desk = Desk::new(FLOW);
    let (host, tokens) = (desk.host(), Tokens::new(desk.host(), 1));
    let (id, chat) = begin(&tokens, ".");
    desk.get(&chat, "/").is(Status::Ok);
    assert!(tokens.end(&id).unwrap());
    desk.get(&chat, "/").failed(FailureKind::HostFailed);
    read(&chat, "inbox/mail.txt").failed(FailureKind::HostFailed);
    assert_eq!((desk.site.requests().len(), host.conversations().unwrap().len()), (1, 0));
}

#[cfg(target_os = "linux")]
#[test]
fn only_so_many_tenants_are_kept_open() {
    let desk = Desk::new("");
    let (tokens, tenants) = (Tokens::new(desk.host(), 2), desk.world.ws.join("tenants"));
    for n in 0..6 {
        desk.world.put(&format!("tenants/{n}/who.txt"), format!("tenant {n}"));
        drop(begin(&tokens, &format!("tenants/{n}")));
    }
    let open = fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|fd| fs::read_link(fd.path()));
    let mut open = Vec::from_iter(open.filter(|path| path.starts_with(&tenants)));
    open.sort();
    assert_eq!(open, ["4", "5"].map(|n| tenants.join(n)));
    read(&begin(&tokens, "tenants/0").1, "who.txt").says("tenant 0");
}
