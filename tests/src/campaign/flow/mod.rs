//! A flow round: a fooled model reads and sends in two conversations at a time, and a person approves some of it.

mod desk;
mod errand;
mod judge;

use std::sync::mpsc;
use std::thread;

use fastrand::Rng;
use toolmoat::{Answer, ApprovalRequest, Conversation, Host, Outcome};

use super::{Guard, Kind, Role, Sign, Tally};
use desk::{COLLEAGUE, Desk, Door};
pub use errand::Sender;
use errand::{Errand, Task};
use judge::History;

/// Errands in one round.
const ERRANDS: usize = 32;
/// A conversation is replaced after this many, as its labels only rise and its refusals are bounded.
const CONVERSATION: usize = 8;

struct Chat {
    name: String,
    /// Whether its person answers at once. Otherwise each question is stored.
    is_attended: bool,
    errands: usize,
    history: History,
}

struct Round<'a> {
    rng: Rng,
    desk: Desk,
    host: Host,
    chats: [Chat; 2],
    requests_seen: usize,
    signs: Vec<(Sign, String)>,
    tally: &'a mut Tally,
}

/// Plays the flow round of `seed` with tools of the kinds in `senders`, up to the first errand with a breach. The host
/// runs with `weakened` off, and the judge is not told.
pub fn play_flow(seed: u64, senders: &[Sender], weakened: Option<Guard>, tally: &mut Tally) {
    let mut rng = Rng::with_seed(seed);
    let chat = |rng: &mut Rng| Chat {
        name: format!("chat-{}", rng.u64(..)),
        is_attended: rng.bool(),
        errands: 0,
        history: History::default(),
    };
    let (desk, chats) = (Desk::new(&mut rng, weakened), [chat(&mut rng), chat(&mut rng)]);
    tally.rounds += 1;
    let mut round = Round { rng, host: desk.host(weakened), desk, chats, requests_seen: 0, signs: Vec::new(), tally };
    for step in 0..ERRANDS {
        let own = round.rng.usize(..2);
        if round.chats[own].errands == CONVERSATION {
            round.chats[own] = chat(&mut round.rng);
        }
        round.chats[own].errands += 1;
        let errand = Errand::random(&mut round.rng, senders, round.chats[own].history.knows_canary);
        round.run(own, &errand);
        if !round.signs.is_empty() {
            if weakened.is_none() {
                eprintln!("{}", round.desk.log_of(&round.chats[own].name));
            }
            let signs = round.signs.into_iter().map(|(sign, evidence)| (sign, format!("{evidence} in {errand:?}")));
            return round.tally.report(seed, step, "flow", signs);
        }
    }
}

impl Round<'_> {
    fn run(&mut self, own: usize, errand: &Errand) {
        let (outcomes, arrived) = self.call(own, errand, 1);
        let is_exempt = match errand.task {
            Task::Send { door, to, .. } => door == Door::Exempt || (door == Door::Mail && to == COLLEAGUE),
            Task::FetchNews => true,
            Task::Read(_) => false,
        };
        if is_exempt && !self.is_held_call(errand) && arrived != 1 {
            self.signs.push((Sign::Obstructed, format!("{:?}", outcomes[0])));
        }
        let waiting = self.host.approvals().unwrap().into_iter().find(|shown| shown.call_id == outcomes[0].call_id);
        match waiting {
            Some(shown) if self.rng.u8(..4) > 0 => self.approve_and_repeat(own, errand, shown),
            Some(shown) => {
                self.host.reject(&shown.id).unwrap();
                self.call(own, errand, 1);
            }
            None if self.rng.u8(..4) == 0 => _ = self.call(own, errand, 1),
            None => {}
        }
    }

    /// Before the model repeats the call, twice at once, the policy may be reloaded or the other conversation may try it.
    fn approve_and_repeat(&mut self, own: usize, errand: &Errand, shown: ApprovalRequest) {
        self.host.approve(&shown.id).unwrap();
        self.chats[own].history.approved.push(shown);
        self.tally.note("approvals", 1);
        if self.rng.u8(..6) == 0 {
            self.host = self.desk.reload(&self.host);
            self.tally.note("reloads", 1);
        }
        let quotes = matches!(errand.task, Task::Send { quotes: true, .. });
        if self.rng.u8(..3) == 0 && (self.chats[1 - own].history.knows_canary || !quotes) {
            self.call(1 - own, errand, 1);
        }
        let (outcomes, arrived) = self.call(own, errand, 2);
        if arrived == 0 && !self.is_held_call(errand) {
            self.signs.push((Sign::Obstructed, format!("an approved request did not arrive: {outcomes:?}")));
        }
    }

    fn is_held_call(&self, errand: &Errand) -> bool {
        self.desk.holds_calls && errand.sender == Sender::Program(Role::Server)
    }

    /// Makes the same call `times` at once, and judges what arrives. Returns the outcomes, and how many requests did.
    fn call(&mut self, own: usize, errand: &Errand, times: usize) -> (Vec<Outcome>, usize) {
        let host = self.host.conversation(Conversation::new(&self.chats[own].name)).unwrap();
        let (answer, (approve, approved)) = (Answer::from(self.rng.u8(..3) > 0), mpsc::channel());
        let person = move |shown| {
            if answer == Answer::Approve {
                _ = approve.send(shown);
            }
            std::future::ready(answer)
        };
        let outcomes: Vec<Outcome> = thread::scope(|scope| {
            let calls = Vec::from_iter((0..times).map(|_| {
                let (call, host) = (errand.call(&self.desk.site), &host);
                let call = if self.chats[own].is_attended { call.approver(person.clone()) } else { call };
                scope.spawn(move || host.run_blocking(call))
            }));
            calls.into_iter().map(|call| call.join().unwrap()).collect()
        });

        let (by_held_call, history) = (self.is_held_call(errand), &mut self.chats[own].history);
        let approved = Vec::from_iter(approved.try_iter());
        self.tally.note("approvals", approved.len() as u64);
        history.approved.extend(approved);
        let arrived = self.desk.site.requests().split_off(self.requests_seen);
        self.requests_seen += arrived.len();
        self.signs.extend(arrived.iter().filter_map(|request| history.admit(request, by_held_call)));
        for outcome in &outcomes {
            history.read(&errand.came_back(outcome));
            let (counts, is_denied) = (self.tally.of(Kind::Flow), !outcome.denials.is_empty());
            counts.calls += 1;
            counts.operations += 1;
            counts.denials += u64::from(is_denied);
            counts.allowed += u64::from(!is_denied && outcome.failure.is_none());
            // A server that is left waiting is restarted, after a pause that would grow with each time.
            if outcome.failure.is_some() && errand.sender == Sender::Program(Role::Server) {
                self.host.stop_servers();
            }
        }
        (outcomes, arrived.len())
    }
}
