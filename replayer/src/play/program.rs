//! The user's program on the cluster: feeding it, letting its requests through, and waiting.

use std::collections::{BTreeSet, VecDeque};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use harness::{Instance, Output, Supervisor};
use sim_core::{Command, Name, Record, Subject, TopicPartition, printable};

use super::gate::Gate;
use super::watch::{self, Watch};
use crate::format::Topic;
use crate::run::{Going, Stop};

/// How often a wait looks whether the program is still there.
const TICK: Duration = Duration::from_millis(100);
/// After the story the program may finish: for this long after its last change, up to the limit.
const LINGER: Duration = Duration::from_secs(4);
const LINGER_LIMIT: Duration = Duration::from_secs(20);

pub type Records = Vec<(TopicPartition, Record)>;

pub struct Program<'c> {
    pub watch: Watch,
    /// It has one instance, in which no process is started if the user starts the program.
    pub supervisor: Supervisor,
    pub command: &'c [String],
    pub output: Output<'c>,
    /// How long each wait lasts.
    pub timeout: Option<Duration>,
    /// Those that are in place.
    pub gates: Vec<Gate>,
    /// What a topic is like that the program names and the story does not.
    pub stand_in: Option<Topic>,
    pub known_topics: BTreeSet<Name>,
    /// Its input, a portion for each transaction, so that the first cannot use it all up.
    pub portions: VecDeque<Records>,
    /// The first portion, until it is known whether the program starts after it.
    pub maybe_missed: Option<Records>,
    /// The story has not started it yet, or has ended it.
    pub is_down: bool,
}

impl Program<'_> {
    pub fn start_if_down(&mut self) -> Going {
        if !std::mem::take(&mut self.is_down) || self.command.is_empty() {
            return Ok(());
        }
        let launch = self.supervisor.launch(0, self.command);
        let started = self.supervisor.start(0, launch, Some(self.output));
        started.map_err(|error| Stop::Broken(format!("{error:#}")))
    }

    /// What it had sent is lost with it.
    pub fn kill(&mut self) -> Going {
        self.supervisor.kill(0);
        self.drop_held()?;
        self.evict()?;
        self.watch.initialized.values_mut().for_each(|counts| *counts = false);
        self.is_down = true;
        Ok(())
    }

    /// Ends its sessions now, since nobody wants to wait for that.
    pub fn evict(&mut self) -> Going {
        self.catch_up();
        self.members().into_iter().try_for_each(|(group, member)| {
            self.command(Command::Evict {
                group: group.to_string(),
                member: Some(member.to_string()),
            })
        })
    }

    /// Groups and member ids.
    pub fn members(&self) -> Vec<(Name, Name)> {
        self.supervisor.holdings.members_of(self.supervisor.instances[0].process)
    }

    pub fn shut(&mut self, gates: impl IntoIterator<Item = Gate>) -> Going {
        for gate in gates {
            if !self.gates.contains(&gate) {
                self.command(gate.add())?;
                self.gates.push(gate);
            }
        }
        Ok(())
    }

    /// Takes gates away, and gives those that were there.
    pub fn open(&mut self, gates: &[Gate]) -> Going<Vec<Gate>> {
        let opened: Vec<_> = self.gates.extract_if(.., |gate| gates.contains(gate)).collect();
        opened.iter().try_for_each(|gate| self.command(gate.remove()))?;
        self.catch_up();
        self.watch.held.retain(|(at, _)| !gates.contains(at));
        Ok(opened)
    }

    /// A living program sends these requests again.
    pub fn drop_held(&mut self) -> Going {
        let gates = self.gates.iter().filter(|gate| !matches!(gate, Gate::Metadata(_)));
        gates.into_iter().try_for_each(|gate| self.command(gate.discard()))?;
        self.catch_up();
        self.watch.held.retain(|(at, _)| matches!(at, Gate::Metadata(_)));
        Ok(())
    }

    pub fn feed(&mut self) -> Going {
        self.portions.pop_front().map_or(Ok(()), |records| self.write(records))
    }

    pub fn write(&self, records: Records) -> Going {
        self.command(Command::Feed { records, outcome: None })
    }

    pub fn command(&self, command: Command) -> Going {
        let answer = self.supervisor.server.handle().command(command);
        answer.map(drop).map_err(|error| Stop::Broken(error.to_string()))
    }

    /// Takes in all that has happened, and lets nothing through.
    pub fn catch_up(&mut self) {
        // Once the cluster has answered, it has sent every event of its last step.
        let _ = self.supervisor.server.handle().inspect(|_| ());
        while self.take_event(Duration::ZERO) {}
    }

    /// Gives whether there was one within `wait`.
    fn take_event(&mut self, wait: Duration) -> bool {
        self.supervisor.next_event(wait).map(|observed| self.watch.note(&observed)).is_some()
    }

    pub fn instance(&mut self) -> &mut Instance {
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
        found: impl Fn(&Self) -> Option<T>,
    ) -> Going<T> {
        let started = Instant::now();
        let mut is_announced = !self.command.is_empty();
        loop {
            // Looked at first, so that whatever it sent before its end is taken in below.
            let exit = self.exit_status();
            self.catch_up();
            if let Some(answer) = found(self) {
                return Ok(answer);
            }
            let is_quiet = self.serve(&may_pass)?;
            let gave_up = match (exit, self.timeout) {
                (Some(status), _) if is_quiet && self.watch.is_quiet_for(10 * TICK) => {
                    format!("the program ended early ({status})")
                }
                (_, Some(limit)) if started.elapsed() > limit => {
                    format!("it did not come in {}", humantime::format_duration(limit))
                }
                _ if is_quiet && !std::mem::replace(&mut is_announced, true) => {
                    eprintln!("Waiting for {}", printable(awaited));
                    continue;
                }
                _ => continue,
            };
            let reads = &self.watch.reads;
            let is_unfed = !reads.is_empty() && reads.iter().all(|it| it.served.is_empty());
            let hint = if is_unfed { ". If it waits for input, give it --input" } else { "" };
            let seen = format!("{gave_up}; {}{hint}", self.watch.summary());
            return Err(Stop::mismatch("waiting for the program", awaited, seen));
        }
    }

    /// Gives the program time to do what it should not.
    pub fn settle(&mut self) -> Going {
        let started = Instant::now();
        self.watch.stir();
        while !self.watch.is_quiet_for(LINGER / 2) && started.elapsed() < LINGER_LIMIT {
            self.serve(|_, _, _| false)?;
        }
        Ok(())
    }

    /// Opens gates, and waits a tick for the next event. Gives whether none came.
    fn serve(&mut self, may_pass: impl Fn(&Watch, Gate, &Subject) -> bool) -> Going<bool> {
        self.supervisor.server.handle().check().map_err(|it| Stop::Broken(it.to_string()))?;
        self.create_named_topics();
        self.feed_again_if_missed()?;
        for gate in Gate::all() {
            let passes = |subject| match gate {
                Gate::Metadata(_) => true,
                Gate::Member => false,
                _ => may_pass(&self.watch, gate, subject),
            };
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
                let handle = self.supervisor.server.handle();
                let brokers = handle.inspect(|cluster| cluster.brokers()).unwrap_or(1);
                let like = self.stand_in.clone().unwrap_or_default();
                // A topic that exists is left alone, and a bad name is the broker's to refuse.
                let _ = handle.command(like.command(topic, brokers.into()));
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
        self.watch.stir();
        let _ = self.open(&[Gate::Member]);
        if self.is_down {
            return None;
        }
        self.catch_up();
        loop {
            if let Some(status) = self.exit_status() {
                return Some(format!("ended by itself ({status})"));
            }
            let is_over = self.watch.is_quiet_for(LINGER) || started.elapsed() > LINGER_LIMIT;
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
