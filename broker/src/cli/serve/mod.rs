//! `fencepost serve`.

mod file;
mod properties;

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::anyhow;
use clap::builder::BoolishValueParser;
use harness::succeed_on_signal;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use server::{Advertised, Error, Host, Listener, Options};
use sim_core::{Address, Config, ListenerId, Machine, Span};

use super::args::{TopicArg, key_value, sized};
use super::event_log;
use crate::http::ControlPort;

const DEFAULT_CONTROL_PORT: u16 = 9080;

type SettingList = Vec<(String, String)>;

#[derive(clap::Args)]
pub struct Args {
    /// The first node's port; the others follow it. 0 picks free ports, for control too.
    #[arg(long, env = "FENCEPOST_PORT", default_value_t = 9092)]
    port: u16,
    /// The number of nodes.
    #[arg(long, env = "FENCEPOST_BROKERS", default_value_t = 3, value_parser = 1..=i64::from(Config::MAX_BROKERS))]
    brokers: i64,
    /// The address to listen on, for Kafka and for control.
    #[arg(long, env = "FENCEPOST_HOST", default_value = "127.0.0.1", value_parser = host)]
    host: IpAddr,
    /// The address given to clients, if not the one listened on. PORT is the first node's.
    #[arg(long, env = "FENCEPOST_ADVERTISE", value_name = "HOST[:PORT]", value_parser = advertised)]
    advertise: Option<Advertised>,
    /// The port of the HTTP controls and the page [default: 9080].
    #[arg(long, env = "FENCEPOST_CONTROL_PORT", value_name = "PORT")]
    control_port: Option<u16>,
    /// Create a topic, with up to three replicas. Repeat it, or separate with commas.
    #[arg(long, env = "FENCEPOST_TOPIC", value_name = "NAME[:PARTITIONS]", value_delimiter = ',')]
    topic: Vec<TopicArg>,
    /// Give a topic one of Kafka's topic settings. Repeat it, or separate with semicolons.
    #[arg(long, env = "FENCEPOST_TOPIC_CONFIG", value_name = "TOPIC:KEY=VALUE", value_parser = topic_setting, value_delimiter = ';')]
    topic_config: Vec<(String, String, String)>,
    /// Start a topic with the records in a file. Repeat it, or separate with semicolons.
    #[arg(long, env = "FENCEPOST_RECORDS", value_name = "TOPIC=FILE", value_parser = key_value, value_delimiter = ';')]
    records: Vec<(String, String)>,
    /// A Kafka broker setting, or transaction.version=1|2. Repeat it, or separate with semicolons.
    #[arg(long, env = "FENCEPOST_SET", value_name = "KEY=VALUE", value_parser = settings)]
    set: Vec<SettingList>,
    /// Take broker settings from a server.properties file. --set wins over it.
    #[arg(long, env = "FENCEPOST_PROPERTIES", value_name = "FILE")]
    properties: Option<PathBuf>,
    /// Take these flags from a YAML file. The command line and the environment win over it.
    #[arg(long, env = "FENCEPOST_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Make generated ids, and faults with a probability, the same in every run.
    #[arg(long, env = "FENCEPOST_SEED", value_name = "N")]
    seed: Option<u64>,
    /// Print one line of JSON with the addresses once they accept, and no events.
    #[arg(long, env = "FENCEPOST_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
    /// Another run of ports, with its own advertised address. Repeat it, or separate with commas.
    #[arg(long, env = "FENCEPOST_LISTENER", value_name = "PORT=HOST[:PORT]", value_parser = listener, value_delimiter = ',')]
    listener: Vec<Listener>,
    /// Accept this name, or any with `*`, in the Host header of control requests.
    #[arg(long, env = "FENCEPOST_CONTROL_ALLOW_HOST", value_name = "NAME", value_delimiter = ',')]
    control_allow_host: Vec<String>,
    /// Write markers this long after a transaction is decided. 0s makes every effect immediate.
    /// Default: commits, acks=1 writes and new topics show a little after the reply, as on Kafka.
    #[arg(long, env = "FENCEPOST_MARKER_DELAY", value_name = "DURATION")]
    marker_delay: Option<Span>,
    /// Stop when standard input closes. Given a pipe, the cluster never outlives a killed test run.
    #[arg(long, env = "FENCEPOST_UNTIL_STDIN_CLOSES", value_parser = BoolishValueParser::new())]
    until_stdin_closes: bool,
}

fn host(text: &str) -> Result<IpAddr, String> {
    let found = (text.trim_matches(['[', ']']), 0)
        .to_socket_addrs()
        .into_iter()
        .flatten()
        .map(|address| address.ip());
    found
        .min()
        .ok_or_else(|| "expected an IP address or a name of this machine, without a port".into())
}

/// A semicolon that no `KEY=` follows is part of a value, as in a JAAS line.
fn settings(text: &str) -> Result<SettingList, String> {
    let mut settings = SettingList::new();
    for piece in text.split(';') {
        match (key_value(piece), settings.last_mut()) {
            (Ok(setting), _) if !setting.0.contains(char::is_whitespace) => settings.push(setting),
            (_, Some((_, value))) => *value += &format!(";{piece}"),
            (_, None) => return Err("expected KEY=VALUE".into()),
        }
    }
    Ok(settings)
}

fn topic_setting(text: &str) -> Result<(String, String, String), String> {
    let parts = text.split_once(':').and_then(|(topic, it)| Some((topic, key_value(it).ok()?)));
    let (topic, (name, value)) =
        parts.ok_or("expected TOPIC:KEY=VALUE, such as prices:cleanup.policy=compact")?;
    Ok((topic.into(), name, value))
}

fn advertised(text: &str) -> Result<Advertised, String> {
    if let Some(host) = Address::host(text) {
        return Ok(Advertised { host, first_port: None });
    }
    let Address { host, port } =
        text.parse().map_err(|_| "expected HOST or HOST:PORT, with no scheme before it")?;
    Ok(Advertised { host, first_port: Some(port) })
}

fn listener(text: &str) -> Result<Listener, String> {
    let parts =
        text.split_once('=').and_then(|(port, address)| Some((port.parse().ok()?, address)));
    let (first_port, address) = parts.ok_or("expected PORT=HOST[:PORT], such as 29092=kafka")?;
    Ok(Listener { first_port, advertised: Some(advertised(address)?) })
}

/// The usual soft limit is far below `max.connections`. If it stays, running out of files is logged.
fn allow_more_open_files() -> nix::Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let args = match &args.config {
        // The first two words are `fencepost serve`.
        Some(path) => file::beneath(std::env::args_os().skip(2).collect(), path)?,
        None => args,
    };
    let in_file = args.properties.as_deref().map(properties::read).transpose()?;
    let read = |(topic, path): (_, String)| Ok((topic, harness::read_file(Path::new(&path))?));
    allow_more_open_files().ok();
    let listeners = args.listener.len();
    let main = Listener { first_port: args.port, advertised: args.advertise };
    let options = Options {
        brokers: args.brokers.try_into()?,
        host: args.host,
        listeners: std::iter::once(main).chain(args.listener).collect(),
        topics: sized(&args.topic, 1),
        topic_settings: args.topic_config,
        records: args.records.into_iter().map(read).collect::<anyhow::Result<_>>()?,
        settings: in_file.into_iter().chain(args.set).flatten().collect(),
        seed: args.seed,
        marker_delay: args.marker_delay.map(|delay| delay.0),
        trace_requests: false,
    };
    let (config, warnings) = options.config()?;
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    let cluster = Machine::new(config).map_err(Error::Invalid)?;
    let server = options
        .start_with(cluster, Duration::ZERO)
        .map_err(|error| with_remedy(error, "--port"))?;
    let control_port =
        args.control_port.unwrap_or(if args.port == 0 { 0 } else { DEFAULT_CONTROL_PORT });
    let control = ControlPort::start_on(
        &server,
        SocketAddr::new(args.host, control_port),
        args.control_allow_host,
    )
    .map_err(|error| with_remedy(error, "--control-port"))?;

    let banner = if args.json {
        ready_line(&server, &control)
    } else {
        let others = (1..=listeners)
            .map(|id| format!("\n  listener {id}         {}", server.bootstrap_of(ListenerId(id))));
        format!("{}{}\n", describe(&server, &control), others.collect::<String>())
    };
    if args.until_stdin_closes {
        std::thread::Builder::new().name("fencepost-stdin".into()).spawn(exit_when_stdin_closes)?;
    }
    stay_up(&server, &banner, !args.json)
}

/// The kernel closes a pipe however its writer ends, which no shutdown hook can promise.
fn exit_when_stdin_closes() {
    // Input that cannot be read is as good as closed.
    io::copy(&mut io::stdin(), &mut io::sink()).ok();
    std::process::exit(0)
}

fn with_remedy(error: Error, flag: &str) -> anyhow::Error {
    match &error {
        Error::Listen { cause, .. } if cause.kind() == io::ErrorKind::AddrNotAvailable => {
            anyhow!(
                "{error}. Give --host an address of this machine; the one for clients goes in --advertise"
            )
        }
        Error::Listen { .. } => {
            anyhow!("{error}. Choose another with {flag}, or free ones with --port 0")
        }
        _ => error.into(),
    }
}

/// The addresses, for a program.
pub(super) fn ready_line(server: &Host, control: &dyn harness::ControlPort) -> String {
    serde_json::json!({ "bootstrap": server.bootstrap_servers(), "control": control.url() })
        .to_string()
}

/// The addresses, for a person.
pub(super) fn describe(server: &Host, control: &dyn harness::ControlPort) -> String {
    format!(
        "fencepost {} is ready. Ctrl-C stops it.\n  bootstrap.servers  {}\n  page and controls  {}",
        env!("CARGO_PKG_VERSION"),
        server.bootstrap_servers(),
        control.url(),
    )
}

/// Prints `banner`, then logs until SIGINT or SIGTERM ends the process, or the cluster crashes.
pub(super) fn stay_up(server: &Host, banner: &str, show_events: bool) -> anyhow::Result<ExitCode> {
    // Before the banner, on which a harness may act at once. Nothing is stored, so there is
    // nothing to wind down.
    succeed_on_signal()?;
    let log = event_log::subscribe(server.handle(), show_events);
    writeln!(io::stdout(), "{banner}")?;
    log.print();
    Err(server.handle().check().err().unwrap_or(Error::Stopped).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serving_ends_with_the_cause_when_the_cluster_panics() {
        let server = Options::default().start().unwrap();
        let handle = server.handle();
        std::thread::spawn(move || handle.inspect::<()>(|_| panic!("a broken invariant")));
        let error = stay_up(&server, "", false).unwrap_err().to_string();
        assert!(error.contains("a broken invariant") && error.contains("report it"), "{error}");
    }
}
