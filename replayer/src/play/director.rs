//! Who performs each action: the program, or the script.

use sim_core::{Command, Outcome, Record};

use super::gate::{Gate, PROGRAM};
use super::role::Role;
use super::state::Play;
use crate::format::{Action, Loss, SendRecords};
use crate::names::Kind;
use crate::run::{Director, Going, Run, Stop};

impl Director for Play<'_> {
    fn set_up(&mut self, run: &mut Run) -> Going {
        // Those under whose names the program may know them. The rest wait to learn theirs.
        for topic in run.file.topics.keys() {
            let real = run.names.real(Kind::Topic, topic);
            let brokers = run.look(|cluster| cluster.brokers())?;
            let _exists =
                self.program.command(run.file.topics[topic].command(&real, brokers.into()));
        }
        self.program.feed()?;
        self.program.start_if_down()?;
        for role in self.roles {
            if role.is_successor {
                self.learn_id(run, role)?;
            } else if self.roles.iter().any(|it| it.is_successor) {
                continue;
            } else if self.is_fed_by_story() {
                self.introduce_consumer(run, role)?;
            } else if role.is_producer() {
                self.introduce_producer(run, role)?;
                break;
            }
        }
        run.file.topics.keys().try_for_each(|topic| run.create_topic(topic))
    }

    fn perform<'f>(&mut self, run: &mut Run<'f>, action: &'f Action) -> Going {
        if let Action::SendOffsets(send) = action {
            let group = run.file.actors[send.consumer()].group_id.clone().unwrap_or_default();
            self.memory.offsets_sender.insert(group, send.by.to_string());
        }
        match (action, action.by().and_then(|by| self.role(by))) {
            // Real waiting would run into the program's own timeouts.
            (Action::Wait(duration), _) => {
                run.control(&Command::ClockAdvance { duration: *duration })
            }
            (Action::TimeOut(it), _) => {
                let id = run.file.actors[&it.by].transactional_id.clone().unwrap_or_default();
                run.control(&Command::ExpireTransaction { transactional_id: id })
            }
            (_, Some(role)) if !role.is_onlooker() => self.cue(run, role, action),
            _ => self.script(run, action),
        }?;
        if !matches!(action, Action::Send(send) if self.role(&send.by).is_some()) {
            self.memory.writes = self.program.watch.writes.len();
        }
        self.now += 1;
        Ok(())
    }

    fn conclude(&mut self, run: &mut Run) -> Going {
        self.program.open(&[Gate::Member])?;
        self.roles.iter().try_for_each(|role| self.conclude_reading(run, role))
    }
}

impl Play<'_> {
    fn cue<'f>(&mut self, run: &mut Run<'f>, role: &Role, action: &'f Action) -> Going {
        self.program.start_if_down()?;
        self.program.catch_up();
        let errors = Vec::from_iter(action.error().into_iter().flat_map(|it| it.all().copied()));
        if !errors.is_empty() {
            return self.await_refusal(run, role, &errors);
        }
        if action.fate().is_some_and(|fate| fate.lose == Some(Loss::Reply)) {
            self.lose_next_reply(action)?;
        }
        if !matches!(action, Action::Begin(_) | Action::Poll(_)) {
            self.memory.refused.remove(role.actor);
        }
        let who = format!("{} (your program)", role.actor);
        match action {
            Action::Init(init) if !init.recover => self.await_init(run, role),
            Action::Send(send) => self.await_write(run, role, send),
            Action::SendOffsets(_) => self.await_offsets(run, role),
            Action::Commit(_) => self.await_end(run, role, Outcome::Commit),
            Action::Abort(_) => {
                self.forgive_owed();
                self.await_end(run, role, Outcome::Abort)
            }
            Action::Poll(_) => self.await_reading(run, role),
            Action::CommitOffsets(_) => self.await_commit(run, role),
            Action::Join(join) => self.await_join(run, role, join),
            Action::Leave(_) => self.await_leave(run, role),
            Action::Crash(_) if self.program.command.is_empty() => {
                Err(Stop::Broken(format!("{who} has to crash, so give its command after --")))
            }
            Action::Crash(_) => {
                self.program.kill()?;
                self.memory.initialized.clear();
                self.memory.has_died = true;
                self.forgive_owed();
                run.did(format!("{who} is killed"))
            }
            Action::Begin(_) => run.did(format!("{who} begins a transaction, and sends nothing")),
            Action::Rewind(_) => run.did(format!("{who} should go back to its committed offsets")),
            _ => run.did(format!("{who} leaves it to its client library to try again")),
        }
    }

    fn script<'f>(&mut self, run: &mut Run<'f>, action: &'f Action) -> Going {
        match action {
            Action::Send(send) => self.scripted_send(run, send),
            Action::Poll(poll) => self.poll(run, poll),
            Action::Expect(expect) => self.expect(run, expect),
            Action::Join(join) => self.scripted_join(run, action, join),
            Action::Control(command) => self.control(run, command),
            Action::Crash(it) => {
                self.evict_scripted(run, it.by.iter().map(|by| by.as_str()));
                run.perform(action)
            }
            _ => {
                if let Some(consumer) = action.offsets_owner() {
                    let group = run.file.actors[consumer].group_id.clone().unwrap_or_default();
                    for (partition, &told) in &self.notes[self.now].positions {
                        let real = run.names.real_partition(partition);
                        let now = run.consumer(consumer).0.positions.get(&real).copied();
                        self.memory
                            .offsets
                            .extend(now.map(|it| ((group.clone(), partition.clone(), told), it)));
                    }
                }
                run.perform(action)
            }
        }
    }

    fn scripted_send<'f>(&mut self, run: &mut Run<'f>, send: &'f SendRecords) -> Going {
        let mut records = run.records(send);
        let is_input = self.roles.iter().any(|role| role.reads.contains(send.topic.as_str()));
        for record in records.iter_mut().filter(|_| is_input && !self.payloads.is_empty()) {
            let own = self.payloads[self.payloads_used % self.payloads.len()].clone();
            *record = Record { offset: record.offset, ..own };
            self.payloads_used += 1;
        }
        let anywhere = Default::default();
        let offset = if self.is_literal(&send.topic) { &send.offset } else { &anywhere };
        let first = run.send(send, &records, offset)?;
        self.ledger.scripted(run.names.real_partition(&send.target()), first, send.all_values());
        Ok(())
    }

    /// The story knows a played actor by its name, and the cluster knows the program otherwise.
    fn control(&mut self, run: &mut Run, command: &Command) -> Going {
        match command {
            Command::Evict { group, member } => {
                let is_meant = |role: &Role| {
                    role.group == Some(group)
                        && member.as_ref().is_none_or(|it| it == role.actor || it == "*")
                };
                if !self.roles.iter().any(is_meant) {
                    return run.control(command);
                }
                self.stall_and_evict()?;
                let others =
                    run.file.actors.iter().filter(|(_, it)| it.group_id.as_ref() == Some(group));
                let is_all = member.as_ref().is_none_or(|it| it == "*");
                self.evict_scripted(run, others.map(|(name, _)| name.as_str()).filter(|_| is_all));
                run.did("control: evicted your program from its group".to_owned())
            }
            Command::FaultAdd(fault) => {
                let mut fault = fault.clone();
                if fault.client_id.take_if(|id| self.role(id).is_some()).is_some() {
                    fault.listener = Some(PROGRAM.0);
                }
                run.control(&Command::FaultAdd(fault))?;
                // The first rule that matches wins, and a request that a gate lets go meets no other.
                self.program.drop_held()?;
                let gates = self.program.open(&Gate::PRODUCING)?;
                self.program.shut(gates)
            }
            _ => run.control(command),
        }
    }
}
