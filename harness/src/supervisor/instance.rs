//! One deployment of the program: its listener, folder, port and log, and its latest process.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Instant;
use std::{env, io};

use sim_core::ListenerId;

use super::cleanup::Scratch;
use super::holdings::ProcessId;
use super::process::{App, Launch, Output};

const LOG_TAIL_LINES: usize = 20;
const LOG_TAIL_BYTES: u64 = 8192;

pub struct Instance {
    /// What `{instance}` stands for.
    pub name: usize,
    /// Tells its connections from those of the other instances.
    pub listener: ListenerId,
    /// What `{port}` stands for.
    pub port: u16,
    /// The latest process, which may have ended.
    pub process: ProcessId,
    pub started: Instant,
    /// How the latest process ended, once `reap` has found that it did so by itself.
    pub ended: Option<ExitStatus>,
    /// Declared before the folder, so that it is killed before its files are removed.
    pub(super) app: Option<App>,
    log: File,
    scratch: Scratch,
}

impl Instance {
    pub(super) fn new(name: usize, listener: ListenerId) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        let log = scratch.path().join("log");
        let instance = Self {
            name,
            listener,
            port: TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(),
            process: 0,
            started: Instant::now(),
            ended: None,
            app: None,
            log: File::options().create(true).read(true).append(true).open(log)?,
            scratch,
        };
        fs::create_dir(instance.tmp())?;
        Ok(instance)
    }

    /// What `{tmp}` stands for.
    pub fn tmp(&self) -> PathBuf {
        self.scratch.path().join("tmp")
    }

    pub(super) fn equip(&self, launch: Launch) -> Launch {
        let tmp = self.tmp().display().to_string();
        // Kafka Streams keeps its state under java.io.tmpdir, and no run may see another's. The
        // optimizing compiler would only slow down a JVM that lives for seconds.
        let inherited = env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let java = format!("-XX:TieredStopAtLevel=1 {inherited} \"-Djava.io.tmpdir={tmp}\"");
        launch
            .placeholder("tmp", &tmp)
            .placeholder("port", &self.port.to_string())
            .placeholder("instance", &self.name.to_string())
            .env("TMPDIR", &tmp)
            .env("JAVA_TOOL_OPTIONS", java)
    }

    pub(super) fn start(
        &mut self,
        process: ProcessId,
        launch: Launch,
        output: Option<Output>,
    ) -> anyhow::Result<()> {
        self.app = Some(launch.start(output.unwrap_or(Output::File(&self.log)))?);
        (self.process, self.started, self.ended) = (process, Instant::now(), None);
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.app.is_some()
    }

    /// Sends SIGTERM. `reap` tells when the process has obeyed.
    pub fn ask_to_end(&self) {
        self.app.iter().for_each(App::ask_to_end);
    }

    /// Says once how the process ended, if it did so by itself.
    pub fn reap(&mut self) -> Option<ExitStatus> {
        self.ended = Some(self.app.as_mut()?.exit_status()?);
        self.app = None;
        self.ended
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
