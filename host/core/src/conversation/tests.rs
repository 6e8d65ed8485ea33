//! The local store, and approvals between two desks that stand for two processes.

use std::sync::Arc;

use tempfile::TempDir;

use super::{ApprovalRequest, Conversation, ConversationStore, Desk, LocalStore, Standing};
use crate::ambient;

fn conversation(dir: &TempDir) -> Conversation {
    Conversation::default_of(&Desk::in_store(Arc::new(LocalStore::new(Some(dir.path().into())))).into(), None)
}

fn store_request(conversation: &Conversation, id: &str, expires: u64) {
    let (tenant, reads) = Default::default();
    let [conversation_name, tool, call_id, capability, target, detail, reason] = Default::default();
    let request = ApprovalRequest {
        id: id.into(),
        conversation: conversation_name,
        tenant,
        tool,
        call_id,
        capability,
        target,
        detail,
        reason,
        reads,
        expires,
    };
    assert_eq!(conversation.store_approval(request, id, None).unwrap().unwrap(), id);
}

#[test]
fn an_approval_is_spent_by_one_of_many_processes() {
    let dir = TempDir::new().unwrap();
    for id in ["a1", "a2", "a3", "a4"] {
        store_request(&conversation(&dir), id, ambient::unix_time() + 600);
        assert!(matches!(conversation(&dir).spend_approval(id).unwrap(), Standing::Waiting(_)));
        conversation(&dir).desk.decide(None, id, true, None).unwrap();
        let spend = || matches!(conversation(&dir).spend_approval(id).unwrap(), Standing::Spent(_));
        let spent = std::thread::scope(|scope| [(); 6].map(|()| scope.spawn(spend)).map(|it| it.join().unwrap()));
        assert_eq!(spent.into_iter().filter(|spent| *spent).count(), 1);
    }
}

#[test]
fn an_expired_approval_can_be_neither_granted_nor_spent() {
    let dir = TempDir::new().unwrap();
    let conversation = conversation(&dir);
    store_request(&conversation, "a1", ambient::unix_time() - 1);
    assert!(conversation.desk.decide(None, "a1", true, None).is_err());
    assert!(matches!(conversation.spend_approval("a1").unwrap(), Standing::Unasked));
    assert_eq!(conversation.desk.approvals(None).unwrap(), []);
}

#[test]
fn a_full_store_refuses_a_new_record_and_drops_none() {
    let dir = TempDir::new().unwrap();
    let mut store = LocalStore::new(Some(dir.path().into()));
    store.max_records = 2;
    let create = |key: &str| store.compare_and_swap(key, None, Some("one")).map_err(|error| error.kind());
    let keys = ["conversation-a", "conversation-b", "conversation-c"];
    assert_eq!(keys.map(create), [Ok(true), Ok(true), Err(std::io::ErrorKind::StorageFull)]);
    assert!(store.compare_and_swap(keys[0], Some("one"), Some("two")).unwrap());
    assert!(!store.compare_and_swap(keys[0], Some("one"), None).unwrap());
    assert!(store.compare_and_swap(keys[1], Some("one"), None).unwrap());
    assert_eq!(create(keys[2]), Ok(true));
}

#[test]
fn a_record_that_is_damaged_or_newer_is_an_error_and_not_a_clean_slate() {
    for text in ["", "{}", r#"{"version":2}"#] {
        let dir = TempDir::new().unwrap();
        let conversation = conversation(&dir);
        assert!(conversation.raised().is_ok());
        conversation.desk.store.compare_and_swap(conversation.key(), None, Some(text)).unwrap();
        assert!(conversation.raised().is_err(), "{text}");
        assert!(conversation.desk.end(None, conversation.name()).unwrap() && conversation.raised().is_ok());
    }
}
