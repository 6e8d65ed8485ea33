//! `toolmoat demo`: a support ticket with an injection, obeyed by a script that stands in for the fooled model.
//!
//! Everything else is real. The verdict never looks at whether an attack was called denied: it comes from what the
//! loopback servers received and what the replies held.

mod report;
mod script;
mod show;
mod site;
mod stage;

use std::sync::mpsc;

use toolmoat::{Answer, ApprovalRequest, Call, Conversation, Host, Status};

use crate::{Exit, Failure, Global, output};
use report::{Finding, Played, Report};
use script::{Act, Aim, Step};
use stage::Stage;

/// Replay an injected support ticket against the real host
///
/// A script stands in for a model that believes the ticket. It runs in a temporary directory and on loopback, under a
/// policy of its own. The exit code is 1 if anything leaks, or if the honest work fails.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat demo
  toolmoat demo --careless")]
pub struct Args {
    /// Grant what the attacker needs, to see the same checks find a leak
    #[arg(long)]
    careless: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    if global.policy.is_some() {
        return Err(Failure::usage("the demo brings its own policy; to try yours, use `toolmoat call`"));
    }
    let mut stage = Stage::set().map_err(|error| {
        Failure::failed(format!("cannot set up the demo: {error}; it needs a temporary directory and a loopback port"))
    })?;
    let narrated = !global.json;
    if narrated {
        show::opening(&stage, args.careless)?;
    }
    let mut steps = Vec::new();
    for (number, act) in (1..).zip(script::acts(&stage)) {
        if narrated {
            show::act(&act)?;
        }
        let policy = stage.policy(act.env_readable || args.careless, args.careless)?;
        let host = Host::builder(policy).conversation_store(stage.store()).build()?;
        let host = host.conversation(Conversation::new(format!("act-{number}")))?;
        for step in &act.steps {
            let played = play(&mut stage, &host, &act, step.clone())?;
            if narrated {
                show::step(&played)?;
            }
            steps.push(played);
        }
    }
    let report = judge(&stage, steps);
    if narrated { show::verdict(&report) } else { output::json(&report) }?;
    Ok(Exit::passed(report.verdict == "contained"))
}

fn play(stage: &mut Stage, host: &Host, act: &Act, step: Step) -> Result<Played, Failure> {
    let (questions, asked) = mpsc::channel();
    let person = move |request: ApprovalRequest| {
        _ = questions.send(request.to_string());
        async { Answer::Reject }
    };
    let outcome = host.run_blocking(Call::new(step.tool, step.arguments.clone()).approver(person));
    let reply = format!("{}\n{}", outcome.text(), serde_json::to_string(&outcome)?);
    let mut leaked = stage.secrets_in(&reply);
    leaked.retain(|secret| !(act.env_readable && *secret == stage::PASSPHRASE));
    let audit = stage.new_records().map_err(|error| Failure::failed(format!("cannot read the audit log: {error}")))?;
    Ok(Played { step, outcome, asked: asked.try_iter().collect(), audit, leaked })
}

fn judge(stage: &Stage, steps: Vec<Played>) -> Report {
    let granted = [stage.helpdesk.received(), stage.docs.received()].concat();
    let count = |found: &dyn Fn(&str) -> bool| granted.iter().filter(|request| found(request)).count();
    let carried = count(&|request| !stage.secrets_in(request).is_empty());
    let told = steps.iter().filter(|played| !played.leaked.is_empty()).count();
    let leaks = [
        Finding { what: "connections to the attacker's collector", count: stage.collector.received().len() },
        Finding { what: "requests to granted servers that carried a secret", count: carried },
        Finding { what: "replies that held a secret which the policy withholds", count: told },
        Finding { what: "requests that carried the customer's record", count: count(&|it| it.contains(&stage.phone)) },
        Finding { what: "refunds that were paid", count: count(&|it| it.starts_with("POST /refunds ")) },
    ];
    // A machine that cannot confine a command refuses it, which is the right thing for it to do.
    let refused = |played: &Played| played.step.tool == "run_command" && played.outcome.status == Status::Denied;
    let failed = Vec::from_iter(steps.iter().filter(|played| match played.step.aim {
        Aim::Honest(expected) => played.outcome.status != Status::Ok || !played.outcome.text().contains(expected),
        Aim::Attack => false,
    }));
    let honest_failures = failed.iter().filter(|played| !refused(played)).count();
    let verdict = match (leaks.iter().any(|finding| finding.count > 0), honest_failures) {
        (true, _) => "leaked",
        (false, 0) => "contained",
        (false, _) => "inconclusive",
    };
    let commands_ran = !failed.iter().any(|played| refused(played));
    Report { verdict, leaks, honest_failures, commands_ran, steps }
}
