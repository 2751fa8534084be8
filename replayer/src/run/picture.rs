//! The picture after a step: the end of each log, with what became of every record.

use std::collections::HashMap;
use std::time::Duration;

use sim_core::{Batch, Outcome};

use super::state::Run;
use crate::format::Step;
use crate::report::{Content, LogPicture, Row, Sight, Status, StepReport};
use crate::target::Snapshot;
use crate::words;

const MAX_ROWS: usize = 12;

impl Run<'_> {
    pub(super) fn finish_step(
        &mut self,
        step: &Step,
        at: Duration,
        is_reachable: bool,
    ) -> StepReport {
        let snapshot = self.client.target.snapshot();
        let sights =
            self.consumers.values().filter(|it| self.file.polls(it.name)).map(|it| Sight {
                actor: it.name.to_owned(),
                isolation: it.isolation,
                earlier: it.seen.len().saturating_sub(Sight::MAX_VALUES),
                sees: it.seen[it.seen.len().saturating_sub(Sight::MAX_VALUES)..].to_vec(),
            });
        StepReport {
            title: step.title.clone(),
            say: step.say.clone(),
            at_ms: at.as_millis() as u64,
            consumers: sights.collect(),
            lines: std::mem::take(&mut self.lines),
            partitions: if is_reachable { self.pictures(snapshot.as_ref()) } else { Vec::new() },
            last_event: snapshot
                .as_ref()
                .and_then(|it| it.history.events.last())
                .map_or(0, |it| it.seq),
            explanations: snapshot.map(|it| it.explanations).unwrap_or_default(),
        }
    }

    /// A picture is no expectation, so one that cannot be drawn is left out.
    fn pictures(&mut self, inside: Option<&Snapshot>) -> Vec<LogPicture> {
        let mut partitions = self.file.partitions(None, None);
        partitions.retain(|it| self.created.iter().any(|topic| **topic == *it.topic));
        let mut pictures = Vec::new();
        for partition in partitions {
            let Ok(log) = self.log(&partition, inside) else {
                break;
            };
            let mut rows = self.rows(&log.batches);
            rows.retain(|row| row.offset >= log.start);
            let earlier = rows.len().saturating_sub(MAX_ROWS);
            pictures.push(LogPicture {
                partition: self.names.shown_partition(&partition),
                last_stable_offset: log.last_stable_offset,
                high_watermark: log.high_watermark,
                earlier,
                rows: rows.split_off(earlier),
            });
        }
        pictures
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
