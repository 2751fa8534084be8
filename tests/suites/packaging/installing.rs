//! Each way of installing gives a working program. Those through git install the last commit.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fencepost_tests::toolchain::{self, set_up};
use fencepost_tests::{need, repo_path, run};
use tempfile::tempdir;

use crate::runs_both_stories;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// Shared, so that dependencies are built once; and apart from the binary that other tests run.
fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("installs")
}

/// These builds leave their binary at the same path, so they take turns.
fn build(program: impl AsRef<OsStr>, configure: impl FnOnce(&mut Command) -> &mut Command) {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    let mut command = Command::new(program);
    command
        .current_dir(repo_path(""))
        .env("CARGO_TARGET_DIR", target())
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("MATURIN_PEP517_ARGS", "--profile dev");
    set_up(configure(&mut command));
}

fn git_url() -> String {
    format!("file://{}", repo_path("").display())
}

#[test]
#[ignore = "slow"]
fn cargo_installs_from_git() {
    let root = tempdir().unwrap();
    build("cargo", |cargo| {
        cargo.args(["install", "--debug", "--locked", "--git", &git_url()]);
        cargo.args(["fencepost", "--root"]).arg(root.path())
    });
    runs_both_stories(&mut Command::new(root.path().join("bin/fencepost")), &[]);
}

#[test]
#[ignore = "slow"]
fn cargo_installs_the_packaged_crates() {
    let root = tempdir().unwrap();
    build("cargo", |cargo| cargo.args(["package", "--workspace", "--allow-dirty", "--no-verify"]));
    let unpack = |name: &str| {
        let archive = target().join(format!("package/{name}-{VERSION}.crate"));
        let mut tar = Command::new("tar");
        run(tar.arg("-xf").arg(archive).current_dir(&root)).success();
        let folder = root.path().join(format!("{name}-{VERSION}"));
        assert_licensed(&folder);
        folder
    };
    let patches = ["sim-core", "server", "harness", "replayer", "verify"].map(|part| {
        let name = format!("fencepost-{part}");
        format!("--config=patch.crates-io.{name}.path={:?}", unpack(&name))
    });
    build("cargo", |cargo| {
        cargo.args(["install", "--debug", "--locked"]).args(patches);
        cargo.arg("--path").arg(unpack("fencepost"));
        cargo.arg("--root").arg(root.path())
    });
    runs_both_stories(&mut Command::new(root.path().join("bin/fencepost")), &[]);
}

#[test]
#[ignore = "slow"]
fn pip_installs_a_wheel() {
    let python = need!(toolchain::python());
    let wheels = tempdir().unwrap();
    build(&python, |pip| {
        pip.args(["-m", "pip", "wheel", "--no-deps", ".", "--wheel-dir"]);
        pip.arg(wheels.path())
    });
    let wheel = fs::read_dir(&wheels).unwrap().next().unwrap().unwrap();
    assert_pip_installs(&python, wheel.path());
}

#[test]
#[ignore = "slow"]
fn pip_installs_from_git() {
    assert_pip_installs(&need!(toolchain::python()), format!("git+{}", git_url()));
}

#[test]
#[ignore = "slow"]
fn the_library_builds_without_warnings_or_the_command_line() {
    build("cargo", |cargo| {
        cargo.args(["clippy", "--package=fencepost", "--no-default-features"]);
        cargo.args(["--locked", "--", "--deny=warnings"])
    });
}

fn assert_pip_installs(python: &Path, requirement: impl AsRef<OsStr>) {
    let folder = tempdir().unwrap();
    let venv = folder.path().join("venv");
    set_up(Command::new(python).args(["-m", "venv"]).arg(&venv));
    build(venv.join("bin/pip"), |pip| pip.arg("install").arg(requirement));
    runs_both_stories(&mut Command::new(venv.join("bin/fencepost")), &[]);

    let test = r#"
from importlib.metadata import files

def test_installed(kafka):
    assert len(kafka.state()["nodes"]) == 3
    assert {"py.typed", "LICENSE-APACHE", "LICENSE-MIT"} <= {f.name for f in files("fencepost")}
"#;
    fs::write(folder.path().join("test_installed.py"), test).unwrap();
    let mut pytest = Command::new(venv.join("bin/pytest"));
    run(pytest.arg("test_installed.py").current_dir(&folder)).success();
}

fn assert_licensed(folder: &Path) {
    for name in LICENCES {
        let packaged = fs::read(folder.join(name)).unwrap();
        assert_eq!(packaged, fs::read(repo_path(name)).unwrap());
    }
}
