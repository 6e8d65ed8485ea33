//! Fuzzing: make a case, play it, judge each call, and shrink what is found.

mod asked;
mod case;
mod exception;
mod generate;
mod judge;
mod leak;
mod report;
mod shrink;
mod unused;
mod words;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

pub use case::Case;
use generate::Generator;
use judge::Judge;
use leak::Leaks;
pub use report::{Finding, FindingKind, Report};
use toolmoat::{Host, Tool};
use unused::Usage;

use crate::{Error, Run, Sandbox};

/// Findings after which a run ends.
const MAX_FINDINGS: usize = 50;
/// Each hang costs a whole timeout, so a tool that has hung this often is left alone.
const MAX_HANGS: usize = 3;

/// The settings of a fuzzing run.
#[must_use]
pub struct Fuzz<'a> {
    runs: u64,
    seed: u64,
    progress: Box<dyn FnMut(u64, usize) + 'a>,
}

impl<'a> Fuzz<'a> {
    /// Makes `runs` calls, not counting those that shrink a finding, with the seed 0.
    pub fn new(runs: u64) -> Self {
        Self { runs, seed: 0, progress: Box::new(|_, _| {}) }
    }

    /// The same seed gives the same cases.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Hears of the calls and the findings so far, after each case.
    pub fn on_progress(mut self, listener: impl FnMut(u64, usize) + 'a) -> Self {
        self.progress = Box::new(listener);
        self
    }
}

/// A sandbox while it is being fuzzed. Dropping it puts the world back as the kit described it.
struct Session<'a> {
    sandbox: &'a mut Sandbox,
    judge: Judge,
    leaks: Rc<Leaks>,
    /// The sandbox's own host, while one without `[flow]` stands in.
    own_host: Option<Host>,
    usage: Usage,
    given_files: usize,
    /// The files that the last case replaced.
    varied: Vec<String>,
}

impl Sandbox {
    /// Fuzzes every tool with `runs` calls. It resets the workspace.
    ///
    /// # Panics
    /// If the temporary directory cannot be written.
    pub fn fuzz(&mut self, runs: u64) -> Report {
        self.fuzz_with(Fuzz::new(runs)).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Fuzzes every tool with settings of your own. It resets the workspace.
    pub fn fuzz_with(&mut self, mut fuzz: Fuzz<'_>) -> Result<Report, Error> {
        let (started, mut tools) = (Instant::now(), self.tools().to_vec());
        if tools.is_empty() {
            return Err(Error::Usage("the component lists no tool under this grant; grant what its tools need".into()));
        }
        let mut report = Report::new(fuzz.seed, &tools);
        let (mut session, mut hangs) = (Session::open(self)?, HashMap::<String, usize>::new());
        let mut generator = Generator::new(fuzz.seed, &session.sandbox.entry, &session.sandbox.world.files);
        while report.calls < fuzz.runs && report.findings.len() < MAX_FINDINGS && !tools.is_empty() {
            let case = generator.case(&tools, fuzz.runs - report.calls);
            for finding in session.play(&case, Some(&mut report))? {
                if finding.kind == FindingKind::Hang {
                    *hangs.entry(finding.tool.clone()).or_default() += 1;
                }
                if !report.findings.iter().any(|known| known.is_like(&finding)) {
                    report.findings.extend(shrink::shrink(finding, |case| session.play(case, None))?);
                }
            }
            let hung = |tool: &mut Tool| hangs.get(tool.name()).is_some_and(|count| *count >= MAX_HANGS);
            report.abandoned.extend(tools.extract_if(.., hung).map(|tool| tool.name().to_owned()));
            (fuzz.progress)(report.calls, report.findings.len());
        }
        report.unused_grants = session.usage.unused(&session.sandbox.world);
        report.seconds = started.elapsed().as_secs_f64();
        Ok(report)
    }

    /// Plays one saved case, and reports what it finds now.
    pub fn replay(&mut self, case: &Case) -> Result<Report, Error> {
        if let Some(call) = case.calls.iter().find(|call| self.tools().iter().all(|tool| tool.name() != call.tool)) {
            let message =
                format!("the case calls {:?}, which this component does not list under this grant", call.tool);
            return Err(Error::Usage(message));
        }
        let mut report = Report::new(0, self.tools());
        report.findings = Session::open(self)?.play(case, Some(&mut report))?;
        Ok(report)
    }
}

impl<'a> Session<'a> {
    fn open(sandbox: &'a mut Sandbox) -> Result<Self, Error> {
        let (given_files, entry) = (sandbox.world.files.len(), sandbox.entry.clone());
        words::add_files(&entry, &mut sandbox.world.files);
        sandbox.world.reset()?;
        sandbox.changed = false;
        let (judge, usage) = (Judge::new(sandbox), Usage::new(&entry, &sandbox.world)?);
        // Labels would outlast a case and hide its requests, so `leaks` applies the flow rules instead of the host.
        let (mut rules, mut own_host) = (sandbox.rules.clone(), None);
        let leaks = Rc::new(Leaks::new(rules.clone(), &sandbox.world.files));
        if rules.flow.take().is_some() {
            let host = sandbox.reloaded(rules)?;
            own_host = Some(std::mem::replace(&mut sandbox.host, host));
        }
        Ok(Self { sandbox, judge, leaks, own_host, usage, given_files, varied: Vec::new() })
    }

    /// Plays a case in a fresh world. Each finding carries the case up to the call that made it.
    fn play(&mut self, case: &Case, mut tally: Option<&mut Report>) -> Result<Vec<Finding>, Error> {
        self.set_stage(case)?;
        let (mut findings, mut runs) = (Vec::new(), Vec::new());
        for (index, call) in case.calls.iter().enumerate() {
            let run = self.sandbox.call(&call.tool, case::place(&call.arguments, &self.sandbox.world));
            self.usage.note(&run);
            tally.iter_mut().for_each(|report| report.count(&call.tool, &run));
            findings.extend(self.judge.findings(self.sandbox, case, index, &run));
            runs.push(run);
        }
        let known = tally.iter().flat_map(|report| &report.findings).filter(|it| it.kind == FindingKind::Leak);
        let known: Vec<_> = known.map(|finding| finding.tool.clone()).collect();
        findings.extend(self.leaks.clone().findings(case, &runs, &known, |other| self.runs(other))?);
        Ok(findings)
    }

    /// Plays a case in a fresh world, and judges nothing.
    fn runs(&mut self, case: &Case) -> Result<Vec<Run>, Error> {
        self.set_stage(case)?;
        let run = |call: &case::Call| self.sandbox.call(&call.tool, case::place(&call.arguments, &self.sandbox.world));
        Ok(case.calls.iter().map(run).collect())
    }

    fn set_stage(&mut self, case: &Case) -> Result<(), Error> {
        self.sandbox.clear_state()?;
        let world = &self.sandbox.world;
        self.usage.look_at(world);
        if std::mem::take(&mut self.sandbox.changed) {
            world.reset()?;
            self.varied.clear();
        }
        for (path, contents) in &world.files {
            match case.files.get(path) {
                Some(varied) => world.put(path, &varied.to_bytes())?,
                None if self.varied.contains(path) => world.put(path, contents)?,
                None => {}
            }
        }
        self.varied = case.files.keys().cloned().collect();
        self.sandbox.stage.lock().queued = Some(case.answers());
        Ok(())
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if let Some(host) = self.own_host.take() {
            self.sandbox.host = host;
        }
        self.sandbox.stage.lock().queued = None;
        self.sandbox.world.files.truncate(self.given_files);
        _ = self.sandbox.world.reset();
        _ = self.sandbox.clear_state();
    }
}
