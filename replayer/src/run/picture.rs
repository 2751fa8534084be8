//! The picture after a step: the end of each log, with what became of every record.

use std::collections::HashMap;
use std::time::Duration;

use sim_core::{Batch, Isolation, Machine, Offset, Outcome, TopicPartition};

use super::state::Run;
use crate::client::{STAGEHAND, Trouble};
use crate::format::Step;
use crate::report::{Content, LogPicture, Row, Sight, Status, StepReport};
use crate::words;

const MAX_ROWS: usize = 12;

impl Run<'_> {
    pub(super) fn finish_step(
        &mut self,
        step: &Step,
        at: Duration,
        is_reachable: bool,
        is_for_page: bool,
    ) -> StepReport {
        let inside = self.client.target.inside().filter(|_| is_for_page && is_reachable);
        let for_page = inside.and_then(|it| it.look(|it| (it.last_event(), it.explain())).ok());
        let (last_event, explanations) = for_page.unwrap_or_default();
        let sights =
            self.consumers.values().filter(|it| self.readers.contains(it.name)).map(|it| {
                let earlier = it.seen.len().saturating_sub(Sight::MAX_VALUES);
                let (actor, sees) = (it.name.to_owned(), it.seen[earlier..].to_vec());
                Sight { actor, isolation: it.isolation, earlier, sees }
            });
        StepReport {
            title: step.title.clone(),
            say: step.say.clone(),
            at_ms: at.as_millis() as u64,
            consumers: sights.collect(),
            lines: std::mem::take(&mut self.lines),
            partitions: if is_reachable { self.pictures() } else { Vec::new() },
            last_event,
            explanations,
        }
    }

    /// A picture is no expectation, so one that cannot be drawn is left out.
    fn pictures(&mut self) -> Vec<LogPicture> {
        let mut partitions = self.file.partitions(None, None);
        partitions.retain(|it| self.created.contains(&*it.topic));
        partitions.iter().map_while(|partition| self.picture(partition).ok()).collect()
    }

    /// Reads only the end of the log, or a story's time would grow with the square of its steps.
    fn picture(&mut self, partition: &TopicPartition) -> Result<LogPicture, Trouble> {
        let log = self.log(partition)?;
        let real = self.names.real_partition(partition);
        let last_rows = Offset(log.end.0 - MAX_ROWS as i64).max(log.start);
        let (skipped, batches) = match self.client.target.inside() {
            Some(inside) => inside.look(move |it| tail(it, &real, log.start, last_rows))?,
            None => {
                let policy = self.file.topics[&*partition.topic].config.get("cleanup.policy");
                let from = if policy.is_some() { log.start } else { last_rows };
                let batches = self.fetch_all(&real, from, log.end)?;
                (
                    batches.first().map_or(0, |it| it.base_offset().min(from).0 - log.start.0),
                    batches,
                )
            }
        };
        let mut rows = self.rows(&batches);
        rows.retain(|row| row.offset >= log.start);
        let unshown = rows.len().saturating_sub(MAX_ROWS);
        Ok(LogPicture {
            partition: self.names.shown_partition(partition),
            last_stable_offset: log.last_stable_offset,
            high_watermark: log.high_watermark,
            earlier: skipped.max(0) as usize + unshown,
            rows: rows.split_off(unshown),
        })
    }

    fn fetch_all(
        &mut self,
        of: &TopicPartition,
        mut next: Offset,
        end: Offset,
    ) -> Result<Vec<Batch>, Trouble> {
        let mut batches = Vec::new();
        while next < end {
            let data = self.client.fetch(STAGEHAND, of, next.0, Isolation::ReadUncommitted)?;
            let fetched = Batch::split(data.records.unwrap_or_default());
            let known = batches.len();
            batches.extend(fetched.filter(|batch| batch.last_offset() >= next));
            next = batches[known..].last().map_or(end, |batch| batch.last_offset() + 1);
        }
        Ok(batches)
    }

    /// Works backwards, since a record's fate is its producer's next marker.
    fn rows(&self, batches: &[Batch]) -> Vec<Row> {
        let mut next_marker = HashMap::new();
        let mut rows = Vec::new();
        for batch in batches.iter().rev() {
            let producer = batch.producer();
            let (id, epoch) = producer.map(|it| (it.id, it.epoch)).unzip();
            if let Some(outcome) = batch.marker() {
                next_marker.insert(id, outcome);
                rows.push(Row {
                    offset: batch.base_offset(),
                    epoch,
                    content: Content::Marker { outcome },
                });
                continue;
            }
            let status = match next_marker.get(&id) {
                _ if !batch.is_transactional() => Status::Plain,
                None => Status::Open,
                Some(Outcome::Commit) => Status::Committed,
                Some(Outcome::Abort) => Status::Aborted,
            };
            for record in batch.records().unwrap_or_default().iter().rev() {
                let content = Content::Record {
                    key: words::text(record.key.as_ref()),
                    value: words::text(record.value.as_ref()),
                    by: id.zip(epoch).and_then(|it| self.authors.get(&it).cloned()),
                    status,
                };
                rows.push(Row { offset: record.offset, epoch, content });
            }
        }
        rows.reverse();
        rows
    }
}

/// How many records and markers come before the batches that fill a picture, and those batches.
fn tail(cluster: &Machine, of: &TopicPartition, start: Offset, from: Offset) -> (i64, Vec<Batch>) {
    if !cluster.topic_config(&of.topic).is_some_and(|config| config.compact) {
        let batches: Vec<_> = cluster.batches(of, from).cloned().collect();
        return (batches.first().map_or(0, |it| it.base_offset().0 - start.0), batches);
    }
    // Its offsets have gaps, so its records have to be counted.
    let count = |batch: &Batch| match batch.base_offset() < start {
        true => batch.records().iter().flatten().filter(|it| it.offset >= start).count() as i64,
        false => batch.record_count().into(),
    };
    let all: i64 = cluster.batches(of, start).map(count).sum();
    let mut skipped = 0;
    let batches = cluster.batches(of, start).skip_while(|batch| {
        let is_unshown = all - skipped - count(batch) >= MAX_ROWS as i64;
        skipped += if is_unshown { count(batch) } else { 0 };
        is_unshown
    });
    let batches = batches.cloned().collect();
    (skipped, batches)
}
