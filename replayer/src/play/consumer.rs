//! Polls while a program plays. The wire does not show what a client hands to its application, so
//! a scripted consumer reads beside a played one, at the isolation level of its fetches.

use sim_core::{Isolation, Offset};

use super::Play;
use super::role::Role;
use super::watch::Watch;
use crate::client::Seen;
use crate::format::{Poll, Text};
use crate::names::Kind;
use crate::run::{Going, Run, Stop};

impl Play<'_> {
    /// Waits for a first fetch, which shows the topic, and after which no record can be missed.
    pub(super) fn introduce_consumers(&mut self, run: &mut Run) -> Going {
        let mut levels: Vec<_> = self.roles.iter().map(|role| isolation(run, role)).collect();
        levels.dedup();
        for role in self.roles.clone() {
            let awaited = format!(
                "a fetch from {} as {}",
                role.topic.as_deref().unwrap_or("its topic"),
                role.actor
            );
            let partition = self.program.wait(
                &awaited,
                |_, _, _| true,
                |watch| {
                    let reads = watch.reads_like(isolation(run, &role))?;
                    let mut partitions = reads
                        .started_at
                        .keys()
                        .filter(|_| watch.reads.len() >= levels.len().min(2));
                    partitions.find(|it| role.may_use(&it.topic)).cloned()
                },
            )?;
            run.names.choose_partition(&role.partition, &partition);
            let group = run.file.actors[role.actor]
                .group_id
                .as_ref()
                .zip(self.program.watch.group.as_ref());
            if let Some((group, own)) =
                group.filter(|(it, _)| run.names.chosen(Kind::Group, it).is_none())
            {
                run.names.choose(Kind::Group, group, own);
            }
        }
        Ok(())
    }

    pub(super) fn poll<'f>(&mut self, run: &mut Run<'f>, poll: &'f Poll) -> Going {
        self.program.catch_up();
        let role = self.role(&poll.by);
        let reads =
            role.as_ref().and_then(|role| self.program.watch.reads_like(isolation(run, role)));
        let (consumer, _) = run.consumer(&poll.by);
        consumer.isolation = reads.map_or(consumer.isolation, |reads| reads.isolation);
        let level = consumer.isolation;
        // The program commits in its own time, and its stand-in must not start from there.
        let group = consumer.group.take_if(|_| role.is_some());
        let mut polled = Vec::new();
        run.read(poll, &mut polled)?;
        let (consumer, _) = run.consumer(&poll.by);
        consumer.group = consumer.group.take().or(group);

        let values = run.news(&poll.by, &Vec::from_iter(polled.iter().map(|it| it.value.clone())));
        let who = match role {
            Some(_) => format!("{} (your program, at {level})", poll.by),
            None => poll.by.to_string(),
        };
        let Some(expected) = poll.sees.under(run.protocol(&poll.by)).map(Text::unwrap_all) else {
            return run.did(format!("{who} polls, and sees {values}"));
        };
        self.program.catch_up();
        let what = format!("the records that {who} sees");
        self.ledger
            .compare(&poll.by, &expected, &polled, &self.program.watch)
            .map_err(|expected| Stop::mismatch(what, expected, &values))?;
        if role.is_some() && self.plays_a_producer() {
            return run.confirm(format!("{who} can see {values}"));
        } else if role.is_some() {
            polled.last().map_or(Ok(()), |last| self.await_fetch(&poll.by, level, last))?;
        }
        run.confirm(format!("{who} polls, and sees {values}"))
    }

    fn await_fetch(&mut self, actor: &str, level: Isolation, record: &Seen) -> Going {
        let awaited =
            format!("a fetch of offset {} of {} as {actor}", record.offset, record.partition);
        self.program.wait(
            &awaited,
            |_, _, _| true,
            |watch| {
                let reached = watch.reads_like(level)?.reached.get(&record.partition)?;
                (*reached > Offset(record.offset)).then_some(())
            },
        )
    }

    /// A program that also writes reads when and what it likes, but at the actor's level.
    pub(super) fn check_isolation(&mut self, run: &mut Run) -> Going {
        for role in self.roles.clone().iter().filter(|role| role.id.is_none()) {
            let wanted = isolation(run, role);
            let fetched = |watch: &Watch| watch.reads_like(wanted).map(|reads| reads.isolation);
            let actual = self.program.wait(
                &format!("a fetch as {}", role.actor),
                |_, _, _| true,
                fetched,
            )?;
            let [wanted, actual] = [wanted, actual].map(|level| level.to_string());
            if wanted != actual {
                return Err(Stop::mismatch(
                    format!("{}: isolation.level", role.actor),
                    wanted,
                    actual,
                ));
            }
            run.confirm(format!("{} (your program) fetches at {actual}", role.actor))?;
        }
        Ok(())
    }
}

fn isolation(run: &Run, role: &Role) -> Isolation {
    run.file.actors[role.actor].isolation_level
}
