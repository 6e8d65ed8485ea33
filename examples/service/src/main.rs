//! The tool side of an agent service: one host, and a tenant for each user.
//!
//! ```sh
//! cargo run --bin agent-service -- toolmoat.toml users/ 127.0.0.1:3000
//! curl localhost:3000/users/ann/tools/read_file --json '{"path": "notes.md"}'
//! ```
//!
//! Each directory in `users/` is one user's workspace. A real service takes the user from its login, not the URL.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use toolmoat::{Host, Tenant, Tool};

type Users = State<Arc<HashMap<String, Host>>>;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [policy, users, address] = &arguments[..] else {
        return Err("usage: agent-service POLICY USERS ADDRESS".into());
    };

    let host = Host::from_file(policy)?;
    let mut tenants = HashMap::new();
    for workspace in std::fs::read_dir(users)? {
        let workspace = workspace?;
        let name = workspace.file_name().to_string_lossy().into_owned();
        tenants.insert(name.clone(), host.tenant(Tenant::new(name).workspace(workspace.path()))?);
    }

    let app = Router::new().route("/users/{user}/tools", get(tools)).route("/users/{user}/tools/{tool}", post(call));
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app.with_state(Arc::new(tenants))).await?)
}

/// What to put in the `tools` of a request to the model.
async fn tools(State(users): Users, Path(user): Path<String>) -> Result<Json<Value>, StatusCode> {
    let host = users.get(&user).ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(host.tools().iter().map(Tool::to_anthropic).collect()))
}

/// If the client hangs up, axum drops this future, and that cancels the call.
async fn call(
    State(users): Users,
    Path((user, tool)): Path<(String, String)>,
    Json(arguments): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    let outcome = users.get(&user).ok_or(StatusCode::NOT_FOUND)?.call(&tool, arguments).await;
    Ok(Json(json!({ "status": outcome.status, "content": outcome.content })))
}
