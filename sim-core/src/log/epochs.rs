//! Where each leader epoch began, by which consumers find out that a log was truncated.

use crate::model::Offset;

#[derive(Clone, Debug, Default)]
pub(crate) struct LeaderEpochs(Vec<(i32, Offset)>);

impl LeaderEpochs {
    /// Epochs that start at `start` or later wrote nothing that survives.
    pub fn assign(&mut self, epoch: i32, start: Offset) {
        self.0.retain(|&(_, older_start)| older_start < start);
        self.0.push((epoch, start));
    }

    pub fn truncate_from_start(&mut self, log_start: Offset) {
        let superseded = self.0.partition_point(|&(_, start)| start <= log_start);
        if let Some(current) = superseded.checked_sub(1) {
            self.0.drain(..current);
            self.0[0].1 = log_start;
        }
    }

    pub fn latest_start(&self) -> Offset {
        self.0.last().map_or(Offset(0), |&(_, start)| start)
    }

    pub fn earliest(&self) -> Option<i32> {
        self.0.first().map(|&(epoch, _)| epoch)
    }

    /// The largest epoch up to `requested`, and the offset at which the next one began.
    pub fn end_offset_for(&self, requested: i32, log_end: Offset) -> Option<(i32, Offset)> {
        if requested == -1 {
            return None;
        }
        let later = self.0.partition_point(|&(epoch, _)| epoch <= requested);
        let floor = later.checked_sub(1).map(|index| self.0[index].0);
        match self.0.get(later) {
            Some(&(_, start)) => Some((floor.unwrap_or(requested), start)),
            None => (floor == Some(requested)).then_some((requested, log_end)),
        }
    }
}
