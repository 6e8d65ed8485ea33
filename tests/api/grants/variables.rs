//! A tool reads the variables that its table lists, and finds those that its `env` names.

use serde_json::json;
use toolmoat::{Conversation, DenialKind};
use toolmoat_tests::{Checks, World};

use super::{check, host, step, table};

const DECLARED: &str = "[conversation]\nvars = ['customer', 'ticket', 'agent']\n";

fn ada() -> Conversation {
    Conversation::new("ada").var("customer", "ada ${ticket}").var("ticket", "7")
}

#[test]
fn a_tool_reads_only_the_variables_that_its_table_lists() {
    let w = World::new();
    let host = host(&w, &(DECLARED.to_owned() + &table("desk", "vars = ['customer', 'agent']")));
    check(&host, &[("variable customer", "none")]);
    let ada = host.conversation(ada()).unwrap();
    check(&ada, &[("variable customer", "ada ${ticket}"), ("variable agent", "none")]);
    let refused = step(&ada, "variable ticket");
    assert_eq!(refused.denied(DenialKind::NotGranted).denials[0].fix.as_deref(), Some(r#"vars = ["ticket"]"#));
    step(&ada, &format!("variable {}", "x".repeat(65))).denied(DenialKind::InvalidRequest);
    assert_eq!([&w.records("denied")[0]["capability"], &w.records("denied")[0]["target"]], ["variable", "ticket"]);
}

#[test]
fn a_declared_variable_is_expanded_in_env_and_any_other_text_stays() {
    let w = World::new();
    let env = "env = { WHO = '${customer}#${ticket}', AGENT = 'agent ${agent}', PROMPT = '${PWD} $x ${' }";
    let shell = format!("[tools.shell]\ncomponent = 'builtin:command'\ncommands = [{{ run = 'printenv', {env} }}]\n");
    let declared = host(&w, &format!("{DECLARED}{shell}{}", table("desk", env)));
    let ada = declared.conversation(ada()).unwrap();
    check(&ada, &[("env WHO", "ada ${ticket}#7"), ("env AGENT", "none"), ("env PROMPT", "${PWD} $x ${")]);
    check(&declared, &[("env WHO", "none")]);
    check(&host(&w, &table("desk", env)), &[("env WHO", "${customer}#${ticket}")]);
    if cfg!(target_os = "linux") {
        let printed = ada.call_blocking("run_command", json!({ "argv": ["printenv", "WHO", "AGENT"] }));
        printed.says("ada ${ticket}#7").lacks("agent ");
    }
}
