//! Reading while a program plays. The wire does not show what a client hands to its application,
//! so a played consumer is judged by its fetches and its offsets.

use std::collections::BTreeSet;
use std::time::Duration;

use sim_core::{Isolation, Offset, TopicPartition};

use super::gate::Gate;
use super::program::Program;
use super::role::Role;
use super::state::{Memory, Play};
use super::watch::Offsets;
use crate::client::Seen;
use crate::format::Poll;
use crate::names::Kind;
use crate::run::{Going, Run, Stop};
use crate::words;

/// A program that has stood at a gate for so long will read no more until it is let through.
const BLOCKED: Duration = Duration::from_millis(700);

impl Play<'_> {
    /// Whether the program's input is what the story's own actors write.
    pub(super) fn is_fed_by_story(&self) -> bool {
        let mut read = self.roles.iter().flat_map(|role| &role.reads);
        read.any(|topic| !self.is_written_by_program(topic))
    }

    /// Waits for a first fetch, which shows the topics, and after which no record can be missed.
    pub(super) fn introduce_consumer(&mut self, run: &mut Run, role: &Role) -> Going {
        let readers = self.roles.iter().filter(|role| role.is_onlooker());
        let levels = BTreeSet::from_iter(readers.map(|it| it.isolation.to_string())).len();
        let ids = self.ids(&run.names, role);
        let topics: Vec<_> =
            role.reads.iter().filter(|it| !self.is_written_by_program(it)).collect();
        for (rank, topic) in topics.into_iter().enumerate() {
            let name = run.names.chosen(Kind::Topic, topic).unwrap_or("its topic");
            let awaited = format!("a fetch from {name} as {}", role.actor);
            let found =
                self.program.wait(&awaited, ids.passing(&[]), |Program { watch, .. }| {
                    let reads =
                        watch.reads_like(role.isolation).filter(|_| watch.reads.len() >= levels);
                    let fetched =
                        reads.into_iter().flat_map(|reads| reads.started_at.keys().cloned());
                    let subscribed = watch.held_at(Gate::Member).take(1).flat_map(|_| &watch.named);
                    let mut all =
                        fetched.chain(subscribed.map(|it| TopicPartition::new(it.clone(), 0)));
                    let own =
                        all.find(|it| Self::may_stand_for(&run.names, watch, topic, &it.topic));
                    // It need not read every topic of a story.
                    own.map(Some).or((rank > 0 && !watch.named.contains(*topic)).then_some(None))
                })?;
            found.iter().try_for_each(|own| self.adopt_partition(run, topic, own))?;
        }
        if let Some((group, own)) = role.group.zip(self.program.watch.group.as_ref())
            && run.names.chosen(Kind::Group, group).is_none()
        {
            run.names.choose(Kind::Group, group, own);
        }
        Ok(())
    }

    /// Gives the program something to do. One that takes more at a time than the story's actor has
    /// used up its input early, and gets the last of it again.
    pub(super) fn feed(&mut self, run: &mut Run, role: &Role) -> Going {
        self.program.feed()?;
        let ends = self.ends(run, role)?;
        if self.memory.last_input.is_empty() || !covers(&self.memory.settled, &ends) {
            return Ok(());
        }
        self.memory.refed.extend(role.reads.iter().map(|it| it.to_string()));
        self.program.write(self.memory.last_input.clone())
    }

    /// Just past the last record that there is to read, in each partition of a role's input.
    pub(super) fn ends(&self, run: &Run, role: &Role) -> Going<Offsets> {
        let partitions = role.reads.iter().flat_map(|it| run.file.partitions(Some(it), None));
        let partitions: Vec<_> = partitions.map(|it| run.names.real_partition(&it)).collect();
        Ok(run.look(move |cluster| {
            let end =
                |of| Some(cluster.visible_records(of, Isolation::ReadCommitted).last()?.offset + 1);
            partitions.iter().filter_map(|it| Some((it.clone(), end(it)?))).collect::<Offsets>()
        })?)
    }

    /// The poll of a program that does more than read. It reads when it likes, so what it has not
    /// fetched by the time that it is blocked is owed until the end.
    pub(super) fn await_reading(&mut self, run: &mut Run, role: &Role) -> Going {
        let polled = &self.notes[self.now].polled;
        let input = polled.iter().filter(|it| !self.is_written_by_program(&it.partition.topic));
        let input: Vec<_> =
            input.map(|it| (run.names.real_partition(&it.partition), it.record.clone())).collect();
        if input.is_empty() {
            return run.did(format!("{} (your program) reads on", role.actor));
        }
        let is_shared = self.has_scripted_peers(run, role);
        for (partition, record) in &input {
            let place = (partition.clone(), record.offset);
            if !is_shared && self.must_read(&place) {
                *self.memory.readings.entry(place.clone()).or_default() += 1;
                self.memory.owed.push(place);
            }
        }
        if self.payloads.is_empty() {
            self.memory.last_input = input;
        }
        let values = words::values(&Vec::from_iter(polled.iter().map(Seen::value)));
        match self.await_owed(run, role, &[])? && !is_shared {
            true => run.confirm(format!("{} (your program) has fetched {values}", role.actor)),
            false => run.did(format!("{} (your program) may read {values}", role.actor)),
        }
    }

    /// A record that the story reads again may have lain unused in the program's buffer. It has to
    /// be fetched again only if the program has died since, or is known to have taken it.
    fn must_read(&self, place @ (partition, offset): &(TopicPartition, Offset)) -> bool {
        let Memory { settled, readings, has_died, .. } = &self.memory;
        let is_pending = |(of, at): &&(TopicPartition, Offset)| settled.get(of) <= Some(at);
        let comes_first =
            readings.keys().filter(is_pending).all(|(of, at)| of == partition && at >= offset);
        let was_taken = self.program.watch.attempted.get(partition) > Some(offset) || comes_first;
        is_pending(&place) && (was_taken || *has_died || !readings.contains_key(place))
    }

    /// A program is not held to readings that the story has taken back before it got to them.
    pub(super) fn forgive_owed(&mut self) {
        for place in self.memory.owed.drain(..) {
            self.memory.readings.entry(place).and_modify(|times| *times -= 1);
        }
    }

    /// Gives whether the program owes no reading. With no `gates` to pass, it may be blocked.
    fn await_owed(&mut self, run: &Run, role: &Role, gates: &[Gate]) -> Going<bool> {
        let ids = self.ids(&run.names, role);
        while let Some(place @ (partition, offset)) = self.memory.owed.last() {
            let times = self.memory.readings[place];
            let again = if times > 1 { " once more" } else { "" };
            let awaited =
                format!("a fetch of offset {offset} of {partition}{again} as {}", role.actor);
            let has_read =
                self.program.wait(&awaited, ids.passing(gates), |Program { watch, .. }| {
                    let has_read = watch.times_read(role.isolation, partition, *offset) >= times;
                    let is_blocked =
                        gates.is_empty() && !watch.held.is_empty() && watch.is_quiet_for(BLOCKED);
                    (has_read || is_blocked).then_some(has_read)
                })?;
            if !has_read {
                return Ok(false);
            }
            self.memory.owed.pop();
        }
        Ok(true)
    }

    pub(super) fn await_commit(&mut self, run: &mut Run, role: &Role) -> Going {
        let (ids, ends) = (self.ids(&run.names, role), self.ends(run, role)?);
        let known = self.memory.plain_commits;
        let awaited = format!("a commit of its offsets as {}", role.actor);
        self.program.wait(
            &awaited,
            ids.passing(&[Gate::PlainWrite]),
            |Program { watch, .. }| {
                let is_ahead = known > 0 && covers(&watch.committed, &ends);
                (watch.plain_commits > known || is_ahead).then_some(())
            },
        )?;
        self.memory.plain_commits = self.program.watch.plain_commits;
        self.settle_offsets();
        run.confirm(format!("{} (your program) commits its offsets", role.actor))
    }

    /// The poll of a scripted consumer, or of one that stands in for a program that only reads,
    /// at the isolation level of its fetches.
    pub(super) fn poll<'f>(&mut self, run: &mut Run<'f>, poll: &'f Poll) -> Going {
        self.program.catch_up();
        let role = self.role(&poll.by);
        let told = run.file.partitions(poll.topic(), poll.partition);
        let is_shared = self.shares_group(run, &poll.by);
        let is_literal = told.iter().all(|it| self.is_literal(&it.topic));
        if poll.error.is_given()
            || role.is_none() && is_literal && !is_shared && self.payloads.is_empty()
        {
            return run.poll(poll).map(drop);
        }
        let reads = role.and_then(|role| self.program.watch.reads_like(role.isolation));
        let (consumer, _) = run.consumer(&poll.by);
        consumer.isolation = reads.map_or(consumer.isolation, |reads| reads.isolation);
        let level = consumer.isolation;
        // The program commits in its own time, and its stand-in must not start from there.
        let group = consumer.group.take_if(|_| role.is_some());
        let mut polled = Vec::new();
        if is_literal {
            run.seek(poll);
        }
        run.read(poll, &mut polled)?;
        let (consumer, _) = run.consumer(&poll.by);
        consumer.group = consumer.group.take().or(group);

        let values = run.news(&poll.by, &Vec::from_iter(polled.iter().map(Seen::value)));
        let who =
            role.map_or(poll.by.to_string(), |_| format!("{} (your program, at {level})", poll.by));
        self.program.catch_up();
        let rehearsed = &self.notes[self.now].polled;
        let [mut expected, mut actual] =
            self.ledger.labels(&poll.by, rehearsed, &polled, &self.program.watch);
        if poll.sees.under(run.protocol(&poll.by)).is_none() {
            return run.did(format!("{who} polls, and sees {values}"));
        }
        let what = format!("the records that {who} sees");
        if let Some(why) = self.why_incomparable(run, poll, &told, is_shared)? {
            run.leave_unchecked(format!("{what} ({why})"));
            return run.did(format!("{who} polls, and sees {values}"));
        }
        if told.len() > 1 {
            expected.sort();
            actual.sort();
        }
        if expected != actual {
            return Err(Stop::mismatch(what, words::list(expected), values));
        }
        if role.is_some() && self.roles.iter().any(Role::is_producer) {
            return run.confirm(format!("{who} can see {values}"));
        }
        let last_ones = polled.chunk_by(|a, b| a.partition == b.partition).filter_map(<[_]>::last);
        for seen in last_ones.filter(|_| role.is_some()) {
            let (partition, offset) = (&seen.partition, seen.record.offset);
            let awaited = format!("a fetch of offset {offset} of {partition} as {}", poll.by);
            let has_read =
                |it: &Program| (it.watch.times_read(level, partition, offset) > 0).then_some(());
            self.program.wait(&awaited, |_, _, _| true, has_read)?;
        }
        run.confirm(format!("{who} polls, and sees {values}"))
    }

    /// Why what a poll returns now depends on choices that are the program's to make.
    fn why_incomparable(
        &self,
        run: &mut Run,
        poll: &Poll,
        told: &[TopicPartition],
        is_shared: bool,
    ) -> Going<Option<&'static str>> {
        let settings = &run.file.actors[&poll.by];
        let is_narrow = poll.partition.is_some() || run.has_joined(&poll.by);
        for partition in told.iter().filter(|it| !self.is_literal(&it.topic)) {
            let topic = run.names.real(Kind::Topic, &partition.topic);
            if settings.max_poll_records.is_some() || poll.from.is_some() {
                return Ok(Some("it counts records, and your program decides how many there are"));
            }
            let is_spread = run.file.topics[&*partition.topic].partitions > 1;
            if is_spread && self.ledger.has_strayed(&topic, &self.program.watch) {
                let log = run.log(partition)?;
                let is_held_back = self.ledger.has_scripted(&topic)
                    && (log.is_held_back() || self.notes[self.now].is_held_back);
                if is_narrow || is_held_back {
                    return Ok(Some("your program wrote to other partitions than the story's"));
                }
            }
        }
        Ok(is_shared.then_some("your program has a say in who reads what"))
    }

    /// At the end: the readings that are owed, and the isolation level.
    pub(super) fn conclude_reading(&mut self, run: &mut Run, role: &Role) -> Going {
        if !self.program.is_down
            && !self.memory.refused.contains(role.actor)
            && !self.memory.owed.is_empty()
        {
            self.await_owed(run, role, &Gate::PRODUCING)?;
            run.confirm(format!(
                "{} (your program) has fetched all that the story has it read",
                role.actor
            ))?;
        }
        // read_uncommitted is also what an actor has that says nothing.
        let wanted = role.isolation;
        if !role.does.contains(&"read") || !role.is_onlooker() && wanted != Isolation::ReadCommitted
        {
            return Ok(());
        }
        let fetched = |it: &Program| it.watch.reads_like(wanted).map(|reads| reads.isolation);
        let awaited = format!("a fetch as {}", role.actor);
        match self.program.wait(&awaited, |_, _, _| true, fetched)? {
            actual if actual == wanted => {
                run.confirm(format!("{} (your program) fetches at {actual}", role.actor))
            }
            actual => {
                Err(Stop::mismatch(format!("{}: isolation.level", role.actor), wanted, actual))
            }
        }
    }
}

/// Whether `committed` has reached every one of `ends`.
pub fn covers(committed: &Offsets, ends: &Offsets) -> bool {
    ends.iter().all(|(partition, end)| committed.get(partition) >= Some(end))
}
