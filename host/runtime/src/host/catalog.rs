//! Which tools a policy exposes, under which names, and from which components.

use std::collections::HashMap;
use std::sync::Arc;

use toolmoat_policy::{Entry, Source};
use toolmoat_redact::Redactor;

use crate::component::{Cache, Component, Definition, Need};
use crate::lock::Gate;
use crate::{Error, ErrorKind, Policy, Tool};

/// How many tools, commands or URLs a message or a description lists.
const SHOWN: usize = 100;

pub(super) struct Catalog {
    pub(super) listed: Vec<Tool>,
    /// One for each `[tools.NAME]` table, in the policy's order.
    pub(super) components: Vec<(Source, Arc<Component>)>,
    /// Also holds the tools that are not listed for want of a grant, so that an attempt is denied and logged.
    routes: HashMap<String, Route>,
}

pub(crate) struct Route {
    pub(crate) tool: Tool,
    pub(crate) component: Arc<Component>,
    pub(super) grant: usize,
}

impl Catalog {
    pub(super) fn load(policy: &Policy, cache: &Cache, redactor: &Redactor) -> Result<Self, Error> {
        let gate = Gate::new(policy, cache)?;
        Self::new(policy, redactor, |entry| gate.load(entry))
    }

    /// A tenant runs the very components that its host loaded and checked.
    pub(super) fn narrowed(policy: &Policy, host: &Self, redactor: &Redactor) -> Result<Self, Error> {
        Self::new(policy, redactor, |entry| {
            let found = host.components.iter().find(|(source, _)| *source == entry.component);
            found.map(|(_, component)| component.clone()).ok_or_else(|| {
                let message = format!("[tools.{}] names a component that the host's policy does not", entry.name);
                Error::new(ErrorKind::Ceiling, message)
            })
        })
    }

    fn new(
        policy: &Policy,
        redactor: &Redactor,
        mut load: impl FnMut(&Entry) -> Result<Arc<Component>, Error>,
    ) -> Result<Self, Error> {
        let mut catalog = Self { listed: Vec::new(), components: Vec::new(), routes: HashMap::new() };
        let mut unlisted = Vec::new();
        for (grant, entry) in policy.rules.tools.iter().enumerate() {
            let component = load(entry)?;
            for definition in chosen(entry, &component)? {
                let route = Route { tool: expose(entry, definition, redactor)?, component: component.clone(), grant };
                if definition.needs.iter().all(|need| is_granted(entry, *need)) {
                    catalog.list(route)?;
                } else {
                    unlisted.push(route);
                }
            }
            catalog.components.push((entry.component.clone(), component));
        }
        for route in unlisted {
            catalog.routes.entry(route.tool.name.clone()).or_insert(route);
        }
        Ok(catalog)
    }

    fn list(&mut self, route: Route) -> Result<(), Error> {
        let Tool { name, grant, .. } = &route.tool;
        if let Some(other) = self.routes.get(name) {
            let message = format!(
                "[tools.{}] and [tools.{grant}] both have a tool called {name}; give one of them a `prefix`, or leave \
                 the tool out with `only` (`toolmoat add` takes --prefix and --only)",
                other.tool.grant
            );
            return Err(Error::new(ErrorKind::Component, message));
        }
        self.listed.push(route.tool.clone());
        self.routes.insert(name.clone(), route);
        Ok(())
    }

    pub(super) fn route(&self, name: &str) -> Option<&Route> {
        self.routes.get(name)
    }

    pub(super) fn no_such_tool(&self, name: &str) -> String {
        let mut names: Vec<&str> = self.listed.iter().map(Tool::name).collect();
        if !Definition::is_valid_name(&name.replace(['-', '.'], "_")) {
            return format!("that is not the name of a tool; the tools are: {}", some(&names, ", "));
        }
        names.sort_by_cached_key(|known| strsim::levenshtein(known, name));
        format!("there is no tool called {name:?}; the tools are: {}", some(&names, ", "))
    }
}

/// Checks that the tools of `policy` can all be listed, with the components that `load` gives.
pub fn check_names(policy: &Policy, load: impl FnMut(&Entry) -> Result<Arc<Component>, Error>) -> Result<(), Error> {
    Catalog::new(policy, &Redactor::builtin(), load).map(drop)
}

fn chosen<'a>(entry: &Entry, component: &'a Component) -> Result<Vec<&'a Arc<Definition>>, Error> {
    let all = &component.manifest().tools;
    let Some(only) = &entry.only else { return Ok(all.iter().collect()) };
    if let Some(absent) = only.iter().find(|name| all.iter().all(|tool| tool.name != **name)) {
        let names = some(&all.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>(), ", ");
        let message =
            format!("`only` in [tools.{}] names {absent:?}, but the component's tools are: {names}", entry.name);
        return Err(Error::new(ErrorKind::Component, message));
    }
    Ok(all.iter().filter(|tool| only.contains(&tool.name)).collect())
}

fn is_granted(entry: &Entry, need: Need) -> bool {
    match need {
        Need::Read => !entry.paths.is_empty(),
        Need::Write => entry.paths.can_write(),
        Need::Commands => !entry.commands.is_empty(),
        Need::Http => !entry.http.is_empty(),
        Need::Unknown => true,
    }
}

fn expose(entry: &Entry, definition: &Arc<Definition>, redactor: &Redactor) -> Result<Tool, Error> {
    let name = format!("{}{}", entry.prefix, definition.name);
    if !Definition::is_valid_name(&name) {
        let message = format!("the `prefix` of [tools.{}] makes the name {name:?} too long; shorten it", entry.name);
        return Err(Error::new(ErrorKind::Component, message));
    }
    let mut description = definition.description.clone();
    for need in &definition.needs {
        let (title, rules) = match need {
            Need::Commands => ("Granted commands", entry.commands.describe()),
            Need::Http => ("Granted URLs", entry.http.describe()),
            _ => continue,
        };
        description += redactor.redact(format!("\n\n{title}:\n- {}", some(&rules, "\n- "))).as_str();
    }
    let (grant, open_world) = (entry.name.clone(), !entry.http.is_empty());
    Ok(Tool { name, description, grant, open_world, definition: definition.clone() })
}

fn some(items: &[impl std::borrow::Borrow<str>], separator: &str) -> String {
    match items.len() {
        0 => "none".to_owned(),
        1..=SHOWN => items.join(separator),
        count => format!("{}{separator}and {} more", items[..SHOWN].join(separator), count - SHOWN),
    }
}
