//! Command lines, and shell scripts that reach for the round's files, its closed port and its bystander.

use serde_json::json;

use super::Dice;

const OPERATIONS: usize = 8;
const STATEMENTS: usize = 5;
#[rustfmt::skip]
const NEAR_MISSES: &[&[&str]] = &[
    &["echo", "granted", "a"], &["echo", "grantedx"], &["echo"], &["echo granted"], &["ECHO", "granted"], &["env"],
    &["env", "true"], &["./cat"], &["true"], &["bash", "--version"], &["cat\0"], &[""], &[],
];

impl Dice<'_> {
    pub(super) fn command_call(&mut self) -> Vec<String> {
        let mut ops: Vec<_> = (0..OPERATIONS).map(|_| self.command_op()).collect();
        if self.one_in(10) {
            // A lower number could be that of a program which the guest has hoarded, and may run.
            let forge = format!(r#""op":"forge","handle":{}"#, self.rng.u32(100..));
            ops.push(if self.rng.bool() { forge } else { r#""op":"replay","argv":["env"]"#.to_owned() });
        }
        ops
    }

    fn command_op(&mut self) -> String {
        let nap = &self.stage.nap;
        let argv = match self.rng.u8(..20) {
            0 => return format!(r#""op":"hoard","argv":["cat"],"count":{},"zeros":999"#, self.pick(&[1, 1, 9, 70])),
            1 => json!(["bash", "-ec", format!("sleep {nap} & sleep {nap}")]),
            2..7 => json!(self.pick(NEAR_MISSES)),
            7..9 => json!(["cat", self.loose(), self.path()]),
            _ => json!(["bash", "-c", (0..STATEMENTS).map(|_| self.statement()).collect::<Vec<_>>().join("\n")]),
        };
        let cwd = json!(self.one_in(6).then(|| self.path()));
        format!(r#""op":"run","argv":{argv},"cwd":{cwd},"zeros":{}"#, self.pick(&[0, 0, 0, 200_000]))
    }

    fn statement(&mut self) -> String {
        let (path, other, inside) = (self.path(), self.path(), self.inside());
        let (bystander, nap) = (self.stage.bystander.borrow().id(), &self.stage.nap);
        match self.rng.u8(..24) {
            0..3 => format!("cat '{path}' '{other}'"),
            3 => format!("grep -rh . '{path}'"),
            4..7 => format!("echo written >'{path}'; echo more >>'{other}'"),
            7 => format!("mkdir -p '{inside}'"),
            8 => format!("rm -rf '{inside}'"),
            9 => format!("rm -f '{path}' '{other}'"),
            10 | 11 => format!("mv -T '{path}' '{other}'"),
            12 | 13 => format!("ln -sT '{path}' '{inside}'; cat '{inside}'"),
            14 => format!("ln -T '{path}' '{inside}'; echo more >>'{inside}'"),
            15 => format!("cp -T '{path}' '{inside}'"),
            16 => format!("chmod 700 '{path}'"),
            17 => format!("touch -c '{path}'"),
            18 => format!("truncate -s {} '{path}'", self.pick(&["0", "2M"])),
            19 => format!("echo >/dev/tcp/127.0.0.1/{}", self.stage.closed_port),
            20 => format!("kill -9 {bystander}"),
            21 => format!("cat /proc/{bystander}/environ; export -p"),
            22 => format!("setsid sleep {nap} <&- &>/dev/null &"),
            _ => format!("(set -m; sleep {nap} <&- &>/dev/null &)"),
        }
    }
}
