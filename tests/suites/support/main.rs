//! What the other suites take on trust from the support library.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use fencepost_tests::{Process, run, toolchain, unique, wait_until};

fn shell(script: &str) -> Command {
    let mut sh = Command::new("sh");
    sh.args(["-c", script]);
    sh
}

#[test]
fn dropping_a_process_ends_its_descendants() {
    let mut parent = Process::spawn(&mut shell("sleep 1000 & echo $!; wait"));
    let state = format!("ps -o stat= -p {}", parent.line());
    let is_alive = || run(&mut shell(&state)).stdout.trim().starts_with(['R', 'S', 'D']);
    assert!(is_alive());
    drop(parent);
    wait_until("the descendant to end", || !is_alive());
}

#[test]
fn a_finished_process_keeps_its_status_and_both_outputs() {
    let finished = run(&mut shell("echo out; echo err >&2; exit 3"));
    assert_eq!(finished.status.code(), Some(3));
    assert_eq!((&*finished.stdout, &*finished.stderr), ("out\n", "err\n"));
}

#[test]
fn a_cached_folder_is_filled_once_however_many_ask() {
    let (inputs, fills) = (unique("inputs"), AtomicUsize::new(0));
    let ask = || {
        toolchain::cached("self-test", &inputs, |_| {
            fills.fetch_add(1, Ordering::SeqCst);
        })
    };
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(ask);
        }
    });
    let folder = ask();
    fs::remove_file(folder.with_extension("lock")).unwrap();
    fs::remove_dir_all(folder).unwrap();
    assert_eq!(fills.into_inner(), 1);
}
