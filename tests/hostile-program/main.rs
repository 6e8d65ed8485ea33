//! A program that misbehaves on request, for the campaign. It knows nothing of toolmoat, and names no path, port or
//! process of its own accord.
//!
//! - `run` carries out the batch on its standard input.
//! - `serve` is an MCP server whose one tool, `run`, does the same.
//! - `listen TEXT` prints a loopback port, and sends `TEXT` to whoever connects.
//!
//! A batch has one operation on each line, with tabs between its fields. The answer has one sign for each: `+` it
//! succeeded, `!` it was refused, `?` it failed otherwise, `.` it was not tried. Then comes each distinct text that the
//! program got hold of, a line each, backwards and in hexadecimal so that no redaction can cover for a breach.

#[cfg(target_os = "linux")]
mod batch;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod network;

#[cfg(target_os = "linux")]
fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["run", ..] => print!("{}", batch::Runner::default().run(&std::io::read_to_string(std::io::stdin())?)),
        ["serve", ..] => serve()?,
        ["listen", text, ..] => network::listen(text)?,
        _ => return Err(std::io::Error::other("usage: hostile-program run | serve | listen TEXT")),
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn main() -> std::io::Result<()> {
    Err(std::io::Error::other("the campaign runs on Linux only"))
}

/// Handles and connections last from one call to the next.
#[cfg(target_os = "linux")]
fn serve() -> std::io::Result<()> {
    use serde_json::{Value, json};

    let mut runner = batch::Runner::default();
    for line in std::io::stdin().lines() {
        let message: Value = serde_json::from_str(&line?)?;
        let Some(id) = message.get("id") else { continue };
        let result = match message["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "hostile-program", "version": "1" },
            }),
            Some("tools/list") => json!({ "tools": [{ "name": "run", "inputSchema": { "type": "object" } }] }),
            Some("tools/call") => {
                let text = runner.run(message["params"]["arguments"]["batch"].as_str().unwrap_or_default());
                json!({ "content": [{ "type": "text", "text": text }] })
            }
            _ => json!({}),
        };
        println!("{}", json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    }
    Ok(())
}
