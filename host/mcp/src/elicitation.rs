//! An approval as an MCP form: one required boolean with no default.
//!
//! Some clients accept a form by themselves and fill in its defaults, so only an explicit `true` approves.

use rmcp::model::{ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitationSchema};
use serde_json::Value;
use toolmoat::Answer;

/// The name of the form's field, and of the form among a result's input requests.
pub const APPROVE: &str = "approve";

/// Whether a client with these capabilities shows forms.
pub fn is_offered(capabilities: &ClientCapabilities) -> bool {
    capabilities.elicitation.as_ref().is_some_and(|elicitation| elicitation.supports_form())
}

/// The form that shows `message`.
pub fn form(message: String) -> ElicitRequest {
    let schema = ElicitationSchema::builder().required_bool_property(APPROVE, |field| field.title("Approve this once"));
    let requested_schema = schema.build().expect("the required field is in the schema");
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

/// What the client's result for the form means.
pub fn answer(result: &Value) -> Answer {
    if result["action"] == "accept" && result["content"][APPROVE] == true { Answer::Approve } else { Answer::Reject }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_accepted_true_approves() {
        let approves = |result: Value| matches!(answer(&result), Answer::Approve);
        assert!(approves(json!({ "action": "accept", "content": { "approve": true } })));
        for result in [
            json!({ "action": "accept", "content": { "approve": false } }),
            json!({ "action": "accept", "content": { "approve": "true" } }),
            json!({ "action": "accept", "content": {} }),
            json!({ "action": "accept" }),
            json!({ "action": "decline", "content": { "approve": true } }),
            json!({ "action": "cancel" }),
            json!(true),
        ] {
            assert!(!approves(result.clone()), "{result}");
        }
    }
}
