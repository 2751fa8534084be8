//! Running a story with the user's own program as some of its actors.
//!
//! The program's requests wait at gates until the story asks for them. Its actions are matched by
//! outcome, since clients batch and retry in their own ways, and expectations become relations.

mod consumer;
mod director;
mod gate;
mod group;
mod ledger;
mod producer;
mod program;
mod rehearsal;
mod relations;
mod role;
mod state;
mod watch;

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::anyhow;
use gate::{Gate, PROGRAM, SCRIPT};
use harness::{OpenControlPort, Output, Supervisor};
use program::{Program, Records};
use rehearsal::Rehearsal;
use role::Role;
pub use role::roles;
pub(crate) use role::{Kinship, injected_by, kinship};
use server::{Host, Listener};
use sim_core::{Config, Machine, printable};
use state::Play;

use crate::format::{Action, Millis, Protocol};
use crate::names::{Kind, Names};
use crate::report::{Conclusion, Report};
use crate::run::{self, Options};
use crate::script::Script;
use crate::target::{InProcess, Remote};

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
    /// Whether `records` are the user's own, and not made up.
    pub are_given: bool,
    pub port: u16,
    pub open_control_port: OpenControlPort,
    pub timeout: Option<Duration>,
}

pub fn play(script: &Script, mut casting: Casting, mut options: Options) -> anyhow::Result<Report> {
    let roles = casting.actors.iter().map(|actor| role::find(script, actor));
    let roles: Vec<_> = roles.collect::<Result<_, _>>()?;
    let mut rehearsal = Rehearsal { roles: &roles, notes: Vec::new() };
    let alone = Options { until: options.until, ..Options::default() };
    let mut report =
        run::on(script, &mut InProcess::new(script.config.clone())?, &mut rehearsal, alone);
    if report.verdict != Conclusion::Passed {
        report.program = Some("was not started, since the story does not hold without it".into());
        return Ok(report);
    }

    name_inputs(script, &roles, &mut casting, &mut options.names);
    let server = host(script.config.clone(), &casting)?;
    let mut brokers = Remote::new(&server.bootstrap_of(SCRIPT), Some(server.handle()));
    if casting.command.is_empty() {
        eprintln!("Start your program with bootstrap.servers={}", server.bootstrap_of(PROGRAM));
        for role in &roles {
            eprintln!("As {} it should: {}", printable(role.actor), role.does.join(", "));
        }
    }
    let mut play = Play {
        program: program(script, &roles, server, &casting)?,
        roles: &roles,
        notes: &rehearsal.notes,
        now: 0,
        ledger: Default::default(),
        payloads: Vec::new(),
        payloads_used: 0,
        memory: Default::default(),
    };
    if !play.is_fed_by_story() {
        play.program.portions = portions(&roles, &casting.records);
        play.program.maybe_missed = play.program.portions.front().cloned();
    } else if casting.are_given || roles.iter().all(Role::is_onlooker) {
        play.payloads.extend(casting.records.iter().map(|(_, record)| record.clone()));
    }
    let adapted = adapted(script, &roles, script.config.settings.transaction_max_timeout);
    let mut report = run::on(&adapted, &mut brokers, &mut play, options);
    report.program = play.program.finish();
    Ok(report)
}

/// The story's topics that the program only reads are its `--input`s: by name, or else in order.
fn name_inputs(script: &Script, roles: &[Role], casting: &mut Casting, names: &mut Names) {
    let is_written = |topic: &str| roles.iter().any(|role| role.writes.contains(topic));
    let mut spare =
        casting.inputs.iter().filter(|(it, _)| !script.file.topics.contains_key(it.as_str()));
    for topic in roles.iter().flat_map(|role| &role.reads).filter(|it| !is_written(it)) {
        if names.chosen(Kind::Topic, topic).is_none() {
            let namesake = casting.inputs.iter().find(|(it, _)| it == topic);
            let input = namesake.or_else(|| spare.next());
            input.iter().for_each(|(name, _)| names.choose(Kind::Topic, topic, name));
        }
    }
    for (name, partitions) in casting.inputs.iter_mut().chain(&mut casting.topics) {
        let told = script.file.topics.iter().filter(|(it, _)| names.shown(Kind::Topic, it) == name);
        *partitions = told.map(|(_, topic)| topic.partitions).fold(*partitions, i32::max);
    }
}

fn program<'c>(
    script: &Script,
    roles: &[Role],
    server: Host,
    casting: &Casting<'c>,
) -> anyhow::Result<Program<'c>> {
    let mut supervisor = Supervisor::new(server, casting.open_control_port)?;
    supervisor.add_instance(0, PROGRAM)?;
    let used = roles.iter().flat_map(|role| role.writes.iter().chain(&role.reads));
    let mut program = Program {
        watch: Default::default(),
        supervisor,
        command: casting.command,
        output: casting.output,
        timeout: casting.timeout,
        gates: Vec::new(),
        stand_in: used.map(|it| &script.file.topics[*it]).max_by_key(|it| it.partitions).cloned(),
        known_topics: Default::default(),
        portions: VecDeque::new(),
        maybe_missed: None,
        is_down: true,
    };
    let is_needed = |gate: &Gate| {
        roles.iter().any(|role| match gate {
            Gate::Metadata(_) => true,
            Gate::Member => role.is_late_member && role.does.contains(&"join"),
            Gate::PlainWrite => role.id.is_none() && role.is_producer(),
            _ => role.id.is_some() && role.is_producer(),
        })
    };
    program.shut(Gate::all().filter(is_needed)).map_err(|stop| anyhow!("{stop:?}"))?;
    Ok(program)
}

/// One for each transaction of the story. Too few records are used again, or the program would
/// wait for input.
fn portions(roles: &[Role], records: &Records) -> VecDeque<Records> {
    let duties = roles.iter().flat_map(|role| &role.does);
    let transactions = duties.filter(|duty| ["send", "be refused"].contains(duty)).count().max(1);
    let chunks = records.chunks(records.len().div_ceil(transactions).max(1));
    chunks.clone().cycle().take(chunks.len().max(transactions)).map(<[_]>::to_vec).collect()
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
    Ok(options.start_with(Machine::new(config).map_err(|why| anyhow!(why))?, Duration::ZERO)?)
}
