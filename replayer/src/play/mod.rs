//! Running a story with the user's own program as some of its actors.
//!
//! The program's requests wait at gates until the story asks for them. Its actions are matched by
//! outcome, since clients batch and retry in their own ways, and expectations become relations.

mod consumer;
mod gate;
mod producer;
mod program;
mod relations;
mod role;
mod watch;

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::anyhow;
use gate::{Gate, PROGRAM, SCRIPT};
use program::{Program, Records};
use relations::Ledger;
use role::Role;
pub use role::roles;
use sim_core::{Cluster, Command, Config, Record, printable};

use crate::format::{Action, Millis, Protocol, SendRecords};
use crate::names::Kind;
use crate::report::Report;
use crate::run::{self, Director, Going, Options, Run};
use crate::script::Script;
use crate::target::Remote;
use harness::{OpenControlPort, Output, Supervisor};
use server::{Host, Listener};

/// Who is played, and by what.
pub struct Casting<'a> {
    pub actors: &'a [String],
    /// Empty if the user starts the program.
    pub command: &'a [String],
    pub output: Output<'a>,
    /// The topics that the program reads, and others that it needs, with their partition counts.
    pub inputs: Vec<(String, i32)>,
    pub topics: Vec<(String, i32)>,
    pub records: Records,
    pub port: u16,
    pub open_control_port: OpenControlPort,
    pub timeout: Option<Duration>,
}

struct Play<'s> {
    roles: Vec<Role<'s>>,
    program: Program,
    ledger: Ledger,
    /// For a program that only reads, the input records take the place of the story's.
    payloads: VecDeque<Record>,
    /// The played producers that have met their fence.
    fenced: Vec<String>,
}

pub fn play(script: &Script, casting: Casting, options: Options) -> anyhow::Result<Report> {
    let roles = casting.actors.iter().map(|actor| role::find(script, actor));
    let mut roles: Vec<_> = roles.collect::<Result<_, _>>()?;
    for role in &mut roles {
        let named = options.names.chosen(Kind::Topic, &role.partition.topic);
        let input = casting.inputs.first().filter(|_| role.id.is_none());
        role.topic = named.or(input.map(|(name, _)| name.as_str())).map(str::to_owned);
    }
    let config = script.config.clone();
    let adapted = adapted(script, &roles, config.settings.transaction_max_timeout);
    let server = host(config, &casting)?;
    let bootstrap = server.bootstrap_of(PROGRAM);
    let mut brokers = Remote::new(&server.bootstrap_of(SCRIPT), Some(server.handle()));
    let mut supervisor = Supervisor::new(server, casting.open_control_port)?;
    let instance = supervisor.add_instance(0, PROGRAM)?;
    let launch = supervisor.launch(instance, casting.command);
    let mut play = Play::new(roles, supervisor, &casting)?;
    if casting.command.is_empty() {
        eprintln!("Start your program with bootstrap.servers={bootstrap}");
        for role in &play.roles {
            eprintln!("As {} it should: {}", printable(role.actor), role.does.join(", "));
        }
    } else {
        play.program.supervisor.start(instance, launch, Some(casting.output))?;
    }
    let mut report = run::on(&adapted, &mut brokers, &mut play, options);
    report.program = play.program.finish();
    Ok(report)
}

/// The story with its scripted actors made fit to act beside a program.
fn adapted(script: &Script, roles: &[Role], longest_timeout: Duration) -> Script {
    let moves_time =
        script.file.actions().any(|it| matches!(it.value, Action::Wait(_) | Action::Control(_)));
    let longest_ms = longest_timeout.as_millis().try_into().unwrap_or(i32::MAX);
    let mut adapted = script.clone();
    for actor in adapted.file.actors.values_mut() {
        // The program may be slow, or started by hand. A `time-out` comes about by command.
        if !moves_time {
            actor.transaction_timeout_ms =
                Some(Millis(longest_ms.max(actor.transaction_timeout_ms())));
        }
        // A successor on protocol v1 stays one epoch ahead, and Kafka takes a v2 commit from
        // one epoch behind for a retry.
        if roles.iter().any(|it| it.is_successor && it.id == actor.transactional_id.as_deref()) {
            actor.protocol.get_or_insert(Protocol::V1);
        }
    }
    adapted
}

fn host(mut config: Config, casting: &Casting) -> anyhow::Result<Host> {
    let topics = casting.inputs.iter().chain(&casting.topics);
    config.topics = topics.map(|(name, count)| (name.as_str().into(), *count)).collect();
    config.started_at = server::clock::now();
    config.trace_requests = true;
    let options = server::Options {
        listeners: [casting.port, 0].map(Listener::on).into(),
        ..Default::default()
    };
    Ok(options.start_with(Cluster::new(config).map_err(|why| anyhow!(why))?, Duration::ZERO)?)
}

impl<'s> Play<'s> {
    fn new(
        roles: Vec<Role<'s>>,
        supervisor: Supervisor,
        casting: &Casting,
    ) -> anyhow::Result<Self> {
        let writes = roles.iter().any(|role| role.id.is_some());
        let duties = roles.iter().flat_map(|role| &role.does);
        let transactions = duties.filter(|duty| ["send", "be refused"].contains(duty)).count();
        let (mut portions, mut payloads) = (VecDeque::new(), VecDeque::new());
        if writes {
            let size = casting.records.len().div_ceil(transactions).max(1);
            let chunks = casting.records.chunks(size);
            // Too few records are used again, or the program would wait for input.
            let count = chunks.len().max(transactions);
            portions.extend(chunks.cycle().take(count).map(<[_]>::to_vec));
        } else {
            payloads.extend(casting.records.iter().map(|(_, record)| record.clone()));
        }
        let gates = Gate::all().filter(|gate| writes || gate.is_metadata());
        Ok(Self {
            roles,
            program: Program::new(supervisor, gates, portions, casting.timeout)?,
            ledger: Ledger::default(),
            payloads,
            fenced: Vec::new(),
        })
    }

    fn role(&self, actor: &str) -> Option<Role<'s>> {
        self.roles.iter().find(|role| role.actor == actor).cloned()
    }

    fn plays_a_producer(&self) -> bool {
        self.roles.iter().any(|role| role.id.is_some())
    }

    fn scripted_send<'f>(&mut self, run: &mut Run<'f>, send: &'f SendRecords) -> Going {
        let mut records = run.records(send);
        for record in &mut records {
            if let Some(own) = self.payloads.front().cloned() {
                *record = Record { offset: record.offset, ..own };
                self.payloads.rotate_left(1);
            }
        }
        run.create_topic(&send.topic)?;
        let first = run.send(send, &records, &Default::default())?;
        self.ledger.scripted(run.names.real_partition(&send.target()), first, send.all_values());
        Ok(())
    }
}

impl Director for Play<'_> {
    fn set_up(&mut self, run: &mut Run) -> Going {
        self.program.feed()?;
        match self.roles.iter().find(|role| role.id.is_some()).cloned() {
            Some(role) if role.is_successor => self.learn_id(run, &role)?,
            Some(role) => self.introduce_producer(run, &role)?,
            None => self.introduce_consumers(run)?,
        }
        let mut others = run.file.topics.keys().filter(|topic| {
            !self.roles.iter().any(|role| role.is_successor && *role.partition.topic == ***topic)
        });
        others.try_for_each(|topic| run.create_topic(topic))
    }

    fn perform<'f>(&mut self, run: &mut Run<'f>, action: &'f Action) -> Going {
        if let Action::SendOffsets(send) = action {
            self.ledger.offsets_sender.insert(send.consumer().to_string(), send.by.to_string());
        }
        let producer = action.by().and_then(|by| self.role(by)).filter(|role| role.id.is_some());
        match (action, producer) {
            // Real waiting would run into the program's own timeouts.
            (Action::Wait(duration), _) => {
                run.control(&Command::ClockAdvance { duration: *duration })
            }
            (Action::TimeOut(it), _) => {
                let id = run.file.actors[&it.by].transactional_id.clone().unwrap_or_default();
                run.control(&Command::ExpireTransaction { transactional_id: id })
            }
            (_, Some(role)) => self.produce(run, &role, action),
            (Action::Send(send), _) => self.scripted_send(run, send),
            (Action::Poll(poll), _) if !poll.error.is_given() => self.poll(run, poll),
            (Action::Expect(expect), _) => self.expect(run, expect),
            _ => run.perform(action),
        }
    }

    fn conclude(&mut self, run: &mut Run) -> Going {
        self.check_isolation(run)
    }
}
