//! The tools of one policy, and the provider behind each.

use std::collections::HashMap;
use std::sync::Arc;

use toolmoat_component::listing::{self, some};
use toolmoat_component::verify::VerifiedLoader;
use toolmoat_component::{Definition, Need};
use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_core::secrets::Secrets;
use toolmoat_mcp_client::{Server, Surroundings};
use toolmoat_policy::{Source, ToolConfig};
use toolmoat_redact::Redactor;

use crate::provider::Provider;
use crate::service::Service;
use crate::tool::Tool;

pub(crate) struct Catalog {
    pub(crate) listed: Vec<Tool>,
    /// One for each `[tools.NAME]` table, in the policy's order.
    providers: Vec<(Arc<ToolConfig>, Arc<dyn Provider>)>,
    /// Also holds the tools that are not listed for want of a grant, so that an attempt is denied and logged.
    routes: HashMap<String, Route>,
}

/// Where a call of one tool goes.
pub(crate) struct Route {
    pub(crate) tool: Tool,
    pub(crate) provider: Arc<dyn Provider>,
    /// The index of its table in the policy.
    pub(crate) table: usize,
}

impl Catalog {
    pub(crate) fn load(
        policy: &LoadedPolicy,
        service: &Service,
        secrets: &Arc<Secrets>,
        redactor: &Redactor,
    ) -> Result<Self, Error> {
        let Service { cache, capabilities, functions, host_paths, servers, sink, .. } = service;
        let loader = VerifiedLoader::new(policy, cache)?;
        Self::new(policy, redactor, |config| {
            Ok(match config.component {
                Source::Functions => functions.clone(),
                Source::Server => Arc::new(match loader.pinned_server(config)? {
                    Some(pinned) => Server::new(servers, pinned, true),
                    None => {
                        let around = Surroundings { capabilities, host_paths, secrets, sink: sink.clone() };
                        Server::new(servers, toolmoat_mcp_client::describe(policy, &config.name, around)?, false)
                    }
                }),
                _ => loader.load(config)?,
            })
        })
    }

    /// A tenant runs the very components that its host loaded and checked.
    pub(crate) fn narrowed(&self, policy: &LoadedPolicy, redactor: &Redactor) -> Result<Self, Error> {
        Self::new(policy, redactor, |config| {
            let found = self.providers.iter().find(|(table, _)| table.has_tools_of(config));
            found.map(|(_, provider)| provider.clone()).ok_or_else(|| {
                let message = format!("[tools.{}] names a component that the host's policy does not", config.name);
                Error::new(ErrorKind::Ceiling, message)
            })
        })
    }

    fn new(
        policy: &LoadedPolicy,
        redactor: &Redactor,
        load: impl Fn(&ToolConfig) -> Result<Arc<dyn Provider>, Error>,
    ) -> Result<Self, Error> {
        let tables = &policy.rules.tools;
        let providers: Vec<_> =
            tables.iter().map(|config| Ok((config.clone(), load(config)?))).collect::<Result<_, Error>>()?;
        let manifests = tables.iter().zip(&providers).map(|(config, (_, provider))| (&**config, provider.manifest()));
        let (mut listed, mut routes) = (Vec::new(), HashMap::new());
        for exposed in listing::expose(manifests)? {
            let (tool, table) =
                (describe(&tables[exposed.table], &exposed.name, &exposed.definition, redactor), exposed.table);
            listed.extend(exposed.listed.then(|| tool.clone()));
            routes.insert(exposed.name, Route { tool, provider: providers[table].1.clone(), table });
        }
        Ok(Self { listed, providers, routes })
    }

    pub(crate) fn route(&self, name: &str) -> Option<&Route> {
        self.routes.get(name)
    }

    /// The listed tools, as they are granted under `tables`.
    pub(crate) fn described_with(&self, tables: &[Arc<ToolConfig>], redactor: &Redactor) -> Vec<Tool> {
        let routes = self.listed.iter().filter_map(|tool| self.route(&tool.name));
        routes
            .map(|Route { tool, table, .. }| describe(&tables[*table], &tool.name, &tool.definition, redactor))
            .collect()
    }

    /// Loads or compiles the built-in components.
    pub(crate) fn warm(&self) {
        let builtin = self.providers.iter().filter(|(table, _)| matches!(table.component, Source::Builtin(_)));
        builtin.for_each(|(_, provider)| provider.warm());
    }

    pub(crate) fn no_such_tool(&self, name: &str) -> String {
        let mut names: Vec<&str> = self.listed.iter().map(Tool::name).collect();
        if !Definition::is_valid_name(&name.replace(['-', '.'], "_")) {
            return format!("that is not the name of a tool; the tools are: {}", some(&names, ", "));
        }
        names.sort_by_cached_key(|known| strsim::levenshtein(known, name));
        format!("there is no tool called {name:?}; the tools are: {}", some(&names, ", "))
    }
}

/// The tool as a model sees it, with the commands and URLs that it was granted.
fn describe(config: &ToolConfig, name: &str, definition: &Arc<Definition>, redactor: &Redactor) -> Tool {
    let mut description = definition.description.clone();
    for need in &definition.needs {
        let (title, rules) = match need {
            Need::Background => ("Commands that may run as jobs", config.commands.in_background().describe()),
            Need::Commands => ("Granted commands", config.commands.describe()),
            Need::Http => ("Granted URLs", config.http.describe()),
            _ => continue,
        };
        description += redactor.redact(format!("\n\n{title}:\n- {}", some(&rules, "\n- "))).as_str();
    }
    Tool {
        name: name.to_owned(),
        description,
        open_world: !config.as_written().http.is_empty() || config.component == Source::Functions,
        output_limit: config.limits.output,
        definition: definition.clone(),
    }
}
