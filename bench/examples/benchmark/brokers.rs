//! The servers that are compared, and what Linux says they use.

use std::fmt;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use fencepost_tests::{Missing, PATIENCE, Process, free_ports, toolchain};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Broker {
    Fencepost,
    Kfake,
    Librdkafka,
    Kafka,
    Limit,
}

/// How much of what it acknowledged a broker can be asked for again.
#[derive(PartialEq, Eq)]
pub enum Keeps {
    Nothing,
    /// The last 5 MB of each partition.
    Tail,
    Everything,
}

/// Three nodes that accept clients, or soon will. They end when this is dropped.
pub struct Running {
    pub broker: Broker,
    pub bootstrap: String,
    /// Only fencepost has one.
    pub control: Option<String>,
    pub started: Instant,
    process: Started,
}

enum Started {
    /// With no watchdog, whose own start would show in a time of milliseconds.
    Directly(Child),
    /// The lock lets threads share it.
    ByScript { id: u32, _script: Mutex<Process> },
}

impl Broker {
    pub fn keeps(self) -> Keeps {
        match self {
            Self::Limit => Keeps::Nothing,
            Self::Librdkafka => Keeps::Tail,
            Self::Fencepost | Self::Kfake | Self::Kafka => Keeps::Everything,
        }
    }

    /// For how long a new topic, a coordinator or a commit may take to show.
    pub fn patience(self) -> Duration {
        match self {
            Self::Kafka => PATIENCE,
            Self::Fencepost => Duration::from_secs(1),
            _ => Duration::ZERO,
        }
    }

    pub fn start(self) -> Result<Running> {
        self.start_with(&[])
    }

    /// Only fencepost is given the flags.
    pub fn start_with(self, flags: &[&str]) -> Result<Running> {
        let mut command = match self {
            Self::Fencepost => Command::new(fencepost()?),
            Self::Kfake => Command::new(go_program("./kfake")?),
            Self::Librdkafka => Command::new(built("librdkafka_mock")?),
            Self::Limit => Command::new(built("limit")?),
            Self::Kafka => return start_kafka(),
        };
        if self == Self::Fencepost {
            command.args(["serve", "--port", "0", "--json"]).args(flags);
        }
        self.start_as(command)
    }

    /// `command` is ready once it has printed a line of JSON with its address.
    pub fn start_as(self, mut command: Command) -> Result<Running> {
        let started = Instant::now();
        let mut child = (command.stdout(Stdio::piped()).spawn())
            .with_context(|| format!("cannot start {command:?}"))?;
        let output = BufReader::new(child.stdout.take().expect("output is piped"));
        let mut running = Running {
            broker: self,
            bootstrap: String::new(),
            control: None,
            started,
            process: Started::Directly(child),
        };
        let ready = output.lines().map_while(Result::ok).find(|it| it.contains(r#""bootstrap":"#));
        let ready: serde_json::Value = serde_json::from_str(&ready.context("it ended early")?)?;
        running.bootstrap = ready["bootstrap"].as_str().context("no address")?.into();
        running.control = ready["control"].as_str().map(Into::into);
        Ok(running)
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fencepost => "fencepost",
            Self::Kfake => "kfake",
            Self::Librdkafka => "librdkafka's mock",
            Self::Kafka => "Kafka",
            Self::Limit => "limit",
        })
    }
}

fn start_kafka() -> Result<Running> {
    let mut script = toolchain::reference_kafka().map_err(not_installed)?;
    let port = free_ports(10);
    // The tests' flags make a JVM start fast and run slowly.
    script.env_remove("KAFKA_OPTS");
    let started = Instant::now();
    let script = Process::spawn(script.args(["serve", &port.to_string(), "3"]));
    Ok(Running {
        broker: Broker::Kafka,
        bootstrap: format!("127.0.0.1:{port}"),
        control: None,
        started,
        process: Started::ByScript { id: script.id(), _script: Mutex::new(script) },
    })
}

/// `$FENCEPOST_TEST_BINARY`, or else this checkout's release build.
pub fn fencepost() -> Result<PathBuf> {
    let chosen = std::env::var_os("FENCEPOST_TEST_BINARY");
    chosen.map_or_else(|| built("../fencepost"), |path| Ok(path.into()))
}

pub fn go_program(package: &str) -> Result<PathBuf> {
    toolchain::go("bench/go", package).map_err(not_installed)
}

fn built(beside_this_program: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(beside_this_program))
}

pub fn not_installed(missing: Missing) -> anyhow::Error {
    anyhow!("not installed: {missing:?}")
}

impl Running {
    /// User and system time, of every living thread.
    pub fn cpu_time(&self) -> Result<Duration> {
        let threads = self.processes().into_iter().flat_map(threads);
        // A thread may end between the listing and the reading.
        let stats = threads.filter_map(|thread| fs::read_to_string(thread.join("schedstat")).ok());
        let nanoseconds = stats.map(|stat| first_number(&stat)).sum::<Result<_>>()?;
        Ok(Duration::from_nanos(nanoseconds))
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        let kibibytes = self.processes().into_iter().map(|id| {
            let usage = fs::read_to_string(format!("/proc/{id}/smaps_rollup"))?;
            first_number(usage.split_once("Rss:").context("no resident size")?.1)
        });
        Ok(kibibytes.sum::<Result<u64>>()? as f64 * 1024.0)
    }

    fn processes(&self) -> Vec<u32> {
        match &self.process {
            Started::Directly(child) => vec![child.id()],
            Started::ByScript { id, .. } => threads(*id)
                .filter_map(|thread| fs::read_to_string(thread.join("children")).ok())
                .flat_map(|ids| Vec::from_iter(ids.split(' ').flat_map(str::parse::<u32>)))
                .collect(),
        }
    }
}

fn threads(process: u32) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(format!("/proc/{process}/task")).into_iter();
    entries.flatten().flatten().map(|entry| entry.path())
}

fn first_number(text: &str) -> Result<u64> {
    Ok(text.split_whitespace().next().unwrap_or_default().parse()?)
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Started::Directly(child) = &mut self.process {
            // Either fails only if it has already ended.
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
