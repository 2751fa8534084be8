//! The image and the Compose file. Only the last test needs a Docker engine.

use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::{fs, io, thread};

use fencepost_tests::toolchain::{self, set_up};
use fencepost_tests::{Cluster, fencepost, need, repo_path, run};

use crate::{pytest, runs_both_stories};

/// Stands in for a port that an engine maps. The receiver hears of each connection.
fn map_port(target: &str) -> (SocketAddr, Receiver<()>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (address, target) = (listener.local_addr().unwrap(), target.to_owned());
    let (connected, connections) = mpsc::channel();
    thread::spawn(move || {
        for outside in listener.incoming().flatten() {
            let inside = TcpStream::connect(&target).unwrap();
            connected.send(()).ok();
            pump(&outside, &inside);
            pump(&inside, &outside);
        }
    });
    (address, connections)
}

fn pump(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        io::copy(&mut from, &mut to).ok();
        to.shutdown(Shutdown::Write).ok();
    });
}

#[test]
fn clients_follow_advertise_to_mapped_ports() {
    let cluster = Cluster::fencepost(&[]);
    let mapped: Vec<_> = cluster.bootstrap().split(',').map(map_port).collect();
    for (node, (address, _)) in (1..).zip(&mapped) {
        let mut ctl = fencepost();
        ctl.args(["ctl", "--control", cluster.control(), "advertise"]);
        run(ctl.args([node.to_string(), address.to_string()])).success();
    }

    // Through an unmapped port, so only what is advertised can lead to a mapped one.
    runs_both_stories(&mut fencepost(), &["--bootstrap-server", cluster.bootstrap()]);
    assert!(mapped.iter().any(|(_, used)| used.try_recv().is_ok()));
}

#[test]
fn every_flag_of_serve_has_a_variable() {
    let help = run(fencepost().args(["serve", "--help"])).success();
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --"));
    let names: Vec<_> = flags.filter_map(|flag| flag.split(' ').next()).collect();
    assert!(names.contains(&"port"), "{help}");
    for name in names {
        let variable = format!("FENCEPOST_{}=", name.to_uppercase().replace('-', "_"));
        assert!(help.contains(&variable), "--{name} lacks {variable}");
    }
}

#[test]
fn serve_reads_every_variable_that_the_container_files_set() {
    let help = run(fencepost().args(["serve", "--help"])).success();
    for file in ["Dockerfile", "docker-compose.yml"] {
        let text = fs::read_to_string(repo_path(file)).unwrap();
        let words = text.split([' ', ':', '=']);
        let variables: Vec<_> = words.filter(|word| word.starts_with("FENCEPOST")).collect();
        assert!(!variables.is_empty());
        for variable in variables {
            assert!(help.contains(&format!("{variable}=")), "{file}: {variable}");
        }
    }
}

#[test]
fn the_build_context_holds_the_whole_workspace() {
    let ignore = fs::read_to_string(repo_path(".dockerignore")).unwrap();
    let context = tempfile::tempdir().unwrap();
    for kept in ignore.lines().filter_map(|line| line.strip_prefix('!')) {
        symlink(repo_path(kept), context.path().join(kept)).unwrap();
    }
    let metadata = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    run(Command::new("cargo").args(metadata).current_dir(&context)).success();
}

#[test]
#[ignore = "slow"]
fn the_compose_app_is_exactly_once() {
    let python = need!(toolchain::python());
    let mut verify = fencepost();
    verify.args(["verify", "--input=orders", "--output=invoices", "--"]);
    set_up(verify.args([python, repo_path("examples/compose/billing.py")]));
}

#[test]
fn both_stories_run_through_testcontainers() {
    let mut docker = need!(toolchain::docker());
    let python = need!(toolchain::python());
    docker.args(["build", "--tag", "fencepost:local"]);
    set_up(docker.arg(repo_path("")));
    set_up(&mut pytest(&python, "examples/testcontainers"));
}
