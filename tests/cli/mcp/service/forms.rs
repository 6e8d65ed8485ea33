//! What the admin routes accept.

use std::time::{SystemTime, UNIX_EPOCH};

use super::*;

#[test]
fn a_back_end_may_send_any_usual_form_and_no_unknown_key() {
    let desk = HelpDesk::new();
    let server = desk.serve(&[]);
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let absolute = json!({ "workspace": desk.world.ws.join("ada"), "ttl": 60 }).to_string();
    let accepted = [
        ("", 86_400),
        (r#"{"tenant": null, "vars": null, "ttl": null}"#, 86_400),
        (r#"{"tenant": 42, "vars": {"ticket": 7}, "ttl": 3600}"#, 3600),
        (r#"{"tenant": "Zoë & co", "ttl": 3600.0}"#, 3600),
        (r#"{"ttl": "3600"}"#, 3600),
        ("\u{feff}{\"ttl\": \"1h 30m\"}\r\n", 5400),
        (r#"{"ttl": "365d"}"#, 365 * 86_400),
        (&absolute, 60),
    ];
    for (body, ttl) in accepted {
        let (before, (status, made)) = (now(), server.admin("POST /conversations", body));
        assert_eq!(status, 201, "{body}: {made}");
        assert!((before..=now() + 1).contains(&(made["expires"].as_u64().unwrap() - ttl)), "{body}: {made}");
    }
    for (body, words) in [
        (r#"{"workspaces": "ada"}"#, "unknown field `workspaces`"),
        (r#"{"tenant": "ada", "tenant": "bob"}"#, "duplicate"),
        (r#"["ada"]"#, "JSON object"),
        (r#"{"tenant": "ada""#, "cannot use the body"),
        (r#"{"tenant": ""}"#, "1 to 256 bytes"),
        (r#"{"tenant": true}"#, "a text or a whole number"),
        (r#"{"workspace": ""}"#, "name a directory"),
        (r#"{"workspace": "ada/.."}"#, "without `..`"),
        (r#"{"workspace": "nobody"}"#, "create the directory"),
        (r#"{"vars": {"customer": "ada"}}"#, "no variable"),
        (r#"{"vars": {"ticket": "1/../2"}}"#, "ticket"),
        (r#"{"secrets": "not to be shown"}"#, "must be an object"),
        (r#"{"secrets": {"other": "not to be shown"}}"#, "does not declare"),
        (r#"{"secrets": {"desk": "not to be shown\nx: y"}}"#, "control character"),
        (r#"{"ttl": 0}"#, "above zero"),
        (r#"{"ttl": "366d"}"#, "at most 365 days"),
        (r#"{"ttl": -1}"#, "number of seconds"),
        (r#"{"ttl": 1e300}"#, "number of seconds"),
        (r#"{"ttl": "soon"}"#, "number of seconds"),
    ] {
        let (status, reply) = server.admin("POST /conversations", body);
        let message = reply["error"]["message"].as_str().unwrap_or_default();
        assert!(status == 400 && message.contains(words) && !message.contains("not to be shown"), "{body}: {reply}");
    }
    for (line, status) in [
        ("GET /conversations", 405),
        ("POST /conversations?tenant=ada", 400),
        ("DELETE /conversations/../approvals", 404),
        ("GET /approvals/", 200),
        ("GET /approvals?tenants=ada", 400),
        ("DELETE /approvals/1", 405),
    ] {
        assert_eq!(server.admin(line, "").0, status, "{line}");
    }
    assert_eq!(desk.stored("tokens").len(), accepted.len());
}

#[test]
fn an_admin_token_that_is_weak_shared_or_within_reach_stops_the_start() {
    let desk = HelpDesk::new();
    desk.world.put("admin", ADMIN);
    desk.world.put("../short", "short");
    for (args, words) in [
        (&["short"][..], "16 or more"),
        (&["ws/admin"], "inside the workspace"),
        (&["keys/admin", "--token-file", "keys/admin"], "a value of its own"),
    ] {
        let mut served = Served::start(&desk.world, &[&["--http", "0", "--admin-token-file"], args].concat());
        served.remarks().find(words);
        assert_eq!(served.exit_code(), Some(2));
    }
}
