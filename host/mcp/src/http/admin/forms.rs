//! What a back end sends to the admin routes. A value may take any usual form, but an unknown key is an error, since a
//! mistyped `workspace` would give a tenant the whole of the policy's. No message repeats a value, which may be a secret.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolmoat::tokens::Terms;

const DEFAULT_TENANT: &str = "default";
const DEFAULT_TTL: Duration = Duration::from_secs(24 * 60 * 60);

pub struct NewConversation {
    pub terms: Terms,
    pub vars: BTreeMap<String, String>,
    pub ttl: Duration,
}

#[derive(Default)]
pub struct Filter {
    pub tenant: Option<String>,
    pub conversation: Option<String>,
}

/// The body of `POST /conversations`. A key whose value is `null` counts as absent.
pub fn new_conversation(body: &[u8]) -> Result<NewConversation, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Keys {
        tenant: Option<Value>,
        workspace: Option<Value>,
        secrets: Option<Value>,
        vars: Option<Value>,
        ttl: Option<Value>,
    }
    let Keys { tenant, workspace, secrets, vars, ttl } = object(body)?;
    let mut secrets = texts("secrets", secrets)?;
    for (name, value) in &mut secrets {
        *value = value.trim().to_owned();
        if value.contains(char::is_control) {
            return Err(format!("the secret {name:?} holds a control character, which no header can carry"));
        }
    }
    let terms = Terms {
        tenant: tenant.map_or(Ok(DEFAULT_TENANT.to_owned()), |id| text("tenant", id))?,
        workspace: workspace.map(|dir| text("workspace", dir)).transpose()?.map(Into::into),
        secrets,
    };
    let bad_ttl = "`ttl` must be a number of seconds, or a text such as \"30m\" or \"1h\"";
    let ttl = ttl.as_ref().map_or(Some(DEFAULT_TTL), duration).ok_or(bad_ttl)?;
    Ok(NewConversation { terms, vars: texts("vars", vars)?, ttl })
}

/// Whether the body of `POST /approvals/ID` approves.
pub fn decision(body: &[u8]) -> Result<bool, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Keys {
        #[serde(alias = "action")]
        decision: Option<Value>,
        #[serde(alias = "approved")]
        approve: Option<Value>,
    }
    let Keys { decision, approve } = object(body)?;
    match (decision.as_ref().map(Value::as_str), approve) {
        (Some(Some("approve" | "approved")), None) => Ok(true),
        (Some(Some("reject" | "rejected" | "deny" | "denied")), None) => Ok(false),
        (None, Some(Value::Bool(approved))) => Ok(approved),
        _ => Err(r#"send {"decision": "approve"} or {"decision": "reject"}"#.to_owned()),
    }
}

/// The query of `GET /approvals`.
pub fn filter(query: &str) -> Result<Filter, String> {
    let mut filter = Filter::default();
    for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
        let place = match &*key {
            "tenant" => &mut filter.tenant,
            "conversation" => &mut filter.conversation,
            _ => return Err(format!("unknown key {key:?}; the query may have `tenant` and `conversation`")),
        };
        if place.replace(value.into_owned()).is_some() {
            return Err(format!("the query has {key:?} twice; give it once"));
        }
    }
    Ok(filter)
}

/// An empty body is an object with no key.
fn object<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    let text = toolmoat_text::decode(body).strict().map_err(|cause| format!("cannot read the body: {cause}"))?;
    let json = Some(text.trim()).filter(|json| !json.is_empty()).unwrap_or("{}");
    if !json.starts_with('{') {
        return Err("the body must be a JSON object".to_owned());
    }
    serde_json::from_str(json).map_err(|cause| format!("cannot use the body: {cause}"))
}

/// Ids are often numbers in a back end's database.
fn text(key: &str, value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(format!("{key:?} must be a text or a whole number")),
    }
}

fn texts(key: &str, value: Option<Value>) -> Result<BTreeMap<String, String>, String> {
    let entry = |(name, value): (String, Value)| Ok((name.clone(), text(&format!("{key}.{name}"), value)?));
    match value {
        None => Ok(BTreeMap::new()),
        Some(Value::Object(entries)) => entries.into_iter().map(entry).collect(),
        Some(_) => Err(format!("{key:?} must be an object of names and values")),
    }
}

fn duration(value: &Value) -> Option<Duration> {
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => humantime::parse_duration(value.as_str()?).ok(),
    }
}
