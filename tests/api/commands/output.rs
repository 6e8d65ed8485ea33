//! What a command prints: bounded, readable and redacted.

use toolmoat_tests::{Checks, World, aws_key};

use super::{SHELL, bash, host};

#[test]
fn long_output_keeps_both_ends_of_both_streams_within_the_limit() {
    let world = World::new();
    let host = host(&world, SHELL, "[limits]\noutput = '4KiB'");
    let outcome = bash(&host, "seq 100000; seq 200000 >&2; exit 3");
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| outcome.data()[name].as_str().unwrap());
    assert!(stdout.starts_with("1\n2\n") && stdout.ends_with("\n100000\n") && stderr.ends_with("\n200000\n"));
    assert!(outcome.truncated && (3500..=4096).contains(&(stdout.len() + stderr.len())));
    assert!(outcome.text().ends_with("\n200000\n[exit code 3]\n"));

    let notice = stdout.lines().find(|line| line.starts_with('[')).unwrap();
    let missing: usize = notice[1..].split(' ').next().unwrap().parse().unwrap();
    assert_eq!(stdout.len() - notice.len() - 1 + missing, (1..=100_000).map(|n| format!("{n}\n").len()).sum::<usize>());

    let whole = bash(&host, "printf '%4096s'");
    assert!(!whole.truncated && whole.data()["stdout"].as_str().unwrap().len() == 4096);
}

#[test]
fn bytes_that_are_not_utf8_are_replaced_and_still_fit() {
    let world = World::new();
    let host = host(&world, SHELL, "[limits]\noutput = '4KiB'");
    assert_eq!(bash(&host, r"printf 'a\xffb\xc3'; sleep 0.05; printf '\xa9'").data()["stdout"], "a\u{fffd}bé");
    let flood = bash(&host, r"head -c 4000 /dev/zero | tr '\0' '\377'; echo end");
    assert!(flood.truncated && flood.data()["stdout"].as_str().unwrap().ends_with("\u{fffd}end\n"));
}

#[test]
fn no_cut_and_no_pause_exposes_part_of_a_credential() {
    let (world, key) = (World::new(), aws_key());
    world.put("key.txt", format!(" {key} "));
    let host = host(&world, SHELL, "[limits]\noutput = '1KiB'");
    for padding in (460..515).step_by(6) {
        let script = format!("printf %{padding}s; cat key.txt; printf %5000s; cat key.txt; printf %{padding}s");
        let outcome = bash(&host, &script);
        assert!(outcome.lacks(&key[..6]).lacks(&key[14..]).truncated && outcome.redactions >= 2);
    }
    bash(&host, "head -c 9 key.txt; sleep 0.05; tail -c +10 key.txt").says("[REDACTED:").lacks(&key[..6]);
}
