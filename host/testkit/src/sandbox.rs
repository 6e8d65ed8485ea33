//! A loaded component in its throwaway world.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use toolmoat::{Conversation, Host, Tool};
use toolmoat_core::audit::InPlace;
use toolmoat_core::conversation::LocalStore;
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_policy::{Policy as Rules, ToolConfig, Vars};

use crate::system::{self, Ports, Printed};
use crate::web::Server;
use crate::world::{self, World};
use crate::{Effect, Error, Kit, Reply, Request, Run};

/// Calls a component through the real host. Dropping it removes the world.
pub struct Sandbox {
    pub(crate) host: Host,
    /// The same outside its conversation, which alone can be given another policy.
    base: Host,
    vars: Vars,
    pub(crate) rules: Rules,
    pub(crate) entry: Arc<ToolConfig>,
    pub(crate) world: World,
    pub(crate) stage: Arc<Mutex<Stage>>,
    /// Whether a call may have changed the workspace or the state since it was last reset.
    pub(crate) changed: bool,
    _servers: [Server; 2],
}

/// What the world answers, and what it has seen in the running call.
#[derive(Default)]
pub(crate) struct Stage {
    pub(crate) replies: Vec<(String, Reply)>,
    pub(crate) outputs: Vec<(String, (i32, String))>,
    /// While fuzzing: what is answered first, last one first. No command really runs then.
    pub(crate) queued: Option<(Vec<Reply>, Vec<Printed>)>,
    effects: Vec<Effect>,
    requests: Vec<Request>,
}

impl Stage {
    fn reply(&mut self, request: Request) -> Reply {
        let queued = self.queued.as_mut().and_then(|(replies, _)| replies.pop());
        let reply = queued.or_else(|| longest(&self.replies, &request.url));
        self.requests.push(request);
        reply.unwrap_or_else(|| Reply::new(404, "no reply is scripted for this URL"))
    }

    fn output(&mut self, argv: &[String]) -> Option<Printed> {
        let scripted = longest(&self.outputs, &argv.join(" ")).map(|(code, stdout)| (code, stdout, String::new()));
        match &mut self.queued {
            Some((_, outputs)) => Some(outputs.pop().or(scripted).unwrap_or_default()),
            None => scripted,
        }
    }
}

fn longest<T: Clone>(script: &[(String, T)], text: &str) -> Option<T> {
    let matching = script.iter().filter(|(start, _)| text.starts_with(start));
    matching.max_by_key(|(start, _)| start.len()).map(|(_, answer)| answer.clone())
}

fn converse(host: &Host, vars: &Vars) -> Result<Host, Error> {
    Ok(host.conversation(vars.iter().fold(Conversation::new("default"), |all, (name, value)| all.var(name, value)))?)
}

impl Kit {
    /// Makes the world and loads the component.
    pub fn start(self) -> Result<Sandbox, Error> {
        Sandbox::start(self)
    }
}

impl Sandbox {
    fn start(mut kit: Kit) -> Result<Self, Error> {
        let world = World::new(std::mem::take(&mut kit.files))?;
        let rules = kit.rules(&world.workspace)?;
        let made_up = rules.tools[0].data.vars.iter().map(|name| (name.clone(), "example".to_owned()));
        let vars: Vars = made_up.chain(kit.vars).collect();
        let entry = rules.tools[0].bind(&vars).map_or_else(|| rules.tools[0].clone(), Arc::new);
        let stage = Arc::new(Mutex::new(Stage { replies: kit.replies, outputs: kit.outputs, ..Stage::default() }));
        let [commands, audit] = std::array::from_fn(|_| stage.clone());

        let serve =
            |scheme, stage: Arc<Mutex<Stage>>| Server::start(scheme, move |request| stage.lock().reply(request));
        let (http, https) = (serve("http", stage.clone())?, serve("https", stage.clone())?);
        let ports = Ports { http: http.port, https: https.port };
        let host = Host::builder(LoadedPolicy::without_ceiling(rules.clone()).into())
            .system(system::scripted(ports, move |argv| commands.lock().output(argv)))
            .conversation_store(LocalStore::new(Some(world.outside.with_file_name("store"))))
            .secrets(|_: Option<&str>, _: &str| Ok(Some(world::SECRET.to_owned())))
            .audit(InPlace(move |record: &str| {
                if record.contains(r#""event":"effect""#) {
                    // No name is really looked up here.
                    let effect = serde_json::from_str::<Effect>(record).ok();
                    let is_look_up = |it: &Effect| it.capability == "http" && it.target.starts_with("look up ");
                    audit.lock().effects.extend(effect.filter(|effect| !is_look_up(effect)));
                }
                Ok(())
            }))
            .build()?;
        let (base, host) = (host.clone(), converse(&host, &vars)?);
        Ok(Self { host, base, vars, rules, entry, world, stage, changed: false, _servers: [http, https] })
    }

    /// The tools that the grant exposes.
    pub fn tools(&self) -> &[Tool] {
        self.host.tools()
    }

    /// The throwaway workspace, for a test to look at what a call wrote.
    pub fn workspace(&self) -> &Path {
        &self.world.workspace
    }

    /// Calls a tool, and returns what it answered and what it did.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Run {
        let outcome = self.host.call_blocking(tool, arguments);
        let stage = &mut *self.stage.lock();
        let (effects, requests) = (std::mem::take(&mut stage.effects), std::mem::take(&mut stage.requests));
        self.changed |= stage.queued.is_none()
            || effects.iter().any(|effect| matches!(effect.capability.as_str(), "workspace" | "state"));
        Run { outcome, effects, requests }
    }

    /// A host for the same conversation under `rules`.
    pub(crate) fn reloaded(&self, rules: Rules) -> Result<Host, Error> {
        converse(&self.base.reload(LoadedPolicy::without_ceiling(rules).into())?, &self.vars)
    }

    /// Forgets what the tool has kept between calls.
    pub(crate) fn clear_state(&self) -> Result<(), Error> {
        if self.entry.data.state {
            self.host.clear_state(&self.entry.name)?;
        }
        Ok(())
    }
}
