//! Keeps track of the grants that no call has used.

use std::{fs, io};

use toolmoat_policy::workspace::PathGrant;
use toolmoat_policy::{ToolConfig, quote};

use crate::Run;
use crate::world::World;

pub(super) struct Usage {
    /// Reads are not logged, so they show only in the access times of files.
    reads: Vec<PathGrant>,
    writes: Vec<PathGrant>,
    /// Each rule's key in the policy, and its text as an effect names it.
    rules: Vec<(&'static str, String)>,
    /// `scratch` and `state`, each of which is also the capability of its effects.
    switches: Vec<&'static str>,
}

impl Usage {
    pub(super) fn new(entry: &ToolConfig, world: &World) -> io::Result<Self> {
        let (probe, contents) = &world.files[0];
        fs::read(world.workspace.join(probe))?;
        let reads = if world.was_read(probe) { entry.paths.read.clone() } else { Vec::new() };
        world.put(probe, contents)?;
        let commands = entry.commands.rules.iter().map(|rule| ("commands", rule.to_string()));
        let rules = commands.chain(entry.http.rules.iter().map(|rule| ("http", rule.to_string()))).collect();
        let switches = [entry.data.scratch.then_some("scratch"), entry.data.state.then_some("state")];
        Ok(Self { reads, writes: entry.paths.write.clone(), rules, switches: switches.into_iter().flatten().collect() })
    }

    pub(super) fn note(&mut self, run: &Run) {
        for effect in &run.effects {
            self.rules.retain(|(_, rule)| *rule != effect.rule);
            match effect.capability.as_str() {
                "workspace" => self.writes.retain(|place| !place.covers(effect.target.as_ref())),
                // The real command would have had the whole view.
                "command" => (self.reads, self.writes) = Default::default(),
                other => self.switches.retain(|switch| *switch != other),
            }
        }
    }

    pub(super) fn look_at(&mut self, world: &World) {
        self.reads
            .retain(|place| !world.files.iter().any(|(path, _)| place.covers(path.as_ref()) && world.was_read(path)));
    }

    pub(super) fn unused(&mut self, world: &World) -> Vec<String> {
        self.look_at(world);
        let places =
            self.reads.iter().map(|place| ("read", place)).chain(self.writes.iter().map(|place| ("write", place)));
        let places = places.map(|(key, place)| format!("{key}: {}", quote(&place.to_string())));
        let rules = self.rules.iter().map(|(key, rule)| format!("{key}: {rule}"));
        places.chain(rules).chain(self.switches.iter().map(|key| format!("{key} = true"))).collect()
    }
}
