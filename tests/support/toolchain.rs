//! Programs in other languages, fetched and built on first use.
//!
//! Versions are pinned by each language's own manifest. Results are kept in
//! `~/.cache/fencepost-tests` under a digest of their inputs, so checkouts share them, and a file
//! lock lets any number of tests ask at once. Paths are relative to the checkout.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::{Missing, Process, repo_path, run};

/// Flags that make a short-lived JVM cheap.
const QUICK_JVM: [&str; 2] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

/// Finds a program on `PATH`.
pub fn program(name: &str) -> Result<PathBuf, Missing> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .ok_or_else(|| Missing::Program(name.to_owned()))
}

/// A `docker` command, if an engine answers.
pub fn docker() -> Result<Command, Missing> {
    match program("docker") {
        Ok(docker) if run(Command::new(&docker).arg("info")).status.success() => {
            Ok(Command::new(docker))
        }
        _ => Err(Missing::DockerEngine),
    }
}

/// The script that runs real Kafka and its tools, with its jars downloaded.
pub fn reference_kafka() -> Result<Command, Missing> {
    program("java")?;
    program("mvn")?;
    let script = repo_path("tests/reference-kafka/kafka");
    // The script keeps the jars itself; this only makes one test download them while others wait.
    cached("reference-kafka", read(&script), |_| {
        let _lock = lock("maven");
        set_up(Command::new(&script).arg("classpath"));
    });
    let mut script = Command::new(script);
    script.env("KAFKA_OPTS", QUICK_JVM.join(" "));
    Ok(script)
}

/// Compiled Java code and its dependencies.
pub struct Java {
    class_path: OsString,
}

impl Java {
    /// `java` with the class path set, up to and including the main class.
    pub fn command(&self, main_class: &str) -> Command {
        let mut java = Command::new("java");
        java.args(QUICK_JVM).arg("-cp").arg(&self.class_path).arg(main_class);
        java
    }
}

/// Compiles the `.java` files under `folder` against the dependencies in its `pom.xml`.
/// Each of `properties` is a `name=value` that overrides one of the pom's.
pub fn java(folder: &str, properties: &[&str]) -> Result<Java, Missing> {
    let (mvn, javac) = (program("mvn")?, program("javac")?);
    let pom = repo_path(folder).join("pom.xml");
    let jars = cached("jars", (read(&pom), properties), |jars| {
        let _lock = lock("maven");
        let output = format!("outputDirectory={}", jars.display());
        let defines = properties.iter().copied().chain([output.as_str()]);
        set_up(
            Command::new(mvn)
                .args(["-q", "-B", "dependency:copy-dependencies", "-f"])
                .arg(&pom)
                .args(defines.map(|define| format!("-D{define}"))),
        );
    })
    .join("*");
    let sources = files(&repo_path(folder), "java");
    if sources.is_empty() {
        return Ok(Java { class_path: jars.into() });
    }
    let texts: Vec<_> = sources.iter().map(|source| read(source)).collect();
    let classes = cached("classes", (&jars, texts), |classes| {
        let mut javac = Command::new(javac);
        javac.args(QUICK_JVM.map(|flag| format!("-J{flag}")));
        javac.args(["-proc:none", "-parameters", "-cp"]).arg(&jars);
        set_up(javac.arg("-d").arg(classes).args(&sources));
    });
    let class_path = env::join_paths([classes, jars]).expect("no separator in the cache's path");
    Ok(Java { class_path })
}

/// The interpreter of a virtual environment that holds `tests/requirements.txt`.
pub fn python() -> Result<PathBuf, Missing> {
    let python = program("python3")?;
    let requirements = repo_path("tests/requirements.txt");
    let venv = cached("venv", (&python, read(&requirements)), |venv| {
        set_up(Command::new(&python).args(["-m", "venv"]).arg(venv));
        let mut pip = Command::new(venv.join("bin/pip"));
        set_up(pip.args(["install", "--quiet", "-r"]).arg(&requirements));
    });
    Ok(venv.join("bin/python"))
}

/// Builds the main package `package` (such as `.` or `./sarama`) of the Go module in `folder`.
pub fn go(folder: &str, package: &str) -> Result<PathBuf, Missing> {
    let go = program("go")?;
    let module = repo_path(folder);
    let sources = [files(&module, "go"), files(&module, "mod")].concat();
    let texts: Vec<_> = sources.iter().map(|source| read(source)).collect();
    let built = cached("go", (package, texts), |built| {
        let mut go = Command::new(go);
        go.args(["build", "-buildvcs=false", "-o"]).arg(built.join("main"));
        set_up(go.arg(package).current_dir(&module));
    });
    Ok(built.join("main"))
}

/// A `node` command that runs in `folder`, with the packages of its `package-lock.json`.
/// They go into `folder/node_modules`, the only place where an `import` looks.
pub fn node(folder: &str) -> Result<Command, Missing> {
    let (node, npm) = (program("node")?, program("npm")?);
    let package = repo_path(folder);
    let wanted = read(&package.join("package-lock.json"));
    let installed = package.join("node_modules/.installed-lock.json");
    let _lock = lock("npm");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        set_up(Command::new(npm).arg("ci").current_dir(&package));
        fs::write(installed, wanted).expect("node_modules is writable");
    }
    let mut node = Command::new(node);
    node.current_dir(package);
    Ok(node)
}

/// A folder that `fill` has filled, once for each value of `inputs`.
pub fn cached(name: &str, inputs: impl Hash, fill: impl FnOnce(&Path)) -> PathBuf {
    let mut digest = DefaultHasher::new();
    inputs.hash(&mut digest);
    let name = format!("{name}-{:016x}", digest.finish());
    let _lock = lock(&name);
    let folder = cache().join(name);
    let complete = folder.join(".complete");
    if !complete.exists() {
        // An interrupted attempt may have left something.
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).expect("the cache is writable");
        fill(&folder);
        fs::write(complete, "").expect("the cache is writable");
    }
    folder
}

/// Runs a download or a build, which must succeed, and gives its output.
#[track_caller]
pub fn set_up(command: &mut Command) -> String {
    let limit = Duration::from_secs(30 * 60);
    Process::spawn(command).wait_within(limit).success()
}

fn cache() -> PathBuf {
    let home = || env::home_dir().expect("a home folder").join(".cache");
    let base = env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from);
    base.join("fencepost-tests")
}

/// Excludes other threads and processes until the file is dropped.
fn lock(name: &str) -> File {
    fs::create_dir_all(cache()).expect("the cache is writable");
    let file = File::create(cache().join(format!("{name}.lock"))).expect("the cache is writable");
    file.lock().expect("the cache supports file locks");
    file
}

fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// Every file under `folder` with this extension, in a stable order.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).expect("the folder exists") {
        let path = entry.expect("the folder is readable").path();
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|actual| actual == extension) {
            found.push(path);
        }
    }
    found.sort();
    found
}
