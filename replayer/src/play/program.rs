//! The user's program on the cluster: feeding it, letting its requests through, and waiting.

use std::collections::{BTreeSet, VecDeque};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use sim_core::{Command, EventKind, Name, Record, Subject, TopicPartition, printable};

use super::gate::Gate;
use super::watch::{self, Watch};
use crate::run::{Going, Stop};
use harness::{Instance, Supervisor};

/// How often a wait looks whether the program is still there.
const TICK: Duration = Duration::from_millis(100);
/// After the story the program may finish: for this long after its last change, up to the limit.
const LINGER: Duration = Duration::from_secs(4);
const LINGER_LIMIT: Duration = Duration::from_secs(20);

pub type Records = Vec<(TopicPartition, Record)>;

pub struct Program {
    pub watch: Watch,
    /// It has one instance, in which no process is started if the user starts the program.
    pub supervisor: Supervisor,
    /// How long each wait lasts.
    timeout: Option<Duration>,
    known_topics: BTreeSet<Name>,
    /// Its input, a portion for each transaction, so that the first cannot use it all up.
    portions: VecDeque<Records>,
    /// The first portion, until it is known whether the program starts after it.
    maybe_missed: Option<Records>,
    last_change: Instant,
}

impl Program {
    pub fn new(
        supervisor: Supervisor,
        gates: impl Iterator<Item = Gate>,
        portions: VecDeque<Records>,
        timeout: Option<Duration>,
    ) -> anyhow::Result<Self> {
        for gate in gates {
            supervisor.server.handle().command(gate.add())?;
        }
        Ok(Self {
            watch: Watch::default(),
            supervisor,
            timeout,
            known_topics: BTreeSet::new(),
            maybe_missed: portions.front().cloned(),
            portions,
            last_change: Instant::now(),
        })
    }

    pub fn feed(&mut self) -> Going {
        self.portions.pop_front().map_or(Ok(()), |records| self.write(records))
    }

    fn write(&self, records: Records) -> Going {
        self.command(Command::Feed { records, outcome: None })
    }

    fn command(&self, command: Command) -> Going {
        self.supervisor
            .server
            .handle()
            .command(command)
            .map(drop)
            .map_err(|error| Stop::Broken(error.to_string()))
    }

    /// Takes in what has happened, and lets nothing through.
    pub fn catch_up(&mut self) {
        while self.take_event(Duration::ZERO) {}
    }

    /// Gives whether there was one within `wait`.
    fn take_event(&mut self, wait: Duration) -> bool {
        let Some(observed) = self.supervisor.next_event(wait) else {
            return false;
        };
        self.watch.note(&observed);
        if let EventKind::Appended { .. } | EventKind::Transaction { .. } | EventKind::Refused(_) =
            observed.event.kind
        {
            self.last_change = observed.at;
        }
        true
    }

    fn instance(&mut self) -> &mut Instance {
        &mut self.supervisor.instances[0]
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.instance().reap().or(self.instance().ended)
    }

    /// Lets through the requests that `may_pass`, until `found` has its answer.
    pub fn wait<T>(
        &mut self,
        awaited: &str,
        may_pass: impl Fn(&Watch, Gate, &Subject) -> bool,
        found: impl Fn(&Watch) -> Option<T>,
    ) -> Going<T> {
        let started = Instant::now();
        let mut is_announced = self.supervisor.starts > 0;
        loop {
            // Looked at first, so that whatever it sent before its end is taken in below.
            let exit = self.exit_status();
            self.catch_up();
            if let Some(answer) = found(&self.watch) {
                return Ok(answer);
            }
            let is_quiet = self.serve(&may_pass)?;
            if is_quiet && let Err(cause) = self.supervisor.server.handle().inspect(|_| ()) {
                return Err(Stop::Broken(cause.to_string()));
            }
            let gave_up = match (exit, self.timeout) {
                (Some(status), _) if is_quiet => format!("the program ended early ({status})"),
                (_, Some(limit)) if started.elapsed() > limit => {
                    format!("it did not come in {}", humantime::format_duration(limit))
                }
                _ if is_quiet && !std::mem::replace(&mut is_announced, true) => {
                    eprintln!("Waiting for {}", printable(awaited));
                    continue;
                }
                _ => continue,
            };
            let is_unfed = self.watch.reads.iter().any(|reads| reads.reached.is_empty());
            let hint = if is_unfed { ". If it waits for input, give it --input" } else { "" };
            let seen = format!("{gave_up}; {}{hint}", self.watch.summary());
            return Err(Stop::mismatch("waiting for the program", awaited, seen));
        }
    }

    /// Opens gates, and waits a tick for the next event. Gives whether none came.
    fn serve(&mut self, may_pass: impl Fn(&Watch, Gate, &Subject) -> bool) -> Going<bool> {
        self.create_named_topics();
        self.feed_again_if_missed()?;
        for gate in Gate::all() {
            let passes = |subject| gate.is_metadata() || may_pass(&self.watch, gate, subject);
            if self.watch.held_at(gate).any(passes) {
                self.watch.held.retain(|(at, _)| *at != gate);
                gate.release().into_iter().try_for_each(|it| self.command(it))?;
            }
        }
        Ok(!self.take_event(TICK))
    }

    /// Many clients never ask for a missing topic to be created, and then fail or wait long.
    fn create_named_topics(&mut self) {
        for topic in self.watch.held.iter().flat_map(|(_, subject)| watch::topics(subject)) {
            if !is_internal(topic) && self.known_topics.insert(topic.clone()) {
                let (partitions, replicas, config) = Default::default();
                // A topic that exists is left alone, and a bad name is the broker's to refuse.
                let _ = self.supervisor.server.handle().command(Command::CreateTopic {
                    topic: topic.to_string(),
                    partitions,
                    replicas,
                    config,
                });
            }
        }
    }

    /// With `auto.offset.reset=latest` a program starts after what it was fed.
    fn feed_again_if_missed(&mut self) -> Going {
        let Some(records) = &self.maybe_missed else {
            return Ok(());
        };
        let starts = self.watch.reads.iter().flat_map(|reads| &reads.started_at);
        let mut starts =
            starts.filter(|(partition, _)| records.iter().any(|(it, _)| it == *partition));
        let Some((_, start)) = starts.next() else {
            return Ok(());
        };
        let missed = self.maybe_missed.take().filter(|_| start.0 > 0);
        missed.map_or(Ok(()), |records| self.write(records))
    }

    /// Lets the program run free to its end, and says what that was.
    pub fn finish(mut self) -> Option<String> {
        let started = Instant::now();
        self.last_change = started;
        self.catch_up();
        loop {
            if let Some(status) = self.exit_status() {
                return Some(format!("ended by itself ({status})"));
            }
            let is_over = self.last_change.elapsed() > LINGER || started.elapsed() > LINGER_LIMIT;
            if is_over || self.serve(|_, _, _| true).is_err() {
                break;
            }
        }
        self.instance().ask_to_end();
        let asked = Instant::now();
        while self.instance().is_running() && asked.elapsed() < LINGER {
            self.take_event(TICK);
            self.instance().reap();
        }
        (self.supervisor.starts > 0).then(|| "was still running, and was stopped".to_owned())
    }
}

/// Kafka's own topics, and those in which Kafka Streams keeps its state.
pub fn is_internal(topic: &str) -> bool {
    topic.starts_with("__") || topic.ends_with("-changelog") || topic.ends_with("-repartition")
}
