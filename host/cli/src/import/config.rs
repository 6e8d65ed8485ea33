//! Reads the MCP servers out of a client's configuration: Claude's, Cursor's, VS Code's or Codex's.

use std::path::Path;

use serde_json::Value;

/// A server on stdio, as the client starts it.
#[derive(Debug, PartialEq)]
pub struct Launch {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The keys of its entry that have no counterpart in a policy.
    pub ignored: Vec<&'static str>,
}

/// The client's family, which decides the form of the entry that replaces its servers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Claude and Cursor.
    McpServers,
    VsCode,
    Codex,
}

pub struct Config {
    pub format: Format,
    /// By name. The error is the reason to leave a server with the client.
    pub servers: Vec<(String, Result<Launch, &'static str>)>,
}

/// `root` chooses among the projects of a configuration that has several. No error quotes the text, which holds
/// credentials.
pub fn parse(text: &str, is_toml: bool, root: &Path) -> Result<Config, String> {
    let document: Value = if is_toml {
        let line =
            |span: std::ops::Range<usize>| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        toml::from_str(text)
            .map_err(|error| format!("it is not valid TOML at line {}", error.span().map_or(1, line)))?
    } else {
        jsonc_parser::parse_to_serde_value(text, &Default::default())
            .map_err(|error| format!("it is not valid JSON at line {}", error.line_display()))?
    };
    let places = [
        (&document["mcpServers"], Format::McpServers),
        (&document["projects"][&*root.to_string_lossy()]["mcpServers"], Format::McpServers),
        (&document["servers"], Format::VsCode),
        (&document["mcp"]["servers"], Format::VsCode),
        (&document["mcp_servers"], Format::Codex),
    ];
    let found = Vec::from_iter(places.iter().filter_map(|(place, format)| Some((place.as_object()?, *format))));
    let format = found.first().ok_or("it has no `mcpServers`, `servers` or `mcp_servers` table")?.1;
    let servers = found.iter().flat_map(|(servers, _)| *servers).map(|(name, entry)| (name.clone(), launch(entry)));
    Ok(Config { format, servers: servers.collect() })
}

fn launch(entry: &Value) -> Result<Launch, &'static str> {
    if entry["disabled"] == true || entry["enabled"] == false {
        return Err("it is disabled");
    }
    let command = entry["command"].as_str().filter(|command| !command.trim().is_empty());
    let command = command.ok_or("it has no `command`, and only a server on stdio can be confined")?;
    // Some clients take the whole command line here.
    let is_line = entry["args"].as_array().is_none_or(Vec::is_empty) && !Path::new(command).is_file();
    if is_line && command.contains(['"', '\'']) {
        return Err("its `command` holds quotes; move the arguments into `args`");
    }
    let words = if is_line { command.split_whitespace().collect() } else { vec![command] };
    match Path::new(words[0]).file_name().and_then(|name| name.to_str()) {
        Some("toolmoat") => return Err("it is toolmoat itself"),
        Some("docker" | "podman") => return Err("it runs in a container, which a confined command cannot start"),
        _ => {}
    }
    let args = match &entry["args"] {
        Value::Null => Some(Vec::new()),
        args => args.as_array().and_then(|args| args.iter().map(scalar).collect()),
    };
    let args = args.ok_or("its `args` are not a list of strings")?;
    let env = entry["env"].as_object().into_iter().flatten();
    Ok(Launch {
        argv: words.into_iter().map(str::to_owned).chain(args).collect(),
        env: env.filter_map(|(name, value)| Some((name.clone(), scalar(value)?))).collect(),
        ignored: ["cwd", "envFile", "env_vars", "enabled_tools", "disabled_tools"]
            .into_iter()
            .filter(|key| !entry[key].is_null())
            .collect(),
    })
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_client_s_form_gives_the_same_server() {
        let entry = r#"{ "a": { "command": "node", "args": ["a.js", 1], "env": { "MODE": "prod" } } }"#;
        let codex = "[mcp_servers.a]\ncommand = 'node a.js 1'\nenv = { MODE = 'prod' }";
        for (text, format) in [
            (format!(r#"{{ "mcpServers": {entry} }}"#), Format::McpServers),
            (format!(r#"{{ "projects": {{ "/p": {{ "mcpServers": {entry} }} }} }}"#), Format::McpServers),
            (format!("{{ // A comment.\n \"servers\": {entry}, }}"), Format::VsCode),
            (codex.to_owned(), Format::Codex),
        ] {
            let config = parse(&text, format == Format::Codex, Path::new("/p")).unwrap();
            let (argv, env) = (["node", "a.js", "1"].map(String::from).into(), vec![("MODE".into(), "prod".into())]);
            assert_eq!(config.servers, [("a".to_owned(), Ok(Launch { argv, env, ignored: vec![] }))], "{text}");
            assert_eq!(config.format, format);
        }
    }

    #[test]
    fn a_bad_file_is_refused_without_being_quoted() {
        let deep = "[".repeat(100_000);
        for (text, is_toml) in [("{ \"swordfish\" ]", false), ("a = swordfish", true), ("", false), (&deep, false)] {
            let cause = parse(text, is_toml, Path::new("/")).err().unwrap();
            assert!(!cause.contains("swordfish"), "{cause}");
        }
    }
}
