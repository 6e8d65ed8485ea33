//! Which part of what a component wants `toolmoat dev` grants.
//!
//! What a component wants is its own claim, and any package in it can change that. So by default only the parts that
//! end at the temporary directory are granted.

use std::fmt;

use serde_json::{Map, Value};

use crate::supply::table;

/// A key of `wants` that reaches beyond the throwaway world.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Reach {
    /// Real requests to the URLs that it or its commands want
    Http,
    /// The real programs that it wants, confined; they can read the paths in their `uses`
    Commands,
}

/// The lines of a table, by what becomes of them.
#[derive(Default)]
pub struct Grant {
    pub granted: Vec<String>,
    needs_allow: Vec<String>,
    needs_policy: Vec<String>,
}

impl Grant {
    pub fn new(wants: Option<&Value>, allowed: &[Reach]) -> Self {
        let (mut wants, mut grant) = (wants.and_then(Value::as_object).cloned().unwrap_or_default(), Self::default());
        let withhold = |from: &mut Map<String, Value>, key: &str| table::line(key, &from.remove(key)?);
        let allows_http = allowed.contains(&Reach::Http);
        if !allowed.contains(&Reach::Commands) {
            grant.needs_allow.extend(withhold(&mut wants, "commands"));
        }
        if !allows_http {
            grant.needs_allow.extend(withhold(&mut wants, "http"));
        }
        let commands = wants.get_mut("commands").and_then(Value::as_array_mut).into_iter().flatten();
        for rule in commands.filter_map(Value::as_object_mut) {
            let run = rule.get("run").cloned().unwrap_or_default();
            let mut withhold = |key| Some(format!("{} for the command {run}", withhold(rule, key)?));
            // A kept home lies in the user's own state directory.
            grant.needs_policy.extend(["unconfined", "keep_home"].into_iter().filter_map(&mut withhold));
            if !allows_http {
                grant.needs_allow.extend(withhold("http"));
            }
        }
        Self { granted: table::wanted(Some(&wants.into())), ..grant }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.granted[..] {
            [] => f.write_str("granted nothing")?,
            lines => write!(f, "granted, with a throwaway copy of the files as the workspace:\n{}", lines.join("\n"))?,
        }
        for (option, lines) in [("--allow", &self.needs_allow), ("--policy", &self.needs_policy)] {
            if !lines.is_empty() {
                write!(f, "\nwanted, and not granted without {option}:\n{}", lines.join("\n"))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wanted_command_stays_confined_and_reaches_the_network_only_if_that_is_allowed_too() {
        let command = json!({ "run": "make", "unconfined": true, "keep_home": true, "http": ["https://a.test"] });
        let wants = json!({ "commands": ["ls", command] });
        let grant = |allowed: &[Reach]| Grant::new(Some(&wants), allowed);
        assert!(grant(&[Reach::Http]).granted.is_empty());

        let offline = grant(&[Reach::Commands]);
        assert_eq!(offline.granted, [r#"commands = ["ls", { run = "make" }]"#]);
        let shown = offline.to_string();
        assert!(shown.contains("--allow:\nhttp = ") && shown.contains("--policy:\nunconfined = true for"), "{shown}");

        let online = grant(&[Reach::Commands, Reach::Http]).granted.concat();
        assert!(online.contains("a.test") && !online.contains("unconfined") && !online.contains("keep_home"));
    }
}
