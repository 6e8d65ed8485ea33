//! The part of `policy check` that warns of tools whose schemas a model API refuses.

use toolmoat_component::Cache;
use toolmoat_component::verify::{self, VerifiedLoader};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_lock::{Lock, Tools};
use toolmoat_policy::check::Warning;
use toolmoat_policy::{Source, ToolConfig};

use crate::supply::schemas;

/// The kind of these warnings.
pub const ID: &str = "tool-schema";

/// The warnings, and the tables whose tools are not known. No server is started, and no registry is reached.
pub fn review(policy: &LoadedPolicy) -> (Vec<Warning>, Vec<String>) {
    let mut lock = match verify::read(policy) {
        Ok(lock) => lock.unwrap_or_default(),
        Err(error) => return (Vec::new(), vec![format!("the schemas of tools were not checked: {error}")]),
    };
    let (mut warnings, mut gaps) = (Vec::new(), Vec::new());
    for table in &policy.rules.tools {
        let mut tools = tools(policy, &mut lock, table).unwrap_or_else(|cause| {
            gaps.push(format!("the schemas of [tools.{}] were not checked: {cause}", table.name));
            Tools::new()
        });
        tools.retain(|name, _| table.only.as_ref().is_none_or(|only| only.contains(name)));
        warnings.extend(schemas::problems(&tools).into_iter().map(|problem| Warning {
            id: ID,
            key: format!("tools.{}", table.name),
            message: problem.message,
            fix: format!("leave the tool out with `only`, or have its author {}", problem.fix),
        }));
    }
    (warnings, gaps)
}

fn tools(policy: &LoadedPolicy, lock: &mut Lock, table: &ToolConfig) -> Result<Tools, String> {
    match (&table.component, lock.components.remove(&table.name)) {
        (Source::Builtin(_) | Source::Functions, _) => Ok(Tools::new()),
        (_, Some(pin)) => Ok(pin.tools),
        (Source::File(_), None) => {
            let cache = Cache::open(None);
            let component = VerifiedLoader::new(policy, &cache).and_then(|loader| loader.load(table));
            component.map(|component| verify::tools(component.manifest())).map_err(|error| error.to_string())
        }
        (_, None) => Err("its tools are not pinned; run `toolmoat lock`".to_owned()),
    }
}
