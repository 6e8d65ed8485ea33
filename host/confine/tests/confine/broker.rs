//! What the broker adds to the kernel's rules, and that those rules hold without it.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;

use toolmoat_confine::{Ending, Loopback, NoFiles, Plan};

use crate::site::{CANARY, eventually, follow, in_every_mode};

#[test]
fn the_kernel_alone_lets_a_command_change_nothing_that_it_is_granted() {
    in_every_mode(|site| {
        let mode = site.mode("notes.md");
        let script =
            "echo x >> notes.md; chmod 0 notes.md; truncate -s0 notes.md; mv notes.md a; ln notes.md b; rm notes.md
            mkdir c; ln -s x d; mkfifo e; : > f; rmdir out; python3 -ISc 'import os; os.truncate(\"notes.md\", 0)'; ls";
        let prepared = site.machine.prepare(&site.index, &site.shell(&[""], script), &|| true).unwrap();
        follow(prepared.spawn(Arc::new(NoFiles)).unwrap(), |_| true).unwrap().printed("notes.md\nout\n");
        assert_eq!((site.get("notes.md"), site.mode("notes.md")), ("plain\n".into(), mode));
    });
}

#[test]
fn it_writes_reads_and_runs_new_files_beside_a_hidden_one() {
    in_every_mode(|site| {
        site.put(".env", CANARY);
        let script = "echo a > a; mkdir d; cp /bin/cat d/cat; cp /bin/cat cat; d/cat a .env; ./cat a
            (echo b > /dev/stdout) > b; cat b; ln -s $PWD/c $TMPDIR/link; : > c; echo c > $TMPDIR/link; cat $TMPDIR/link
            mkfifo to from; cat <to >from & exec 3>to 4<from; echo piped >&3; exec 3>&-; cat <&4; (umask 027; : > masked)";
        site.run(&site.shell(&[""], script)).printed("a\na\nb\nc\npiped\n");
        assert_eq!(site.mode("masked"), 0o640);
    });
}

#[test]
fn a_file_that_has_lost_its_name_is_emptied_only_if_it_was_the_commands_own() {
    in_every_mode(|site| {
        let held = fs::File::open(site.put("theirs", "kept")).unwrap();
        let script = "exec 3<theirs 4>~/own; echo x >&4; rm ~/own; echo up; while [ -e theirs ]; do sleep 0.01; done
            for fd in 3 4; do python3 -ISc \"import os; os.truncate('/proc/self/fd/$fd', 0)\" && echo $fd; done";
        site.run_and(&site.shell(&[], script), || fs::remove_file(site.ws.join("theirs")).unwrap()).printed("up\n4\n");
        assert_eq!(held.metadata().unwrap().len(), 4);
    });
}

#[test]
fn a_long_lived_command_reads_a_new_file_but_not_one_that_is_hidden() {
    in_every_mode(|site| {
        fs::copy("/bin/cat", site.put("src/cat", "")).unwrap();
        let script = "echo up; until [ -e out/go ]; do sleep 0.01; done; src/cat src/.env src/new";
        let plan = Plan { long_lived: true, ..site.shell(&[], script) };
        let appear = || drop([site.put("src/.env", CANARY), site.put("src/new", "new\n"), site.put("out/go", "")]);
        site.run_and(&plan, appear).ended(Ending::Exited(1)).printed("up\nnew\n");

        // The same command gets nothing from the kernel, so it gains nothing by changing a path during the call.
        let plan = Plan { long_lived: true, ..site.shell(&[], "cat notes.md src/new; echo ran") };
        let prepared = site.machine.prepare(&site.index, &plan, &|| true).unwrap();
        follow(prepared.spawn(Arc::new(NoFiles)).unwrap(), |_| true).unwrap().printed("ran\n");
    });
}

#[test]
fn commands_that_share_a_loopback_reach_each_other_and_what_it_allows() {
    in_every_mode(|site| {
        let (loopback, ours) = (Loopback::default(), [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
        let [allowed, other] = ours.each_ref().map(|listener| listener.local_addr().unwrap());
        loopback.allow(allowed);
        let on = |loopback: &Loopback, script| Plan {
            shared_loopback: Some(loopback.clone()),
            ..site.shell(&["out"], script)
        };
        let serve = "exec python3 -ISc \"import socket, time; s = socket.create_server(('', 0))
print(*s.getsockname(), file=open('out/at', 'w'), flush=True); time.sleep(30)\"";
        let server = site.spawn(&on(&loopback, serve)).unwrap();
        assert!(eventually(|| site.get("out/at").ends_with('\n')));
        let port: u16 = site.get("out/at").trim().strip_prefix("127.0.0.1 ").unwrap().parse().unwrap();

        let attempts =
            [port, allowed.port(), other.port()].map(|port| format!("socket.create_connection(('127.0.0.1', {port}))"));
        let reach = |loopback| site.attempts(on(loopback, ""), &attempts.each_ref().map(String::as_str));
        assert_eq!(reach(&loopback), ["ok", "ok", "ECONNREFUSED"]);
        let stranger = Loopback::default();
        assert_eq!(reach(&stranger), ["ECONNREFUSED"; 3]);
        // The port is no longer the command's once its server has gone, whoever listens there next.
        drop(server);
        let _next = TcpListener::bind(("127.0.0.1", port));
        assert_eq!(reach(&loopback), ["ECONNREFUSED", "ok", "ECONNREFUSED"]);
    });
}

#[test]
fn a_brokered_socket_is_a_stream_that_listens_only_where_it_was_bound() {
    in_every_mode(|site| {
        let table = [
            (
                "(s := socket.socket(), s.bind(('127.0.0.1', 0)), a := s.getsockname(), s.close(), socket.socket().bind(a))",
                "ok",
            ),
            ("socket.socket().listen()", "EACCES"),
            (
                "(s := socket.socket(socket.AF_UNIX), s.bind('\\0a'), s.listen(), socket.socket(socket.AF_UNIX).connect('\\0a'), 1 / (s.getsockname() != b'\\0a'))",
                "ok",
            ),
            ("socket.socket(socket.AF_UNIX).bind('out/socket')", "EACCES"),
            ("socket.socket(type=socket.SOCK_DGRAM)", "EACCES"),
            (
                "(s := socket.create_server(('127.0.0.1', 0)), socket.socket().sendto(b'x', socket.MSG_FASTOPEN, s.getsockname()))",
                "ENOTSUP",
            ),
            ("[socket.socket().close() for _ in range(300)]", "ok"),
        ];
        let (attempts, expected): (Vec<&str>, Vec<&str>) = table.into_iter().unzip();
        let plan = Plan { shared_loopback: Some(Loopback::default()), ..site.shell(&[], "") };
        assert_eq!(site.attempts(plan, &attempts), expected);
    });
}

#[test]
fn it_gets_its_files_its_kept_home_and_a_pipe_for_its_input() {
    in_every_mode(|site| {
        let home = site.base.join("kept");
        fs::create_dir(&home).unwrap();
        let script = "cat $NOTE; cat > ~/input; chmod 600 ~/input";
        let plan = Plan {
            home: Some(home.clone()),
            env_files: vec![("NOTE".into(), "note\n".into())],
            ..site.shell(&[], script)
        };
        let mut prepared = site.machine.prepare(&site.index, &plan, &|| true).unwrap();
        fs::File::from(prepared.pipe_stdin().unwrap()).write_all(b"fed").unwrap();
        follow(prepared.spawn(Arc::new(NoFiles)).unwrap(), |_| true).unwrap().succeeded().printed("note\n");
        assert_eq!(fs::read_to_string(home.join("input")).unwrap(), "fed");
    });
}

#[test]
fn a_hidden_file_that_goes_after_the_rules_were_made_does_not_fail_the_start() {
    in_every_mode(|site| {
        let hidden = site.put("out/.env", CANARY);
        let prepared = site.machine.prepare(&site.index, &site.shell(&[""], "echo ran"), &|| true).unwrap();
        fs::remove_file(hidden).unwrap();
        follow(prepared.spawn(Arc::new(NoFiles)).unwrap(), |_| true).unwrap().succeeded().printed("ran\n");
        site.machine.try_workspace(&site.index).unwrap();
    });
}
