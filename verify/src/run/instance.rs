//! One deployment of the app: its folder, its port, its log, and the process now running there.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Instant;
use std::{env, io};

use super::wire::ProcessId;
use harness::{App, Launch, Output, Scratch};

const LOG_TAIL_LINES: usize = 20;
const LOG_TAIL_BYTES: u64 = 8192;

pub struct Instance {
    /// The latest process, which may have ended.
    pub process: ProcessId,
    pub started: Instant,
    /// The latest process ended by itself, with status 0.
    pub succeeded: bool,
    /// Declared before the folder, so that it is killed before its files are removed.
    app: Option<App>,
    name: usize,
    port: u16,
    log: File,
    scratch: Scratch,
}

impl Instance {
    /// `name` is what `{instance}` stands for.
    pub fn new(name: usize) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        let instance = Self {
            process: 0,
            started: Instant::now(),
            succeeded: false,
            app: None,
            name,
            port: TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(),
            log: File::options()
                .create(true)
                .read(true)
                .append(true)
                .open(scratch.path().join("log"))?,
            scratch,
        };
        fs::create_dir(instance.tmp())?;
        Ok(instance)
    }

    fn tmp(&self) -> PathBuf {
        self.scratch.path().join("tmp")
    }

    pub fn start(&mut self, process: ProcessId, launch: Launch) -> anyhow::Result<()> {
        let (tmp, port) = (self.tmp().display().to_string(), self.port.to_string());
        // Kafka Streams keeps its state under java.io.tmpdir, and no run may see another's. The
        // optimizing compiler would only slow down a JVM that lives for seconds.
        let inherited = env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let java = format!("-XX:TieredStopAtLevel=1 {inherited} \"-Djava.io.tmpdir={tmp}\"");
        let mut launch = launch
            .placeholder("tmp", &tmp)
            .placeholder("port", &port)
            .placeholder("instance", &self.name.to_string())
            .env("TMPDIR", &tmp)
            .env("JAVA_TOOL_OPTIONS", java);
        // Where web frameworks look for their port.
        for name in ["PORT", "SERVER_PORT"] {
            if env::var_os(name).is_none() {
                launch = launch.env(name, &port);
            }
        }
        self.app = Some(launch.start(Output::File(&self.log))?);
        (self.process, self.started, self.succeeded) = (process, Instant::now(), false);
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.app.is_some()
    }

    pub fn kill(&mut self) {
        self.app = None;
    }

    /// Says once how the process ended, if it did so by itself.
    pub fn reap(&mut self) -> Option<ExitStatus> {
        let status = self.app.as_mut()?.exit_status()?;
        self.kill();
        self.succeeded = status.success();
        Some(status)
    }

    /// The last lines that its processes printed.
    pub fn log_tail(&self) -> io::Result<Vec<String>> {
        let (mut log, mut bytes) = (&self.log, Vec::new());
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(LOG_TAIL_BYTES)))?;
        log.take(LOG_TAIL_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        Ok(lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].to_vec())
    }
}
