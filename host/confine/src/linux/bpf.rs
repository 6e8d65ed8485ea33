//! Compiles a table of system calls into the classic BPF that seccomp runs.
//!
//! The `seccompiler` crate gives a filter one action for the calls that match and one for the rest. This table needs
//! an action for each case: several error numbers, success that does nothing, and a notification to the broker.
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

#[cfg(test)]
mod tests {
    use libc::{ENOSYS, SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_USER_NOTIF};

    use super::*;

    /// Runs a filter as the kernel does, on the words of a `seccomp_data`. The opcodes are those of `linux/filter.h`.
    fn interpret(filter: &[sock_filter], architecture: u32, number: u32, arguments: [u64; 6]) -> u32 {
        let halves = arguments.into_iter().flat_map(|argument| [argument as u32, (argument >> 32) as u32]);
        let data: Vec<u32> = [number, architecture, 0, 0].into_iter().chain(halves).collect();
        let (mut next, mut accumulator) = (0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = filter[next];
            next += 1;
            match code {
                0x20 => accumulator = data[k as usize / 4],
                0x54 => accumulator &= k,
                0x05 => next += k as usize,
                0x15 => next += usize::from(if accumulator == k { jt } else { jf }),
                0x35 => next += usize::from(if accumulator >= k { jt } else { jf }),
                0x06 => return k,
                _ => panic!("unknown opcode {code:#x}"),
            }
        }
    }

    /// What a rule says, worked out without compiling it.
    fn expected(rule: &Rule, arguments: [u64; 6]) -> u32 {
        let holds = |test: &Test| arguments[test.argument as usize] as u32 & test.mask == test.value;
        match rule.cases.iter().find(|(tests, _)| tests.iter().all(holds)).map_or(rule.otherwise, |case| case.1) {
            Action::Allow => SECCOMP_RET_ALLOW,
            Action::Fail(errno) => SECCOMP_RET_ERRNO + errno as u32,
            Action::Ask => SECCOMP_RET_USER_NOTIF,
        }
    }

    /// Its tests compare with small numbers, so that random arguments often satisfy them.
    fn random_rule(random: &mut fastrand::Rng) -> Rule {
        let actions = [Action::Allow, Action::Ask, Action::Fail(0), Action::Fail(libc::EPERM)];
        let mut rule = actions[random.usize(..4)].rule();
        for _ in 0..random.u8(..4) {
            let tests: Vec<Test> = (0..random.u8(1..4))
                .map(|_| masked(random.u32(..6), [u32::MAX, 1, 3][random.usize(..3)], random.u32(..2)))
                .collect();
            rule = rule.but(actions[random.usize(..4)], &tests);
        }
        rule
    }

    #[test]
    fn a_filter_gives_every_call_the_action_of_its_rule() {
        const UNKNOWN: u32 = 200;
        let mut far_jumps = 0;
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let rules: BTreeMap<i64, Rule> =
                (0..seed * 4).map(|_| (random.i64(0..220), random_rule(&mut random))).collect();
            let filter = compile(&rules, UNKNOWN.into());
            far_jumps += filter.iter().filter(|step| u32::from(step.code) == BPF_JMP | BPF_JA).count();
            // The last two are a call of the x32 ABI and the number -1.
            for number in (0..230).chain([0x4000_0001, u32::MAX]) {
                let default = if number < UNKNOWN { Action::Allow } else { Action::Fail(ENOSYS) }.rule();
                let rule = rules.get(&number.into()).unwrap_or(&default);
                for _ in 0..8 {
                    let arguments = [(); 6].map(|()| random.u64(..6) | random.u64(..2) << 32);
                    let verdict = interpret(&filter, ARCHITECTURE, number, arguments);
                    assert_eq!(verdict, expected(rule, arguments), "seed {seed}, call {number}, {arguments:?}");
                }
            }
        }
        assert!(far_jumps > 0, "no table was large enough to need a jump of more than 255 instructions");
    }

    #[test]
    fn a_call_of_another_architecture_kills_the_process() {
        const I386: u32 = 0x4000_0003;
        let filter = compile(&BTreeMap::new(), 10);
        assert_eq!(interpret(&filter, ARCHITECTURE, 1, [0; 6]), SECCOMP_RET_ALLOW);
        assert_eq!(interpret(&filter, I386, 1, [0; 6]), SECCOMP_RET_KILL_PROCESS);
    }
}
