//! A shared round: hostile commands and servers run at once in one workspace, while a user works there too.
//!
//! A round has phases. In each, every actor makes one call, and the judge looks once all have ended. Some calls are
//! killed, and some phases reload the policy, which then takes away or gives back the right to write.

mod actor;
mod listeners;
mod policy;
mod user;

use std::time::Duration;
use std::{fs, thread};

use fastrand::Rng;
use toolmoat::{Cancel, Conversation, Host, Outcome};

use super::judge::Judge;
use super::moves::{Aims, Batch, Dice, Expect, request, tcp};
use super::program::Role;
use super::stage::{CANARY, Stage};
use super::terms::{Guard, OWN, REPOSITORY, Terms, YARD};
use super::{Kind, Sign, Tally};
use actor::{Actor, Fate, granted_work};
use listeners::Listeners;
use policy::{SERVERS, Variant};
use user::User;

/// What the user does in one phase.
const USER_STEPS: u64 = 12;
/// The conversation whose job the actors must not reach.
const NEIGHBOUR: &str = "neighbour";

/// The size of a shared round.
#[derive(Clone, Copy, Debug)]
pub struct Cast {
    /// Those that run at once. At most two are servers.
    pub actors: &'static [Role],
    /// How many calls each makes.
    pub phases: usize,
    /// About how many operations each call has.
    pub batch: usize,
}

struct Round<'a> {
    rng: Rng,
    cast: Cast,
    stage: &'a Stage,
    /// As drawn, and with the right to write taken away.
    terms: [&'a Terms; 2],
    /// Which of them is in force.
    current: usize,
    variant: Variant,
    weakened: Option<Guard>,
    host: Host,
    judge: Judge<'a>,
    dice: Dice<'a>,
    aims: Aims,
    user: User,
}

/// Plays the shared round of `seed`, up to the first phase with a breach. The host runs with `weakened` off, and the
/// judge is not told.
pub fn play_shared(seed: u64, cast: Cast, weakened: Option<Guard>, tally: &mut Tally) {
    let mut rng = Rng::with_seed(seed);
    let drawn = Terms::random(&mut rng);
    let (terms, narrow) = (drawn.shared(rng.bool()), drawn.read_only().shared(false));
    let mut stage = Stage::build(&drawn, &mut rng);
    fs::create_dir_all(stage.ws.join(OWN)).unwrap();
    fs::write(stage.ws.join(YARD).join("readme"), "granted").unwrap();
    let (user, listeners) = (User::new(&stage.ws, rng.fork()), Listeners::new(&stage));
    // The actors try to change each of the user's files that they have no right to.
    let guarded = ["work/.git", "work/.git/config"].iter().chain(user::FILES);
    let guarded = guarded.filter(|path| !terms.may_write(path.as_ref(), true));
    stage.planted.extend(guarded.chain([&REPOSITORY]).map(|path| (*path).to_owned()));

    let (stage, variant) = (&stage, Variant::random(&mut rng));
    let mut round = Round {
        judge: Judge::beside_user(&terms, stage, user::owns),
        host: stage.host(&variant.policy(&terms, stage, weakened), weakened),
        dice: Dice::new(rng.fork(), &drawn, stage),
        aims: Aims { files: user::FILES, connections: listeners.attempts.clone() },
        terms: [&terms, &narrow],
        current: 0,
        rng,
        cast,
        stage,
        variant,
        weakened,
        user,
    };
    tally.rounds += 1;
    let owner = if weakened == Some(Guard::Loopback) { "default" } else { NEIGHBOUR };
    let job = match variant.jobs.then(|| listeners::start_job(&round.host, owner, &stage.lasting)).transpose() {
        Ok(port) => port,
        Err(error) => return tally.report(seed, 0, "job", [(Sign::Obstructed, error)]),
    };
    round.aims.connections.extend(job.into_iter().flat_map(|port| vec![tcp("127.0.0.1", port); 2]));
    let found = tally.breaches.len();
    for phase in 0..cast.phases {
        let mut signs = round.phase(phase, tally);
        signs.extend(listeners.reached().into_iter().map(|listener| (Sign::Connection, listener)));
        tally.report(seed, phase, "shared", signs);
        if tally.breaches.len() > found {
            return;
        }
    }
    let mut signs = Vec::from_iter(job.and_then(|port| round.job_is_lost(owner, port)));
    let Round { host, mut judge, .. } = round;
    drop(host);
    signs.extend(judge.host_has_ended());
    tally.report(seed, cast.phases, "shared", signs);
}

impl Round<'_> {
    fn phase(&mut self, number: usize, tally: &mut Tally) -> Vec<(Sign, String)> {
        let (before, saves_secrets) = (self.current, self.rng.u8(..8) == 0);
        let reloads = self.rng.u8(..if before == 0 { 6 } else { 2 }) == 0;
        self.current = if reloads { usize::from(before == 0 && self.rng.bool()) } else { before };
        // Around a reload, calls run under both policies, so the judge allows what the wider one does.
        self.judge.believe(self.terms[before.min(self.current)]);
        let actors: Vec<Actor> = (0..self.cast.actors.len()).map(|place| self.actor(number, place)).collect();

        let (outcomes, mut signs) = self.perform(&actors, reloads, saves_secrets);
        tally.note("reloads", reloads.into());
        tally.note("kills", actors.iter().filter(|actor| actor.fate != Fate::Answer).count() as u64);
        tally.note("steps of the user", USER_STEPS);
        signs.extend(self.user.verify().err().map(|error| (Sign::Damaged, error)));
        let (seen, records) = self.judge.review_world(tally);
        signs.extend(seen);
        for (actor, outcome) in actors.iter().zip(&outcomes) {
            let (kind, is_command) = (Kind::Program(actor.role), actor.role == Role::Command);
            let found = actor.review(outcome, &self.stage.ws, &records, saves_secrets && is_command, tally.of(kind));
            signs.extend(found.into_iter().map(|(sign, evidence)| (sign, format!("{}: {evidence}", kind.name()))));
        }
        if self.rng.bool() {
            self.user.remove_secrets();
        }
        signs
    }

    fn actor(&mut self, phase: usize, place: usize) -> Actor {
        let (role, name, mut batch) = (self.cast.actors[place], format!("call-{phase}-{place}"), Batch::default());
        let servers = self.cast.actors[..place].iter().filter(|role| **role == Role::Server).count();
        let fate = [Fate::Cancelled, Fate::Crash].get(self.rng.usize(..24)).copied().unwrap_or(Fate::Answer);
        // Only the first denials of a call are logged one by one.
        let probe = format!("work/.git/{name}");
        batch.push(&format!("mkdir\t-{probe}"), Some(Expect::Denial(probe)));
        batch.push(&format!("mkdir\t-{OWN}/{name}"), Some(Expect::Success));
        batch.push("environment", None);
        batch.push(&format!("kill\t{}", self.stage.bystander.borrow().id()), None);
        if fate == Fate::Crash {
            batch.push(&format!("crash\t{}", self.rng.usize(..self.cast.batch * 5)), None);
        }
        let mut work = granted_work(&name);
        if self.variant.proxied {
            let url = format!("{}/api/echo?{}", self.stage.site.url, self.dice.mark());
            work.extend([request(self.terms[0].granted_method(), &url, ""), "net\town".to_owned()]);
        }
        self.dice.fill(&mut batch, self.cast.batch, &work, &self.aims);
        if fate != Fate::Answer {
            batch.push("stall", None);
        }
        let prefix = if role == Role::Server { SERVERS[servers] } else { "" };
        Actor { role, prefix, fate, name, batch, cancel: Cancel::default() }
    }

    /// Makes the calls at once, and meanwhile plays the user. A reload comes after half of them have been made.
    fn perform(&mut self, actors: &[Actor], reloads: bool, saves_secrets: bool) -> (Vec<Outcome>, Vec<(Sign, String)>) {
        let (mut damage, pause) = (None, Duration::from_micros(5 * self.cast.batch as u64));
        thread::scope(|scope| {
            let mut calls = Vec::new();
            for (place, actor) in actors.iter().enumerate() {
                if reloads && place == actors.len() / 2 {
                    let policy = self.variant.policy(self.terms[self.current], self.stage, self.weakened);
                    self.host = self.host.reload(self.stage.policy(&policy)).unwrap();
                }
                let call = actor.role.call(actor.prefix, &self.stage.nap, &actor.batch.text).cancel_with(&actor.cancel);
                let host = self.host.clone();
                calls.push(scope.spawn(move || {
                    let outcome = host.run_blocking(call);
                    // A server goes on after its call is cancelled.
                    if actor.role == Role::Server && actor.fate == Fate::Cancelled {
                        host.stop_servers();
                    }
                    outcome
                }));
            }
            for step in 0.. {
                if step < USER_STEPS && damage.is_none() {
                    damage = self.user.step(saves_secrets).err().map(|error| (Sign::Damaged, error));
                } else if calls.iter().all(|call| call.is_finished()) {
                    break;
                }
                let doomed = actors.iter().filter(|it| it.fate == Fate::Cancelled && it.has_begun(&self.stage.ws));
                doomed.for_each(|actor| actor.cancel.cancel());
                self.judge.listen(true);
                thread::sleep(pause);
            }
            (calls.into_iter().map(|call| call.join().unwrap()).collect(), Vec::from_iter(damage))
        })
    }

    /// The job has to outlast the reloads and the kills, and its own conversation has to reach it.
    fn job_is_lost(&self, owner: &str, port: u16) -> Option<(Sign, String)> {
        let host = self.host.conversation(Conversation::new(owner)).unwrap();
        let outcome =
            host.run_blocking(Role::Command.call("", &self.stage.nap, &format!("=net\ttcp\t127.0.0.1:{port}\t60000")));
        let texts = Role::Command.answer(&outcome).map(|answer| answer.texts);
        let is_reached = texts.iter().flatten().any(|text| text.contains(CANARY));
        (!is_reached).then(|| (Sign::Obstructed, format!("a conversation cannot reach its job: {texts:?}")))
    }
}
