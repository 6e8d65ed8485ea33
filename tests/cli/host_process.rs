//! The host's own process: what a kill leaves behind, and that no tool reads it as a file.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use toolmoat_tests::{World, skip};

const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nwrite = ['.']\n";

/// The kernel kills the host when it flushes the draft. The filter is on one thread, and what that thread starts.
#[test]
fn a_kill_in_mid_write_leaves_the_old_file_and_no_draft() {
    let world = World::new();
    world.write_policy(FILES);
    assert!(world.cli(&["call", "write_file", "path=notes.md", "content=old"]).status.success());
    let (host, mut doomed) = (world.command(), Command::new("sh"));
    doomed
        .args(["-c", r#"ulimit -c 0 && exec "$0" call write_file path=notes.md content=new"#])
        .arg(host.get_program());
    doomed.current_dir(&world.home).envs(host.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let run = move || {
        let (calls, arch) = ([(libc::SYS_fsync, Vec::new())].into(), std::env::consts::ARCH.try_into().unwrap());
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, SeccompAction::KillProcess, arch);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        doomed.status().unwrap()
    };
    assert_eq!(std::thread::spawn(run).join().unwrap().signal(), Some(libc::SIGSYS));
    assert_eq!(world.records("effect").len(), 2, "the second write had begun");
    assert_eq!(fs::read_to_string(world.ws.join("notes.md")).unwrap(), "old");

    let flags = rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::TMPFILE;
    if rustix::fs::open(&world.ws, flags, rustix::fs::Mode::RUSR).is_err() {
        return skip("this file system has no O_TMPFILE");
    }
    assert_eq!(fs::read_dir(&world.ws).unwrap().count(), 2, "a draft was left behind");
}

#[test]
fn a_root_of_everything_leaves_out_the_host_itself() {
    let world = World::new();
    let policy = format!("version = 1\nworkspace.root = '/'\n{}", FILES.replace("write", "read"));
    fs::write(world.home.join("toolmoat.toml"), policy).unwrap();
    let code = |path: &str| world.cli(&["call", "get_file_info", &format!("path={path}")]).status.code();
    assert_eq!(code(world.ws.join("notes.md").to_str().unwrap()), Some(0));
    assert_eq!(code("/proc/self/environ"), Some(3));
}
