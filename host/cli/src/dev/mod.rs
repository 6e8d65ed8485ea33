//! `toolmoat dev`: builds a project after each change, and calls or serves it in a throwaway world.

mod args;
mod wants;
mod watch;
mod world;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use args::Args;
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use toolmoat::{Conversation, Host, Outcome};
use toolmoat_mcp::{Server, Stdio};
use watch::Snapshot;
use world::{Round, World};

use crate::build::project::Project;
use crate::interrupt::{Interrupt, local_runtime};
use crate::{Exit, Failure, Global, arguments, call, operator, output};

const MAX_REQUEST: usize = 40 << 20;
/// How long a call that was cancelled has to end its commands.
const CLEAN_UP: Duration = Duration::from_secs(2);

pub fn run(mut args: Args, global: &Global) -> Result<Exit, Failure> {
    if global.policy.is_some() && !args.allow.is_empty() {
        return Err(Failure::usage("with --policy the grant is the policy's, so leave out --allow"));
    }
    // A tool's name has only letters, digits and underscores.
    let is_dir = |word: &String| {
        word.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_') || Project::is_in(Path::new(word))
    };
    let dir = if args.words.first().is_some_and(is_dir) { args.words.remove(0) } else { ".".to_owned() };
    if matches!(&args.words[..], [_, only] if only == "-") {
        // Standard input can be read only once.
        args.words[1] = arguments::parse(&args.words[1..], &Value::Null)?.to_string();
    }
    let world = Arc::new(World::new(Project::open(Path::new(&dir))?, &args, global.policy.clone())?);
    let (conversation, runtime) = (args.conversation.conversation()?, local_runtime()?);
    let exit = runtime.block_on(async {
        match args.words.split_first() {
            None if !args.once => serve(&world, conversation).await,
            called => call_after_each_change(&world, &conversation, called, args.once, global).await,
        }
    });
    // A build may still be running, and holds the world too.
    runtime.shutdown_background();
    world.remove();
    exit
}

async fn call_after_each_change(
    world: &Arc<World>,
    conversation: &Conversation,
    called: Option<(&String, &[String])>,
    once: bool,
    global: &Global,
) -> Result<Exit, Failure> {
    let mut stopped = std::pin::pin!(stop_signal()?);
    loop {
        let (seen, started) = (Snapshot::take(world.watched()), Instant::now());
        let loaded = tokio::select! {
            biased;
            () = &mut stopped => return Ok(Exit::passed(!once)),
            loaded = start_host(world) => loaded,
        };
        let exit = match (loaded, called) {
            (Ok((host, round)), Some((tool, words))) => {
                let calling = Instant::now();
                let exit =
                    async { call::call(&host.conversation(conversation.clone())?, tool, words, global).await }.await;
                let [call, all] = [calling, started].map(|since| since.elapsed().as_secs_f64());
                output::note(format!("{all:.2} s in all: {round}, call {call:.2} s"));
                exit
            }
            (Ok((host, _)), None) => list(&host, global),
            (Err(failure), _) => Err(failure),
        };
        if once || output::closed() {
            return exit;
        }
        exit.err().into_iter().for_each(|failure| output::error(failure.message));
        output::note("waiting for a change");
        tokio::select! {
            biased;
            () = &mut stopped => return Ok(Exit::Ok),
            () = seen.changed(world.watched()) => {}
        }
    }
}

fn list(host: &Host, global: &Global) -> Result<Exit, Failure> {
    let names = Vec::from_iter(host.tools().iter().map(|tool| tool.name()));
    if global.json { output::json(&names) } else { names.iter().try_for_each(output::line) }.map(|()| Exit::Ok)
}

/// Serves the first build that works, and puts each later one in its place.
async fn serve(world: &Arc<World>, conversation: Conversation) -> Result<Exit, Failure> {
    let mut stopped = std::pin::pin!(stop_signal()?);
    let mut seen = Snapshot::take(world.watched());
    let first = async {
        loop {
            match start_host(world).await {
                Ok(started) => return started,
                Err(failure) => output::error(failure.message),
            }
            seen.changed(world.watched()).await;
            seen = Snapshot::take(world.watched());
        }
    };
    let (host, mut round) = tokio::select! {
        () = &mut stopped => return Ok(Exit::Ok),
        started = first => started,
    };
    let server = Server::new(host, conversation, MAX_REQUEST, tell_author)?;
    let stdio = Stdio::start(&server)?;
    output::note(format!("serving MCP on stdio ({round}); to call a tool instead, name it"));
    let rebuild = async {
        loop {
            seen.changed(world.watched()).await;
            seen = Snapshot::take(world.watched());
            let (world, server) = (world.clone(), server.clone());
            let reload = move || {
                let next = world.next_round()?;
                server.reload(|| Ok(next.policy()))?;
                Ok::<_, Failure>(next)
            };
            match spawn_blocking(reload).await.unwrap_or_else(|error| Err(error.into())) {
                Ok(next) => {
                    round = next;
                    output::note(format!("serving the new build ({round})"));
                }
                Err(failure) => output::error(format!("{}\nThe last good build is still served.", failure.message)),
            }
        }
    };
    let grace = tokio::select! {
        () = &mut stopped => Duration::ZERO,
        grace = stdio.client_left() => grace,
        never = rebuild => never,
    };
    server.close();
    _ = timeout(grace, server.calls_ended()).await;
    server.cancel_calls();
    _ = timeout(CLEAN_UP, server.calls_ended()).await;
    stdio.finish().await;
    Ok(Exit::Ok)
}

async fn start_host(world: &Arc<World>) -> Result<(Host, Round), Failure> {
    let world = world.clone();
    spawn_blocking(move || world.next_round().and_then(|round| Ok((world.host(&round)?, round)))).await?
}

fn tell_author(tool: &str, outcome: &Outcome) {
    for (style, label, message) in operator::remarks(tool, outcome) {
        crate::serve::stderr::remark(style, label, message);
    }
}

/// From here on no signal ends the process at once, so that the world is removed.
fn stop_signal() -> Result<impl Future<Output = ()>, Failure> {
    let (mut interrupt, mut hangup) = (Interrupt::watch()?, signal(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! {
            () = interrupt.next() => {}
            _ = hangup.recv() => {}
        }
    })
}
