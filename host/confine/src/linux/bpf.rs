//! Compiles a table of system calls into the classic BPF that seccomp runs.
//!
//! The result is a binary search over ranges. The kernel compiles and analyses a filter each time it is installed, so
//! a short one starts a command sooner.

use std::collections::BTreeMap;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

/// What becomes of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Allow,
    /// It fails with this error, or with 0 succeeds and does nothing.
    Fail(i32),
    /// The broker decides.
    Ask,
}

/// Holds if the low 32 bits of an argument, under a mask, have a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Test {
    argument: u32,
    mask: u32,
    value: u32,
}

pub fn is(argument: u32, value: impl Into<i64>) -> Test {
    masked(argument, u32::MAX, value)
}

pub fn masked(argument: u32, mask: impl Into<i64>, value: impl Into<i64>) -> Test {
    Test { argument, mask: mask.into() as u32, value: value.into() as u32 }
}

/// The action of the first case whose tests all hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    cases: Vec<(Vec<Test>, Action)>,
    otherwise: Action,
}

impl Action {
    /// A rule that takes this action, but for the cases that are added to it.
    pub fn rule(self) -> Rule {
        Rule { cases: Vec::new(), otherwise: self }
    }
}

impl Rule {
    pub fn but(mut self, action: Action, tests: &[Test]) -> Self {
        self.cases.push((tests.to_vec(), action));
        self
    }

    fn compile(&self) -> Vec<sock_filter> {
        let mut code = Vec::new();
        for (tests, action) in &self.cases {
            // Built backwards, so that each test knows how far the next case is.
            let mut case = vec![finish(*action)];
            for test in tests.iter().rev() {
                case.push(jump(BPF_JEQ, test.value, 0, case.len() as u8));
                case.extend((test.mask != u32::MAX).then(|| statement(BPF_ALU | BPF_AND, test.mask)));
                case.push(load(16 + 8 * test.argument));
            }
            code.extend(case.into_iter().rev());
        }
        code.push(finish(self.otherwise));
        code
    }
}

/// Calls below `unknown` are allowed unless they have a rule. From there on, those without a rule do not exist.
pub fn compile(rules: &BTreeMap<i64, Rule>, unknown: i64) -> Vec<sock_filter> {
    let (allow, absent) = (Action::Allow.rule(), Action::Fail(libc::ENOSYS).rule());
    let end = rules.keys().next_back().map_or(unknown, |last| unknown.max(last + 1));
    let rule = |number| rules.get(&number).unwrap_or(if number < unknown { &allow } else { &absent });
    let mut ranges: Vec<(u32, &Rule)> = (0..=end).map(|number| (number as u32, rule(number))).collect();
    ranges.dedup_by_key(|(_, rule)| *rule);
    // Another architecture's calls have other numbers. Those of x32 fall in the last range.
    let kill = statement(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS);
    [vec![load(4), jump(BPF_JEQ, ARCHITECTURE, 1, 0), kill, load(0)], search(&ranges)].concat()
}

fn search(ranges: &[(u32, &Rule)]) -> Vec<sock_filter> {
    if let [(_, rule)] = ranges {
        return rule.compile();
    }
    let (low, high) = ranges.split_at(ranges.len() / 2);
    let (pivot, low) = (high[0].0, search(low));
    let branch = match u8::try_from(low.len()) {
        Ok(near) => vec![jump(BPF_JGE, pivot, near, 0)],
        Err(_) => vec![jump(BPF_JGE, pivot, 0, 1), statement(BPF_JMP | BPF_JA, low.len() as u32)],
    };
    [branch, low, search(high)].concat()
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn jump(condition: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | condition) as u16, jt, jf, k }
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn finish(action: Action) -> sock_filter {
    let verdict = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
        Action::Ask => libc::SECCOMP_RET_USER_NOTIF,
    };
    statement(BPF_RET, verdict)
}
