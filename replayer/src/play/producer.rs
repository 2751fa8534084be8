//! The actions of a played producer: each lets the program go just that far.

use sim_core::{EndCause, Name, Outcome, Subject, TopicPartition};

use super::Play;
use super::gate::Gate;
use super::role::{Role, is_fence};
use super::watch::Watch;
use crate::format::{Action, SendRecords};
use crate::names::{Kind, Names};
use crate::run::{Going, Run, Stop};

/// Tells one actor's requests from those of the program's other producers.
struct Ids {
    own: Option<Name>,
    of_others: Vec<Name>,
}

impl Ids {
    fn owns(&self, id: &Name) -> bool {
        self.own.as_ref().map_or(!self.of_others.contains(id), |own| own == id)
    }

    fn sent(&self, subject: &Subject) -> bool {
        subject.transactional_id.as_ref().is_some_and(|id| self.owns(id))
    }

    /// Whether a request may pass while this actor acts: its own through `gates`, and any first
    /// init. A second one would take back an id that the story has given to another.
    fn passing<'a>(&'a self, gates: &'a [Gate]) -> impl Fn(&Watch, Gate, &Subject) -> bool + 'a {
        move |watch, gate, subject| {
            let id = subject.transactional_id.as_ref();
            let is_first_init =
                gate == Gate::Init && !id.is_some_and(|id| watch.initialized.contains(id));
            is_first_init || gates.contains(&gate) && self.sent(subject)
        }
    }
}

impl Play<'_> {
    pub(super) fn produce(&mut self, run: &mut Run, role: &Role, action: &Action) -> Going {
        let is_refused = action.error().is_some_and(|error| error.is_given());
        match action {
            _ if is_refused => self.await_fence(run, role),
            Action::Init(_) => {
                self.introduce_producer(run, role)?;
                let id = self.ids(run, role).own.map_or(String::new(), |id| format!(" as {id}"));
                run.did(format!("{} (your program) initializes{id}", role.actor))
            }
            Action::Send(send) => self.await_write(run, role, send),
            Action::SendOffsets(_) => self.await_offsets(run, role),
            Action::Commit(_) => self.await_end(run, role, Outcome::Commit),
            Action::Abort(_) => self.await_end(run, role, Outcome::Abort),
            _ => run.did(format!(
                "{} (your program) begins a transaction, and sends nothing",
                role.actor
            )),
        }
    }

    fn ids(&self, run: &Run, role: &Role) -> Ids {
        let chosen =
            |role: &Role| run.names.chosen(Kind::TransactionalId, role.id?).map(Name::from);
        let others = self.roles.iter().filter(|other| other.id != role.id);
        Ids { own: chosen(role), of_others: others.filter_map(chosen).collect() }
    }

    /// Learns the id from an init that is not let through yet.
    pub(super) fn learn_id(&mut self, run: &mut Run, role: &Role) -> Going {
        let ids = self.ids(run, role);
        let awaited = cue(role, &ids, "initTransactions()");
        let id = self.program.wait(
            &awaited,
            |_, _, _| false,
            |watch| watch.held_at(Gate::Init).find(|it| ids.sent(it))?.transactional_id.clone(),
        )?;
        adopt_id(&mut run.names, role, &id);
        Ok(())
    }

    /// Lets the program initialize and go as far as its first write, which shows its topic.
    pub(super) fn introduce_producer(&mut self, run: &mut Run, role: &Role) -> Going {
        let ids = self.ids(run, role);

        let awaited = cue(role, &ids, "initTransactions() and a first write");
        let first_write = |watch: &Watch| {
            let mut writes = watch.held_at(Gate::Write).filter(|it| ids.sent(it));
            writes.find_map(|it| {
                let mut partitions = it.partitions.iter().map(|(partition, _)| partition);
                let partition = partitions.find(|it| role.may_use(&it.topic))?;
                Some((it.transactional_id.clone()?, partition.clone()))
            })
        };
        // The program's other role may have to act before this one can.
        let is_blocked = |watch: &Watch| {
            let mut writers =
                watch.held_at(Gate::Write).filter_map(|it| it.transactional_id.as_ref());
            writers.any(|id| ids.of_others.contains(id))
        };
        let first = self.program.wait(&awaited, ids.passing(&Gate::TRANSACTIONAL), |watch| {
            first_write(watch).map(Some).or(is_blocked(watch).then_some(None))
        })?;
        if let Some((id, partition)) = first {
            adopt_id(&mut run.names, role, &id);
            self.adopt_partition(run, role, &partition)?;
        }
        Ok(())
    }

    /// The story follows the program from partition to partition, until it writes there itself.
    fn adopt_partition(&mut self, run: &mut Run, role: &Role, partition: &TopicPartition) -> Going {
        if !self.ledger.has_scripted(&run.names.real_partition(&role.partition)) {
            run.names.choose_partition(&role.partition, partition);
        }
        run.create_topic(&role.partition.topic)
    }

    fn await_write(&mut self, run: &mut Run, role: &Role, send: &SendRecords) -> Going {
        let ids = self.ids(run, role);
        if ids.own.as_ref().is_some_and(|id| {
            self.ledger.last_played(id).is_some_and(|it| it < self.program.watch.of(id).ended)
        }) {
            self.program.feed()?;
        }
        let target = run.names.real_partition(&role.partition);
        let is_pinned = self.ledger.has_scripted(&target)
            || ids.of_others.iter().any(|id| self.ledger.last_played(id).is_some());
        let fits = |it: &TopicPartition| {
            if is_pinned { *it == target } else { role.may_use(&it.topic) }
        };
        let place =
            if is_pinned || role.topic.is_some() { format!(" to {target}") } else { String::new() };
        let awaited = cue(role, &ids, &format!("a write{place} in a transaction"));
        // A transaction that ends with no such write is none of the story's, and is let through.
        let (id, transaction, producer, partition, offset) =
            self.program.wait(&awaited, ids.passing(&Gate::TRANSACTIONAL), |watch| {
                let own = watch.initialized.iter().filter(|id| ids.owns(id));
                let it = own.flat_map(|id| watch.open_writes(id)).find(|it| fits(&it.partition))?;
                Some((
                    it.id.clone(),
                    it.transaction,
                    it.producer,
                    it.partition.clone(),
                    *it.offsets.start(),
                ))
            })?;
        adopt_id(&mut run.names, role, &id);
        self.adopt_partition(run, role, &partition)?;
        self.ledger.played(id, transaction, send.all_values());
        run.authors.extend(producer.map(|it| ((it.id, it.epoch), role.actor.to_owned())));
        run.confirm(format!(
            "{} (your program) writes to {partition}, from offset {offset}",
            role.actor
        ))
    }

    fn await_offsets(&mut self, run: &mut Run, role: &Role) -> Going {
        let ids = self.ids(run, role);
        let id = ids.own.clone().unwrap_or_default();
        let awaited = cue(role, &ids, "sendOffsetsToTransaction()");
        let staged =
            self.program.wait(&awaited, ids.passing(&[Gate::Write, Gate::Offsets]), |watch| {
                match watch.of(&id).offsets {
                    Some((offsets, None)) => Some(Ok(offsets)),
                    _ => watch.held_at(Gate::End).find(|it| ids.sent(it)).map(|_| Err(())),
                }
            })?;
        let instead = "it ends its transaction without any offsets in it";
        let staged =
            staged.map_err(|()| Stop::mismatch("waiting for the program", awaited, instead))?;
        run.confirm(format!("{} (your program) stages {staged}", role.actor))
    }

    fn await_end(&mut self, run: &mut Run, role: &Role, wanted: Outcome) -> Going {
        let ids = self.ids(run, role);
        let id = ids.own.clone().unwrap_or_default();
        let awaited = cue(role, &ids, &format!("{wanted}Transaction()"));
        let before = self.program.watch.of(&id).ended;
        let end = self.program.wait(&awaited, ids.passing(&Gate::TRANSACTIONAL), |watch| {
            watch.of(&id).last_end.filter(|_| watch.of(&id).ended > before)
        })?;
        let instead = match end {
            (outcome, EndCause::EndTxn) if outcome == wanted => {
                return run.confirm(format!("{} (your program) {outcome}s", role.actor));
            }
            (outcome, EndCause::EndTxn) => format!("it {outcome}s instead"),
            (_, EndCause::Timeout) => "its transaction timed out".to_owned(),
            (_, EndCause::Takeover) => "it initialized again, which aborts".to_owned(),
        };
        Err(Stop::mismatch("waiting for the program", awaited, instead))
    }

    /// One refusal answers for all that the story expects, since a fenced client sends no more.
    fn await_fence(&mut self, run: &mut Run, role: &Role) -> Going {
        if self.fenced.iter().any(|actor| actor == role.actor) {
            return Ok(());
        }
        self.program.feed()?;
        let ids = self.ids(run, role);
        let awaited = cue(role, &ids, "a request that is refused as fenced");
        let refusal = self.program.wait(
            &awaited,
            ids.passing(&[Gate::Write, Gate::Offsets, Gate::End]),
            |watch| watch.refusals.iter().find(|it| is_fence(it.error)).cloned(),
        )?;
        self.fenced.push(role.actor.to_owned());
        let (api, error) = (refusal.api, refusal.error);
        run.confirm(format!("{} (your program) is fenced: {api} got {error}", role.actor))
    }
}

/// What is awaited, in words.
fn cue(role: &Role, ids: &Ids, what: &str) -> String {
    let id = ids.own.as_ref().map_or(String::new(), |id| format!(", with transactional.id {id}"));
    format!("{what} as {}{id}", role.actor)
}

fn adopt_id(names: &mut Names, role: &Role, id: &str) {
    names.choose(Kind::TransactionalId, role.id.unwrap_or_default(), id);
}
